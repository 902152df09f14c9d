"""Exchanges' sessions and closing times, from `exchange_calendars`.

An exchange is named by its MIC (ISO 10383), such as XNYS, or by "" if it is unknown. Days are whole
numbers from 1970-01-01. The library is imported only once an exchange is known.
"""

import datetime as dt
from collections import Counter
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from statistics import median_high
from typing import Any

import numpy as np
import pandas as pd

from portclust._util.arrays import Bools, Ints
from portclust._util.days import day_numbers, typical_gap, week_numbers, weekdays
from portclust.market.calendar import DAILY

# Exchanges that keep another's days and about its hours, so that they count as one market.
_SAME_DAYS = {
    "XNSE": "XBOM", "XSHE": "XSHG", "BJSE": "XSHG", "XKOS": "XKRX", "ROCO": "XTAI", "XATH": "ASEX",
    "XNGS": "XNYS", "XNMS": "XNYS", "XNCM": "XNYS", "IEXG": "XNYS", "XCNQ": "XTSE", "NEOE": "XTSE",
    "XVTX": "XSWX", "MTAA": "XMIL", "XJPX": "XTKS",
    "XMSM": "XDUB", "MISX": "XMOS", "AIMX": "XLON", "BMEX": "XMAD", "NSE": "XBOM",
    **dict.fromkeys(["XFRA", "XDUS", "XHAM", "XSTU", "XBER", "XMUN", "XHAN", "FWB"], "XETR"),
}  # fmt: skip
_EARLIEST = "1970-01-01"  # The library's rules for holidays begin here.
_LISTED_UNTIL = 2035  # Sessions are listed once, to this year or a later one that is asked for.
SEARCHED_DAYS = 21  # for the next or the last session


@cache
def calendar_names() -> dict[str, str]:
    """For each exchange that has a calendar, the calendar's name: XNAS keeps that of XNYS."""
    import exchange_calendars as library

    own = [name for name in library.get_calendar_names(include_aliases=False) if name.isalpha()]
    return dict(zip(own, own, strict=True)) | library.aliases_to_names() | _SAME_DAYS


def calendar_of(exchange: str) -> str | None:
    """The name of an exchange's calendar, or None if it has none."""
    return calendar_names().get(exchange) if exchange else None


def hours_between_closes(exchanges: Iterable[str]) -> float:
    """From the first of these exchanges to close on a January day to the last."""
    closes = [_closing_time(name) for name in set(map(calendar_of, set(exchanges))) if name]
    return (max(closes) - min(closes)) / dt.timedelta(hours=1) if closes else 0.0


def sessions(exchange: str, days: Ints) -> tuple[Bools, Bools]:
    """For each day, whether the exchange is open, and whether a calendar says so.

    Without a calendar, or beyond its first or last date, it counts as open from Monday to Friday.
    """
    is_open, known = weekdays(days) < 5, np.zeros(len(days), bool)
    if (name := calendar_of(exchange)) and len(days):
        last_year = np.datetime64(int(days.max()), "D").item().year
        first, last, open_days = _open_days(name, max(last_year, _LISTED_UNTIL))
        known = (first <= days) & (days <= last)
        is_open = np.where(known, np.isin(days, open_days), is_open)
    return is_open, known


def open_on(exchanges: np.ndarray, day: int) -> tuple[Bools, Bools]:
    """For each stock, whether its exchange is open on one day, and whether a calendar says so."""
    names, of_stock = np.unique(exchanges, return_inverse=True)
    is_open, known = np.array([sessions(name, np.array([day])) for name in names.tolist()]).T[0]
    return is_open[of_stock], known[of_stock]


def any_open(exchanges: Iterable[str], past_days: Ints, days: Ints) -> Bools:
    """Whether any of the exchanges is open on each of `days`.

    One without a calendar opens on the days of the week that `past_days`, the trading days so far,
    lately had.
    """
    usual = np.isin(weekdays(days), _trading_week(past_days))
    each = (sessions(exchange, days) for exchange in set(exchanges))
    return np.asarray(np.any([np.where(known, is_open, usual) for is_open, known in each], axis=0))


def next_session(exchanges: Iterable[str], past_days: Ints) -> int:
    """The first day after `past_days`, the trading days so far, on which any exchange is open."""
    coming = past_days[-1] + np.arange(1, SEARCHED_DAYS + 1)
    return int(coming[any_open(exchanges, past_days, coming).argmax()])


def last_sessions(first_days: dict[str, int], before: Ints) -> Ints:
    """For each of the days `before`, the last earlier day on which any exchange is open.

    `first_days` gives the day from which each exchange counts.
    """
    earlier = before[:, None] - np.arange(1, SEARCHED_DAYS + 1)
    is_open_anywhere = np.zeros(earlier.shape, bool)
    for exchange, first in first_days.items():
        is_open = sessions(exchange, earlier.ravel())[0].reshape(earlier.shape)
        is_open_anywhere |= is_open & (earlier >= first)
    return before - 1 - is_open_anywhere.argmax(axis=1)


def _trading_week(days: Ints) -> Ints:
    """The days of the week on which the last six weeks traded. If they changed, the newer ones."""
    recent = days[-30:]
    seen = Counter(weekdays(recent[::-1]).tolist())  # in order, from the latest
    repeated = [day for day, count in seen.items() if count > 1]
    if len(repeated) < 4 or typical_gap(recent) > DAILY:  # too few rows, or weeks or months
        return np.arange(5)
    rows_a_week = median_high(Counter(week_numbers(recent).tolist()).values())
    return np.array(repeated[: max(5, rows_a_week)])


def _calendar_class(name: str) -> Any:
    module = import_module(f"exchange_calendars.exchange_calendar_{name.lower()}")
    return getattr(module, f"{name}ExchangeCalendar")


def _closing_time(name: str) -> dt.datetime:
    rules = object.__new__(_calendar_class(name))  # Listing its sessions can take seconds.
    return dt.datetime.combine(dt.date(2025, 1, 15), rules.close_times[-1][1], rules.tz)


@cache
def _open_days(name: str, until_year: int) -> tuple[int, int, Ints]:
    """The first and the last day that a calendar covers, and its sessions."""
    kind = _calendar_class(name)
    first, last = pd.Timestamp(_EARLIEST), pd.Timestamp(until_year, 12, 31)
    first, last = max(first, kind.bound_min() or first), min(last, kind.bound_max() or last)
    open_days = day_numbers(kind(start=first, end=last).sessions)
    return int(day_numbers(first)), int(day_numbers(last)), open_days
