"""Running strategies on one panel through the three stages, doing shared work once."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial

from portclust._util.threads import cores, single_blas_thread
from portclust.decision.gate import Gate, Readings
from portclust.decision.scan import Candidates, scan, scan_key
from portclust.decision.targets import Targets, gated_targets
from portclust.decision.walk import Path, walk, walk_key
from portclust.decision.weighing import sector_limits
from portclust.market.panel import Panel
from portclust.market.schedule import Schedule
from portclust.settings.strategy import REGIME_OF, Strategy
from portclust.trading.fills import Fills, fill
from portclust.trading.orders import plan_orders
from portclust.trading.terms import Terms

Progress = Callable[[str, int, int], None]  # the task, the steps done, the steps in all


@dataclass(eq=False)
class Plan:
    """A strategy's decisions, ready to be traded on any terms."""

    strategy: Strategy
    path: Path
    readings: Readings | None
    targets: Targets

    @classmethod
    def of(cls, panel: Panel, strategy: Strategy, path: Path, readings: Readings | None) -> "Plan":
        return cls(strategy, path, readings, gated_targets(panel, path, readings))

    def regime_on(self, row: int) -> tuple[str | None, float]:
        """The regime and the exposure on a row where the gate, if there is one, was read."""
        if self.readings is None:
            return None, 1.0
        reading = int(self.readings.rows.searchsorted(row))
        name = self.readings.classes[reading]
        return REGIME_OF.get(name, name), float(self.readings.exposures[reading])


def silent(task: str, done: int, total: int) -> None:
    """The progress of a run that nobody watches."""


def plan(
    panel: Panel,
    schedule: Schedule,
    strategies: Sequence[Strategy],
    terms: Terms,
    progress: Progress = silent,
    gate: Gate | None = None,
) -> list[Plan]:
    """The decisions of strategies that share a schedule."""
    gate = gate or Gate(panel)
    with single_blas_thread():
        sector_limits(panel, strategies[0])  # Refuse before the long part.
        readings = [gate.read(schedule, strategy) for strategy in strategies]
        candidates = scan_all(panel, schedule, strategies, progress)
        paths: dict[Hashable, Path] = {}
        plans: list[Plan] = []
        for strategy, reading in zip(strategies, readings, strict=True):
            if (key := walk_key(strategy)) not in paths:
                found = candidates[scan_key(strategy)]
                tick = partial(progress, f"Weighing {strategy.label}")
                paths[key] = walk(panel, schedule, strategy, found, terms.cash_rates, tick=tick)
            plans.append(Plan.of(panel, strategy, paths[key], reading))
    return plans


def scan_all(
    panel: Panel, schedule: Schedule, strategies: Sequence[Strategy], progress: Progress = silent
) -> dict[Hashable, Sequence[Candidates]]:
    distinct = {scan_key(strategy): strategy for strategy in strategies}
    dates = []
    for found in scan(panel, schedule, list(distinct.values()), cores()):
        dates.append(found)
        progress("Clustering", len(dates), len(schedule.rows))
    return dict(zip(distinct, zip(*dates, strict=True), strict=True))


def trade(panel: Panel, terms: Terms, targets: Targets) -> Fills:
    return fill(panel, terms, plan_orders(panel, terms, targets), int(targets.rows[0]) - 1)
