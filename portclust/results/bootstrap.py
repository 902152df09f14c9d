"""Is a difference between two strategies real? The same difference on halves of their history.

The rows are cut into blocks, and a half-sample takes each block or leaves it, as a coin falls. The
middle 95% of the half-samples' differences is the interval (Hartigan's typical values), and their
share on the far side of zero gives the p-value. That is the test which swaps the two series block
by block: it holds with few blocks, and one crisis cannot drown the others. No estimate is divided
by a standard error, so each end of an interval is a difference that part of the history showed.
"""

import math
from bisect import bisect_left
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from portclust._util.arrays import Floats
from portclust.results.performance import CONSTANT

Statistic = Literal["sharpe", "volatility", "mean"]
LEVEL = 0.05
FEWEST_BLOCKS = 6  # Five that all agree have a p-value of 1 / 16.
LISTED_BLOCKS = 12  # Up to this, every half-sample is taken; beyond it, as many are drawn.
# Volatility clusters for months, so its blocks are few, until they are this many rows long.
VOLATILITY_BLOCKS, VOLATILITY_ROWS = 8, 400
# A ratio of volatilities drifts if, over this many stretches, its autocorrelation is above this.
STRETCHES, DRIFTING = 24, 0.1
NEGLIGIBLE = 0.01  # as a share of the usual size


class Difference(NamedTuple):
    """First less second, its 95% interval, and the two-sided p-value of no difference."""

    difference: float
    low: float = math.nan
    high: float = math.nan
    p_value: float = math.nan


def paired_difference(
    first: Floats, second: Floats, statistic: Statistic, shortest_block: int = 1, seed: int = 0
) -> Difference:
    """Compare two series on the same dates, per row.

    The interval and the p-value are NaN where there is too little data: the series differ in
    under six blocks, or one of them moves in too few to have a Sharpe ratio.
    """
    if len(first) < 2 or (statistic != "mean" and min(first.std(), second.std()) <= CONSTANT):
        return Difference(math.nan)
    pair = np.array([first, second])
    starts = _block_starts(pair, statistic, shortest_block)
    differences = _differences(pair, starts, _half_samples(len(starts), seed), statistic)
    observed = float(differences[0])

    # A half-sample without an answer, as the empty one is, counts against both ends.
    known = np.sort(differences[~np.isnan(differences)])
    total = len(differences) + 1
    unknown = total - len(known)
    beyond_each_end = int(total * LEVEL / 2) - unknown
    if beyond_each_end < 0:
        return Difference(observed)
    low, high = float(known[beyond_each_end]), float(known[-1 - beyond_each_end])
    against = unknown + min(np.count_nonzero(known <= 0), np.count_nonzero(known >= 0))
    p_value = min(1.0, 2 * int(against) / total)
    return Difference(observed, min(low, observed), max(high, observed), p_value)


def _block_starts(pair: Floats, statistic: Statistic, shortest: int) -> list[int]:
    """Each block begins on a row where the series differ, since other rows tell nothing apart."""
    gaps = np.abs(pair[0] - pair[1])
    gaps[gaps <= CONSTANT] = 0
    differing = np.flatnonzero(gaps >= NEGLIGIBLE * np.sqrt(np.mean(gaps**2)))
    length = max(shortest, math.isqrt(len(gaps)))
    if statistic == "volatility":
        blocks = FEWEST_BLOCKS if _ratio_drifts(pair[:, differing]) else VOLATILITY_BLOCKS
        length = max(length, min(len(differing) // blocks, VOLATILITY_ROWS))
    starts, position, rows = [], 0, differing.tolist()
    while position < len(rows) and rows[position] + length / 2 <= len(gaps):
        starts.append(rows[position])
        position = bisect_left(rows, starts[-1] + length, position)
    return [0, *starts[1:]]


def _ratio_drifts(pair: Floats) -> bool:
    """Whether one series stays the more volatile for long, which ties neighbouring blocks."""
    edges = np.arange(STRETCHES) * pair.shape[1] // STRETCHES
    squares = np.add.reduceat(pair**2, edges, axis=1) + CONSTANT**2
    ours, theirs = squares / squares.sum(axis=1, keepdims=True)
    leads = (ours - theirs) / (ours + theirs)
    leads -= leads.mean()
    return bool(leads[1:] @ leads[:-1] > DRIFTING * (leads @ leads) + CONSTANT)


@lru_cache(maxsize=16)
def _half_samples(blocks: int, seed: int) -> Floats:
    """Blocks by half-samples: 1 where a block is left out. The first leaves out none."""
    if blocks <= LISTED_BLOCKS:
        left_out = (np.arange(2 ** (blocks - 1))[:, None] >> np.arange(blocks)) & 1
    else:
        left_out = np.random.default_rng(seed).integers(2, size=(2 ** (LISTED_BLOCKS - 1), blocks))
        left_out[0] = 0
    return left_out.astype(np.float64).T


def _differences(pair: Floats, starts: list[int], samples: Floats, statistic: Statistic) -> Floats:
    """The first's statistic less the second's, on each half-sample and its complement, if any."""
    centres = pair.mean(axis=1, keepdims=True)
    deviations = pair - centres
    powers = np.vstack([np.ones(pair.shape[1]), deviations, deviations**2])
    by_block = np.add.reduceat(powers, starts, axis=1)
    left_out = by_block @ samples
    sums = np.hstack([by_block.sum(axis=1, keepdims=True) - left_out, left_out])
    sums = sums.compress(sums[0] > 0, axis=1)
    shifts, squares = sums[1:3] / sums[0], sums[3:] / sums[0]
    means = centres + shifts
    spreads = np.sqrt(np.maximum(squares - shifts**2, 0))
    if statistic == "sharpe":
        moving = spreads > NEGLIGIBLE * spreads[:, :1]
        ours, theirs = means / np.where(moving, spreads, np.nan)
    else:
        ours, theirs = means if statistic == "mean" else spreads
    return np.where(np.abs(ours - theirs) <= CONSTANT, 0, ours - theirs)
