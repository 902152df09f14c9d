"""How far to trust the best of many trials. Returns are in excess of cash, a column a trial."""

import math
from itertools import combinations
from statistics import NormalDist

import numpy as np

from portclust._util.arrays import Floats
from portclust.results.performance import CONSTANT, sharpe

NORMAL = NormalDist()


def expected_max_sharpe(trials: int, variance: float) -> float:
    """The expected best Sharpe ratio of worthless trials whose ratios have this variance."""
    if trials < 2:
        return 0.0
    near, far = (NORMAL.inv_cdf(1 - 1 / count) for count in (trials, trials * math.e))
    return math.sqrt(variance) * ((1 - np.euler_gamma) * near + np.euler_gamma * far)


def expected_max_sharpe_of(ratios: Floats) -> float:
    """`expected_max_sharpe` for as many trials as these ratios, spread as widely."""
    return expected_max_sharpe(len(ratios), float(ratios.var(ddof=1)) if len(ratios) > 1 else 0.0)


def probabilistic_sharpe(
    ratio: float, threshold: float, rows: int, skew: float, kurtosis: float
) -> float:
    """The probability that a true Sharpe ratio is above a threshold. Ratios are per row."""
    variance = (1 - skew * ratio + (kurtosis - 1) / 4 * ratio**2) / (rows - 1)
    return NORMAL.cdf((ratio - threshold) / math.sqrt(variance))


def deflated_sharpe(best: Floats, ratios: Floats) -> float:
    """Bailey and Lopez de Prado's probability that the best trial beats luck, given all ratios."""
    scaled = (best - best.mean()) / best.std()
    skew, kurtosis = float((scaled**3).mean()), float((scaled**4).mean())
    return probabilistic_sharpe(
        float(sharpe(best)), expected_max_sharpe_of(ratios), len(best), skew, kurtosis
    )


def overfitting_probability(excess: Floats, blocks: int = 16) -> float:
    """How often the best trial on half of the blocks is below the median on the rest.

    This is the symmetric cross-validation of Bailey, Borwein, Lopez de Prado and Zhu. A trial at
    the median counts as half a failure, so that noise gives 50% however few the trials are.
    """
    length, trials = len(excess) // blocks, excess.shape[1]
    if length < 2 or trials < 2:
        return math.nan
    cut = excess[: length * blocks].reshape(blocks, length, trials)
    # Equal trials must tie exactly, which a matrix product does not promise: so merge them first.
    moments = np.vstack([cut.sum(axis=1), np.einsum("bti,bti->bi", cut, cut)])
    moments, copies = np.unique(moments, axis=1, return_counts=True)
    halves = np.array(
        [[b in half for b in range(blocks)] for half in combinations(range(blocks), blocks // 2)]
    )
    rows = length * blocks // 2

    def ratios(chosen: np.ndarray) -> Floats:
        mean, square = chosen @ moments[:blocks] / rows, chosen @ moments[blocks:] / rows
        return mean / np.sqrt(np.maximum(square - mean**2, CONSTANT**2))

    failures = 0.0
    for part in np.array_split(halves.astype(np.float64), 1 + len(halves) * len(copies) // 200_000):
        later = ratios(1 - part)
        winner = np.take_along_axis(later, ratios(part).argmax(axis=1)[:, None], axis=1)
        better, worse = (later > winner) @ copies, (later < winner) @ copies
        failures += float((better > worse).sum() + (better == worse).sum() / 2)
    return failures / len(halves)
