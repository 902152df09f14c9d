"""Pegged prices: stocks whose volatility has collapsed, as it does under a takeover bid.

Such a stock looks riskless until the peg breaks. Only its own longer history tells it from a series
that is calm by nature, such as a bond fund, so the rule compares each stock with itself.
"""

import math

import numpy as np

from portclust._util.arrays import Floats
from portclust._util.compiled import helper, kernel

COLLAPSE = 0.4  # A stock is pegged while its recent moves are under this share of its usual ones.
RECENT_YEARS, FEWEST_RECENT_ROWS = 0.25, 13
USUAL_SPANS = 16  # The usual moves are those of so many recent spans: four years.


def pegged_variances(closes: Floats, periods_per_year: float) -> Floats:
    """For each row and stock, its usual variance over one row if it is pegged, and otherwise 0.

    `closes` is shaped (rows, stocks): the last known local prices, NaN before the first. Moves are
    mean absolute returns, which one jump does not dominate. No row depends on a later one.
    """
    recent = max(round(RECENT_YEARS * periods_per_year), FEWEST_RECENT_ROWS)
    variances = np.zeros(closes.shape)  # Few cells are written, so it takes almost no memory.
    _mark_pegs(closes, recent, USUAL_SPANS * recent, np.zeros((4, closes.shape[1])), variances)
    return variances


@kernel
def _mark_pegs(closes: Floats, recent: int, usual: int, sums: Floats, variances: Floats) -> None:
    recent_moves, usual_moves, counts, found = sums[0], sums[1], sums[2], sums[3]
    for t in range(1, len(closes)):
        old, older = max(t - recent, 1), max(t - usual, 1)
        for i in range(closes.shape[1]):
            move = _move(closes, t, i)
            counts[i] += closes[t - 1, i] > 0
            recent_moves[i] = recent_moves[i] + move - (t > recent) * _move(closes, old, i)
            usual_moves[i] = usual_moves[i] + move - (t > usual) * _move(closes, older, i)
        for i in range(closes.shape[1]):
            mean = usual_moves[i] / min(counts[i], usual)
            pegged = (counts[i] > recent) & (recent_moves[i] < COLLAPSE * recent * mean)
            found[i] = math.pi / 2 * mean * mean if pegged else 0.0  # as for normal returns
        for i in range(closes.shape[1]):
            if found[i]:
                variances[t, i] = found[i]


@helper
def _move(closes: Floats, t: int, i: int) -> float:
    """The size of the return that ends on a row, or 0 up to the stock's first price."""
    move = abs(closes[t, i] / closes[t - 1, i] - 1)
    return move if move == move else 0.0
