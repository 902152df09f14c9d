"""Which rows of a price table are trading days, and how often they come.

Whether a row counts follows from that row and earlier ones alone.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from portclust._util.arrays import Bools, Ints
from portclust._util.days import YEAR, typical_gap, week_numbers, weekdays

MEMORY = 10  # a row is judged against the stocks priced in this many rows before it
DAILY = 4  # rows at most this many days apart are counted by the week
QUARTER = 13  # weeks from which the days in a week are told
SAMPLE = 5 * QUARTER  # rows from which the frequency is told
HOLE = 183  # days


class Frequency(NamedTuple):
    """How often a table's rows come, with the rows in a year and in the default window."""

    name: str
    periods_per_year: int
    lookback: int

    @property
    def daily(self) -> bool:
        return self.periods_per_year > 100


EXCHANGE_DAYS = Frequency("exchange days", 252, 252)
WORLD_DAYS = Frequency("days of several exchanges", 260, 252)
SEVEN_DAYS = Frequency("seven-day", 365, 365)
WEEKS = Frequency("weekly", 52, 104)
MONTHS = Frequency("monthly", 12, 60)


class Calendar(NamedTuple):
    """Which rows of a price table are trading days."""

    kept: Bools
    """For each row, whether it is a trading day."""
    dropped: Bools
    """The rows left out because too few stocks have a price. Weekends are not among them."""
    mixed: bool
    """Whether seven-day series stand beside exchange-day ones, so that weekends are left out."""


def trading_days(days: Ints, priced: Bools, venues: np.ndarray | None = None) -> Calendar:
    """Drop each row on which under half of the recently priced stocks have a price.

    `venues` labels the stocks that keep the same days. With it, one open venue keeps a row.
    While seven-day series stand beside exchange-day ones, only the second kind vote.
    """
    if priced.all():
        return Calendar(np.ones(len(days), bool), np.zeros(len(days), bool), False)
    recent, weekend = recently_priced(priced), weekdays(days) >= 5
    mixed: Any = np.zeros(len(days), bool)
    if weekend.any():
        always_open, on_exchange = _kinds(days, priced)
        mixed = (recent & always_open).any(axis=1) & (recent & on_exchange).any(axis=1)
        recent[mixed] &= on_exchange[mixed]
    kept: Any = ~recent.any(axis=1) & priced.any(axis=1)  # There is nothing yet to judge them by.
    for own in [slice(None)] if venues is None else venues == np.unique(venues)[:, None]:
        voters = np.count_nonzero(recent[:, own], axis=1)
        present = np.count_nonzero(recent[:, own] & priced[:, own], axis=1)
        kept |= (2 * present >= voters) & (voters > 0)
    closed = ~kept & weekend & mixed
    return Calendar(kept, ~kept & ~closed, bool(closed.any()))


def frequency_at(days: Ints, row: int) -> Frequency:
    """Whether the rows are daily, weekly or monthly, judged by those just before `row`.

    If those are too few, it is judged by the table's first rows.
    """
    first = max(0, row - SAMPLE)
    days = days[first : first + SAMPLE]
    gap = typical_gap(days)
    if gap <= DAILY:
        weeks = week_numbers(days)
        whole = (weeks[0] < weeks) & (weeks < weeks[-1])
        sessions = np.bincount(weekdays(days[whole]), minlength=7)
        rows = int((2 * sessions > len(np.unique(weeks[whole]))).sum()) or 5
        unusual = Frequency(f"{rows} days a week", 52 * rows, 52 * rows)
        return {5: EXCHANGE_DAYS, 7: SEVEN_DAYS}.get(rows, unusual)
    if gap <= 9:
        return WEEKS
    if 26 <= gap <= 35:
        return MONTHS
    per_year = max(1, round(YEAR / gap))
    return Frequency(f"every {gap:g} days", per_year, max(5 * per_year, 20))


def holes(days: Ints, frequency: Frequency) -> Ints:
    """The rows that follow a stretch of over six months without any."""
    longest = max(HOLE, 2.5 * 365 / frequency.periods_per_year)
    return np.flatnonzero(np.diff(days) > longest) + 1


def other_spacing(days: Ints, frequency: Frequency) -> Ints:
    """The first rows of stretches whose rows come at quite another rate than `frequency`."""
    gaps = np.diff(days) * (frequency.periods_per_year / 365)
    return _mostly((gaps > 3) | (gaps < 1 / 2), MEMORY)


def other_weeks(days: Ints, frequency: Frequency) -> Ints:
    """The first rows of stretches whose weeks have another number of days than `frequency`."""
    _, firsts, sizes = np.unique(week_numbers(days), return_index=True, return_counts=True)
    usual = round(frequency.periods_per_year / 52)
    holidays = 1 if usual <= 5 else 0  # New York shut on Wednesdays for half of 1968.
    return firsts[_mostly((sizes > usual) | (sizes < usual - holidays), QUARTER)]


def _mostly(flags: Bools, length: int) -> Ints:
    """The flags that begin a stretch in which all but two are set."""
    if len(flags) < length:
        return np.empty(0, np.int64)
    totals = sliding_window_view(np.cumsum(flags), length)
    return np.flatnonzero(flags[: len(totals)] & (totals[:, -1] - totals[:, 0] >= length - 3))


def recently_priced(priced: Bools) -> Bools:
    """Whether each stock has a price in the `MEMORY` rows before each row."""
    recent = np.zeros_like(priced)
    for back in range(1, MEMORY + 1):
        recent[back:] |= priced[:-back]
    return recent


def _kinds(days: Ints, priced: Bools) -> tuple[Bools, Bools]:
    """As of each row: the series that trade seven days a week, and those on an exchange."""

    def so_far(rows: Bools) -> np.ndarray:
        return np.cumsum(priced & rows[:, None], axis=0, dtype=np.int32)

    count = so_far(np.ones(len(days), bool))
    saturdays, sundays = so_far(weekdays(days) == 5), so_far(weekdays(days) == 6)
    life = (days[:, None] - days[priced.argmax(axis=0)] + 1).astype(np.int32)
    never_closed = (count == life) & (saturdays + sundays > 0)
    always_open = never_closed | (14 * np.minimum(saturdays, sundays) > count)
    return always_open, ~always_open & (count > 1) & (2 * count >= life)
