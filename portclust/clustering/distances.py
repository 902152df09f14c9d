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
    return distance_matrix(window, method)


def distance_matrix(returns: Floats, method: str) -> Floats:
    """`correlation_distance` without its checks. It overwrites `returns` (rows by stocks)."""
    scaled, volatility = returns, standardise(returns)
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


def standardise(window: Floats) -> Floats:
    """Centre each column and scale it to length 1, in place. Return its standard deviation."""
    means, spreads, scales = np.zeros((3, window.shape[1]))
    _standardise(window, means, spreads, scales)
    return spreads


def _ranks(window: Floats) -> Floats:
    """Within each column. Ties share their mean rank."""
    series, ranks = np.ascontiguousarray(window.T), np.empty(window.shape[::-1])
    _average_ranks(series, series.argsort(), ranks)
    return np.ascontiguousarray(ranks.T)


@kernel
def _average_ranks(series: Floats, orders: Ints, ranks: Floats) -> None:
    for i in range(len(series)):
        values, order, first = series[i], orders[i], 0
        for end in range(1, len(order) + 1):
            if end == len(order) or values[order[end]] != values[order[first]]:
                for place in range(first, end):
                    ranks[i, order[place]] = (first + end + 1) / 2
                first = end


@kernel
def _standardise(window: Floats, means: Floats, spreads: Floats, scales: Floats) -> None:
    rows, n = window.shape
    for t in range(rows):
        for i in range(n):
            means[i] += window[t, i]
    for i in range(n):
        means[i] /= rows
    for t in range(rows):
        for i in range(n):
            spreads[i] += (window[t, i] - means[i]) * (window[t, i] - means[i])
    for i in range(n):
        spreads[i] = np.sqrt(spreads[i] / rows)
        if spreads[i] > FLAT * abs(means[i]):
            scales[i] = 1 / (spreads[i] * np.sqrt(rows))
    for t in range(rows):
        for i in range(n):
            window[t, i] = (window[t, i] - means[i]) * scales[i]


@kernel
def _to_distance(matrix: Floats) -> None:
    for i in range(len(matrix)):
        for j in range(len(matrix)):
            square = 2 * (1 - matrix[i, j])
            matrix[i, j] = np.sqrt(square if square > 1e-14 else 0.0)
        matrix[i, i] = 0.0
