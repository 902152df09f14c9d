"""The same strategies on other trade days, and their blends: the method, apart from one path."""

from typing import Any, NamedTuple

import pandas as pd

from portclust._util.arrays import levels_of
from portclust._util.progress import Progress
from portclust.decision.schedule import period_rows
from portclust.errors import PortclustError
from portclust.market.notes import Note
from portclust.results.evidence import ReturnSeries
from portclust.results.figures import figures
from portclust.results.performance import performance
from portclust.results.scorecard import BLEND
from portclust.studies.comparison import Comparison, Entry, run_entries
from portclust.trading.runs import Role, Run

OFFSETS = 4


class Offsets(NamedTuple):
    """The same strategies with their trade days delayed, which shows the luck in the timing."""

    runs: dict[str, list[Run]]
    """For each strategy, its own run and then those that trade later."""
    notes: list[Note]
    """On the strategies that were refused on some other trade day."""

    def table(self) -> pd.DataFrame:
        """The figures of each strategy at each offset, and of the blend of its offsets."""
        rows: list[dict[str, Any]] = []
        for name, runs in self.runs.items():
            own = [figures(run) for run in runs]
            offsets = [run.decided.strategy.rebalance_offset for run in runs]
            own.append(pd.DataFrame(own).mean().to_dict() | _blended(runs))
            labelled = zip([*offsets, BLEND], own, strict=True)
            rows += [{"strategy": name, "offset": offset} | row for offset, row in labelled]
        return pd.DataFrame(rows)


def run_offsets(comparison: Comparison, progress: Progress) -> Offsets:
    """Run each strategy again with its trade days delayed, by up to three offsets.

    Equal weight hardly depends on the trade day, and an index not at all, so they are left out.
    """
    runs = {n: r for n, r in comparison.runs.items() if r.role not in (Role.EQUAL, Role.HELD)}
    first = next(iter(runs.values()))
    groups: dict[tuple[int, int], dict[str, Entry]] = {}
    for name, run in runs.items():
        strategy = run.decided.strategy
        for shift in _shifts(run):
            moved = strategy.replace(rebalance_offset=strategy.rebalance_offset + shift)
            row = run.decided.schedule.first + shift
            if row < len(first.panel.dates):
                groups.setdefault((shift, row), {})[name] = Entry(run.role, moved)
    jobs = [(first.terms, row, entries) for (_, row), entries in sorted(groups.items())]
    failures: dict[str, PortclustError] = {}

    def tick(_: str, done: int, total: int) -> None:
        progress("Other trade days", done, total)

    others = run_entries(first.panel, jobs, comparison.start, tick, failures)
    why = "its range and its blend leave out trade days on which it cannot run."
    return Offsets(
        {name: [run, *(g[name] for g in others if name in g)] for name, run in runs.items()},
        [Note("offsets", f"{why} {error}", strategy=name) for name, error in failures.items()],
    )


def _shifts(run: Run) -> range:
    """Evenly over the rows from one trade day to the next, which with tranches are few."""
    strategy = run.decided.strategy
    period = period_rows(run.panel, strategy)
    step = max(1, period // strategy.tranches // OFFSETS)
    return range(step, min(step * OFFSETS, period), step)


def _blended(runs: list[Run]) -> dict[str, float]:
    """The figures of the runs' mean return. With flows, amounts of money stay the runs' mean."""
    first, blend = runs[0], ReturnSeries.of(runs)
    unit_value = first.unit_value[0] * levels_of(blend.returns)
    timing = first.years, blend.periods_per_year, blend.return_days
    basics = performance(unit_value, blend.cash, *timing)
    if first.flows.any():
        return basics
    return basics | {"final_equity": float(unit_value[-1]), "irr": basics["cagr"]}
