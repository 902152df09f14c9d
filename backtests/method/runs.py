"""The strategies that the study compares, and their runs on every universe, each made once."""

from collections.abc import Hashable, Iterator

import portclust as pc
from backtests.method.universes import universes
from portclust.results.figures import figures
from portclust.trading.runs import Run

Rows = Iterator[dict[str, str]]  # of a table, by heading
Runs = dict[str, Run]  # by universe
STEADY, DEFENSIVE, LEAST_RISK = map(pc.Strategy.preset, ("steady", "defensive", "least_risk"))
DEFAULT = pc.Strategy(name="default", tranches=4)
LEAST_VOLATILE = STEADY.replace(selection="low_volatility")
EQUAL = pc.Strategy(picks="all", weights="equal", gate=False)

_DONE: dict[Hashable, Runs] = {}


def runs(strategy: pc.Strategy) -> Runs:
    if (key := strategy.key()) not in _DONE:
        _DONE[key] = {name: universe.run(strategy) for name, universe in universes().items()}
    return _DONE[key]


def equal_weight_beside(ours: Runs) -> Runs:
    """At each run's mean exposure."""
    exposures = {name: figures(run)["exposure"] for name, run in ours.items()}
    return {name: run.at_exposure(min(exposures[name], 1.0)) for name, run in runs(EQUAL).items()}
