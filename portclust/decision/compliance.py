"""How weights stand against a strategy's limits on stocks, groups and shorts."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from portclust._util.arrays import Floats, Ints
from portclust._util.text import listed
from portclust.decision.bounds import Bounds, WeightLimits
from portclust.market.panel import Panel
from portclust.settings.group_limits import CLUSTER, EVERY_GROUP
from portclust.settings.strategy import Strategy
from portclust.weights.feasible_set import TOLERANCE


class LimitUse(NamedTuple):
    """One limit, and the worst value that some portfolios had for it."""

    setting: str
    by: str
    """A grouping such as "country", or "ticker". It is empty for a limit on the whole portfolio."""
    group: str
    """The group or the ticker."""
    limit: float
    worst: float
    row: int
    """Which of the portfolios had it."""
    is_floor: bool = False

    @property
    def excess(self) -> float:
        """How far past the limit the worst value is. It is negative within the limit."""
        return self.limit - self.worst if self.is_floor else self.worst - self.limit

    @property
    def breached(self) -> bool:
        return self.excess > TOLERANCE

    @property
    def subject(self) -> str:
        """Such as "country US", "AAPL" or "the portfolio"."""
        return f"{self.by} {self.group}".removeprefix("ticker").strip() or "the portfolio"

    def __str__(self) -> str:
        return f"{self.subject} has {self.worst:.1%}, against {self.setting} {self.limit:.1%}"


def breaches(
    panel: Panel,
    strategy: Strategy,
    weights: Floats,
    invested: float | None = None,
) -> list[LimitUse]:
    """The strategy's limits that one portfolio passes, each of which prints as a phrase.

    `weights` has an entry for each of the panel's stocks, in any unit: they are taken as shares of
    what is `invested` (default: their sum), as the limits are. Limits by cluster are not checked.
    """
    (stocks,), total = weights.nonzero(), invested or weights.sum()
    if total <= 0:
        return []
    bounds = WeightLimits.of(strategy).bounds(panel)
    uses = limit_uses(bounds, stocks, weights[None, stocks] / total, None)
    return [use for use in uses if use.breached]


def on_unlabelled(panel: Panel, groupings: Iterable[str], stocks: Ints) -> Iterator[str]:
    """A sentence for each grouping in which some of these stocks have no label."""
    for name in dict.fromkeys(groupings):
        if name in panel.groups and len(lacking := stocks[panel.groups[name][stocks] == ""]):
            tickers = listed(panel.tickers[lacking].tolist())
            yield f"Without a {name}, so counted as one more {name}: {tickers}."


def limit_uses(
    bounds: Bounds, stocks: Ints, weights: Floats, clusters: Ints | None
) -> Iterator[LimitUse]:
    """The worst of several portfolios, for each limit that the user set, in a fixed order.

    `weights` has a row for each portfolio, and a column for each of `stocks`. `clusters` has the
    same rows, and a column for each of the panel's stocks.
    """
    if bounds.rows is not None:
        labels, matrix, floors, caps = bounds.rows.among(stocks)
        for label, sums, floor, cap in zip(labels, matrix @ weights.T, floors, caps, strict=True):
            if floor > -np.inf:
                yield worst_of(label.lower_setting, *label[:2], floor, sums, is_floor=True)
            if cap < np.inf:
                yield worst_of(label.upper_setting, *label[:2], cap, sums)
    if clusters is not None and bounds.on_clusters:
        yield from _of_clusters(bounds, stocks, weights, clusters)
    held = np.where(weights != 0, weights, np.nan)
    if bounds.lower is not None:
        yield _of_stocks("min_weight", bounds.lower, bounds, stocks, held, is_floor=True)
    if bounds.upper is not None:  # It also caps a short, unless min_weight does.
        sizes = np.abs(held) if bounds.lower is None else held
        yield _of_stocks("max_weight", bounds.upper, bounds, stocks, sizes, is_floor=False)
    if bounds.max_short:
        yield worst_of("max_short", "", "", bounds.max_short, -weights.clip(max=0).sum(axis=1))


def worst_of(
    setting: str, by: str, group: str, limit: float, values: Floats, is_floor: bool = False
) -> LimitUse:
    """The use of one limit by the worst of several portfolios, given the value in each."""
    row = int(values.argmin() if is_floor else values.argmax())
    return LimitUse(setting, by, group, float(limit), float(values[row]), row, is_floor)


def _of_stocks(
    setting: str, given: Floats | float, bounds: Bounds, stocks: Ints, held: Floats, is_floor: bool
) -> LimitUse:
    """The position that came nearest to its own bound, or went furthest past it."""
    limits = np.broadcast_to(given, len(bounds.tickers))[stocks]
    excess = np.nan_to_num(limits - held if is_floor else held - limits, nan=-np.inf)
    row, k = divmod(int(excess.argmax()), len(stocks))
    if excess[row, k] == -np.inf:  # No stock with a bound was held.
        return LimitUse(setting, "ticker", "", 0.0, np.inf if is_floor else -np.inf, 0, is_floor)
    ticker = bounds.tickers[stocks[k]]
    return LimitUse(setting, "ticker", ticker, float(limits[k]), float(held[row, k]), row, is_floor)


def _of_clusters(
    bounds: Bounds, stocks: Ints, weights: Floats, clusters: Ints
) -> Iterator[LimitUse]:
    counts, clusters = clusters.max(axis=1, keepdims=True) + 1, clusters[:, stocks]
    rows, columns = np.nonzero((clusters >= 0) & (weights != 0))
    sums = np.zeros((len(weights), max(counts.max(), 1)))
    np.add.at(sums, (rows, clusters[rows, columns]), weights[rows, columns])
    exists = np.arange(sums.shape[1]) < counts
    for setting, _, is_floor, by_group in bounds.on_clusters:
        values = np.where(exists, sums, np.inf if is_floor else -np.inf)
        worst = values.argmin() if is_floor else values.argmax()
        row, cluster = divmod(int(worst), sums.shape[1])
        limit, value = by_group[EVERY_GROUP], float(values[row, cluster])
        yield LimitUse(setting, CLUSTER, str(cluster), limit, value, row, is_floor)
