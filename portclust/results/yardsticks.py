"""Runs beside a benchmark and beside factors, on the dates that they share."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from portclust._util.arrays import Bools, Floats, Ints, returns_of
from portclust._util.days import YEAR, day_numbers, typical_gap
from portclust.errors import DataError
from portclust.market.panel import LONG_WEEKEND, levels_on
from portclust.results.relative import against_benchmark, factor_loadings
from portclust.trading.runs import Run
from portclust.trading.terms import STALE_INDEX_DAYS

COARSER = 2  # rows this many times as far apart as others are of another frequency
FEWEST_RETURNS = 3


class Shared(NamedTuple):
    """Stretches between rows of a run's equity, and the yardstick's returns over each."""

    starts: Ints
    ends: Ints
    returns: Floats
    periods_per_year: float

    def of(self, run: Run) -> tuple[Floats, Floats]:
        """The run's returns over the same stretches, and those of cash."""
        rows = [self.starts, self.ends]
        own, safe = run.fills.equity[rows], run.cash_levels[rows]
        return returns_of(own)[0], returns_of(safe)[0]

    def remark(self, what: str, run: Run) -> str | None:
        """A sentence, if it covers only part of the run."""
        first, last = run.dates[self.starts[0]], run.dates[self.ends[-1]]
        missed = max(first - run.dates[0], run.dates[-1] - last).days
        between = (last - first).days - (run.days[self.ends] - run.days[self.starts]).sum()
        less = f", less {between:,} days between" if between > STALE_INDEX_DAYS else ""
        if missed <= 1.5 * YEAR / self.periods_per_year and not less:
            return None
        span = f"{first:%Y-%m-%d} to {last:%Y-%m-%d}{less}"
        return f"{what} only {span}, so those figures are for that part."

    def where(self, kept: Bools) -> "Shared":
        return Shared(self.starts[kept], self.ends[kept], self.returns[kept], self.periods_per_year)


def known_levels(index: pd.Series, run: Run) -> Floats:
    """An index on a run's rows: NaN before it begins, after it ends, and in any hole in it."""
    own, levels = day_numbers(index.index), levels_on(index, run.days)
    ended = run.days > own[-1] + _slack(run)
    return np.where(ended | _in_hole(own, run.days, run.days), np.nan, levels)


def follows_throughout(index: pd.Series, run: Run) -> bool:
    """Whether an index covers a run from its first trade day, with rows as close as the run's."""
    own, days = day_numbers(index.index), run.days[1:]
    lacking = np.isnan(levels_on(index, days)) | _in_hole(own, days, days)
    return not (lacking.any() or _coarser(own, run.days))


def with_benchmark(run: Run) -> Shared | None:
    """The benchmark's returns on the run's rows, or on its own dates if those are further apart."""
    if run.panel.benchmark is None:
        return None
    index = run.panel.benchmark
    own = day_numbers(index.index)
    if _coarser(own, run.days):
        inside = (run.days[0] <= own) & (own <= run.days[-1])
        rows, levels = _rows_on(run, own[inside]), index.to_numpy()[inside]
        per_year: float = round(YEAR / typical_gap(own))
    else:
        rows, levels = np.arange(len(run.days)), known_levels(index, run)
        per_year = run.panel.periods_per_year
    shared = Shared(rows[:-1], rows[1:], levels[1:] / levels[:-1] - 1, per_year)
    return _enough("The benchmark", run, shared.where(~np.isnan(shared.returns)))


def with_factors(run: Run, factors: pd.DataFrame) -> Shared:
    """The finer of the two is compounded to the dates of the other."""
    days, values = day_numbers(factors.index), factors.to_numpy()
    per_year = run.panel.periods_per_year
    if _coarser(days, run.days):
        inside = (run.days[0] <= days) & (days <= run.days[-1])
        rows, per_year = _rows_on(run, days[inside]), round(YEAR / typical_gap(days))
        shared = Shared(rows[:-1], rows[1:], values[inside][1:], per_year)
        shared = shared.where(~_in_hole(days, days[inside][:-1], days[inside][1:]))
    elif _coarser(run.days, days):
        rows = np.flatnonzero((days[0] <= run.days) & (run.days <= days[-1] + _slack(run)))
        closes = run.days[rows]
        levels = (1 + values).cumprod(axis=0)[days.searchsorted(closes, "right") - 1]
        shared = Shared(rows[:-1], rows[1:], returns_of(levels), per_year)
        shared = shared.where(~_in_hole(days, closes[:-1], closes[1:]))
    else:
        nearest = days.searchsorted(run.days[1:] - _slack(run)).clip(max=len(days) - 1)
        rows = np.flatnonzero(np.abs(days[nearest] - run.days[1:]) <= _slack(run))
        shared = Shared(rows, rows + 1, values[nearest[rows]], per_year)
    return _enough("The factors", run, shared)


def relative_figures(run: Run, shared: Shared) -> dict[str, float]:
    returns, cash = shared.of(run)
    return against_benchmark(returns, shared.returns, cash, shared.periods_per_year)


def relative_equity(runs: Iterable[Run], shared: Shared) -> pd.DataFrame:
    """Each run's equity over the benchmark's, from 1 on the first date that they share."""
    curves = {}
    for run in runs:
        leads = (1 + shared.of(run)[0]) / (1 + shared.returns)
        dates = run.dates[[shared.starts[0], *shared.ends]]
        curves[run.name] = pd.Series(np.append(1.0, leads).cumprod(), dates)
    return pd.DataFrame(curves)


def factors_table(runs: Iterable[Run], names: list[str], shared: Shared | None) -> pd.DataFrame:
    """strategy, factor, loading, t_value. The loading of `alpha` is a yearly return."""
    rows = []
    for run in runs if shared else ():
        assert shared
        returns, cash = shared.of(run)
        fitted = factor_loadings(returns - cash, shared.returns, shared.periods_per_year)
        rows += [(run.name, *row) for row in zip(["alpha", *names], *fitted, strict=True)]
    return pd.DataFrame(rows, columns=["strategy", "factor", "loading", "t_value"])


def _coarser(days: Ints, others: Ints) -> bool:
    return typical_gap(days) > COARSER * typical_gap(others)


def _slack(run: Run) -> int:
    """A week's or a month's bar may be dated a few days from the yardstick's."""
    return 0 if run.panel.frequency.daily else LONG_WEEKEND


def _in_hole(days: Ints, since: Ints, until: Ints) -> Bools:
    """Whether each stretch reaches into one of the long gaps between `days`."""
    holes = np.flatnonzero(np.diff(days) > typical_gap(days) + STALE_INDEX_DAYS)
    opened, closed = days[holes].searchsorted(until), days[holes + 1].searchsorted(since, "right")
    return opened > closed


def _rows_on(run: Run, days: Ints) -> Ints:
    return run.days.searchsorted(days, side="right") - 1


def _enough(what: str, run: Run, shared: Shared) -> Shared:
    if len(shared.ends) < min(FEWEST_RETURNS, len(run.returns)):
        raise DataError(
            f"{what} and the run, from {run.dates[0]:%Y-%m-%d} to {run.dates[-1]:%Y-%m-%d}, share "
            f"under {FEWEST_RETURNS} returns. Give a series that covers the run."
        )
    return shared
