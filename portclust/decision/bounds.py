"""A strategy's limits on weights, over all stocks, and on any set of picks."""

from functools import cached_property
from typing import Any, Literal, cast

import numpy as np

from portclust._util.arrays import Floats, Ints
from portclust.decision.groups import GroupLimit, group_rows, listed_rows, unlabelled
from portclust.decision.step import Step
from portclust.errors import SettingsError
from portclust.market.panel import Panel
from portclust.market.side_files import PerTicker
from portclust.settings.group_limits import CLUSTER, by_group
from portclust.settings.keywords import Table
from portclust.settings.steps import UserStep
from portclust.settings.strategy import OBJECTIVES, SPREADING
from portclust.weights.limits import Limits
from portclust.weights.linear_limits import LinearLimits

NO_SECTOR = unlabelled("sector")


class WeightLimits(Step):
    """The settings that limit the weights of stocks, of groups and of shorts."""

    min_weight: float | Table
    max_weight: float | Table | None
    group_min: dict[str, Any] | None
    group_max: dict[str, Any] | None
    sector_min: dict[str, float] | None
    sector_max: dict[str, float] | float | None
    max_short: float
    weights: str | dict[str, float] | UserStep
    picks: int | Literal["all"] | None

    @cached_property
    def by_grouping(self) -> dict[str, list[GroupLimit]]:
        """The limits on groups. `sector_min` and `sector_max` are those on the grouping sector."""
        given: list[tuple[str, bool, dict[str, Any]]] = [
            ("sector_min", True, {"sector": self.sector_min}),
            ("sector_max", False, {"sector": self.sector_max}),
            ("group_min", True, self.group_min or {}),
            ("group_max", False, self.group_max or {}),
        ]
        found: dict[str, list[GroupLimit]] = {}
        for setting, is_floor, groupings in given:
            for grouping, limit in groupings.items():
                if groups := by_group(limit):
                    own = GroupLimit(setting, grouping, is_floor, groups)
                    found.setdefault(grouping, []).append(own)
        return dict(sorted(found.items()))

    @property
    def needs_clusters(self) -> bool:
        """Whether each trade day's pool must be clustered, even if the selection does not."""
        return CLUSTER in self.by_grouping

    def bounds(self, panel: Panel) -> "Bounds":
        """The limits as arrays over a panel's stocks. It refuses groups that the panel lacks."""
        if self not in panel.memo:
            panel.memo[self] = Bounds(panel, self)
        return cast(Bounds, panel.memo[self])


class Bounds:
    """A strategy's limits over all of a panel's stocks, from which `on` takes those of any picks.

    `lower` and `upper` are None if not set, or one number, or an array with NaN for each stock that
    they leave out. `rows` are the limits on groups, but for those `on_clusters`.
    """

    def __init__(self, panel: Panel, settings: WeightLimits) -> None:
        self.tickers, self.max_short = panel.tickers, settings.max_short
        lower = by_ticker(panel, "min_weight", settings.min_weight, -1, 1)
        self.lower = None if isinstance(lower, float) and lower == 0 else lower
        self.upper = by_ticker(panel, "max_weight", settings.max_weight, 0, 1)

        by_grouping = dict(settings.by_grouping)
        self.on_clusters = by_grouping.pop(CLUSTER, [])
        if self.on_clusters and CLUSTER in panel.groups:
            raise SettingsError(
                "In group_min and group_max, cluster means each trade day's clusters. Rename that "
                "column of the listings."
            )
        parts = [listed_rows(*each, panel.groups) for each in by_grouping.items()]
        self.rows = LinearLimits.stacked(parts) if parts else None
        concentrates = settings.weights in OBJECTIVES and settings.weights not in SPREADING
        self.has_default_cap = (
            concentrates and settings.picks != "all" and not isinstance(self.upper, float)
        )

    @property
    def any_set(self) -> bool:
        """Whether the user has set any of these limits."""
        given = any(limit is not None for limit in (self.lower, self.upper, self.rows))
        return given or bool(self.on_clusters or self.max_short)

    def default_cap(self, picks: int) -> float | None:
        """The cap on each weight where the user set none, for the objectives that concentrate."""
        return min(1.0, 2 / picks) if self.has_default_cap else None

    def on(
        self,
        columns: Ints,
        default_cap: float | None,
        liquid: Floats | None,
        clusters: Ints | None = None,
    ) -> Limits:
        """The limits on a portfolio of the stocks in these columns.

        `liquid` is a further cap on the size of each position, and `clusters` is each stock's
        cluster, or -1. Both have an entry for each of the panel's stocks. Without `clusters`, any
        limit on them is left out.
        """
        upper = _among(self.upper, columns, default_cap or 1 + self.max_short)
        lower = _among(self.lower, columns, -upper if self.max_short else 0.0)
        if liquid is not None:
            upper = np.minimum(upper, liquid[columns])
            lower = np.maximum(lower, -liquid[columns])
        if self.lower is not None and not self.max_short:
            lower = np.maximum(lower, 0.0)
        rows = None if self.rows is None else self.rows.among(columns)
        if self.on_clusters and clusters is not None:
            names = [str(cluster) for cluster in range(clusters.max() + 1)]
            own = group_rows(CLUSTER, self.on_clusters, names, clusters[columns])
            rows = own if rows is None else LinearLimits.stacked([rows, own])
        return Limits(lower, upper, rows, self.max_short)


def by_ticker(panel: Panel, setting: PerTicker, given: Any, low: float, high: float) -> Any:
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
