"""The strategies that the study compares, and their runs on every universe, each made once."""

from collections.abc import Hashable, Iterable, Iterator

import portclust as pc
from backtests.method.universes import all_universes, universes
from portclust.results.figures import figures
from portclust.trading.runs import Run

Rows = Iterator[dict[str, str]]  # of a table, by heading
Runs = dict[str, Run]  # by universe
STEADY, DEFENSIVE, LEAST_RISK = map(pc.Strategy.preset, ("steady", "defensive", "least_risk"))
DEFAULT = pc.Strategy(name="default", tranches=4)
LEAST_VOLATILE = STEADY.replace(selection="low_volatility")
EQUAL = pc.Strategy(picks="all", weights="equal", gate=False)

_DONE: dict[Hashable, Runs] = {}


def runs(strategy: pc.Strategy, names: Iterable[str] = ()) -> Runs:
    """On these universes, or on the eight that are not drawn from the global table."""
    done, names = _DONE.setdefault(strategy.key(), {}), list(names or universes())
    done |= {name: all_universes()[name].run(strategy) for name in names if name not in done}
    return {name: done[name] for name in names}


def equal_weight_beside(ours: Runs) -> Runs:
    """At each run's mean exposure."""
    exposures = {name: min(figures(run)["exposure"], 1.0) for name, run in ours.items()}
    return {name: run.at_exposure(exposures[name]) for name, run in runs(EQUAL, ours).items()}
