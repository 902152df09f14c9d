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


def exclusions(panel: Panel, lasts: Ints, lookback: int) -> np.ndarray:
    """Rising rows by stocks: the position in REASONS of why a stock is not eligible as of then."""
    reasons = price_faults(panel, lasts, lookback)
    if panel.liquidity is not None:
        reasons[(reasons == ELIGIBLE) & (panel.liquidity.adv[lasts] == 0)] = NO_VOLUME
    if panel.members is not None:
        reasons[~panel.members[lasts]] = OUTSIDER
    reasons[:, panel.excluded] = EXCLUDED
    return reasons


def price_faults(panel: Panel, lasts: Ints, lookback: int) -> np.ndarray:
    """As `exclusions`, for only the faults in a stock's prices that hide its risk."""
    shape = len(lasts), len(panel.tickers)
    reasons, sparse = np.zeros(shape, np.int8), np.zeros(shape, bool)
    still = min(lookback, STILL_DAYS if panel.frequency.daily else STILL_ROWS)
    trading, counts = min(lookback, panel.trading_rows), np.empty((2, shape[1]), np.int32)
    prices = panel.local_closes, panel.current, panel.priced
    _exclude(*prices, lasts, lookback, trading, still, counts, reasons, sparse)
    for window in np.flatnonzero(sparse.any(axis=1)):
        current = panel.current[lasts[window] - lookback : lasts[window] + 1]
        reasons[window, _beyond_holidays(current, np.flatnonzero(sparse[window]))] = SPARSE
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
    lasts: Ints,
    lookback: int,
    trading: int,
    still: int,
    counts: np.ndarray,
    reasons: np.ndarray,
    sparse: Bools,
) -> None:
    """Set every reason that prices alone give, but only mark the sparse."""
    quotes, moves = counts[0], counts[1]  # of the rows that end the window's returns
    for window in range(len(lasts)):
        last = lasts[window]
        first, before = last - lookback, lasts[window - 1]
        if not window or 2 * (last - before) >= lookback:
            for stock in range(len(quotes)):
                quotes[stock] = moves[stock] = 0
            spans = (1, first, last), (-1, first, first)
        else:
            spans = (1, before, last), (-1, before - lookback, first)
        for sign, since, until in spans:
            for row in range(since + 1, until + 1):
                was, now, quoted, own = closes[row - 1], closes[row], current[row], priced[row]
                for stock in range(len(now)):
                    shut = quoted[stock] > own[stock]
                    quotes[stock] += sign * quoted[stock]
                    moves[stock] += sign * ((now[stock] != was[stock]) | shut)

        for stock in range(len(quotes)):
            unpriced = unmoved = 0
            while unpriced < trading and not current[last - unpriced, stock]:
                unpriced += 1
            while unmoved < still and closes[last - unmoved - 1, stock] == closes[last, stock]:
                unmoved += 1
            if unpriced == trading:
                reasons[window, stock] = UNPRICED
            elif not closes[first, stock] > 0:
                reasons[window, stock] = YOUNG
            else:
                covered = quotes[stock] + current[first, stock]
                sparse[window, stock] = 100 * covered < COVERAGE * (lookback + 1)
                if 2 * moves[stock] < lookback:
                    reasons[window, stock] = FLAT
                elif unmoved == still:
                    reasons[window, stock] = FROZEN
