"""Portfolio construction and backtesting with Hausdorff clustering and regime gating.

Names are imported when they are first used, so that the command line starts at once.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "backtesting": ["Result", "backtest"],
    "clustering.distances": ["correlation_distance"],
    "clustering.trees": ["cut", "linkage"],
    "data.check": ["check"],
    "data.prices": ["read_prices"],
    "data.sample": ["sample_prices"],
    "data.yahoo": ["fetch"],
    "describing": ["ClusterHistory", "RegimeHistory", "cluster_history", "regime_history"],
    "errors": [
        "DataError",
        "LimitError",
        "OutputError",
        "PortclustError",
        "SettingsError",
        "SolverError",
        "StepError",
    ],
    "live.next_day": ["NextWeights", "next_weights"],
    "plugins.estimators": ["DistantClusterSelector", "HausdorffClustering", "RegimeKMeans"],
    "research.sweeps.result": ["Sweep"],
    "stored": ["load"],
    "sweeping": ["sweep"],
    "settings.account": ["Account"],
    "settings.strategy": ["Strategy"],
}
_HOME_OF = {name: module for module, names in _HOMES.items() for name in names}
__all__ = sorted(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name == "plot":
        return import_module(f"{__name__}.plot")
    if name not in _HOME_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOME_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
