"""Adjusted closes from Yahoo Finance, through the optional yfinance."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date, timedelta

import pandas as pd

from portclust.errors import DataError, PortclustError, SettingsError
from portclust.files.prices import read_prices
from portclust.files.reader.table import listed


def fetch(
    tickers: str | Iterable[str],
    *,
    start: date | str | None = None,
    end: date | str | None = None,
    skip_failed: bool = False,
) -> pd.DataFrame:
    """Daily adjusted closes from `start` to `end`, both included; by default, all that there are.

    A ticker without prices is an error. With `skip_failed` it is left out, and named in
    `attrs["portclust"]["failed"]`.
    """
    given = tickers if isinstance(tickers, str) else " ".join(tickers)
    wanted = sorted(set(given.upper().replace(",", " ").split()))
    first, last = _day("start", start), _day("end", end)
    if not wanted:
        raise SettingsError("Name at least one ticker.")
    if first and last and first > last:
        raise SettingsError(f"start ({first}) must not be after end ({last}).")
    try:
        import yfinance
    except ImportError:
        raise PortclustError(
            "Downloading needs yfinance. Install it with: pip install 'portclust[yahoo]'"
        ) from None

    with _quiet("yfinance"):
        try:
            frame = yfinance.download(
                wanted,
                start=first and str(first),
                period=None if first else "max",  # by default, yfinance gives one month
                end=last and str(last + timedelta(1)),  # yfinance leaves the end out
                auto_adjust=True,
                progress=False,
            )
        except Exception as error:  # yfinance passes on whatever its HTTP client raises
            raise DataError(f"The download failed ({error}). Check the connection.") from error
    closes = pd.DataFrame() if frame is None or frame.empty else frame["Close"]
    failed = [ticker for ticker in wanted if ticker not in closes or closes[ticker].isna().all()]
    if failed == wanted or (failed and not skip_failed):
        remedy = "the connection" if failed == wanted else "pass --skip-failed to go without them"
        raise DataError(
            f"Yahoo gave no prices for {listed(failed, 100)}. Check the spelling (BRK-B, 0700.HK) "
            f"and the dates, or {remedy}."
        )
    prices = read_prices(closes.drop(columns=failed, errors="ignore"))
    prices.attrs["portclust"] |= {"notes": ["Adjusted closes from Yahoo."], "failed": failed}
    return prices


def _day(name: str, value: date | str | None) -> date | None:
    try:
        return None if value is None else date.fromisoformat(str(value)[:10])
    except ValueError:
        raise SettingsError(f"{name} cannot be {value!r}. Write it as 2024-01-31.") from None


@contextmanager
def _quiet(library: str) -> Iterator[None]:
    """Keep a library's log off standard error, unless the user has set up logging."""
    logger, handler = logging.getLogger(library), logging.NullHandler()
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
