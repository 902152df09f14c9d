"""Reading a price table and its side files into a panel, and noting what was left out."""

import datetime as dt
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from portclust._util.arrays import Bools, Floats, read_only
from portclust._util.compiled import kernel
from portclust._util.days import day_numbers
from portclust.errors import DataError, SettingsError, suggest
from portclust.files.lookups import read_sectors
from portclust.files.membership import membership_mask, read_membership
from portclust.files.prices import read_prices
from portclust.files.reader.words import match
from portclust.files.series import read_market
from portclust.files.side_files import read_beside
from portclust.files.volume import read_traded_value
from portclust.market.calendar import frequency_at, trading_days
from portclust.market.liquidity import liquidity_of, traded_by_row
from portclust.market.notes import Note
from portclust.market.own_data import own_tables
from portclust.market.panel import Panel
from portclust.market.quotes import LEAP, confirmed, confirmed_levels, filled
from portclust.market.suspects import survivorship
from portclust.settings.account import Account

BAD_TICK = 1.0  # a greater return is left out of the market's mean
PANEL_SETTINGS = (
    "start", "end", "market", "benchmark", "membership", "exclude", "sectors", "data", "data_lag",
    "data_max_age", "volume", "periods_per_year", "delist_after", "currency", "fx", "listings",
    "exchange", "lot_size", "return_days",
)  # fmt: skip


def up_to(table: pd.DataFrame, end: dt.date | None) -> pd.DataFrame:
    if end is None:
        return table
    if end < table.index[0].date():
        raise DataError(f"end is before the first price, on {table.index[0]:%Y-%m-%d}.")
    return table.loc[: pd.Timestamp(end)]


def build_panel(source: Any, account: Account) -> Panel:
    """`source` is anything that `read_prices` takes."""
    table = read_prices(source)
    return panel_of(up_to(table, account.end), with_volume(account, source, table))


def with_volume(account: Account, source: Any, table: pd.DataFrame) -> Account:
    """`volume=True` stands for the source of the prices itself, which `table` was read from."""
    if account.volume is not True:
        return account
    own = partial(read_traded_value, from_prices=True)
    return account.replace(volume=read_beside(table.attrs["portclust"], own, source, table.columns))


def panel_of(table: pd.DataFrame, account: Account, next_day: pd.Timestamp | None = None) -> Panel:
    """`table` is from `read_prices`. `next_day` adds a last row, whose prices are not known yet."""
    reading, tickers = table.attrs["portclust"], table.columns
    if len(tickers) < 2:
        raise DataError(f"A portfolio needs at least two stocks, but there is only {tickers[0]}.")
    quotes = read_only(table.to_numpy())
    accepted = confirmed(quotes)
    calendar = trading_days(day_numbers(table.index), accepted)
    rows = np.flatnonzero(calendar.kept)
    if not len(rows):
        raise DataError("There are no prices up to the end date.")
    dates = table.index if calendar.kept.all() else table.index[rows]
    start = int(dates.searchsorted(str(account.start))) if account.start else 0
    frequency = frequency_at(day_numbers(dates), start)
    delist_after = account.delist_after or max(1, round(frequency.periods_per_year / 12))
    closes, exits = filled(quotes, accepted, rows, delist_after)
    priced = accepted[rows]

    notes = [Note("reading", message) for message in reading["notes"]]
    # Rows before the first window hardly matter to a run that starts later.
    since = slice(rows[start - frequency.lookback] if start > frequency.lookback else 0, None)
    notes += _on_rows(table[since], accepted[since], calendar.dropped[since], calendar.mixed)
    notes += [Note("survivorship", warning) for warning in survivorship(dates, priced)]
    if next_day is not None:
        dates = dates.append(pd.DatetimeIndex([next_day], name="date"))
        closes = np.vstack([closes, closes[-1]])
        priced = np.vstack([priced, np.zeros(len(tickers), bool)])

    members = _members(account, reading, dates, tickers, start, notes)
    market, benchmark = (
        None if index is None else confirmed_levels(read_beside(reading, read_market, index))
        for index in (account.market, account.benchmark)
    )
    benchmark = market if benchmark is None else benchmark
    if market is None:
        market = _mean_market(dates, tickers, closes, priced, members, notes)
    liquidity, tradable = None, priced
    if account.volume is not None and account.volume is not False:
        traded = read_beside(reading, read_traded_value, account.volume, tickers)
        values = traded_by_row(traded, tickers, day_numbers(dates), frequency)
        liquidity, tradable = liquidity_of(values, closes, frequency), priced & (values != 0)
    sectors, groups = None, {}
    if account.sectors is not None:
        sectors = read_beside(reading, read_sectors, account.sectors, tickers)
        groups["sector"] = np.array([sectors.get(ticker, "") for ticker in tickers])
    return Panel(
        dates=dates,
        tickers=tickers,
        closes=closes,
        local_closes=closes,
        priced=priced,
        tradable=tradable,
        currency=account.currency,
        currencies=np.full(len(tickers), account.currency or ""),
        quote_units=np.ones(len(tickers)),
        exchanges=np.full(len(tickers), account.exchange or ""),
        broker_symbols=np.array(tickers.tolist()),
        lot_sizes=np.full(len(tickers), account.lot_size or 0.0),
        groups=groups,
        return_days=account.return_days or 1,
        exits=exits,
        members=members,
        excluded=_excluded(account, tickers),
        market=market,
        benchmark=benchmark,
        sectors=sectors,
        data=own_tables(account, reading, tickers),
        liquidity=liquidity,
        frequency=frequency,
        year_given=account.periods_per_year,
        reading=reading,
        notes=notes,
    )


def _on_rows(table: pd.DataFrame, accepted: Bools, dropped: Bools, mixed: bool) -> Iterator[Note]:
    """The rows and the cells that do not count."""
    if mixed:
        yield Note("calendar", "Some series trade seven days a week; exchange days are used.")
    why = "Not a trading day: under half of the stocks have a price."
    yield from (Note("dropped_row", why, f"{day:%Y-%m-%d}") for day in table.index[dropped])
    quotes = table.to_numpy()
    for cell in np.flatnonzero((quotes > 0) != accepted).tolist():
        row, column = divmod(cell, quotes.shape[1])
        why = (
            f"The price {quotes[row, column]:g} is {LEAP:g} or more times off its neighbour, "
            "and counts as no price."
        )
        yield Note("unconfirmed", why, f"{table.index[row]:%Y-%m-%d}", table.columns[column])


def _members(
    account: Account,
    reading: dict[str, Any],
    dates: pd.DatetimeIndex,
    tickers: pd.Index,
    start: int,
    notes: list[Note],
) -> Bools | None:
    if account.membership is None:
        return None
    spells = read_beside(reading, read_membership, account.membership)
    members, absent = membership_mask(spells, dates, tickers)
    if not members.any():
        raise DataError("No ticker of the prices is a member on any date. Check membership.")
    if start:
        absent = membership_mask(spells, dates[start:], tickers)[1]
    notes += [Note("member_without_prices", "A member has no prices.", ticker=t) for t in absent]
    return np.ascontiguousarray(members)


def _excluded(account: Account, tickers: pd.Index) -> Bools:
    found = match(account.exclude, tickers) if account.exclude else []
    for name, ticker in zip(account.exclude, found, strict=True):
        if ticker is None:
            close = suggest(name, tickers, "See the columns of the prices.")
            raise SettingsError(f"exclude names '{name}', which has no prices. {close}")
    return tickers.isin(found)


def _mean_market(
    dates: pd.DatetimeIndex,
    tickers: pd.Index,
    closes: Floats,
    priced: Bools,
    members: Bools | None,
    notes: list[Note],
) -> pd.Series:
    """The compounded mean return of the members that are priced on both rows."""
    counted = priced if members is None else priced & members
    mean, ticks = np.zeros(len(dates)), np.zeros(closes.shape, bool)
    _average(closes, priced, counted, mean, ticks)
    for cell in np.flatnonzero(ticks).tolist():
        row, column = divmod(cell, len(tickers))
        move = closes[row, column] / closes[row - 1, column] - 1
        why = f"A move of {move:+.0%} was left out of the market's mean."
        notes.append(Note("market_move", why, f"{dates[row]:%Y-%m-%d}", tickers[column]))
    market = pd.Series(np.cumprod(1 + mean), dates, name="market")
    first = int(counted.any(axis=1).argmax())  # Before it there is no market, not a flat one.
    return market.iloc[max(0, first - 1) :]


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
