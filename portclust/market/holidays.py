"""Telling an exchange's holiday from a missing price, in a table of several exchanges."""

from collections import Counter

import numpy as np

from portclust._util.arrays import Bools, Ints
from portclust.market.calendar import recently_priced
from portclust.market.exchanges import sessions

EVIDENCE_ROWS = 520  # the last rows, in which holidays are looked for
FEWEST_HOLIDAYS = 3  # that each of two exchanges must have of its own


def on_holiday(days: Ints, priced: Bools, venues: np.ndarray | None) -> Bools | None:
    """Rows by stocks: whether a stock lacks a price only because its exchange is shut.

    `venues` labels the stocks that keep the same days. One is shut if under half of its recently
    priced stocks have a price. One stock alone is no evidence, so there the calendar decides.
    Without `venues` it gives None, since one market's holidays are no rows.
    """
    if venues is None:
        return None
    recent, shut = recently_priced(priced), np.zeros_like(priced)
    for venue in np.unique(venues).tolist():
        own = venues == venue
        expected = recent.compress(own, axis=1)
        voters = np.count_nonzero(expected, axis=1)
        closed = 2 * np.count_nonzero(expected & priced.compress(own, axis=1), axis=1) < voters
        alone = closed & (voters == 1)
        closed[alone] = ~sessions(venue, days[alone])[0]
        shut[np.ix_(closed, own)] = True
    holiday = shut & ~priced
    for row in np.flatnonzero(holiday.any(axis=1)).tolist():  # A halt goes on through a holiday.
        holiday[row] &= priced[row - 1] | holiday[row - 1]
    return holiday


def other_holidays(priced: Bools) -> Ints:
    """The stocks whose gaps show that they trade on another exchange than most do.

    They lack prices on days when the others have them, and have prices on days when the others lack
    them. Chance gaps are told apart by being shared with no other stock.
    """
    missing = ~priced[-EVIDENCE_ROWS:]
    stocks = np.flatnonzero(missing.sum(axis=0) <= len(missing) // 6)
    if not missing[:, stocks].any():
        return np.empty(0, np.int64)
    patterns = [pattern.tobytes() for pattern in missing[:, stocks].T]
    counts = Counter(patterns)
    ((commonest, most),) = counts.most_common(1)
    usual, own = np.frombuffer(commonest, bool)[:, None], missing[:, stocks]
    differs = np.minimum((own & ~usual).sum(axis=0), (usual & ~own).sum(axis=0)) >= FEWEST_HOLIDAYS
    shared = np.array([counts[pattern] > 1 for pattern in patterns])
    return stocks[differs & (shared | (most > max(2, len(stocks) / 2)))]
