"""Daily bars and exchange rates from Yahoo Finance, through the optional yfinance."""

import re
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import date, timedelta
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from portclust.errors import DataError, PortclustError

PAUSES = (5, 20, 60)  # seconds before each new try, when Yahoo limits the rate of requests

_THREADS = 4
_SETTLING = pd.Timedelta(minutes=30)  # Closing auctions and delayed quotes outlast the session.
_NO_DATA = re.compile("No data found|Data doesn't exist")  # Yahoo's reasons, as against its faults
# Where quotes are in pence or cents, Yahoo takes dividends for a hundredth of their size, and has
# stretches of prices in the other unit. yfinance repairs both.
_NEEDS_REPAIR = (".L", ".IL", ".JO", ".TA", ".KW")


class History(NamedTuple):
    """One ticker's download."""

    bars: pd.DataFrame
    """`price` (the adjusted close) and `traded` (the value traded), by local day."""
    currency: str
    """As Yahoo writes it: GBp is pence."""

    @property
    def fault(self) -> str | None:
        """Why it is unusable, if it is."""
        if self.bars.empty:
            return "no prices"
        impossible = self.bars.index[(self.bars["price"] <= 0) | np.isinf(self.bars["price"])]
        if len(impossible):
            return f"adjusted closes that cannot be prices, the last on {impossible[-1]:%Y-%m-%d},"
        return None


def download(tickers: list[str], first: date | None, last: date | None) -> dict[str, History]:
    """Each ticker's history, which is empty only if Yahoo says that it has none."""
    request = {
        "start": first and str(first),
        "period": None if first else "max",  # by default, yfinance gives one month
        "end": last and str(last + timedelta(1)),  # yfinance leaves the end out
        "auto_adjust": False,
        "actions": False,
    }
    with _yfinance(hide_errors=False) as yfinance:
        found = _each(yfinance, tickers, lambda source: _history(yfinance, source, request))
    # A repair asks for hourly bars, which a thin stock may lack. That must not be an error.
    flawed = [t for t in tickers if t.endswith(_NEEDS_REPAIR) and len(found[t].bars)]
    with _yfinance(hide_errors=True) as yfinance:
        return found | _each(yfinance, flawed, lambda s: _repaired(s, found[s.ticker], request))


def _each(
    yfinance: ModuleType, tickers: list[str], get: Callable[[Any], History]
) -> dict[str, History]:
    """A rate limit stops the requests for a pause. It is never taken for a missing ticker."""

    def attempt(ticker: str) -> History:
        try:
            return get(yfinance.Ticker(ticker))
        except yfinance.exceptions.YFRateLimitError:
            raise
        except Exception as error:  # yfinance passes on whatever its HTTP client raises
            problem = f"The download of {ticker} failed ({error})"
            raise DataError(f"{problem}. Check the connection, and try again.") from error

    found: dict[str, History] = {}
    pauses = list(PAUSES)
    while pending := [ticker for ticker in tickers if ticker not in found]:
        try:
            with ThreadPoolExecutor(_THREADS) as pool:
                for ticker, history in zip(pending, pool.map(attempt, pending), strict=True):
                    found[ticker], pauses = history, list(PAUSES)
        except yfinance.exceptions.YFRateLimitError:
            if not pauses:
                raise DataError(
                    "Yahoo limits the rate of requests, and still refuses after "
                    f"{sum(PAUSES)} seconds of waiting. Try again later, with the same tickers."
                ) from None
            time.sleep(pauses.pop(0))
    return found


def _history(yfinance: ModuleType, source: Any, request: dict[str, Any]) -> History:
    bars = _bars(yfinance, source, request)
    if bars.empty:
        return History(bars, "")
    facts = source.history_metadata
    table, session = _table(source.ticker, bars), facts["currentTradingPeriod"]["regular"]
    if pd.Timestamp.now("UTC") < session["end"] + _SETTLING:
        table = table[table.index < session["start"].normalize().tz_localize(None)]
    return History(table, facts["currency"] or "?")


def _repaired(source: Any, plain: History, request: dict[str, Any]) -> History:
    bars = source.history(**request, repair=True)
    if bars.empty:
        raise ConnectionError("Yahoo did not answer a second request, for the repair")
    currency = source.history_metadata.get("currency") or plain.currency
    return History(_table(source.ticker, bars).loc[: plain.bars.index[-1]], currency)


def _table(ticker: str, bars: pd.DataFrame) -> pd.DataFrame:
    closes = _closing_rates(bars) if ticker.endswith("=X") else bars["Adj Close"]
    table = pd.DataFrame({"price": closes, "traded": bars["Close"] * bars["Volume"]})
    return table.tz_localize(None).dropna(subset="price")


def _bars(yfinance: ModuleType, source: Any, request: dict[str, Any]) -> pd.DataFrame:
    """yfinance calls a ticker missing whatever Yahoo's error is, so this looks at the error."""
    try:
        return source.history(**request)
    except yfinance.exceptions.YFPricesMissingError as error:
        reason = error.yahoo_reason
        if _NO_DATA.search(reason) if reason else "currency" in source.history_metadata:
            return pd.DataFrame()
        raise ConnectionError(f"Yahoo answered: {reason or 'an error'}") from error
    except Exception as error:
        # The ticker's time zone was not to be had from its chart, nor then from its quote.
        if isinstance(error, yfinance.exceptions.YFTzMissingError) or hasattr(error, "response"):
            _require_unknown(yfinance, source.ticker)
            return pd.DataFrame()
        raise


def _require_unknown(yfinance: ModuleType, ticker: str) -> None:
    """Raise unless Yahoo says that there is no such ticker."""
    url = f"{yfinance.const._BASE_URL_}/v8/finance/chart/{ticker}"
    answer = yfinance.data.YfData().get(url=url, params={"range": "1d", "interval": "1d"}).json()
    error = (answer.get("chart") or answer.get("finance") or {}).get("error") or {}
    if error.get("code") != "Not Found":
        raise ConnectionError(f"Yahoo answered: {error.get('description') or 'an error'}")


def _closing_rates(bars: pd.DataFrame) -> pd.Series:
    """Yahoo's close of an exchange rate is often that day's open, so the next open stands in."""
    days = bars.index.tz_localize(None).to_series(index=bars.index)
    next_open = bars["Open"].shift(-1)
    follows = days.shift(-1) <= days + pd.offsets.BDay()
    return next_open.where(follows & (next_open > 0), bars["Close"])


@contextmanager
def _yfinance(hide_errors: bool) -> Iterator[ModuleType]:
    """The library, set to raise its errors, or to give an empty table for each."""
    try:
        import yfinance
    except ImportError:
        raise PortclustError(
            "Downloading needs yfinance. Install it with: pip install 'portclust[yahoo]'"
        ) from None
    debug = yfinance.config.debug
    hidden, debug.hide_exceptions = debug.hide_exceptions, hide_errors
    try:
        yield yfinance
    finally:
        debug.hide_exceptions = hidden
        yfinance.data.YfData.cache_get.cache_clear()  # It would repeat Yahoo's errors too.
