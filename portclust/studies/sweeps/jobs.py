"""What a worker does. It is sent the panels once, and each job names one of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from portclust.decision.schedule import Schedule
from portclust.errors import PortclustError
from portclust.market.panel import Panel
from portclust.results.audit import suspect_notes
from portclust.results.digest import suspect_effect
from portclust.results.figures import figures
from portclust.settings.strategy import Strategy
from portclust.trading.plan import Plan
from portclust.trading.planner import Planner
from portclust.trading.runs import Role, Run
from portclust.trading.terms import Terms

Outcome = dict[str, Any]  # "trial", and either its figures and "returns", or an "error"


class TrialSpec(NamedTuple):
    """What a worker needs to run one trial. `trial` is its number in the sweep."""

    trial: int
    strategy: Strategy
    schedule: Schedule
    terms: Terms
    """Without the liquidity, which the worker has in its panel."""


@dataclass
class Job:
    """Trials that run together, and so share the correlations and trees of their windows.

    `panel` is the position of their prices among those that the worker holds.
    """

    panel: int
    specs: list[TrialSpec]

    def __call__(self, panels: Sequence[Panel]) -> list[Outcome]:
        panel, outcomes = panels[self.panel], []
        terms = {id(o.terms): o.terms.with_liquidity(panel.liquidity) for o in self.specs}
        planner, plans = Planner(panel), dict[int, tuple[Plan, Terms]]()
        for trial, strategy, schedule, given in self.specs:
            try:
                own = terms[id(given)]
                plans[trial] = planner.add(strategy, schedule, own, may_fail=True), own
            except Exception as error:
                outcomes.append({"trial": trial, "error": describe(error)})
        planner.run(threads=False)
        for trial, (plan, own) in plans.items():
            try:
                if plan in planner.failures:
                    raise planner.failures[plan]
                outcomes.append({"trial": trial} | _outcome(Run.of("", Role.OWN, plan, own)))
            except Exception as error:
                outcomes.append({"trial": trial, "error": describe(error)})
        return outcomes


def describe(error: Exception) -> str:
    return str(error) if isinstance(error, PortclustError) else f"{type(error).__name__}: {error}"


def _outcome(run: Run) -> Outcome:
    return figures(run) | {"suspects": suspect_effect(suspect_notes(run)), "returns": run.returns}
