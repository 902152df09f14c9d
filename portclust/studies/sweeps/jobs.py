"""What a worker does. It is sent the panels once, and each job names one of them."""

import pickle
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from portclust.decision.gate import Readings
from portclust.decision.scan import scan
from portclust.decision.walk import Path, walk, walk_key
from portclust.errors import PortclustError
from portclust.market.panel import Panel
from portclust.market.schedule import Schedule
from portclust.results.runs import Run
from portclust.settings.strategy import Strategy
from portclust.trading.runner import Plan
from portclust.trading.terms import Terms

Outcome = dict[str, Any]  # "trial", and either its figures and "returns", or an "error"


@dataclass
class ScanJob:
    """The candidates of several strategies on a stretch of trade days.

    Each strategy's come back pickled, so that they pass on to a `TradeJob` unopened.
    """

    panel: int
    schedule: Schedule
    strategies: list[Strategy]

    def __call__(self, panels: Sequence[Panel]) -> list[bytes] | str:
        try:
            found = scan(panels[self.panel], self.schedule, self.strategies)
            return [pickle.dumps(dates, protocol=5) for dates in zip(*found, strict=True)]
        except Exception as error:
            return describe(error)


class Order(NamedTuple):
    trial: int
    strategy: Strategy
    readings: Readings | None
    terms: Terms


@dataclass
class TradeJob:
    """Trials that share their candidates, walked and traded."""

    panel: int
    schedule: Schedule
    stretches: Sequence[bytes]
    orders: list[Order]

    def __call__(self, panels: Sequence[Panel]) -> list[Outcome]:
        panel, outcomes = panels[self.panel], []
        candidates = [today for stretch in self.stretches for today in pickle.loads(stretch)]
        paths: dict[Hashable, Path] = {}
        for trial, strategy, readings, terms in self.orders:
            try:
                rates = terms.cash_rates
                if (key := (walk_key(strategy), rates.tobytes())) not in paths:
                    paths[key] = walk(panel, self.schedule, strategy, candidates, rates)
                run = Run.of(panel, terms, Plan.of(panel, strategy, paths[key], readings))
                outcomes.append({"trial": trial, **run.figures(), "returns": run.returns})
            except Exception as error:
                outcomes.append({"trial": trial, "error": describe(error)})
        return outcomes


def describe(error: Exception) -> str:
    return str(error) if isinstance(error, PortclustError) else f"{type(error).__name__}: {error}"
