"""Runs against a benchmark and against factors, over the same spans of time.

A span runs from one date on which both have a value to the next. The first such date is the close
of the first trade day, since the run is in cash until then.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from portclust._util.arrays import Floats, Ints, levels_of, returns_of
from portclust._util.days import YEAR, day_numbers, typical_gap
from portclust.errors import DataError
from portclust.market.alignment import (
    FEWEST_RETURNS,
    LONGEST_CLOSURE,
    is_coarser,
    shared_dates,
    spans_a_hole,
)
from portclust.market.panel import levels_on
from portclust.results.performance import excess_returns, overlapping, performance, return_and_risk
from portclust.results.relative import against_benchmark, factor_loadings
from portclust.trading.runs import Run

RISK_FREE = "RF"  # the column of a table of factors that is no factor


class SideBySide(NamedTuple):
    """A strategy's return and risk, and those of what it is set beside, over the same dates."""

    name: str
    ours: Mapping[str, float]
    theirs: Mapping[str, float]
    run: str | None = None
    """The name that it has among the runs, if that is another."""
    dates: str | None = None
    """The first date and the last, if they are not those of the whole run."""

    @property
    def label(self) -> str:
        """What a sentence calls it: its name, unless that is a list such as a model's weights."""
        return "the benchmark" if ", " in self.name else self.name


class Spans(NamedTuple):
    """The spans that a run shares with a benchmark or with factors."""

    starts: Ints
    ends: Ints
    """With `starts`, rows of the run's unit value."""
    returns: Floats
    """The benchmark's return over each span, or spans by factors."""
    periods_per_year: float
    return_days: int
    """How many spans running make one return for the figures of risk."""

    def of(self, run: Run) -> tuple[Floats, Floats]:
        """A run's returns over the same spans, and those of cash."""
        rows = [self.starts, self.ends]
        return returns_of(run.unit_value[rows])[0], returns_of(run.cash_levels[rows])[0]

    def partial_cover(self, run: Run) -> str | None:
        """The dates in words, if they are only part of the run."""
        if not len(self.ends):
            return None
        first, last = run.dates[self.starts[0]], run.dates[self.ends[-1]]
        missed = max(first - run.dates[1], run.dates[-1] - last).days
        between = (last - first).days - self._days(run)
        less = f", less {between:,} days between" if between > LONGEST_CLOSURE else ""
        if missed <= max(1.5 * YEAR / self.periods_per_year, LONGEST_CLOSURE) and not less:
            return None
        return f"{first:%Y-%m-%d} to {last:%Y-%m-%d}{less}"

    def side_by_side(self, run: Run, held: str) -> SideBySide | None:
        """A run beside the benchmark, which if it is among the runs has the name `held`.

        They are compared over the whole run if the benchmark covers it, and else on these spans.
        """
        if (index := run.panel.benchmark) is None or not len(self.ends):
            return None
        name = str(index.name)
        if covers_run(index, run):
            levels = levels_on(index, run.days.clip(min=run.days[1]))  # in cash until then
            timing = run.years, run.panel.periods_per_year, run.panel.return_days
            theirs = performance(levels, run.cash_returns, *timing)
            return SideBySide(name, return_and_risk(run), theirs, held)
        returns, cash = self.of(run)
        timing = self._days(run) / YEAR, self.periods_per_year, self.return_days
        ours, theirs = (performance(levels_of(r), cash, *timing) for r in (returns, self.returns))
        first, last = run.dates[[self.starts[0], self.ends[-1]]]
        return SideBySide(name, ours, theirs, dates=f"{first:%Y-%m-%d} to {last:%Y-%m-%d}")

    def _days(self, run: Run) -> int:
        return int((run.days[self.ends] - run.days[self.starts]).sum())


def shared_rows(run: Run, days: Ints) -> tuple[Ints, Ints]:
    """The rows of a run's unit value that a series dated `days` shares, and its own for them."""
    rows, positions = shared_dates(run.panel.days, days)
    kept = rows > run.fills.first
    if is_coarser(days, run.panel.days):  # The last bar may hold weekdays after the run's end.
        ended, bars = ((day + 1).astype("datetime64[D]") for day in (run.days[-1], days[positions]))
        kept &= np.busday_count(ended, bars) <= 0
    return rows[kept] - run.fills.first, positions[kept]


def with_benchmark(run: Run) -> Spans | None:
    """The spans shared with the benchmark, if there is one. Too few are refused."""
    if (index := run.panel.benchmark) is None:
        return None
    return _enough("The benchmark", run, _spans(run, day_numbers(index.index), index.to_numpy()))


def with_factors(run: Run, factors: pd.DataFrame) -> Spans:
    """The spans shared with a table of returns, dates by factors. Too few are refused."""
    levels = (1 + factors.to_numpy()).cumprod(axis=0)
    return _enough("The factors", run, _spans(run, day_numbers(factors.index), levels))


def covers_run(index: pd.Series, run: Run) -> bool:
    """Whether an index can be held beside a run: from its first trade day, and as often priced."""
    own, days = day_numbers(index.index), run.days[1:]
    if is_coarser(own, run.days) or np.isnan(levels_on(index, days)).any():
        return False
    return not spans_a_hole(own, own.searchsorted(days[[0, -1]], "right") - 1).any()


def relative_figures(run: Run, spans: Spans) -> dict[str, float]:
    """A run's tracking error, information ratio, beta and the like."""
    returns, cash = spans.of(run)
    return against_benchmark(
        returns, spans.returns, cash, spans.periods_per_year, spans.return_days
    )


def relative_equity(runs: Iterable[Run], spans: Spans) -> pd.DataFrame:
    """Each run's unit value over the benchmark, from 1 on the first date that they share."""
    rows = np.append(spans.starts[:1], spans.ends)
    curves = {}
    for run in runs:
        levels = levels_of(spans.of(run)[0]) / levels_of(spans.returns)
        curves[run.name] = pd.Series(levels[: len(rows)], run.dates[rows])
    return pd.DataFrame(curves)


def factors_table(runs: Iterable[Run], names: list[str], spans: Spans | None) -> pd.DataFrame:
    """strategy, factor, loading, t_value. The loading of `alpha` is a yearly return.

    Returns are in excess of cash. Where cash earns nothing, the factors' own risk-free rate stands
    in, if they have one: their market is in excess of it, so it would otherwise pass for alpha.
    """
    rows = []
    is_factor = np.array(names, object) != RISK_FREE
    for run in runs if spans else ():
        assert spans
        returns, cash = spans.of(run)
        if RISK_FREE in names and not cash.any():
            cash = spans.returns[:, names.index(RISK_FREE)]
        fitted = factor_loadings(
            excess_returns(returns, cash, spans.return_days),
            overlapping(spans.returns[:, is_factor], spans.return_days),
            spans.periods_per_year,
            spans.return_days,
        )
        terms = ["alpha", *(name for name in names if name != RISK_FREE)]
        rows += [(run.name, *row) for row in zip(terms, *fitted, strict=True)]
    return pd.DataFrame(rows, columns=["strategy", "factor", "loading", "t_value"])


def _spans(run: Run, days: Ints, levels: Floats) -> Spans:
    """Those that reach into a hole in the series are left out."""
    rows, positions = shared_rows(run, days)
    whole = ~spans_a_hole(days, positions)
    starts, ends = rows[:-1][whole], rows[1:][whole]
    per_year = run.panel.periods_per_year
    if is_coarser(days, run.panel.days):
        per_year = max(1, round(YEAR / typical_gap(days)))
    elif len(ends):
        per_year *= len(ends) / int((ends - starts).sum())
    return_days = max(1, round(run.panel.return_days * per_year / run.panel.periods_per_year))
    return Spans(starts, ends, returns_of(levels[positions])[whole], per_year, return_days)


def _enough(what: str, run: Run, spans: Spans) -> Spans:
    if len(spans.ends) < min(FEWEST_RETURNS, len(run.returns) - 1):
        raise DataError(
            f"{what} and the run, from {run.dates[1]:%Y-%m-%d} to {run.dates[-1]:%Y-%m-%d}, share "
            f"under {FEWEST_RETURNS} returns. Give a series that covers the run."
        )
    return spans
