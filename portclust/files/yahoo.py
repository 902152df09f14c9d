"""Adjusted closes and traded value from Yahoo Finance, through the optional yfinance."""

import re
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import date, timedelta
from types import ModuleType
from typing import Literal, NamedTuple, overload

import numpy as np
import pandas as pd

from portclust.errors import DataError, PortclustError, SettingsError
from portclust.files.prices import read_prices
from portclust.files.reader.table import listed
from portclust.settings.account import Account

PAUSES = (5, 20, 60)  # seconds before each new try, when Yahoo limits the rate of requests

_THREADS = 4
_SETTLING = pd.Timedelta(minutes=30)  # Closing auctions and delayed quotes outlast the session.
_RATE_LIFE = timedelta(7)  # An exchange rate stands for this long.
_HUNDREDTHS = {"GBp": "GBP", "ZAc": "ZAR", "ILA": "ILS", "USX": "USD"}


class _History(NamedTuple):
    bars: pd.DataFrame  # `price` and `traded`, by local day
    currency: str


@overload
def fetch(
    tickers: str | Iterable[str],
    *,
    start: date | str | None = ...,
    end: date | str | None = ...,
    currency: str | None = ...,
    skip_failed: bool = ...,
    volume: Literal[False] = ...,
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
) -> tuple[pd.DataFrame, pd.DataFrame]: ...


def fetch(
    tickers: str | Iterable[str],
    *,
    start: date | str | None = None,
    end: date | str | None = None,
    currency: str | None = None,
    skip_failed: bool = False,
    volume: bool = False,
) -> pd.DataFrame | tuple[pd.DataFrame, pd.DataFrame]:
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

    Returns
    -------
    DataFrame
        Prices as dates by tickers, or with `volume`, the prices and the traded value.

    Examples
    --------
    >>> prices = pc.fetch("AAPL 0700.HK", start="2015", currency="USD")  # doctest: +SKIP
    """
    given = tickers if isinstance(tickers, str) else " ".join(tickers)
    wanted = sorted(set(given.upper().replace(",", " ").split()))
    span = Account().replace(start=start, end=end)
    if not wanted:
        raise SettingsError("Name at least one ticker.")
    if currency and not re.fullmatch("[A-Za-z]{3}", currency):
        raise SettingsError(f"currency cannot be {currency!r}. Give its code, such as USD.")

    found = _download(wanted, span.start, span.end)
    faults = {ticker: fault for ticker in wanted if (fault := _fault(found[ticker].bars))}
    notes = [
        f"Yahoo gave {fault} for {listed([t for t in faults if faults[t] == fault], 100)}."
        for fault in dict.fromkeys(faults.values())
    ]
    usable = {ticker: found[ticker] for ticker in wanted if ticker not in faults}
    if faults and not (skip_failed and usable):
        remedy = ", or pass --skip-failed to go without them" if usable else ""
        raise DataError(f"{' '.join(notes)} Check the spelling (BRK-B) and the dates{remedy}.")
    if currency:
        usable = _converted(usable, currency.upper(), span.end, notes)

    notes.insert(0, f"Adjusted closes from Yahoo, in {_only_currency(usable)}.")
    bars = pd.concat({ticker: own.bars for ticker, own in usable.items()}, axis=1, sort=True)
    prices = read_prices(bars.xs("price", axis=1, level=1))
    prices.attrs["portclust"] |= {"notes": notes, "failed": list(faults)}
    traded = bars.xs("traded", axis=1, level=1).reindex_like(prices)
    return (prices, traded) if volume else prices


def _download(tickers: list[str], first: date | None, last: date | None) -> dict[str, _History]:
    """A rate limit stops the requests for a pause. It is never taken for a missing ticker."""
    found: dict[str, _History] = {}
    pauses = list(PAUSES)
    with _yfinance() as yfinance:
        while pending := [ticker for ticker in tickers if ticker not in found]:
            try:
                with ThreadPoolExecutor(_THREADS) as pool:
                    histories = pool.map(lambda t: _history(yfinance, t, first, last), pending)
                    for ticker, history in zip(pending, histories, strict=True):
                        found[ticker], pauses = history, list(PAUSES)
            except yfinance.exceptions.YFRateLimitError:
                if not pauses:
                    raise DataError(
                        "Yahoo limits the rate of requests, and still refuses after "
                        f"{sum(PAUSES)} seconds of waiting. Try again later, with the same tickers."
                    ) from None
                time.sleep(pauses.pop(0))
    return found


def _history(yfinance: ModuleType, ticker: str, first: date | None, last: date | None) -> _History:
    try:
        source = yfinance.Ticker(ticker)
        bars = source.history(
            start=first and str(first),
            period=None if first else "max",  # by default, yfinance gives one month
            end=last and str(last + timedelta(1)),  # yfinance leaves the end out
            auto_adjust=False,
            actions=False,
        )
        facts = source.history_metadata
    except yfinance.exceptions.YFTickerMissingError:
        return _History(pd.DataFrame(), "")
    except yfinance.exceptions.YFRateLimitError:
        raise
    except Exception as error:  # yfinance passes on whatever its HTTP client raises
        # Only a ticker that has no chart is sought among the quotes, which answer with a status.
        if getattr(getattr(error, "response", None), "status_code", None) in (401, 404):
            return _History(pd.DataFrame(), "")
        problem = f"The download of {ticker} failed ({error})"
        raise DataError(f"{problem}. Check the connection, and try again.") from error

    table = pd.DataFrame({"price": bars["Adj Close"], "traded": bars["Close"] * bars["Volume"]})
    session = facts["currentTradingPeriod"]["regular"]
    if pd.Timestamp.now("UTC") < session["end"] + _SETTLING:
        table = table[table.index < session["start"].normalize()]
    return _History(table.tz_localize(None).dropna(subset="price"), facts["currency"] or "?")


def _fault(bars: pd.DataFrame) -> str | None:
    if bars.empty:
        return "no prices"
    impossible = bars.index[(bars["price"] <= 0) | np.isinf(bars["price"])]
    if len(impossible):
        return f"adjusted closes that cannot be prices, the last on {impossible[-1]:%Y-%m-%d},"
    return None


def _converted(
    histories: dict[str, _History], target: str, last: date | None, notes: list[str]
) -> dict[str, _History]:
    """Each day's values at that day's exchange rate, or the latest before it."""
    wholes = {_HUNDREDTHS.get(own.currency, own.currency) for own in histories.values()}
    pairs = {whole: f"{whole}{target}=X" for whole in sorted(wholes - {target})}
    first = min(own.bars.index[0] for own in histories.values()).date() - _RATE_LIFE
    quotes = _download(list(pairs.values()), first, last)
    converted = {}
    for ticker, (bars, currency) in histories.items():
        whole = _HUNDREDTHS.get(currency, currency)
        bars = bars if currency == whole else bars / 100
        if whole != target:
            if fault := _fault(quotes[pairs[whole]].bars):
                raise DataError(f"Yahoo gave {fault} for the exchange rate {pairs[whole]}.")
            rates = quotes[pairs[whole]].bars["price"]
            rates = rates.reindex(bars.index, method="ffill", tolerance=_RATE_LIFE)
            if lacking := rates.isna().sum():
                notes.append(f"{ticker} lost {lacking:,} days that have no rate {pairs[whole]}.")
            bars = bars.mul(rates, axis=0)
        converted[ticker] = _History(bars, target)
    return converted


def _only_currency(histories: dict[str, _History]) -> str:
    currencies = sorted({own.currency for own in histories.values()})
    if len(currencies) > 1:
        groups = [
            f"{currency} ({listed([t for t in histories if histories[t].currency == currency], 3)})"
            for currency in currencies
        ]
        raise DataError(
            f"The prices are in {' and '.join(groups)}, and a portfolio needs one currency. "
            "Convert them with --currency, as in --currency USD."
        )
    return currencies[0]


@contextmanager
def _yfinance() -> Iterator[ModuleType]:
    """The library, set to raise its errors. By default it gives an empty table for all of them."""
    try:
        import yfinance
    except ImportError:
        raise PortclustError(
            "Downloading needs yfinance. Install it with: pip install 'portclust[yahoo]'"
        ) from None
    debug = yfinance.config.debug
    hidden, debug.hide_exceptions = debug.hide_exceptions, False
    try:
        yield yfinance
    finally:
        debug.hide_exceptions = hidden
