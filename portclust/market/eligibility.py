"""Which stocks a decision may pick."""

from collections import Counter

import numpy as np

from portclust._util.arrays import Bools, Floats, Ints
from portclust._util.compiled import kernel
from portclust.market.panel import Panel
from portclust.market.schedule import Schedule

COVERAGE = 95  # percent of the window's rows

HOLIDAYS = 6  # the fewest separate gaps in a window that can be an exchange's holidays

ELIGIBLE, OUTSIDER, UNPRICED, YOUNG, SPARSE, FLAT = range(6)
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
    if counts[0].max() >= SPARSE:
        _excuse_holidays(panel.priced[last - schedule.lookback : last + 1], counts[0], counts[2])
    return (
        counts[0] if panel.members is None else np.where(panel.members[last], counts[0], OUTSIDER)
    )


def _excuse_holidays(priced: Bools, reasons: np.ndarray, moves: np.ndarray) -> None:
    """In a table of several exchanges, one's holidays are not held against its stocks.

    They show as many separate gaps, on few rows in all, that two or more stocks share exactly.
    """
    sparse = np.flatnonzero(reasons == SPARSE)
    missing, rows = ~priced[:, sparse].T, len(priced)
    gaps = (missing[:, 1:] & ~missing[:, :-1]).sum(axis=1)
    like_holidays = (gaps >= HOLIDAYS) & (missing.sum(axis=1) <= rows // 8)
    shared = Counter(pattern.tobytes() for pattern in missing[like_holidays])
    for closed in (np.frombuffer(pattern, bool) for pattern, n in shared.items() if n > 1):
        covered = 100 * (~missing).sum(axis=1) >= COVERAGE * (rows - closed.sum())
        excused = sparse[missing[:, closed].all(axis=1) & covered]
        reasons[excused] = np.where(2 * moves[excused] < rows - 1, FLAT, ELIGIBLE)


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
            reason[i] = UNPRICED
        elif not closes[first, i] > 0:
            reason[i] = YOUNG
        elif 100 * (quotes[i] + priced[first, i]) < COVERAGE * (last - first + 1):
            reason[i] = SPARSE
        elif 2 * moves[i] < last - first:
            reason[i] = FLAT
