"""Covariance estimators. They equal scikit-learn's, without its cost for each call."""

from dataclasses import dataclass

import numpy as np

from portclust._util.arrays import Floats
from portclust._util.compiled import summing_kernel

ESTIMATORS = ("ledoit_wolf", "sample", "oas", "exponential")


@dataclass(slots=True, eq=False)
class Risk:
    """The covariance of n stocks' returns, per row: `weight` x F'F + diag(`diagonal`).

    F has a row for each row of returns, so thousands of stocks need no n x n matrix.
    """

    n: int
    weight: float
    diagonal: Floats | float
    _factors: Floats | None
    _products: Floats | None = None  # F'F. At least one of the two is given.

    @classmethod
    def of(cls, matrix: Floats) -> "Risk":
        """Anybody's symmetric, positive semidefinite matrix."""
        return cls(len(matrix), 1.0, 0.0, None, np.asarray(matrix, np.float64))

    @classmethod
    def independent(cls, variances: Floats) -> "Risk":
        return cls(len(variances), 1.0, variances, np.empty((0, len(variances))))

    @property
    def matrix(self) -> Floats:
        if self._products is None:
            self._products = self.factors.T @ self.factors
        matrix = np.multiply(self._products, self.weight, order="C")
        matrix.ravel()[:: self.n + 1] += self.diagonal
        return matrix

    @property
    def factors(self) -> Floats:
        """F, with no more rows than stocks."""
        if self._factors is None:
            from scipy.linalg.lapack import dpstrf

            triangle, pivots, rank, _ = dpstrf(self._products)  # Cholesky's, even if singular
            self._factors = np.triu(triangle[:rank])[:, pivots.argsort()]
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
        weight, diagonal = scale * self.weight, scale * self.diagonal
        return Risk(self.n, weight, diagonal, self._factors, self._products)


def estimate(returns: Floats, method: str = "ledoit_wolf", halflife: float | None = None) -> Risk:
    """The covariance of the columns of `returns`."""
    rows, n = returns.shape
    if method == "exponential":
        shares = 0.5 ** (np.arange(rows)[::-1] / (halflife or rows / 4))
        shares /= shares.sum()
        centred = (returns - shares @ returns) * np.sqrt(shares)[:, None]
        weight = 1 / (1 - shares @ shares)
    else:
        centred = np.empty((rows, n))
        total, fourth = _centre(returns, centred)
        weight = 1 / (rows - 1)
    factors, products = (centred, None) if rows < n else (None, np.dot(centred.T, centred))
    if method in ("exponential", "sample"):
        return Risk(n, weight, 0.0, factors, products)

    # Shrink towards a multiple of the identity. FF' has the same sum of squares as F'F.
    gram = np.dot(centred, centred.T) if products is None else products
    trace, squares = total / rows, float(np.vdot(gram, gram)) / rows**2
    spread = squares - trace**2 / n
    noise = (
        (squares + trace**2) / (rows + 1) if method == "oas" else (fourth / rows - squares) / rows
    )
    shrinkage = 0.0 if noise <= 0 else noise / max(spread, noise)
    return Risk(n, (1 - shrinkage) / rows, shrinkage * trace / n, factors, products)


@summing_kernel
def _centre(returns: Floats, centred: Floats) -> tuple[float, float]:
    """Subtract the column means. Return the sums of the rows' lengths to the powers 2 and 4."""
    (rows, n), second, fourth = returns.shape, 0.0, 0.0
    for i in range(n):
        total = 0.0
        for t in range(rows):
            total += returns[t, i]
        centred[rows - 1, i] = total / rows
    for t in range(rows):  # The last row holds the means until its own turn.
        length = 0.0
        for i in range(n):
            centred[t, i] = returns[t, i] - centred[rows - 1, i]
            length += centred[t, i] * centred[t, i]
        second += length
        fourth += length * length
    return second, fourth
