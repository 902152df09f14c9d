"""One price table and all that goes with it, as arrays on the trading days."""

from bisect import bisect_right
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from portclust._util.arrays import Bools, Floats, Ints
from portclust._util.compiled import kernel
from portclust._util.days import day_numbers
from portclust.errors import DataError, SettingsError, suggest
from portclust.market.calendar import Frequency
from portclust.market.liquidity import Liquidity
from portclust.market.notes import Note
from portclust.market.pegs import pegged_variances
from portclust.market.point_in_time import PointInTimeTable
from portclust.market.quotes import Delistings
from portclust.market.rates import MAX_AGE, ExchangeRates
from portclust.market.side_files import SideFiles
from portclust.market.suspects import suspect_moves

TRADING = 5  # a stock counts as trading if it has a price on one of so many daily rows
LONG_WEEKEND = 4  # days
EVERY = slice(None)


@dataclass(eq=False)
class Panel:
    """The market that strategies run on: prices, listings, members, indices and the user's data.

    Two-dimensional arrays are rows (trading days) by stocks (tickers in sorted order).
    """

    dates: pd.DatetimeIndex
    tickers: pd.Index
    closes: Floats
    """The last known price in the account's currency, or NaN before the first."""
    local_closes: Floats
    """The same as the exchange quotes it: in the stock's own currency, or in pence or cents."""
    priced: Bools
    """Whether the stock has a price of its own on the row."""
    current: Bools
    """Whether its close is up to date: it is priced, or its exchange has been shut since it was."""
    tradable: Bools
    """Whether an order can fill on the row: the stock is priced, and its volume is not zero."""
    currency: str | None
    """The account's currency, or None if nothing names it."""
    currencies: np.ndarray
    """For each stock, the ISO code of its currency (GBP also for pence), or "" if it is unknown."""
    quote_units: Floats
    """For each stock, what 1 in its quote is in its currency: 0.01 for pence, and usually 1."""
    fx: ExchangeRates
    """All the exchange rates that were given."""
    exchanges: np.ndarray
    """For each stock, the MIC of its exchange, or "" if it is unknown."""
    broker_symbols: np.ndarray
    """For each stock, its name at the broker, which by default is its ticker."""
    lot_sizes: Floats
    """For each stock, the number of shares that orders are multiples of. 0 allows fractions."""
    groups: dict[str, np.ndarray]
    """For each grouping (sector, currency, exchange or a column of the listings, in lower case),
    the label of each stock, or "" where it has none."""
    return_days: int
    """The rows in each overlapping return behind distances, covariances and figures of risk."""
    exits: Delistings
    members: Bools | None
    """Point-in-time membership of the index, or None if every stock is always a member."""
    excluded: Bools
    """For each stock, whether the user has ruled it out."""
    market: pd.Series
    """The index that the gate reads."""
    benchmark: pd.Series | None
    """The user's benchmark, or else their market."""
    data: dict[str, PointInTimeTable]
    """The user's own tables, by name."""
    liquidity: Liquidity | None
    frequency: Frequency
    year_given: float | None
    """The user's `periods_per_year`."""
    reading: dict[str, Any]
    """What `read_prices` recorded about the table."""
    files: SideFiles
    """Gives the values in a table that a strategy's or an account's setting names."""
    notes: list[Note]
    memo: dict[Hashable, Any] = field(default_factory=dict)
    """What strategies on this panel share, such as fitted regimes."""

    @cached_property
    def days(self) -> Ints:
        """Each row's date, in whole days from 1970-01-01."""
        return day_numbers(self.dates)

    @cached_property
    def years(self) -> Ints:
        """Each row's calendar year."""
        return np.asarray(self.dates.year, np.int64)

    @cached_property
    def _exit_rows(self) -> list[int]:
        return self.exits.rows.tolist()

    @cached_property
    def sectors(self) -> dict[str, str] | None:
        """The sector of each ticker that has one."""
        if "sector" not in self.groups:
            return None
        labelled = zip(self.tickers.tolist(), self.groups["sector"].tolist(), strict=True)
        return {ticker: sector for ticker, sector in labelled if sector}

    @cached_property
    def log_returns(self) -> Floats:
        """From the row before; 0 in a gap, and NaN up to a stock's first price."""
        growth = np.empty_like(self.closes)
        growth[0] = np.nan
        np.divide(self.closes[1:], self.closes[:-1], out=growth[1:])
        return np.log(growth, out=growth)

    @cached_property
    def pegged_variances(self) -> Floats:
        """Rows by stocks: the usual variance of a stock whose volatility has collapsed, or 0."""
        return pegged_variances(self.local_closes, self.periods_per_year)

    @cached_property
    def suspects(self) -> Any:
        """Records of the suspect moves among the prices that count, with their row and column."""
        moves = suspect_moves(self.local_prices())
        rows = self.dates.get_indexer(moves["date"])
        columns = self.tickers.get_indexer(moves["ticker"])
        return moves.assign(row=rows, column=columns).to_records()

    @cached_property
    def benchmark_levels(self) -> Floats:
        """The benchmark on each row, or NaN on those that it does not cover."""
        if self.benchmark is None:
            return np.full(len(self.dates), np.nan)
        return levels_on(self.benchmark, self.days)

    @property
    def periods_per_year(self) -> float:
        return self.year_given or self.frequency.periods_per_year

    @property
    def trading_rows(self) -> int:
        """A stock counts as trading if it has a price on one of so many latest rows."""
        return TRADING if self.frequency.daily else 1

    @property
    def benchmark_or_market(self) -> pd.Series:
        """The benchmark, or without one, the market."""
        return self.market if self.benchmark is None else self.benchmark

    def trading(self, last: int, columns: Ints | slice = EVERY) -> Bools:
        """Whether each stock still trades, as of a row."""
        recent = self.current[max(0, last + 1 - self.trading_rows) : last + 1, columns]
        return np.asarray(recent.any(axis=0))

    def among(self, stocks: Ints, others: Ints) -> Bools:
        """For each of the columns `stocks`, whether it is among `others`: a faster `np.isin`."""
        marked = np.zeros(self.closes.shape[1], bool)
        marked[others] = True
        return marked[stocks]

    def returns(self, last: int, count: int, columns: Ints) -> Floats:
        """A copy of the `count` simple returns up to a row."""
        window = np.empty((count + 1, len(columns)))
        _simple_returns(self.closes, last - count, columns, window)
        return window[:count]

    def delisted(self, since: int, until: int) -> Ints:
        """The stocks that left after one row and up to another."""
        rows = self._exit_rows
        return self.exits.columns[bisect_right(rows, since) : bisect_right(rows, until)]

    def date(self, row: int) -> str:
        """A row's date, as YYYY-MM-DD."""
        return str(np.datetime64(int(self.days[row]), "D"))

    def column(self, ticker: str) -> int:
        """A ticker's column. An unknown ticker is refused, with the nearest spelling."""
        if ticker not in self.tickers:
            close = suggest(str(ticker), self.tickers, "See the columns of the prices.")
            raise SettingsError(f"There is no ticker '{ticker}'. {close}")
        return int(self.tickers.get_loc(ticker))

    def rate(self, currency: str, row: int) -> float:
        """What 1 of any currency is in the account's, on a row."""
        rate = self.fx.on(currency, self.currency or "", self.days[[row]])[0]
        if np.isnan(rate):
            remedy = "Give it in fx" if self.currency else "Set currency, and give the rate in fx"
            raise DataError(
                f"There is no exchange rate for {currency} in the {MAX_AGE} days up to "
                f"{self.date(row)}. {remedy}."
            )
        return float(rate)

    def prices(self, rows: slice = EVERY) -> pd.DataFrame:
        """Dates by tickers in the account's currency, with NaN where a stock has no price."""
        return self._where_priced(self.closes, rows, EVERY)

    def local_prices(self, rows: slice = EVERY, columns: Ints | slice = EVERY) -> pd.DataFrame:
        """Dates by tickers as the exchanges quote them, with NaN where there is no price."""
        return self._where_priced(self.local_closes, rows, columns)

    def _where_priced(self, closes: Floats, rows: slice, columns: Ints | slice) -> pd.DataFrame:
        values = np.where(self.priced[rows, columns], closes[rows, columns], np.nan)
        return pd.DataFrame(values, self.dates[rows], self.tickers[columns], copy=False)


def levels_on(index: pd.Series, days: Ints) -> Floats:
    """An index's latest level on each day from its first to its last, and NaN outside them."""
    own = day_numbers(index.index)
    levels = index.to_numpy()[own.searchsorted(days, side="right") - 1]
    return np.where((own[0] <= days) & (days <= own[-1] + LONG_WEEKEND), levels, np.nan)


@kernel
def _simple_returns(closes: Floats, first: int, columns: Ints, window: Floats) -> None:
    """`window` has a spare last row. The prices are gathered first, so that division vectorises."""
    for t in range(len(window)):
        prices, now, before = closes[first + t], window[t], window[t - 1]
        for k in range(len(columns)):
            now[k] = prices[np.uint64(columns[k])]
        for k in range(len(columns) if t else 0):
            before[k] = now[k] / before[k] - 1
