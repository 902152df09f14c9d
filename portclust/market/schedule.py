"""Which rows are trade days, and which rows each decision may read."""

import datetime as dt
from typing import NamedTuple

import numpy as np

from portclust._util.arrays import Ints
from portclust._util.days import week_numbers
from portclust.errors import DataError
from portclust.market.calendar import last_change_of_spacing
from portclust.market.panel import Panel
from portclust.settings.strategy import Strategy

SCHEDULE_SETTINGS = ("rebalance", "rebalance_offset", "lag", "lookback")


class Schedule(NamedTuple):
    """The decision for trade day `row` reads the `lookback` returns up to `row - lag`."""

    rows: Ints
    lookback: int
    lag: int
    last_was_due: bool = True


def period_starts(days: Ints, period: str) -> Ints:
    """The first row of each week, month, quarter or year, but for the table's own first row."""
    months = days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
    length = {"month": 1, "quarter": 3, "year": 12}.get(period)
    return np.flatnonzero(np.diff(months // length if length else week_numbers(days))) + 1


def schedule(
    panel: Panel, strategy: Strategy, start: dt.date | None, last_too: bool = False
) -> Schedule:
    """The trade days from `start` on. `last_too` makes the last row one, whether due or not."""
    lookback, size = strategy.lookback or panel.frequency.lookback, len(panel.dates)
    ready = lookback + strategy.lag
    first = ready if start is None else max(ready, int(panel.dates.searchsorted(str(start))))
    if isinstance(strategy.rebalance, int):
        rows = np.arange(first, size, strategy.rebalance)
    else:
        rows = period_starts(panel.days, strategy.rebalance)
    due = rows[rows >= first]
    rows = due[due + strategy.rebalance_offset < size] + strategy.rebalance_offset
    if len(rows):
        _require_even_spacing(panel, int(rows[0]), ready)
    if last_too and size > first and size - 1 not in rows:
        return Schedule(np.append(rows, size - 1), lookback, strategy.lag, last_was_due=False)
    if len(rows):
        return Schedule(rows, lookback, strategy.lag)
    span = f"{size:,} rows ({panel.date(0)} to {panel.date(-1)})"
    if len(due):
        raise DataError(f"rebalance_offset moves every trade day past the end of the {span}.")
    if first > ready:
        raise DataError(f"The {span} hold no trade day from {start} on. Choose an earlier start.")
    raise DataError(
        f"The history is too short: {span} hold no trade day after a window of {lookback} "
        "returns. Give more history, or a shorter lookback."
    )


def _require_even_spacing(panel: Panel, first_trade: int, history: int) -> None:
    """Yearly figures and windows count rows, so daily and monthly stretches cannot be mixed."""
    first = first_trade - history
    change = last_change_of_spacing(panel.days[first:], panel.frequency)
    if change is not None:
        raise DataError(
            f"Most rows are {panel.frequency.name}, but not those just before "
            f"{panel.date(first + change)}. Use one spacing throughout, or set start or end "
            "so that the run and its first window avoid the others."
        )
