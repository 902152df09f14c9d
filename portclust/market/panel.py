"""One price table and its market data, as arrays on the trading days."""

import datetime as dt
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from portclust._util.arrays import Bools, Floats, Ints
from portclust._util.compiled import kernel
from portclust._util.days import day_numbers
from portclust.errors import DataError
from portclust.files.lookups import read_sectors
from portclust.files.membership import membership_mask, read_membership
from portclust.files.prices import read_prices
from portclust.files.series import read_market
from portclust.files.side_files import read_beside
from portclust.market.calendar import Frequency, trading_days
from portclust.market.notes import Note
from portclust.market.suspects import survivorship
from portclust.settings.account import Account

BAD_TICK = 1.0  # a greater return is left out of the market's mean
PANEL_SETTINGS = ("end", "market", "membership", "sectors", "periods_per_year", "delist_after")


@dataclass(eq=False)
class Panel:
    """Rows are trading days and columns are tickers in sorted order."""

    dates: pd.DatetimeIndex
    tickers: pd.Index
    closes: Floats
    """The last known price, or NaN before the first."""
    priced: Bools
    gappy: Bools
    """For each row, whether any listed stock lacks a price."""
    members: Bools | None
    market: pd.Series
    sectors: dict[str, str] | None
    frequency: Frequency
    periods_per_year: float
    delist_after: int
    reading: dict[str, Any]
    """What `read_prices` recorded about the table."""
    notes: list[Note]

    @cached_property
    def days(self) -> Ints:
        return day_numbers(self.dates)

    @cached_property
    def log_returns(self) -> Floats:
        """From the row before; 0 in a gap, and NaN up to a stock's first price."""
        growth = np.empty_like(self.closes)
        growth[0] = np.nan
        np.divide(self.closes[1:], self.closes[:-1], out=growth[1:])
        return np.log(growth, out=growth)

    def returns(self, last: int, count: int, columns: Ints) -> Floats:
        """A copy of the `count` simple returns up to a row."""
        window = np.empty((count, len(columns)))
        _simple_returns(self.closes, last - count, columns, window)
        return window

    def date(self, row: int) -> str:
        return str(np.datetime64(int(self.days[row]), "D"))

    def prices(self) -> pd.DataFrame:
        return pd.DataFrame(np.where(self.priced, self.closes, np.nan), self.dates, self.tickers)


def up_to(table: pd.DataFrame, end: dt.date | None) -> pd.DataFrame:
    if end is None:
        return table
    if end < table.index[0].date():
        raise DataError(f"end is before the first price, on {table.index[0]:%Y-%m-%d}.")
    return table.loc[: pd.Timestamp(end)]


def build_panel(source: Any, account: Account, next_day: pd.Timestamp | None = None) -> Panel:
    """Read and align everything.

    `next_day` adds a row on which every stock priced on either of the last two rows has a price.
    """
    table = read_prices(source)
    reading = table.attrs["portclust"]
    notes = [Note("reading", message) for message in reading["notes"]]
    table = up_to(table, account.end)
    if table.shape[1] < 2:
        raise DataError(
            f"A portfolio needs at least two stocks, but there is only {table.columns[0]}."
        )

    calendar = trading_days(table)
    if calendar.mixed:
        notes.append(
            Note("calendar", "Some series trade seven days a week; exchange days are used.")
        )
    voters = "exchange-day stocks" if calendar.mixed else "stocks"
    why = f"Not a trading day: under half of the {voters} have a price."
    notes += [Note("dropped_row", why, f"{day:%Y-%m-%d}") for day in calendar.dropped]
    dates, tickers, rows = table.index, table.columns, np.flatnonzero(calendar.kept)
    if not len(rows):
        raise DataError("There are no prices up to the end date.")
    dates = dates if len(rows) == len(dates) else dates[rows]
    if next_day is not None:
        dates, rows = (
            dates.append(pd.DatetimeIndex([next_day], name="date")),
            np.append(rows, rows[-1]),
        )
    closes = np.ascontiguousarray(table.to_numpy()).take(rows, axis=0)
    if next_day is not None and len(rows) > 2:
        closes[-1] = np.where(np.isnan(closes[-1]), closes[-3], closes[-1])

    members = None
    if account.membership is not None:
        spells = read_beside(reading, read_membership, account.membership)
        members, absent = membership_mask(spells, dates, tickers)
        members = np.array(members, order="C")
        if not members.any():
            raise DataError("No ticker of the prices is a member on any date. Check membership.")
        notes += [
            Note("member_without_prices", "A member has no prices.", ticker=t) for t in absent
        ]

    priced = ~np.isnan(closes)
    notes += [Note("survivorship", warning) for warning in survivorship(dates, priced)]
    gappy, mean, ticks = np.zeros(len(rows), bool), np.zeros(len(rows)), np.zeros(len(rows), bool)
    _fill_and_average(closes, priced, priced if members is None else members, gappy, mean, ticks)
    if account.market is None:
        market = pd.Series(np.cumprod(1 + mean), dates, name="market")
        if members is not None:  # Before its first member there is no market, not a flat one.
            market = market.iloc[max(0, int((members & priced).any(axis=1).argmax()) - 1) :]
        for row in np.flatnonzero(ticks):
            moves = closes[row] / closes[row - 1] - 1
            counted = priced[row - 1] & (members is None or members[row])
            for i in np.flatnonzero((moves > BAD_TICK) & counted):
                why = f"A move of {moves[i]:+.0%} was left out of the market's mean."
                notes.append(Note("market_move", why, f"{dates[row]:%Y-%m-%d}", tickers[i]))
    else:
        market = read_beside(reading, read_market, account.market).dropna()

    return Panel(
        dates=dates,
        tickers=tickers,
        closes=closes,
        priced=priced,
        gappy=gappy,
        members=members,
        market=market,
        sectors=None if account.sectors is None else read_sectors(account.sectors, tickers),
        frequency=calendar.frequency,
        periods_per_year=account.periods_per_year or calendar.frequency.periods_per_year,
        delist_after=account.delist_after
        or max(1, round(calendar.frequency.periods_per_year / 12)),
        reading=reading,
        notes=notes,
    )


@kernel
def _fill_and_average(
    closes: Floats, priced: Bools, members: Bools, gappy: Bools, mean: Floats, ticks: Bools
) -> None:
    """Fill gaps forward, and average each row's returns over the members priced on both rows.

    The sum runs in column order, so that stocks that are not listed yet cannot change its rounding.
    """
    for t in range(1, len(closes)):
        total, count = 0.0, 0
        for i in range(closes.shape[1]):
            if not priced[t, i]:
                closes[t, i] = closes[t - 1, i]
                gappy[t] |= closes[t, i] > 0
            elif priced[t - 1, i] and members[t, i]:
                move = closes[t, i] / closes[t - 1, i] - 1
                if move > BAD_TICK:
                    ticks[t] = True
                else:
                    total, count = total + move, count + 1
        mean[t] = total / count if count else 0.0


@kernel
def _simple_returns(closes: Floats, first: int, columns: Ints, window: Floats) -> None:
    for t in range(len(window)):
        for k in range(len(columns)):
            row, column = np.uint64(first + t), np.uint64(columns[k])
            window[t, k] = closes[row + np.uint64(1), column] / closes[row, column] - 1
