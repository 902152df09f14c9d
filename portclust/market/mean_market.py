"""The equally weighted index that stands in for a market that the user does not give."""

import numpy as np
import pandas as pd

from portclust._util.arrays import Bools, Floats
from portclust._util.compiled import kernel
from portclust.market.notes import Note

BAD_TICK = 1.0  # a greater return is left out of the market's mean


def mean_market(
    dates: pd.DatetimeIndex, tickers: pd.Index, closes: Floats, priced: Bools, members: Bools | None
) -> tuple[pd.Series, list[Note]]:
    """The compounded mean return of the members that are priced on both rows, and what it omits."""
    counted = priced if members is None else priced & members
    mean, ticks = np.zeros(len(dates)), np.zeros(closes.shape, bool)
    _average(closes, priced, counted, mean, ticks)
    notes = []
    for cell in np.flatnonzero(ticks).tolist():
        row, column = divmod(cell, len(tickers))
        move = closes[row, column] / closes[row - 1, column] - 1
        why = f"A move of {move:+.0%} was left out of the market's mean."
        notes.append(Note("market_move", why, f"{dates[row]:%Y-%m-%d}", tickers[column]))
    market = pd.Series(np.cumprod(1 + mean), dates, name="market")
    first = int(counted.any(axis=1).argmax())  # Before it there is no market, not a flat one.
    return market.iloc[max(0, first - 1) :], notes


@kernel
def _average(closes: Floats, priced: Bools, counted: Bools, mean: Floats, ticks: Bools) -> None:
    """It sums in column order, so that stocks not yet listed cannot change the rounding."""
    for row in range(1, len(closes)):
        total, count = 0.0, 0
        for stock in range(closes.shape[1]):
            if counted[row, stock] and priced[row - 1, stock]:
                move = closes[row, stock] / closes[row - 1, stock] - 1
                if move > BAD_TICK:
                    ticks[row, stock] = True
                else:
                    total, count = total + move, count + 1
        mean[row] = total / count if count else 0.0
