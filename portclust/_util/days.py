"""Dates as whole days from 1970-01-01, their weeks and their spacing."""

from typing import Any

import numpy as np

from portclust._util.arrays import Ints

YEAR = 365.25  # days


def day_numbers(dates: Any) -> Ints:
    """A date, or an array of them, as whole days from 1970-01-01. Any time of day is dropped."""
    return np.asarray(dates).astype("datetime64[D]").astype(np.int64)


def week_numbers(days: Ints) -> Ints:
    """Number the Monday-to-Sunday weeks."""
    return (days + 3) // 7


def typical_gap(days: Ints) -> float:
    """The median number of days from one to the next, or 0 if there is no next."""
    return float(np.median(np.diff(days))) if len(days) > 1 else 0.0


def weekdays(days: Ints) -> Ints:
    """The day of the week of each day number, from 0 for Monday to 6 for Sunday."""
    return (days + 3) % 7


def years_between(days: Ints) -> float:
    """The years, of 365.25 days, from the first of some day numbers to the last."""
    return float(days[-1] - days[0]) / YEAR
