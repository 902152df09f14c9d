"""Covariance estimators, in a factored form that spares wide universes an n x n matrix.

`ledoit_wolf` (Ledoit and Wolf, 2004), `oas` (Chen et al., 2010) and `sample` equal scikit-learn's,
without its cost for each call, and `exponential` equals pandas' `ewm().cov()`.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from portclust._util.arrays import Floats, Ints, read_only
from portclust._util.compiled import summing_kernel

# The estimators that weigh recent rows most, each with its half-life as a share of the window.
HALFLIVES = {"exponential": 1 / 4, "factor": 1 / 6}


@dataclass(slots=True, eq=False)
class Risk:
    """The covariance of n stocks' returns over one row: `weight` x F'F + diag(`diagonal`).

    F, the `factors`, has n columns and about as many rows as the window, so thousands of stocks
    need no n x n matrix. `diagonal` is the specific variance of each stock, or one for them all.
    """

    n: int
    average_variance: float
    weight: float
    diagonal: Floats | float
    _factors: Floats | None
    _products: Floats | None = None  # F'F. At least one of the two is given.
    _squares: Floats | None = None  # the diagonal of F'F, if that is known

    @classmethod
    def of(cls, matrix: Floats) -> "Risk":
        """From a symmetric, positive semidefinite n x n matrix."""
        n, matrix = len(matrix), np.asarray(matrix, np.float64)
        return cls(n, float(matrix.trace()) / n, 1.0, 0.0, None, matrix)

    @classmethod
    def independent(cls, variances: Floats) -> "Risk":
        """Of uncorrelated stocks."""
        n = len(variances)
        return cls(n, float(variances.mean()), 1.0, variances, np.empty((0, n)))

    @property
    def has_matrix(self) -> bool:
        """Whether F'F is at hand, so that any row of the covariance costs only a copy."""
        return self._products is not None

    @property
    def matrix(self) -> Floats:
        """A new n x n array."""
        if self._products is None:
            self._products = self.factors.T @ self.factors
        matrix = np.multiply(self._products, self.weight, order="C")
        matrix.ravel()[:: self.n + 1] += self.diagonal
        return matrix

    @property
    def factors(self) -> Floats:
        """F, or a matrix with the same F'F."""
        if self._factors is None:
            self._factors = _root(self._products)
        return self._factors

    @property
    def variances(self) -> Floats:
        """The variance of each stock."""
        if self._products is not None:
            return self.weight * self._products.diagonal() + self.diagonal
        if self._squares is None:
            self._squares = np.einsum("ti,ti->i", self.factors, self.factors)
        return self.weight * self._squares + self.diagonal

    def common_rows(self, stocks: Ints) -> Floats:
        """These stocks' rows of F'F, shaped (stocks, n)."""
        if self._products is None:
            return self.factors[:, stocks].T @ self.factors
        return self._products[stocks]

    def covariances(self, weights: Floats) -> Floats:
        """The covariance of each stock with the portfolio that has these n weights."""
        if self._products is None:
            return self.weight * (self.factors @ weights @ self.factors) + self.diagonal * weights
        return self.weight * (self._products @ weights) + self.diagonal * weights

    def variance(self, weights: Floats) -> float:
        """The variance of the portfolio that has these n weights."""
        return max(float(weights @ self.covariances(weights)), 0.0)

    def times(self, scale: float) -> "Risk":
        """This covariance multiplied by a number, such as the rows in a year."""
        sizes = scale * self.average_variance, scale * self.weight, scale * self.diagonal
        return Risk(self.n, *sizes, self._factors, self._products, self._squares)

    def relative(self) -> "Risk":
        """In units of the stocks' mean variance, as solvers need."""
        return self.times(1 / (self.average_variance or 1.0))

    def at_least(self, variances: Floats) -> "Risk":
        """With specific variance added to each stock that has less than these variances."""
        added = np.maximum(variances - self.variances, 0.0)
        sizes = self.average_variance + float(added.mean()), self.weight, self.diagonal + added
        return Risk(self.n, *sizes, self._factors, self._products, self._squares)

    def plus(self, other: "Risk") -> "Risk":
        """The sum of two covariances of the same stocks."""
        factors = np.vstack([np.sqrt(risk.weight) * risk.factors for risk in (self, other)])
        average_variance = self.average_variance + other.average_variance
        return Risk(self.n, average_variance, 1.0, self.diagonal + other.diagonal, factors)


def estimate(returns: Floats, method: str = "ledoit_wolf", halflife: float | None = None) -> Risk:
    """The covariance of `returns`, which is shaped (rows, stocks) and has no missing values.

    `halflife` is in rows, and is read only by the methods in HALFLIVES.
    """
    rows, n = returns.shape
    if method in HALFLIVES:
        decay = _decay(rows, halflife or rows * HALFLIVES[method])
        return _factor(returns, decay) if method == "factor" else _exponential(returns, decay)
    centred = np.empty((rows, n))
    total, fourth = _centre(returns, np.zeros(n), centred)
    factors, products = _smaller_form(centred)
    if method == "sample":
        weight = 1 / (rows - 1)
        return Risk(n, weight * total / n, weight, 0.0, factors, products)

    # Shrink towards a multiple of the identity. FF' has the same sum of squares as F'F.
    gram = np.dot(centred, centred.T) if products is None else products
    trace, squares = total / rows, float(np.vdot(gram, gram)) / rows**2
    spread = squares - trace**2 / n
    noise = (fourth / rows - squares) / rows
    if method == "oas":
        noise = (squares + trace**2) / (rows + 1)
    shrinkage = 0.0 if noise <= 0 else noise / max(spread, noise)
    return Risk(n, trace / n, (1 - shrinkage) / rows, shrinkage * trace / n, factors, products)


@lru_cache(maxsize=8)
def _decay(rows: int, halflife: float) -> Floats:
    """Each row's exponential weight. They sum to 1, and the last row's is the greatest."""
    shares = 0.5 ** (np.arange(rows)[::-1] / halflife)
    return read_only(shares / shares.sum())


def _exponential(returns: Floats, decay: Floats) -> Risk:
    n = returns.shape[1]
    centred = (returns - decay @ returns) * np.sqrt(decay)[:, None]
    total, weight = float(np.vdot(centred, centred)), 1 / float(1 - decay @ decay)
    return Risk(n, weight * total / n, weight, 0.0, *_smaller_form(centred))


def _factor(returns: Floats, decay: Floats) -> Risk:
    """Correlations shrunk halfway to one market factor, and variances halfway to recent ones.

    With R the window's correlations, the loadings are b = rowmeans(R) / sqrt(mean(R)), and the
    correlations are (R + bb') / 2 with a unit diagonal. R is Z'Z for the standardised returns Z,
    so F is Z with b as one more row, each column multiplied by its stock's volatility.
    """
    rows, n = returns.shape
    factors, sums = np.empty((rows + 1, n)), np.zeros((5, n))
    _fill_factors(returns, decay, sums, factors)
    variances, specific = sums[3], sums[4]
    squares = 2 * (variances - specific)
    return Risk(n, float(variances.sum()) / n, 0.5, specific, *_smaller_form(factors), squares)


def _smaller_form(factors: Floats) -> tuple[Floats | None, Floats | None]:
    """F if it has fewer rows than columns, or else F'F. The other is None."""
    rows, n = factors.shape
    return (factors, None) if rows < n else (None, np.dot(factors.T, factors))


def _root(products: Any) -> Floats:
    try:
        return np.linalg.cholesky(products).T
    except np.linalg.LinAlgError:  # It is singular.
        values, vectors = np.linalg.eigh(products)
        kept = values > 1e-14 * values[-1]
        return (vectors[:, kept] * np.sqrt(values[kept])).T


@summing_kernel
def _centre(returns: Floats, means: Floats, centred: Floats) -> tuple[float, float]:
    """Subtract the column means. Return the sums of the rows' lengths to the powers 2 and 4."""
    (rows, n), second, fourth = returns.shape, 0.0, 0.0
    for t in range(rows):
        for i in range(n):
            means[i] += returns[t, i]
    for i in range(n):
        means[i] /= rows
    for t in range(rows):
        length = 0.0
        for i in range(n):
            centred[t, i] = returns[t, i] - means[i]
            length += centred[t, i] * centred[t, i]
        second += length
        fourth += length * length
    return second, fourth


@summing_kernel
def _fill_factors(returns: Floats, decay: Floats, sums: Floats, factors: Floats) -> None:
    """Write `_factor`'s F. `sums` starts as zeros; its last two rows end as the stocks' total
    and specific variances.
    """
    rows, n = returns.shape
    mean, recent_mean, scale, variance, specific = sums[0], sums[1], sums[2], sums[3], sums[4]
    loadings, squared_decay = factors[rows], 0.0
    for t in range(rows):
        row, share = returns[t], decay[t]
        squared_decay += share * share
        for i in range(n):
            mean[i] += row[i]
            recent_mean[i] += share * row[i]
    for i in range(n):
        mean[i] /= rows
    for t in range(rows):
        row, share = returns[t], decay[t]
        for i in range(n):
            square = (row[i] - mean[i]) * (row[i] - mean[i])
            scale[i] += square
            variance[i] += share * square
    for i in range(n):
        recent = max(variance[i] - (recent_mean[i] - mean[i]) ** 2, 0.0) / (1 - squared_decay)
        variance[i] = (scale[i] / (rows - 1) + recent) / 2
        scale[i] = 1 / np.sqrt(scale[i]) if scale[i] > 0 else 0.0
        specific[i], loadings[i] = np.sqrt(variance[i]), 0.0  # For now, it is the volatility.

    # A stock's loading is its correlation with the sum of all the standardised returns.
    market_squares = 0.0
    for t in range(rows):
        row, scaled, market = returns[t], factors[t], 0.0
        for i in range(n):
            standardised = (row[i] - mean[i]) * scale[i]
            market += standardised
            scaled[i] = standardised * specific[i]
        market_squares += market * market
        for i in range(n):
            loadings[i] += market * scaled[i]
    for i in range(n):
        loadings[i] = loadings[i] / np.sqrt(market_squares) if market_squares > 1e-20 else 0.0
        specific[i] = max(variance[i] - loadings[i] * loadings[i], 0.0) / 2
