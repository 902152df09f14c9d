"""The same strategies on other trade days, and their blends: the method, apart from one path."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd

from portclust._util.arrays import levels_of
from portclust._util.progress import Progress
from portclust.decision.schedule import period_rows
from portclust.errors import PortclustError
from portclust.market.notes import Note
from portclust.market.panel import Panel
from portclust.results.evidence import ReturnSeries
from portclust.results.figures import figures
from portclust.results.performance import performance
from portclust.results.scorecard import BLEND
from portclust.settings.account import Account
from portclust.settings.strategy import Strategy
from portclust.studies.comparison import Comparison, line_up, with_indices
from portclust.studies.entries import Entry, Group, run_entries
from portclust.trading.runs import Role, Run

OFFSETS = 4
Failures = dict[str, PortclustError]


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
    """Run each strategy again with its trade days delayed, by up to three offsets."""
    runs = {name: run for name, run in comparison.runs.items() if run.plan}
    first = next(iter(runs.values()))
    entries = {name: Entry(run.role, run.decided.strategy) for name, run in runs.items()}
    group, failures = Group(first.terms, first.decided.schedule.first, entries), Failures()

    def tick(_: str, done: int, total: int) -> None:
        progress("Other trade days", done, total)

    later = _delayed(first.panel, group, failures)
    return _gathered(runs, run_entries(first.panel, later, comparison.start, tick), failures)


def compare_with_offsets(
    panel: Panel, strategies: Sequence[Strategy], account: Account, progress: Progress
) -> tuple[Comparison, Offsets]:
    """`compare` and `run_offsets` in one pass over the dates, which takes less time than two."""
    (group, start), failures = line_up(panel, strategies, account), Failures()
    runs, *others = run_entries(panel, [group, *_delayed(panel, group, failures)], start, progress)
    return Comparison(with_indices(runs, account), start), _gathered(runs, others, failures)


def _delayed(panel: Panel, group: Group, failures: Failures) -> list[Group]:
    """A group for each delay. Equal weight hardly depends on the trade day, so it is left out."""
    by_shift: dict[int, dict[str, Entry]] = {}
    for name, (role, strategy) in group.entries.items():
        for shift in () if role is Role.EQUAL else _shifts(panel, strategy):
            moved = strategy.replace(rebalance_offset=strategy.rebalance_offset + shift)
            by_shift.setdefault(shift, {})[name] = Entry(role, moved)
    return [
        Group(group.terms, group.first + shift, entries, failures)
        for shift, entries in sorted(by_shift.items())
        if group.first + shift < len(panel.dates)
    ]


def _shifts(panel: Panel, strategy: Strategy) -> range:
    """Evenly over the rows from one trade day to the next, which with tranches are few."""
    period = period_rows(panel, strategy)
    step = max(1, period // strategy.tranches // OFFSETS)
    return range(step, min(step * OFFSETS, period), step)


def _gathered(runs: dict[str, Run], others: list[dict[str, Run]], failures: Failures) -> Offsets:
    why = "its range and its blend leave out trade days on which it cannot run."
    return Offsets(
        {
            name: [run, *(group[name] for group in others if name in group)]
            for name, run in runs.items()
            if run.role is not Role.EQUAL
        },
        [Note("offsets", f"{why} {error}", strategy=name) for name, error in failures.items()],
    )


def _blended(runs: list[Run]) -> dict[str, float]:
    """The figures of the runs' mean return. With flows, amounts of money stay the runs' mean."""
    first, blend = runs[0], ReturnSeries.of(runs)
    unit_value = first.unit_value[0] * levels_of(blend.returns)
    timing = first.years, blend.periods_per_year, blend.return_days
    basics = performance(unit_value, blend.cash, *timing)
    if first.flows.any():
        return basics
    return basics | {"final_equity": float(unit_value[-1]), "irr": basics["cagr"]}
