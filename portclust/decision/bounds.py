"""A strategy's limits on weights, over all stocks, and on any set of picks."""

from typing import Any

import numpy as np

from portclust._util.arrays import Floats, Ints
from portclust.decision.groups import GroupLimit, listed_rows, unlabelled
from portclust.errors import SettingsError
from portclust.market.panel import Panel
from portclust.settings.group_limits import CLUSTER, by_group
from portclust.settings.strategy import OBJECTIVES, SPREADING, Strategy
from portclust.weights.limits import Limits
from portclust.weights.linear_limits import LinearLimits

NO_SECTOR = unlabelled("sector")


class Bounds:
    def __init__(self, panel: Panel, strategy: Strategy) -> None:
        self.tickers, self.max_short = panel.tickers, strategy.max_short
        lower = by_ticker(panel, "min_weight", strategy.min_weight, -1, 1)
        self.lower = None if isinstance(lower, float) and lower == 0 else lower
        self.upper = by_ticker(panel, "max_weight", strategy.max_weight, 0, 1)
        by_grouping = _group_limits(strategy)
        self.on_clusters = by_grouping.pop(CLUSTER, [])
        parts = [listed_rows(*each, panel.groups) for each in by_grouping.items()]
        self.rows = LinearLimits.stacked(parts) if parts else None
        concentrates = strategy.weights in OBJECTIVES and strategy.weights not in SPREADING
        self.has_default_cap = (
            concentrates and strategy.picks != "all" and not isinstance(self.upper, float)
        )

    def default_cap(self, picks: int) -> float | None:
        return min(1.0, 2 / picks) if self.has_default_cap else None

    def on(self, columns: Ints, default_cap: float | None, liquid: Floats | None) -> Limits:
        """`liquid` is a further cap on the size of each of all the stocks."""
        upper = _among(self.upper, columns, default_cap or 1 + self.max_short)
        lower = _among(self.lower, columns, -upper if self.max_short else 0.0)
        if liquid is not None:
            upper = np.minimum(upper, liquid[columns])
            lower = np.maximum(lower, -liquid[columns])
        if self.lower is not None and not self.max_short:
            lower = np.maximum(lower, 0.0)
        return Limits(lower, upper, self.rows and self.rows.among(columns), self.max_short)


def _group_limits(strategy: Strategy) -> dict[str, list[GroupLimit]]:
    """By grouping. `sector_min` and `sector_max` are short for limits on the grouping "sector"."""
    given = [
        ("sector_min", True, {"sector": strategy.sector_min}),
        ("sector_max", False, {"sector": strategy.sector_max}),
        ("group_min", True, strategy.group_min or {}),
        ("group_max", False, strategy.group_max or {}),
    ]
    found: dict[str, list[GroupLimit]] = {}
    for setting, is_floor, groupings in given:
        for grouping, limit in groupings.items():
            if groups := by_group(limit):
                own = GroupLimit(setting, grouping, is_floor, groups)
                found.setdefault(grouping, []).append(own)
    return dict(sorted(found.items()))


def by_ticker(panel: Panel, setting: str, given: Any, low: float, high: float) -> Any:
    """A setting's one number, or an array over all stocks with NaN for those that it leaves out."""
    if given is None or isinstance(given, float):
        return given
    values = panel.files.by_ticker(setting, given)
    for column in np.flatnonzero((values < low) | (values > high)):
        ticker, value = panel.tickers[column], values[column]
        raise SettingsError(f"{setting} of {ticker} must be from {low} to {high}: {value:g}.")
    return values


def _among(given: Any, columns: Ints, otherwise: Any) -> Any:
    if isinstance(given, np.ndarray):
        return np.where(np.isnan(given[columns]), otherwise, given[columns])
    return otherwise if given is None else given
