"""Each stock's ADV (average daily traded value) and volatility, up to each row."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from portclust._util.arrays import Floats, Ints
from portclust._util.compiled import kernel
from portclust._util.days import day_numbers, typical_gap
from portclust.errors import DataError
from portclust.market.calendar import Frequency

DAILY_ROWS, FEWEST_ROWS = 63, 13
LONGEST_GAP, LATEST = 62, 14  # days without any traded value: inside the table, and at its end


class Liquidity(NamedTuple):
    """Rows by stocks. A row's figures include that row, so they serve a fill on the next."""

    adv: Floats
    """The mean traded value of the last 63 days or 13 longer rows, in the account's currency.

    It is 0 if they have none.
    """
    volatility: Floats
    """The standard deviation of simple returns."""


def traded_by_row(
    traded: pd.DataFrame, tickers: pd.Index, days: Ints, frequency: Frequency
) -> Floats:
    """The value traded, lined up with the panel: rows by stocks, NaN where unknown.

    A row that stands for a week or a month has the sum since the row before.
    """
    given = day_numbers(traded.index)
    _require_cover(given[traded.notna().to_numpy().any(axis=1)], days[:-1])
    rows = days.searchsorted(given)
    inside = np.isin(given, days) if frequency.daily else (days[0] <= given) & (given <= days[-1])
    by_row = traded[inside].set_axis(rows[inside])
    if not frequency.daily:
        by_row = by_row.groupby(level=0).sum(min_count=1)
    return np.array(by_row.reindex(index=range(len(days)), columns=tickers), order="C")


def liquidity_of(traded: Floats, closes: Floats, frequency: Frequency) -> Liquidity:
    """Rolling ADV and volatility, from the traded value and the closes (rows by stocks)."""
    found = Liquidity(np.zeros(closes.shape), np.zeros(closes.shape))
    window = DAILY_ROWS if frequency.daily else FEWEST_ROWS
    _roll(traded, closes, window, *found, *np.zeros((6, closes.shape[1])))
    return found


def _require_cover(given: Ints, days: Ints) -> None:
    """It may begin late, since a run can too. But it must keep up with the prices from then on."""
    if not len(days):
        return
    spacing = typical_gap(days)
    if typical_gap(given) > 2 * spacing + 1:
        raise DataError(
            f"The volume's rows are {typical_gap(given):g} days apart, and the prices' "
            f"{spacing:g}. Give the value traded on each row of the prices."
        )
    edges = np.append(given[given <= days[-1]], days[-1])
    longest = np.append(np.full(max(len(edges) - 2, 0), LONGEST_GAP), LATEST) + spacing
    for gap in np.flatnonzero((np.diff(edges) > longest) & (edges[1:] > days[0]))[-1:]:
        since, until = edges[gap : gap + 2].astype("datetime64[D]")
        raise DataError(
            f"The volume has no values between {since} and {until}. Bring it up to date, leave out "
            "its rows before the gap, or set end."
        )


@kernel
def _roll(
    traded: Floats,
    closes: Floats,
    window: int,
    adv: Floats,
    volatility: Floats,
    value_sum: Floats,
    value_count: Floats,
    active_count: Floats,
    move_sum: Floats,
    square_sum: Floats,
    move_count: Floats,
) -> None:
    """Running sums: each row enters them, and leaves them `window` rows later."""
    for row in range(len(closes)):
        for edge, sign in ((row, 1.0), (row - window, -1.0)):
            for stock in range(closes.shape[1] if edge >= 0 else 0):
                value = traded[edge, stock]
                if value >= 0:
                    value_sum[stock] += sign * value
                    value_count[stock] += sign
                    active_count[stock] += sign * (value > 0)
                if edge > 0 and closes[edge - 1, stock] > 0:
                    move = closes[edge, stock] / closes[edge - 1, stock] - 1
                    move_sum[stock] += sign * move
                    square_sum[stock] += sign * move * move
                    move_count[stock] += sign
        for stock in range(closes.shape[1]):
            if active_count[stock] > 0:
                adv[row, stock] = value_sum[stock] / value_count[stock]
            if move_count[stock] > 1:
                spread = square_sum[stock] - move_sum[stock] ** 2 / move_count[stock]
                volatility[row, stock] = np.sqrt(max(spread, 0.0) / (move_count[stock] - 1))
