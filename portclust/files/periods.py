"""Rows that stand for a week or a month, dated by when their values were known."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from portclust._util.days import day_numbers, week_numbers
from portclust.files.reader.matrix import Matrix

_FEWEST = 4  # rows that can show a period
_GLANCE = 40  # rows that are enough to show that a table is daily

_HEAD = 8  # rows that are enough to show most tables to be daily


class _Periods(NamedTuple):
    """The first and last day of each row's period."""

    starts: np.ndarray
    ends: np.ndarray


def dated_at_ends(matrix: Matrix, dated: str | None) -> Matrix:
    """Date bars by their period's end if they are dated by its start, or not all on one day.

    Yahoo dates a month's last close by the 1st, and a week's by Monday or another weekday.
    `dated` is the user's word on it, "start" or "end". No value is ever dated earlier.
    """
    days, values = matrix.days, matrix.values
    if dated == "end" or (len(days) < _FEWEST and not dated):
        return matrix
    periods = _periods(days[:_GLANCE], values[:_GLANCE], dated) and _periods(days, values, dated)
    if not periods and dated:
        raise matrix.error("--dated start is for weekly or monthly rows, and these are closer.")
    if not periods:
        return matrix
    starts, ends = periods
    finished = starts[starts < starts[-1]]
    scattered = len(finished) > len(np.unique(finished)) >= _FEWEST
    if not (dated or scattered or (days == starts)[:-1].all()):
        return matrix
    ends = np.minimum(ends, np.datetime64("today"))  # for a period that is still running
    bars = pd.DataFrame(values).groupby(starts).last().to_numpy()
    known = pd.Series(np.maximum(days, ends)).groupby(starts).max().to_numpy("datetime64[D]")
    note = "Each row was dated by its week's or month's end. --dated end keeps the dates."
    return replace(matrix, days=known, values=bars, notes=[*matrix.notes, note])


def month_ends(days: np.ndarray, later: int = 0) -> np.ndarray:
    """The last day of each day's month, or of the month so many `later`."""
    return (days.astype("datetime64[M]") + later + 1).astype("datetime64[D]") - 1


def fridays(days: np.ndarray) -> np.ndarray:
    return (7 * week_numbers(day_numbers(days)) + 1).astype("datetime64[D]")


def _periods(days: np.ndarray, values: np.ndarray, dated: str | None) -> _Periods | None:
    """Months (or quarters, or years), or else weeks, if no ticker has two values in one.

    The last row does not count, since it may be the day's own quote.
    """
    if len(days) > 4 * _HEAD and _periods(days[:_HEAD], values[:_HEAD], dated) is None:
        return None
    months = days.astype("datetime64[M]")
    steps = np.diff(np.unique(months[:-1])).astype(int)
    length = steps[0] if len(steps) > 1 and (steps == steps[0]).all() else 1
    by_month = _Periods(months.astype(days.dtype), month_ends(days, length - 1))
    # A week that starts on a Saturday or a Sunday ends on the Friday after it.
    week_ends = fridays(days + 2 if dated else days)
    for periods in (by_month, _Periods(week_ends - 4, week_ends)):
        firsts = np.unique(periods.starts[:-1], return_index=True)[1]
        if np.add.reduceat(~np.isnan(values[:-1]), firsts, dtype=int).max(initial=0) < 2:
            return periods
    return None
