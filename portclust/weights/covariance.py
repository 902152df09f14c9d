"""Covariance estimators. They equal scikit-learn's, without its cost for each call."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from portclust._util.arrays import Floats
from portclust._util.compiled import summing_kernel


@dataclass(slots=True, eq=False)
class Risk:
    """The covariance of n stocks' returns, per row: `weight` x F'F + diag(`diagonal`).

    F has a row for each row of returns, so thousands of stocks need no n x n matrix.
    """

    n: int
    average_variance: float
    weight: float
    diagonal: Floats | float
    _factors: Floats | None
    _products: Floats | None = None  # F'F. At least one of the two is given.

    @classmethod
    def of(cls, matrix: Floats) -> "Risk":
        """Anybody's symmetric, positive semidefinite matrix."""
        n, matrix = len(matrix), np.asarray(matrix, np.float64)
        return cls(n, float(matrix.trace()) / n, 1.0, 0.0, None, matrix)

    @classmethod
    def independent(cls, variances: Floats) -> "Risk":
        n = len(variances)
        return cls(n, float(variances.mean()), 1.0, variances, np.empty((0, n)))

    @property
    def matrix(self) -> Floats:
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
        if self._products is None:
            return self.weight * np.einsum("ti,ti->i", self.factors, self.factors) + self.diagonal
        return self.weight * self._products.diagonal() + self.diagonal

    def covariances(self, weights: Floats) -> Floats:
        """Of each stock with a portfolio."""
        if self._products is None:
            return self.weight * (self.factors @ weights @ self.factors) + self.diagonal * weights
        return self.weight * (self._products @ weights) + self.diagonal * weights

    def variance(self, weights: Floats) -> float:
        return max(float(weights @ self.covariances(weights)), 0.0)

    def times(self, scale: float) -> "Risk":
        sizes = scale * self.average_variance, scale * self.weight, scale * self.diagonal
        return Risk(self.n, *sizes, self._factors, self._products)

    def relative(self) -> "Risk":
        """In units of the stocks' mean variance, as solvers need."""
        return self.times(1 / (self.average_variance or 1.0))

    def plus(self, other: "Risk") -> "Risk":
        factors = np.vstack([np.sqrt(risk.weight) * risk.factors for risk in (self, other)])
        average_variance = self.average_variance + other.average_variance
        return Risk(self.n, average_variance, 1.0, self.diagonal + other.diagonal, factors)


def estimate(returns: Floats, method: str = "ledoit_wolf", halflife: float | None = None) -> Risk:
    """The covariance of the columns of `returns`."""
    rows, n = returns.shape
    if method == "exponential":
        shares = 0.5 ** (np.arange(rows)[::-1] / (halflife or rows / 4))
        shares /= shares.sum()
        centred = (returns - shares @ returns) * np.sqrt(shares)[:, None]
        total, weight = float(np.vdot(centred, centred)), 1 / float(1 - shares @ shares)
    else:
        centred = np.empty((rows, n))
        total, fourth = _centre(returns, np.zeros(n), centred)
        weight = 1 / (rows - 1)
    factors, products = (centred, None) if rows < n else (None, np.dot(centred.T, centred))
    if method in ("exponential", "sample"):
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
