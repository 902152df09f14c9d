"""Is a difference between two strategies real? A paired, studentised block bootstrap.

It follows Ledoit and Wolf (2008), with blocks that do not overlap. Each statistic is a function
of a mean and a mean square, so a resample is a count for each block, and all of them together
are one matrix product.
"""

import math
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from portclust._util.arrays import Floats
from portclust.results.performance import CONSTANT

Statistic = Literal["sharpe", "volatility", "mean"]
RESAMPLES, FEWEST_BLOCKS, LEVEL = 1999, 6, 0.05


class Difference(NamedTuple):
    """First less second, its 95% interval, and the two-sided p-value of no difference."""

    difference: float
    low: float
    high: float
    p_value: float


def paired_difference(
    first: Floats, second: Floats, statistic: Statistic, shortest_block: int = 1, seed: int = 0
) -> Difference:
    """Compare two series on the same dates, per row, in blocks of about the root of their length.

    Volatilities are tested by their ratio, which a crisis that raises both leaves steady, and the
    ratio's interval is given as a difference from the second's.
    Series that are too short for a test have NaN for the interval and the p-value.
    """
    n = len(first)
    if n < 2 or (statistic != "mean" and min(first.std(), second.std()) <= CONSTANT):
        return Difference(np.nan, np.nan, np.nan, np.nan)
    if statistic == "volatility":  # It clusters for months: shorter blocks would reject too often.
        shortest_block = max(shortest_block, min(n // 8, 400))
    blocks = max(1, n // max(math.isqrt(n), shortest_block))
    powers = np.column_stack([first, first**2, second, second**2, np.ones(n)])
    sums = np.add.reduceat(powers, np.arange(blocks) * n // blocks)
    with np.errstate(divide="ignore", invalid="ignore"):
        differences, errors = _estimates(_block_counts(blocks, seed), sums, statistic)
        observed, error = float(differences[0]), float(errors[0])
        distances = np.nan_to_num(np.abs(differences[1:] - observed) / errors[1:], nan=np.inf)

    def plain(value: float) -> float:
        return (
            float(second.std() * np.expm1(min(value, 700))) if statistic == "volatility" else value
        )

    if blocks < FEWEST_BLOCKS or np.abs(first - second).max() <= CONSTANT:
        return Difference(
            plain(observed), np.nan, np.nan, np.nan if blocks < FEWEST_BLOCKS else 1.0
        )
    margin = float(np.quantile(distances, 1 - LEVEL, method="higher")) * error
    beyond = np.count_nonzero(distances * error >= abs(observed))
    middle, low, high = map(plain, (observed, observed - margin, observed + margin))
    return Difference(middle, low, high, float(beyond + 1) / (RESAMPLES + 1))


@lru_cache(maxsize=8)
def _block_counts(blocks: int, seed: int) -> Floats:
    """How often each resample draws each block. The first row is the sample itself."""
    draws = np.random.default_rng(seed).integers(blocks, size=(RESAMPLES + 1, blocks))
    draws[0] = np.arange(blocks)
    cells = draws + blocks * np.arange(RESAMPLES + 1)[:, None]
    return np.bincount(cells.ravel(), minlength=cells.size).reshape(-1, blocks).astype(np.float64)


def _estimates(counts: Floats, sums: Floats, statistic: Statistic) -> tuple[Floats, Floats]:
    """Each resample's difference, and its standard error by the delta method over blocks."""
    totals = counts @ sums
    rows = totals[:, 4]
    moments = totals[:, :4] / rows[:, None]
    one, one_slopes = _with_slopes(moments[:, 0], moments[:, 1], statistic)
    other, other_slopes = _with_slopes(moments[:, 2], moments[:, 3], statistic)
    slopes = np.hstack([one_slopes, -other_slopes])
    influence = np.column_stack([slopes, -(slopes * moments).sum(axis=1)]) @ sums.T
    return one - other, np.sqrt((counts * influence**2).sum(axis=1)) / rows


def _with_slopes(mean: Floats, square: Floats, statistic: Statistic) -> tuple[Floats, Floats]:
    """A statistic, and its derivatives by the mean and the mean square."""
    if statistic == "mean":
        return mean, np.column_stack([np.ones_like(mean), np.zeros_like(mean)])
    spread = np.sqrt(square - mean**2)
    if statistic == "volatility":
        return np.log(spread), np.column_stack([-mean / spread**2, 0.5 / spread**2])
    return mean / spread, np.column_stack([square / spread**3, -0.5 * mean / spread**3])
