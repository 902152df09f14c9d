"""Which rows are trade days, and whose turn each of them is."""

import datetime as dt
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple, cast

import numpy as np

from portclust._util.arrays import Ints
from portclust._util.days import YEAR, day_numbers, typical_gap, week_numbers
from portclust.decision.models import first_complete_row
from portclust.decision.needs import tables_used
from portclust.errors import DataError, SettingsError
from portclust.market import calendar
from portclust.market.exchanges import calendar_of, last_sessions
from portclust.market.panel import Panel
from portclust.market.view import View, Windows
from portclust.settings.models import is_model
from portclust.settings.strategy import Strategy

MONTHS_IN = {"month": 1, "quarter": 3, "year": 12, "month_end": 1, "quarter_end": 3}
VIEWS_AT_ONCE = 64


class Schedule(NamedTuple):
    """The decision for a trade day reads the `lookback` returns up to `lag` rows before it."""

    turns: dict[int, tuple[int, ...]]
    """For each trade day's row, in order, the tranches that are due. On the first, all are."""
    lookback: int
    lag: int
    origin: int
    """The row from which a `rebalance` in rows is counted."""

    @property
    def first(self) -> int:
        return next(iter(self.turns))

    def view(self, panel: Panel, row: int) -> View:
        """What the decision on a row knows. Only a model starts before its window is full."""
        return View(panel, row, self.lag, min(self.lookback, row - self.lag))

    def views(self, panel: Panel, rows: Iterable[int]) -> Iterator[View]:
        """The `view` of each of these rising rows. Their windows are measured many at a time."""
        rows = iter(rows)
        while batch := list(islice(rows, VIEWS_AT_ONCE)):
            lasts = [row - self.lag for row in batch if row - self.lag >= self.lookback]
            windows = Windows(panel, lasts, self.lookback)
            yield from (self.view(panel, row) for row in batch[: len(batch) - len(lasts)])
            yield from (
                View(panel, last + self.lag, self.lag, self.lookback, windows) for last in lasts
            )


def period_starts(days: Ints, period: str) -> Ints:
    """The first row of each week, month, quarter or year, but for the table's own first row."""
    numbers = week_numbers(days) if period == "week" else _months(days) // MONTHS_IN[period]
    return np.flatnonzero(np.diff(numbers)) + 1


def lookback_of(panel: Panel, strategy: Strategy) -> int:
    """The estimation window in returns: the strategy's, or the default for the frequency."""
    return strategy.lookback or panel.frequency.lookback


def history_of(panel: Panel, strategy: Strategy) -> int:
    """The number of rows that must come before the first trade day: the lag and any window."""
    return strategy.lag + (lookback_of(panel, strategy) if strategy.needs_window else 0)


def period_rows(panel: Panel, strategy: Strategy) -> int:
    """The usual number of rows from one rebalance to the next."""
    every, per_year = strategy.rebalance, panel.frequency.periods_per_year
    if isinstance(every, int):
        return every
    if isinstance(every, tuple):
        years = typical_gap(np.unique(day_numbers(every))) / YEAR or 1 / 12
    else:
        years = 1 / 52 if every == "week" else MONTHS_IN[every] / 12
    return max(1, round(years * per_year))


def covered_start(
    panel: Panel, strategies: Iterable[Strategy], start: dt.date | None
) -> dt.date | None:
    """`start`, or if later, the first date on which every input of the strategies has begun.

    The inputs are their tables of data, the volume, a tracked benchmark and a model's holdings.
    """
    rows = [0]
    for strategy in strategies:
        if history_of(panel, strategy) >= len(panel.dates):
            raise _no_trade_day(panel, strategy, None)
        firsts = [panel.data[name].days[0] for name in tables_used(panel, strategy)]
        rows += [int(panel.days.searchsorted(day)) + strategy.lag for day in firsts]
        if panel.liquidity is not None:
            rows.append(int(panel.liquidity.adv.any(axis=1).argmax()) + strategy.lag)
        if strategy.tracks:
            begun = int(np.isfinite(panel.benchmark_levels).argmax())
            rows.append(begun + history_of(panel, strategy))
        if is_model(strategy.weights):
            rows.append(first_complete_row(panel, strategy.weights) + history_of(panel, strategy))
    if max(rows) >= len(panel.dates):
        raise DataError(
            f"The data, the benchmark or a holding begin too late for prices to {panel.date(-1)}."
        )
    covered = panel.dates[max(rows)].date()
    return max(covered, start or covered) if max(rows) else start


def schedule(
    panel: Panel, strategy: Strategy, start: dt.date | None, first: int | None = None
) -> Schedule:
    """The trade days from `start` on. `first` is the first of them, whether it is due or not."""
    lookback, origin = lookback_of(panel, strategy), _origin(panel, strategy, start)
    history = history_of(panel, strategy)
    first = first_day(panel, strategy, start) if first is None else first
    if first < history:
        raise _no_trade_day(panel, strategy, start)
    if (checked := ("one calendar", first - history)) not in panel.memo:
        _require_one_calendar(panel, first - history, history)
        panel.memo[checked] = True
    turns = {first: tuple(range(strategy.tranches))} | turns_after(panel, strategy, origin, first)
    _require_fresh_data(panel, strategy, np.array(list(turns)) - strategy.lag)
    return Schedule(turns, lookback, strategy.lag, origin)


def first_day(panel: Panel, strategy: Strategy, start: dt.date | None) -> int:
    """`first_due`, for a strategy that must have one."""
    if (first := first_due(panel, strategy, start)) is None:
        raise _no_trade_day(panel, strategy, start)
    return first


def first_due(panel: Panel, strategy: Strategy, start: dt.date | None) -> int | None:
    """The first trade day from `start` on that has a full window before it."""
    origin = _origin(panel, strategy, start)
    starts = _starts(panel, strategy, origin)
    rows = starts[starts >= origin][:1] + strategy.rebalance_offset
    return int(rows[0]) if len(rows) and rows[0] < len(panel.dates) else None


def turns_after(
    panel: Panel, strategy: Strategy, origin: int, after: int
) -> dict[int, tuple[int, ...]]:
    """For each trade day's row later than `after`, the tranches that are due on it."""
    period = period_rows(panel, strategy)
    if strategy.tranches > period:
        raise SettingsError(
            f"tranches cannot be {strategy.tranches}: a period has only {period} rows to trade on."
        )
    starts = _starts(panel, strategy, origin) + strategy.rebalance_offset
    turns: dict[int, tuple[int, ...]] = {}
    for tranche in range(strategy.tranches):
        rows = starts + tranche * (period // strategy.tranches)
        own = dict.fromkeys(rows[(after < rows) & (rows < len(panel.dates))].tolist(), (tranche,))
        turns |= own | {row: (*turns[row], tranche) for row in turns.keys() & own.keys()}
    return turns if strategy.tranches == 1 else dict(sorted(turns.items()))


def _origin(panel: Panel, strategy: Strategy, start: dt.date | None) -> int:
    history = history_of(panel, strategy)
    origin = max(history, int(panel.days.searchsorted(day_numbers(start))) if start else 0)
    for hole in calendar.holes(panel.days, panel.frequency).tolist():
        if origin - history < hole <= origin:  # The first window begins after it.
            origin = hole + history
    return origin


def _starts(panel: Panel, strategy: Strategy, origin: int) -> Ints:
    """The rows that open the periods. A date without a row falls on the next."""
    every, days = strategy.rebalance, panel.days
    if isinstance(every, int):
        return np.arange(origin, len(days), every)
    if isinstance(every, tuple):
        dates = day_numbers(every)
    elif every.endswith("_end") and panel.frequency == calendar.MONTHS:  # Each row ends a month.
        return np.flatnonzero((_months(days) + 1) % MONTHS_IN[every] == 0)
    elif every.endswith("_end"):
        dates = _period_ends(panel, every)
    else:
        return _period_starts(panel, every)
    return np.unique(days.searchsorted(dates[(days[0] <= dates) & (dates <= days[-1])]))


def _period_ends(panel: Panel, period: str) -> Ints:
    months = np.arange(_months(panel.days[:1])[0], _months(panel.days[-1:])[0] + 1) + 1
    following = months[months % MONTHS_IN[period] == 0].astype("datetime64[M]")
    return last_sessions(_exchanges(panel), before=day_numbers(following))


def late_period_ends(panel: Panel, strategy: Strategy, first: int) -> Ints:
    """The rows from `first` on that stand in for a period's last day, for want of a calendar.

    The prices cannot tell: that the next weekday has none is only known on that day.
    """
    every = strategy.rebalance
    at_ends = isinstance(every, str) and every.endswith("_end") and panel.frequency.daily
    if not at_ends or all(map(calendar_of, _exchanges(panel))):
        return np.empty(0, np.int64)
    rows = _starts(panel, strategy, first)
    return rows[(rows >= first) & ~np.isin(panel.days[rows], _period_ends(panel, str(every)))]


def _exchanges(panel: Panel) -> dict[str, int]:
    """Each exchange of the panel's stocks, and the day of its first price."""
    if not panel.frequency.daily:  # A weekly row stands for several days, holidays or not.
        return {"": int(panel.days[0])}
    by_exchange = {name: panel.exchanges == name for name in np.unique(panel.exchanges).tolist()}
    open_rows = {name: panel.priced[:, own].any(axis=1) for name, own in by_exchange.items()}
    return {name: int(panel.days[rows.argmax()]) for name, rows in open_rows.items() if rows.any()}


def _period_starts(panel: Panel, period: str) -> Ints:
    if (key := ("period starts", period)) not in panel.memo:
        panel.memo[key] = period_starts(panel.days, period)
    return cast(Ints, panel.memo[key])


def _months(days: Ints) -> Ints:
    return days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)


def _no_trade_day(panel: Panel, strategy: Strategy, start: dt.date | None) -> DataError:
    span = f"{len(panel.dates):,} rows ({panel.date(0)} to {panel.date(-1)})"
    if first_due(panel, strategy.replace(rebalance_offset=0), start):
        return DataError(f"rebalance_offset moves every trade day past the end of the {span}.")
    if not strategy.needs_window and not start:
        return DataError(f"The {span} hold no trade day. Give more history, or rebalance sooner.")
    if first_due(panel, strategy, None):
        return DataError(f"The {span} hold no trade day from {start} on. Choose an earlier start.")
    return DataError(
        f"The history is too short: {span} hold no trade day after a window of "
        f"{lookback_of(panel, strategy)} returns. Give more history, or a shorter lookback."
    )


def _require_fresh_data(panel: Panel, strategy: Strategy, last_rows: Ints) -> None:
    for name in tables_used(panel, strategy):
        for day in panel.data[name].lapses(panel.days[last_rows]).astype("datetime64[D]")[:1]:
            raise DataError(
                f"All of the data '{name}' has expired by {day}. Bring it up to date, set end, or "
                "raise data_max_age."
            )


def _require_one_calendar(panel: Panel, first: int, history: int) -> None:
    """Yearly figures and windows count rows, so a run needs the same kind of rows throughout."""
    days, frequency = panel.days[first:], panel.frequency
    for hole in (calendar.holes(days, frequency) + first)[:1]:
        raise DataError(
            f"There are no prices between {panel.date(hole - 1)} and {panel.date(hole)}. Add "
            f"them, or run each side alone: end={panel.date(hole - 1)}, start={panel.date(hole)}."
        )
    changes, remedy = calendar.other_spacing(days, frequency), "Use one spacing throughout"
    if not len(changes) and frequency.daily and not panel.year_given:
        changes, remedy = calendar.other_weeks(days, frequency), "Set periods_per_year to go on"
    if len(changes):
        change = first + int(changes[0])
        after = panel.date(min(change + history + calendar.SAMPLE, len(panel.dates) - 1))
        raise DataError(
            f"The calendar changes about {panel.date(change)}: the run starts on rows that are "
            f"{frequency.name}, and those from then are not. {remedy}, or keep to one side: "
            f"end={panel.date(max(change - 1, 0))}, or start={after} or later."
        )
