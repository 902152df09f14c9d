"""Downloading prices, listings and exchange rates from Yahoo."""

from collections.abc import Iterable
from datetime import date, timedelta
from typing import Literal, NamedTuple, overload

import pandas as pd

from portclust._util.currencies import currency_and_unit
from portclust._util.days import day_numbers
from portclust._util.text import listed
from portclust.errors import DataError, SettingsError
from portclust.files.prices import read_prices
from portclust.files.yahoo import History, download
from portclust.inputs.yahoo_symbols import UNITED_STATES, could_be_american, venues_of
from portclust.market.rates import MAX_AGE, ExchangeRates
from portclust.settings.market import MarketSettings


class Download(NamedTuple):
    """What `fetch` returns with `local=True`: the tables that a global backtest takes."""

    prices: pd.DataFrame
    """Adjusted closes, as dates by tickers, each in the currency of its listing."""
    volume: pd.DataFrame
    """The value traded, in the same layout and currencies."""
    listings: pd.DataFrame
    """Each ticker's `currency` (GBp is pence) and `exchange` (a MIC)."""
    fx: pd.DataFrame
    """Exchange rates, as dates by pairs: JPYUSD is the dollars that one yen costs."""


@overload
def fetch(
    tickers: str | Iterable[str],
    *,
    start: date | str | None = ...,
    end: date | str | None = ...,
    currency: str | None = ...,
    skip_failed: bool = ...,
    volume: Literal[False] = ...,
    local: Literal[False] = ...,
) -> pd.DataFrame: ...


@overload
def fetch(
    tickers: str | Iterable[str],
    *,
    start: date | str | None = ...,
    end: date | str | None = ...,
    currency: str | None = ...,
    skip_failed: bool = ...,
    volume: Literal[True],
    local: Literal[False] = ...,
) -> tuple[pd.DataFrame, pd.DataFrame]: ...


@overload
def fetch(
    tickers: str | Iterable[str],
    *,
    start: date | str | None = ...,
    end: date | str | None = ...,
    currency: str | None = ...,
    skip_failed: bool = ...,
    volume: bool = ...,
    local: Literal[True],
) -> Download: ...


def fetch(
    tickers: str | Iterable[str],
    *,
    start: date | str | None = None,
    end: date | str | None = None,
    currency: str | None = None,
    skip_failed: bool = False,
    volume: bool = False,
    local: bool = False,
) -> pd.DataFrame | tuple[pd.DataFrame, pd.DataFrame] | Download:
    """Download daily adjusted closes from Yahoo. A session that is not over is left out.

    Parameters
    ----------
    tickers
        As Yahoo spells them: BRK-B, 0700.HK.
    start, end
        The first and last day, both included. By default, the whole history.
    currency
        Convert to this currency, such as USD, at Yahoo's rates. Without it, all must have one.
    skip_failed
        Leave out a ticker that has no usable prices, and name it in `attrs["portclust"]["failed"]`.
    volume
        Also give the traded value: volume times the unadjusted close.
    local
        Keep each stock in its own currency, and give a `Download` with the listings and the
        exchange rates to `currency` (default: USD).

    Returns
    -------
    DataFrame
        Prices as dates by tickers, or with `volume`, the prices and the traded value, or with
        `local`, a `Download`.

    Examples
    --------
    >>> prices = pc.fetch("AAPL 0700.HK", start="2015", currency="USD")  # doctest: +SKIP
    """
    settings = MarketSettings(start=start, end=end, currency=currency)
    found = fetch_tables(tickers, settings, skip_failed, local)
    if local:
        return found
    return (found.prices, found.volume) if volume else found.prices


def fetch_tables(
    tickers: str | Iterable[str], settings: MarketSettings, skip_failed: bool, local: bool
) -> Download:
    """All that a download gives. Unless it is `local`, its prices are in one currency."""
    given = tickers if isinstance(tickers, str) else " ".join(tickers)
    wanted = sorted(set(given.upper().replace(",", " ").split()))
    if not wanted:
        raise SettingsError("Name at least one ticker.")

    found = download(wanted, settings.start, settings.end)
    faults = {ticker: fault for ticker in wanted if (fault := found[ticker].fault)}
    notes = [
        f"Yahoo gave {fault} for {listed([t for t in faults if faults[t] == fault], 100)}."
        for fault in dict.fromkeys(faults.values())
    ]
    usable = {ticker: found[ticker] for ticker in wanted if ticker not in faults}
    if faults and not (skip_failed and usable):
        remedy = ", or pass --skip-failed to go without them" if usable else ""
        raise DataError(f"{' '.join(notes)} Check the spelling (BRK-B) and the dates{remedy}.")
    target = settings.currency or (UNITED_STATES.quoted_in if local else None)
    pairs = _rates(usable, target, settings.end) if target else {}
    if target and not local:
        rates = ExchangeRates(pairs)
        usable = {t: _converted(t, own, rates, target, notes) for t, own in usable.items()}

    currency = None if local else _only_currency(usable)
    notes.insert(0, f"Adjusted closes from Yahoo, in {currency or 'local currencies'}.")
    bars = pd.concat({ticker: own.bars for ticker, own in usable.items()}, axis=1, sort=True)
    prices = read_prices(bars.xs("price", axis=1, level=1))
    prices.attrs["portclust"] |= {"notes": notes, "failed": list(faults)}
    if currency and currency_and_unit(currency)[1] == 1:  # A backtest then needs no rates.
        prices.attrs["portclust"]["currencies"] = dict.fromkeys(prices.columns, currency)
    traded = bars.xs("traded", axis=1, level=1).reindex_like(prices)
    by_pair = {"".join(pair): series for pair, series in pairs.items()}
    fx = pd.DataFrame(by_pair or {f"{target}{target}": pd.Series(1.0, prices.index)})
    return Download(prices, traded, _listings(usable), fx.rename_axis("date"))


def _rates(
    histories: dict[str, History], target: str, last: date | None
) -> dict[tuple[str, str], pd.Series]:
    """The daily rates from each currency of the histories to `target`."""
    foreign = {currency_and_unit(own.currency)[0] for own in histories.values()} - {target}
    symbols = {f"{currency}{target}=X": (currency, target) for currency in sorted(foreign)}
    first = min(own.bars.index[0] for own in histories.values()).date() - timedelta(MAX_AGE)
    found = download(list(symbols), first, last and last + timedelta(3))  # for the next open
    for symbol, history in found.items():
        if history.fault:
            raise DataError(f"Yahoo gave {history.fault} for the exchange rate {symbol}.")
    end = last and pd.Timestamp(last)
    return {pair: found[symbol].bars["price"].loc[:end] for symbol, pair in symbols.items()}


def _converted(
    ticker: str, history: History, rates: ExchangeRates, target: str, notes: list[str]
) -> History:
    currency, unit = currency_and_unit(history.currency)
    factors = pd.Series(rates.on(currency, target, day_numbers(history.bars.index)) * unit)
    if lacking := factors.isna().sum():
        notes.append(f"{ticker} lost {lacking:,} days that have no rate {currency}{target}=X.")
    return History(history.bars.mul(factors.to_numpy(), axis=0), target)


def _listings(histories: dict[str, History]) -> pd.DataFrame:
    exchanges = [
        venue.exchange or (UNITED_STATES.exchange if could_be_american(ticker) else "")
        for ticker, venue in zip(histories, venues_of(histories), strict=True)
    ]
    columns = {"currency": [own.currency for own in histories.values()], "exchange": exchanges}
    return pd.DataFrame(columns, pd.Index(list(histories), name="ticker"))


def _only_currency(histories: dict[str, History]) -> str:
    currencies = sorted({own.currency for own in histories.values()})
    if len(currencies) > 1:
        groups = [
            f"{currency} ({listed([t for t in histories if histories[t].currency == currency], 3)})"
            for currency in currencies
        ]
        raise DataError(
            f"The prices are in {' and '.join(groups)}, and a portfolio needs one currency. "
            "Convert them with --currency, as in --currency USD, or keep them local and "
            "save the rates too, with --fx-out (in Python, local=True)."
        )
    return currencies[0]
