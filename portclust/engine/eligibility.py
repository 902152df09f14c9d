"""Which stocks a decision may pick."""

import numpy as np

from portclust.arrays import Bools, Floats, Ints
from portclust.compiled import kernel
from portclust.engine.panel import Panel
from portclust.engine.schedule import Schedule

COVERAGE = 95  # percent of the window's rows

ELIGIBLE = 0
REASONS = (
    "",
    "it was not a member of the index",
    "it had no price on the trade day",
    "its prices start after the window does",
    f"it has a price on under {COVERAGE}% of the window's rows",
    "over half of its returns in the window are zero",
)


def exclusions(panel: Panel, schedule: Schedule, row: int) -> Ints:
    """For each stock, the position in REASONS of why it is not eligible on a trade day."""
    last = row - schedule.lag
    counts = np.zeros((3, len(panel.tickers)), np.int32)
    _exclude(panel.closes, panel.priced, last - schedule.lookback, last, row, counts)
    return counts[0] if panel.members is None else np.where(panel.members[last], counts[0], 1)


@kernel
def _exclude(
    closes: Floats, priced: Bools, first: int, last: int, row: int, counts: np.ndarray
) -> None:
    reason, quotes, moves = counts[0], counts[1], counts[2]
    for t in range(first + 1, last + 1):
        before, now, quoted = closes[t - 1], closes[t], priced[t]
        for i in range(len(now)):
            quotes[i] += quoted[i]
            moves[i] += now[i] != before[i]
    for i in range(len(reason)):
        if not priced[row, i]:
            reason[i] = 2
        elif not closes[first, i] > 0:
            reason[i] = 3
        elif 100 * (quotes[i] + priced[first, i]) < COVERAGE * (last - first + 1):
            reason[i] = 4
        elif 2 * moves[i] < last - first:
            reason[i] = 5
