"""Which stocks a decision may pick."""

from collections import Counter

import numpy as np

from portclust._util.arrays import Bools, Floats, Ints
from portclust._util.compiled import kernel
from portclust.market.panel import Panel

COVERAGE = 95  # percent of the window's rows
HOLIDAYS = 6  # the fewest separate gaps in a window that can be an exchange's holidays
STILL_DAYS, STILL_ROWS = 20, 4  # zero returns in a row that mark a dead series: daily, and other

ELIGIBLE, EXCLUDED, OUTSIDER, UNPRICED, YOUNG, SPARSE, FLAT, FROZEN, NO_VOLUME = range(9)
REASONS = (
    "",
    "it is excluded",
    "it was not a member of the index",
    "it had no recent price",
    "its prices start after the window does",
    f"it has a price on under {COVERAGE}% of the window's rows",
    "over half of its returns in the window are zero",
    "its price has stopped moving",
    "it has no traded value",
)


def exclusions(panel: Panel, last: int, lookback: int) -> np.ndarray:
    """For each stock, the position in REASONS of why it is not eligible, as of a row."""
    reasons = price_faults(panel, last, lookback)
    if panel.liquidity is not None:
        reasons[(reasons == ELIGIBLE) & (panel.liquidity.adv[last] == 0)] = NO_VOLUME
    if panel.members is not None:
        reasons[~panel.members[last]] = OUTSIDER
    reasons[panel.excluded] = EXCLUDED
    return reasons


def price_faults(panel: Panel, last: int, lookback: int) -> np.ndarray:
    """As `exclusions`, for only the faults in a stock's prices that hide its risk."""
    window = slice(last - lookback, last + 1)
    closes, current = panel.local_closes[window], panel.current[window]
    priced = panel.priced[window]
    counts = np.zeros((3, closes.shape[1]), np.int32)
    reasons, quotes, moves = counts[0], counts[1], counts[2]
    still = min(lookback, STILL_DAYS if panel.frequency.daily else STILL_ROWS)
    trading = min(lookback, panel.trading_rows)
    sparse = np.zeros(len(reasons), bool)
    if _exclude(closes, current, priced, trading, still, reasons, sparse, quotes, moves):
        reasons[_beyond_holidays(current, np.flatnonzero(sparse))] = SPARSE
    return reasons


def _beyond_holidays(priced: Bools, sparse: Ints) -> Ints:
    """Those of the sparse stocks whose gaps are not just another exchange's holidays.

    Where the exchange is unknown, holidays show as many separate gaps, on few rows in all,
    that two or more stocks share exactly.
    """
    missing, rows = ~priced[:, sparse].T, len(priced)
    gaps = (missing[:, 1:] & ~missing[:, :-1]).sum(axis=1)
    like_holidays = (gaps >= HOLIDAYS) & (missing.sum(axis=1) <= rows // 8)
    shared = Counter(pattern.tobytes() for pattern in missing[like_holidays])
    excused = np.zeros(len(sparse), bool)
    for closed in (np.frombuffer(pattern, bool) for pattern, n in shared.items() if n > 1):
        covered = 100 * (~missing).sum(axis=1) >= COVERAGE * (rows - closed.sum())
        excused |= missing[:, closed].all(axis=1) & covered
    return sparse[~excused]


@kernel
def _exclude(
    closes: Floats,
    current: Bools,
    priced: Bools,
    trading: int,
    still: int,
    reasons: np.ndarray,
    sparse: Bools,
    quotes: np.ndarray,
    moves: np.ndarray,
) -> bool:
    """Set every reason that prices alone give, but only mark the sparse. Are there any?"""
    returns, any_sparse = len(closes) - 1, False
    for row in range(1, len(closes)):
        before, now, quoted, own = closes[row - 1], closes[row], current[row], priced[row]
        for stock in range(len(now)):
            quotes[stock] += quoted[stock]
            moves[stock] += (now[stock] != before[stock]) | (quoted[stock] > own[stock])  # or shut
    for stock in range(len(reasons)):
        unpriced = unmoved = 0
        while unpriced < trading and not current[returns - unpriced, stock]:
            unpriced += 1
        while unmoved < still and closes[returns - unmoved - 1, stock] == closes[returns, stock]:
            unmoved += 1
        if unpriced == trading:
            reasons[stock] = UNPRICED
        elif not closes[0, stock] > 0:
            reasons[stock] = YOUNG
        else:
            sparse[stock] = 100 * (quotes[stock] + current[0, stock]) < COVERAGE * len(closes)
            any_sparse |= sparse[stock]
            if 2 * moves[stock] < returns:
                reasons[stock] = FLAT
            elif unmoved == still:
                reasons[stock] = FROZEN
    return any_sparse
