"""Rows that stand for a week or a month, dated by when their values were known."""

from dataclasses import replace

import numpy as np
import pandas as pd

from portclust._util.days import day_numbers, week_numbers
from portclust.files.reader.matrix import Matrix

_FEWEST = 4  # rows that can show a period
_GLANCE = 40  # rows that are enough to show that a table is daily


def dated_at_ends(matrix: Matrix, dated: str | None) -> Matrix:
    """Date bars by their period's end if they are dated by its start, or not all on one day.

    Yahoo dates a month's last close by the 1st, and a week's by Monday or another weekday.
    `dated` is the user's word on it, "start" or "end".
    """
    days = matrix.days
    if dated == "end" or (len(days) < _FEWEST and not dated):
        return matrix
    # A week that starts on a Saturday or a Sunday ends on the Friday after it.
    for name, periods, starts, ends in (_months(days), _weeks(days + 2 if dated else days)):
        if not _one_bar_each(matrix.values, periods):
            continue
        settled = np.flatnonzero(periods < periods[-1])
        scattered = len(settled) > len(np.unique(periods[settled])) >= _FEWEST
        if not (dated or scattered or (days == starts)[:-1].all()):
            return matrix
        # A period that is still running ends today.
        ends = np.minimum(ends, max(np.datetime64("today"), days[-1]))
        bars = pd.DataFrame(matrix.values).groupby(periods).last()
        last_rows = np.flatnonzero(np.diff(periods, append=periods[-1] + 1))
        note = f"Each row was dated by its {name}'s end. --dated end keeps the dates as written."
        days = np.maximum(days, ends)[last_rows]
        return replace(matrix, days=days, values=bars.to_numpy(), notes=[*matrix.notes, note])
    if dated:
        raise matrix.error("--dated start is for weekly or monthly rows, and these are closer.")
    return matrix


def month_ends(days: np.ndarray, later: int = 0) -> np.ndarray:
    """The last day of each day's month, or of the month so many `later`."""
    return (days.astype("datetime64[M]") + later + 1).astype("datetime64[D]") - 1


def fridays(days: np.ndarray) -> np.ndarray:
    return (7 * week_numbers(day_numbers(days)) + 1).astype("datetime64[D]")


def _months(days: np.ndarray) -> tuple[str, np.ndarray, np.ndarray, np.ndarray]:
    """The period's name, and each row's period with its first and last day."""
    months = days.astype("datetime64[M]")
    steps = np.diff(np.unique(months[:-1])).astype(int)
    length = int(steps.min()) if len(steps) > 1 and steps.min() == steps.max() else 1
    name = "month" if length == 1 else "period"
    return name, months.astype(int), months.astype(days.dtype), month_ends(days, length - 1)


def _weeks(days: np.ndarray) -> tuple[str, np.ndarray, np.ndarray, np.ndarray]:
    return "week", week_numbers(day_numbers(days)), fridays(days) - 4, fridays(days)


def _one_bar_each(values: np.ndarray, periods: np.ndarray) -> bool:
    """Whether no ticker has two values in a period. The last row may be the day's own quote."""
    for count in (min(_GLANCE, len(periods) - 1), len(periods) - 1):
        firsts = np.unique(periods[:count], return_index=True)[1]
        if count and np.add.reduceat(~np.isnan(values[:count]), firsts, dtype=int).max() > 1:
            return False
    return True
