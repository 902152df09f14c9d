"""The distance sqrt(2 (1 - c)) between series whose correlation is c."""

import numpy as np
from numpy.typing import ArrayLike

from portclust._util.arrays import Floats, Ints
from portclust._util.compiled import kernel
from portclust.errors import DataError, SettingsError, suggest

METHODS = ("pearson", "spearman", "residual")
FLAT = 1e-12  # a series with less spread than this, for its size, is constant but for rounding


def correlation_distance(returns: ArrayLike, method: str = "pearson") -> Floats:
    """The distances sqrt(2 (1 - correlation)) between series of returns.

    Parameters
    ----------
    returns
        A column for each series, with no missing values. A constant one is uncorrelated with all.
    method
        pearson; spearman, which correlates ranks; or residual, which correlates what is left of
        each series after regressing it on the mean of all of them.

    Returns
    -------
    ndarray
        A square matrix.

    Examples
    --------
    >>> pc.correlation_distance(pc.sample_prices().pct_change().tail(252)).shape
    (20, 20)
    """
    if method not in METHODS:
        raise SettingsError(f"Unknown distance '{method}'. {suggest(str(method), METHODS)}")
    window = np.array(returns, np.float64, order="C")
    if window.ndim != 2 or len(window) < 2 or not np.isfinite(window).all():
        raise DataError("Returns must be a table of at least two rows, with no missing values.")
    return scaled_distance(window, standardise(window), method)


def scaled_distance(scaled: Floats, volatility: Floats, method: str) -> Floats:
    """The same for returns that `standardise` has scaled."""
    if method == "spearman":
        scaled = _ranks(scaled)
        standardise(scaled)
    elif method == "residual":
        market = scaled @ volatility
        market /= np.linalg.norm(market) or 1.0
        scaled = scaled - np.outer(market, market @ scaled)
        scaled[:, np.abs(scaled).max(axis=0) < FLAT] = 0
        standardise(scaled)
    distances = scaled.T @ scaled  # numpy makes this product exactly symmetric
    _to_distance(distances)
    return distances


def distance_from_products(
    rows: Floats, products: Floats, places: Ints, centres: Floats, length: int
) -> Floats:
    """Pearson's distances over `length` returns less their `centres`.

    Some are given as `rows`. The others sum to 0, and are known by their `products`, among which
    the series are at `places`.
    """
    distances, sums = rows.T @ rows, rows.sum(axis=0) / length**0.5
    squares = (distances.diagonal() + products.diagonal()[places] - sums**2).clip(0)
    moves = squares > length * (FLAT * centres) ** 2
    scales = np.divide(1, np.sqrt(squares), out=np.zeros(len(places)), where=moves)
    _add_and_scale(distances, products, places, sums, scales)
    _to_distance(distances)
    return distances


def standardise(window: Floats) -> Floats:
    """Centre each column and scale it to length 1, in place. Return its standard deviation."""
    sums = np.zeros((3, window.shape[1]))
    _standardise(window, sums)
    return sums[2]


def _ranks(window: Floats) -> Floats:
    from scipy.stats import rankdata

    return np.array(rankdata(np.ascontiguousarray(window.T), axis=1).T, np.float64, order="C")


@kernel
def _standardise(window: Floats, sums: Floats) -> None:
    rows, n = window.shape
    mean, scale, spread = sums[0], sums[1], sums[2]
    for t in range(rows):
        for i in range(n):
            mean[i] += window[t, i]
    for i in range(n):
        mean[i] /= rows
    for t in range(rows):
        for i in range(n):
            scale[i] += (window[t, i] - mean[i]) * (window[t, i] - mean[i])
    for i in range(n):
        spread[i] = np.sqrt(scale[i] / rows)
        scale[i] = 1 / np.sqrt(scale[i]) if spread[i] > FLAT * abs(mean[i]) else 0.0
    for t in range(rows):
        for i in range(n):
            window[t, i] = (window[t, i] - mean[i]) * scale[i]


@kernel
def _add_and_scale(
    matrix: Floats, products: Floats, places: Ints, sums: Floats, scales: Floats
) -> None:
    for i in range(len(matrix)):
        row, shared = matrix[i], products[places[i]]
        for j in range(len(matrix)):
            row[j] += shared[np.uint64(places[j])]
        total, scale = sums[i], scales[i]
        for j in range(len(matrix)):
            row[j] = (row[j] - total * sums[j]) * (scale * scales[j])


@kernel
def _to_distance(matrix: Floats) -> None:
    for i in range(len(matrix)):
        for j in range(len(matrix)):
            square = 2 * (1 - matrix[i, j])
            matrix[i, j] = np.sqrt(square if square > 1e-14 else 0.0)
        matrix[i, i] = 0.0
