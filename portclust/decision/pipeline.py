"""Compiling a flat `Strategy` to its steps."""

from collections.abc import Sequence
from functools import cached_property, reduce
from operator import or_
from typing import cast

from portclust.decision.bounds import WeightLimits
from portclust.decision.gate import OPEN, Gate, RegimeModel, RegimeSignal
from portclust.decision.models import ModelScreen
from portclust.decision.needs import asks_for
from portclust.decision.optimiser import Optimiser
from portclust.decision.rebalance import Chooser, Rebalance
from portclust.decision.risk_model import RiskModel
from portclust.decision.rules import Rule, rules_of
from portclust.decision.scan import Clustering, Distance, Scanner
from portclust.decision.screens import Screen, TableScreen
from portclust.decision.selection import (
    AllStocks,
    DistantClusters,
    LeastRisk,
    LowVolatility,
    Selection,
    UserSelection,
)
from portclust.decision.step import Reads, Step
from portclust.decision.timing import Timing
from portclust.market.panel import Panel
from portclust.settings.models import is_model
from portclust.settings.steps import is_user_step
from portclust.settings.strategy import OBJECTIVES, Strategy

SELECTIONS: dict[str, type[Selection]] = {
    "distant": DistantClusters,
    "least_risk": LeastRisk,
    "low_volatility": LowVolatility,
}


class Pipeline(Step):
    """All of a strategy's steps. Strategies that differ only in moot settings have equal ones."""

    timing: Timing
    chooser: Chooser
    gate: Gate | None
    rules: tuple[Rule, ...]

    @cached_property
    def reads(self) -> Reads:
        return reduce(or_, (rule.reads for rule in self.rules), self.chooser.reads)

    @cached_property
    def daily(self) -> bool:
        """Whether a rule must be consulted on every row."""
        return any(rule.daily for rule in self.rules)

    @cached_property
    def weekly(self) -> bool:
        """Whether the gate is also read between trade days."""
        return self.gate is not None and self.gate.gate_every == "week"

    def signals(self, panel: Panel, rows: Sequence[int]) -> list[RegimeSignal]:
        """What the gate says on each of the rising trade days."""
        return self.gate.read(panel, rows) if self.gate else [OPEN] * len(rows)


def compile_strategy(strategy: Strategy) -> Pipeline:
    """Turn the flat settings into steps. Each step takes the settings that it names."""
    gate = None if strategy.gate is False else Gate.of(strategy, model=RegimeModel.of(strategy))
    return Pipeline(Timing.of(strategy), rebalance_of(strategy), gate, rules_of(strategy))


def rebalance_of(strategy: Strategy) -> Rebalance:
    """A strategy's steps from the screen to the optimiser: all that comes before the gate."""
    selection = _selection(strategy)
    optimiser = Optimiser.of(strategy, risk_model=RiskModel.of(strategy))
    limits, clustering = WeightLimits.of(strategy), None
    if strategy.clustered or limits.needs_clusters or asks_for(strategy, "clusters"):
        clustering = Clustering.of(strategy, distance=Distance.of(strategy))
    one_from_each = strategy.clustered and isinstance(strategy.clusters, int)
    scanner = Scanner.of(
        strategy,
        screen=_screen(strategy, selection, optimiser, clustering is not None),
        clustering=clustering,
        most_picks=strategy.clusters if one_from_each else None,
    )
    return Rebalance.of(
        strategy,
        candidates=scanner,
        selection=selection,
        limits=limits,
        optimiser=optimiser,
    )


def _selection(strategy: Strategy) -> Selection:
    if is_user_step(strategy.selection):
        return UserSelection.of(strategy)
    if strategy.picks == "all":
        return AllStocks()
    return SELECTIONS[cast(str, strategy.selection)].of(strategy)


def _screen(
    strategy: Strategy, selection: Selection, optimiser: Optimiser, clusters: bool
) -> Screen:
    filters = bool(strategy.keep_lowest or strategy.keep_highest)
    stickiness = strategy.stickiness if filters else 0.0
    if is_model(strategy.weights):
        return ModelScreen.of(strategy, stickiness=0.0, excludes_cash_like=False)
    if isinstance(selection, AllStocks) and optimiser.weights_are_given:
        needs_window = filters or clusters or optimiser.estimates_risk
        return TableScreen.of(
            strategy, stickiness=stickiness, excludes_cash_like=False, needs_window=needs_window
        )
    # Cash-like series are left out where a built-in step would be drawn to their lack of risk.
    seeks_low_risk = not isinstance(selection, AllStocks) or (
        strategy.weights in OBJECTIVES and strategy.weights != "equal"
    )
    excludes = seeks_low_risk and not (strategy.pick_cash_like or is_user_step(strategy.selection))
    return Screen.of(strategy, stickiness=stickiness, excludes_cash_like=excludes)
