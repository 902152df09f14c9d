"""Covariance estimators. They equal scikit-learn's, without its cost for each call."""

import numpy as np

from portclust._util.arrays import Floats
from portclust._util.compiled import summing_kernel

ESTIMATORS = ("ledoit_wolf", "sample", "oas", "exponential")
LEDOIT_WOLF, SAMPLE, OAS = range(3)


def covariance(
    returns: Floats, method: str = "ledoit_wolf", halflife: float | None = None
) -> Floats:
    """The covariance of the columns of `returns`, per row."""
    rows = len(returns)
    if method == "exponential":
        decay = 0.5 ** (np.arange(rows)[::-1] / (halflife or rows / 4))
        return np.atleast_2d(np.cov(returns, rowvar=False, aweights=decay))
    centred = np.empty(returns.shape)
    fourth = _centre(returns, centred)
    products = np.dot(centred.T, centred)
    _shrink(products, rows, fourth, ESTIMATORS.index(method))
    return products


@summing_kernel
def _centre(returns: Floats, centred: Floats) -> float:
    """Subtract the column means. Return the sum of the fourth powers of the rows' lengths."""
    (rows, n), fourth = returns.shape, 0.0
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
        fourth += length * length
    return fourth


@summing_kernel
def _shrink(products: Floats, rows: int, fourth: float, method: int) -> None:
    """Turn centred cross-products into a covariance, shrunk towards a multiple of the identity."""
    n, trace, squares = len(products), 0.0, 0.0
    for i in range(n):
        trace += products[i, i] / rows
        for j in range(n):
            squares += products[i, j] * products[i, j]
    squares /= rows * rows
    spread = squares - trace * trace / n
    if method == OAS:
        noise = (squares + trace * trace) / (rows + 1)
    else:
        noise = (fourth / rows - squares) / rows
    shrinkage = 0.0 if method == SAMPLE or noise <= 0 else noise / spread if noise < spread else 1.0
    keep = (1 - shrinkage) / (rows - (method == SAMPLE))
    for i in range(n):
        for j in range(n):
            products[i, j] *= keep
        products[i, i] += shrinkage * trace / n
