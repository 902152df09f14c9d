"""Reading a price table and its side files into a panel, and noting what was left out."""

import datetime as dt
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from portclust._util.arrays import Bools, read_only
from portclust._util.days import day_numbers
from portclust.errors import DataError, SettingsError, suggest
from portclust.files.membership import membership_mask, read_membership
from portclust.files.price_files import PriceFiles
from portclust.files.prices import read_prices
from portclust.files.reader.words import match
from portclust.files.side_files import read_beside
from portclust.files.tables import read_table
from portclust.files.volume import read_traded_value
from portclust.inputs.closing_times import closing_times
from portclust.inputs.conversion import Conversion
from portclust.inputs.indices import index_levels
from portclust.inputs.listings import listings_of
from portclust.inputs.side_files import SideFileReader
from portclust.market.calendar import SAMPLE, trading_days
from portclust.market.exchanges import next_session
from portclust.market.holidays import on_holiday
from portclust.market.liquidity import liquidity_of, traded_by_row
from portclust.market.mean_market import mean_market
from portclust.market.notes import Note
from portclust.market.panel import Panel
from portclust.market.point_in_time import PointInTimeTable, unknown_table_error
from portclust.market.quotes import LEAP, confirmed, forward_filled
from portclust.market.suspects import survivorship
from portclust.settings.market import MarketSettings

AnySettings = TypeVar("AnySettings", bound=MarketSettings)


def up_to(table: pd.DataFrame, end: dt.date | None) -> pd.DataFrame:
    """The rows on or before `end`."""
    if end is None:
        return table
    if end < table.index[0].date():
        raise DataError(f"end is before the first price, on {table.index[0]:%Y-%m-%d}.")
    return table.loc[: pd.Timestamp(end)]


def build_panel(source: Any, settings: MarketSettings) -> Panel:
    """The panel of `source`, which is anything that `read_prices` takes."""
    table = read_prices(source)
    return panel_of(up_to(table, settings.end), with_volume(settings, source, table))


def with_volume(settings: AnySettings, source: Any, table: pd.DataFrame) -> AnySettings:
    """The settings with `volume=True` replaced by the traded value in the price source.

    `table` holds the prices that were read from `source`.
    """
    if settings.volume is not True:
        return settings
    if isinstance(source, PriceFiles):
        return settings.replace(volume=source.traded_value(table.columns))
    own = partial(read_traded_value, from_prices=True)
    traded = read_beside(table.attrs["portclust"], own, source, table.columns)
    return settings.replace(volume=traded)


def next_trade_day(table: pd.DataFrame, settings: MarketSettings) -> pd.Timestamp:
    """The first day after a price table's last on which one of its stocks' exchanges is open."""
    known, listings = up_to(table, settings.end).iloc[-2 * SAMPLE :], listings_of(table, settings)
    days, priced = day_numbers(known.index), known.notna().to_numpy()
    past = days[trading_days(days, priced, listings.venues).kept]
    following = next_session(listings.exchanges[priced.any(axis=0)], np.union1d(past, days[-1]))
    return pd.Timestamp(np.datetime64(following, "D"))


def panel_of(
    table: pd.DataFrame, settings: MarketSettings, next_day: pd.Timestamp | None = None
) -> Panel:
    """The panel of a table from `read_prices`. `next_day` adds a last row, without prices yet."""
    settings = settings.market_settings()  # So a panel can be cached by these alone.
    reading, tickers = table.attrs["portclust"], table.columns
    listings = listings_of(table, settings)
    conversion = Conversion(listings, settings, reading)
    table = conversion.covered(table)

    quotes = read_only(table.to_numpy())
    accepted = confirmed(quotes)
    calendar = trading_days(day_numbers(table.index), accepted, listings.venues)
    rows = np.flatnonzero(calendar.kept)
    if not len(rows):
        raise DataError("There are no prices up to the end date.")
    dates = table.index if calendar.kept.all() else table.index[rows]
    days, priced = day_numbers(dates), accepted[rows]
    start = int(dates.searchsorted(str(settings.start))) if settings.start else 0
    frequency, return_days, notes = closing_times(listings, settings, days, priced, start, accepted)
    holiday = on_holiday(days, priced, listings.venues if frequency.daily else None)
    current = priced if holiday is None else priced | holiday
    delist_after = settings.delist_after or max(1, round(frequency.periods_per_year / 12))
    local_closes, exits = forward_filled(quotes, accepted, rows, delist_after, holiday)

    notes += [Note("reading", message) for message in reading["notes"]]
    # Rows before the first window hardly matter to a run that starts later.
    since = slice(rows[start - frequency.lookback] if start > frequency.lookback else 0, None)
    notes += _on_rows(table[since], accepted[since], calendar.dropped[since], calendar.mixed)
    notes += [Note("survivorship", warning) for warning in survivorship(dates, priced)]
    if next_day is not None:
        dates = dates.append(pd.DatetimeIndex([next_day], name="date"))
        days = np.append(days, days[-1])  # It has the last row's exchange rates, as its prices.
        local_closes = np.vstack([local_closes, local_closes[-1]])
        priced, current = (np.pad(known, ((0, 1), (0, 0))) for known in (priced, current))
    rates = conversion.of_quotes(days)
    closes = local_closes if rates is None else local_closes * rates
    if rates is not None:
        exits = exits._replace(prices=exits.prices * rates[exits.rows, exits.columns])

    members = _members(settings, reading, dates, tickers, start, notes)

    def own_prices() -> tuple[pd.DataFrame, pd.DataFrame]:
        return pd.DataFrame(closes, dates, tickers), pd.DataFrame(priced, dates, tickers)

    market, benchmark = (
        index_levels(setting, settings, reading, conversion, own_prices, notes)
        for setting in ("market", "benchmark")
    )
    benchmark = market if benchmark is None else benchmark
    if market is None:
        market, omitted = mean_market(dates, tickers, closes, current, members)
        notes += omitted
    liquidity, tradable = None, priced
    if settings.volume is not None and settings.volume is not False:
        given = read_beside(reading, read_traded_value, settings.volume, tickers)
        traded = traded_by_row(given, tickers, day_numbers(dates), frequency)
        if holiday is not None:  # Some vendors write 0 there, which is no day of the ADV.
            traded[current & ~priced] = np.nan
        tradable = priced & (traded != 0)
        liquidity = liquidity_of(traded if rates is None else traded * rates, closes, frequency)
    return Panel(
        dates=dates,
        tickers=tickers,
        closes=closes,
        local_closes=local_closes,
        priced=priced,
        current=current,
        tradable=tradable,
        currency=conversion.currency,
        currencies=conversion.currencies,
        quote_units=conversion.units,
        fx=conversion.rates,
        exchanges=listings.exchanges,
        broker_symbols=listings.broker_symbols,
        lot_sizes=listings.lot_sizes,
        groups=listings.groups,
        return_days=return_days,
        exits=exits,
        members=members,
        excluded=_excluded(settings, tickers),
        market=market,
        benchmark=benchmark,
        data=_own_tables(settings, reading, tickers, notes),
        liquidity=liquidity,
        frequency=frequency,
        year_given=settings.periods_per_year,
        reading=reading,
        files=SideFileReader(reading, tickers),
        notes=[*notes, *listings.notes, *conversion.notes],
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
    settings: MarketSettings,
    reading: dict[str, Any],
    dates: pd.DatetimeIndex,
    tickers: pd.Index,
    start: int,
    notes: list[Note],
) -> Bools | None:
    if settings.membership is None:
        return None
    spells = read_beside(reading, read_membership, settings.membership)
    members, absent = membership_mask(spells, dates, tickers)
    if not members.any():
        raise DataError("No ticker of the prices is a member on any date. Check membership.")
    if start:
        absent = membership_mask(spells, dates[start:], tickers)[1]
    notes += [Note("member_without_prices", "A member has no prices.", ticker=t) for t in absent]
    return np.ascontiguousarray(members)


def _excluded(settings: MarketSettings, tickers: pd.Index) -> Bools:
    found = match(settings.exclude, tickers) if settings.exclude else []
    for name, ticker in zip(settings.exclude, found, strict=True):
        if ticker is None:
            close = suggest(name, tickers, "See the columns of the prices.")
            raise SettingsError(f"exclude names '{name}', which has no prices. {close}")
    return tickers.isin(found)


def _own_tables(
    settings: MarketSettings, reading: Mapping[str, Any], tickers: pd.Index, notes: list[Note]
) -> dict[str, PointInTimeTable]:
    sources = settings.data or {}
    lags, ages = (_for_each(settings, name, sources) for name in ("data_lag", "data_max_age"))
    tables = {}
    for name, source in sources.items():
        table = read_beside(reading, read_table, source, tickers)
        said = table.attrs.get("notes", [])
        notes += [Note("coverage", f"The data '{name}': {message}") for message in said]
        tables[name] = PointInTimeTable(table, tickers, lags[name], ages[name])
    return tables


def _for_each(settings: MarketSettings, setting: str, names: Mapping[str, Any]) -> dict[str, int]:
    given = getattr(settings, setting)
    if isinstance(given, int):
        return dict.fromkeys(names, given)
    for name in given.keys() - names.keys():
        raise unknown_table_error(setting, name, list(names))
    return dict.fromkeys(names, MarketSettings.model_fields[setting].default) | given
