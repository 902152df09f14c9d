"""A trade day's candidates: the pool that the picks come from, and its clusters.

They follow from prices and the previous picks alone, so they can be made ahead, on threads.
Strategies with one distance then share its matrix, and those with one pool and linkage its tree.
"""

from collections.abc import Hashable, Iterable
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from portclust._util.arrays import Floats, Ints
from portclust._util.sizes import MAX_ELIGIBLE
from portclust.clustering.distances import scaled_distance
from portclust.clustering.matrices import of_square, part
from portclust.clustering.picks import Clusters, partitions, pick_count, representative_scores
from portclust.clustering.trees import Partition
from portclust.decision.gate import GATE_SETTINGS
from portclust.decision.needs import asks_for
from portclust.decision.overlap import Overlap
from portclust.decision.own_steps import own_distance
from portclust.decision.schedule import SCHEDULE_SETTINGS
from portclust.decision.screens import is_screened, risky, screened, shuns_cash
from portclust.errors import DataError
from portclust.market.view import View
from portclust.settings.steps import is_own
from portclust.settings.strategy import Strategy

# Strategies that differ only in these share their candidates.
NOT_SCANNED = (
    *SCHEDULE_SETTINGS, *GATE_SETTINGS, "name", "tranches", "selection", "weights",
    "expected_returns", "covariance", "covariance_halflife", "risk_aversion", "cvar_level",
    "min_weight", "max_weight", "sector_min", "sector_max", "max_volume_days", "max_tracking_error",
    "constraints", "max_turnover", "turnover_penalty", "max_short", "volatility_target",
    "max_leverage",
)  # fmt: skip
PAIRWISE = ("pearson", "spearman")  # the distances that do not depend on who else is in the pool


class Candidates(NamedTuple):
    """`scores` and `partition` go by position in the pool. The lowest score is the best."""

    pool: Ints
    wanted: int
    scores: Floats
    partition: Partition | None = None


class Scanner:
    """Finds one strategy's candidates."""

    def __init__(self, strategy: Strategy) -> None:
        self.strategy, self.screens = strategy, is_screened(strategy)
        self.has_tree = strategy.clustered or asks_for(strategy, "clusters")
        self.remembers = self.screens and strategy.stickiness > 0
        self._shuns_cash = shuns_cash(strategy)
        self._clusters = strategy.clusters if strategy.clustered else None
        unread = {*NOT_SCANNED, *([] if self.screens else ["stickiness"])}
        settings = strategy.key(*(name for name in Strategy.model_fields if name not in unread))
        self._key = settings, self._shuns_cash, self.has_tree, self._clusters
        self.matrix_key: Hashable = self.has_tree, strategy.key("distance")
        """Equal for scanners that can take their distances from one matrix."""
        if strategy.distance not in PAIRWISE:  # Then they must have the same pool too.
            self.matrix_key = self.matrix_key, id(self) if self.screens else self._shuns_cash

    def key(self, previous: Ints) -> Hashable:
        """Equal for scanners whose candidates are."""
        return (self._key, previous.tobytes()) if self.remembers else self._key

    def candidates(self, view: View, previous: Ints, wanted: int | None = None) -> Candidates:
        """`wanted` asks for more picks than the strategy's own number."""
        if wanted is None and (found := view.memo.get(self.key(previous))):
            return cast(Candidates, found)
        return _clustered(view, [self.pool(view, previous, wanted)])[0]

    def pool(self, view: View, previous: Ints, wanted: int | None = None) -> "Pool":
        """The number of picks follows from all the eligible, whatever the screens."""
        strategy, among = self.strategy, risky(view, self._shuns_cash)
        wanted = wanted or pick_count(len(among), strategy.picks, self._clusters)
        if self.screens and len(among):
            held = view.panel.among(view.eligible[among], previous)
            fewest = 2 if strategy.picks == "all" else 2 * wanted
            among = screened(view, strategy, among, held, fewest)
        return Pool(self, among, min(wanted, len(among)))


class Pool(NamedTuple):
    scanner: Scanner
    among: Ints
    """Its positions among the eligible."""
    wanted: int

    @property
    def cut(self) -> tuple[int, Clusters]:
        """The picks for which the tree is cut, and the `clusters` setting."""
        strategy = self.scanner.strategy
        picks = pick_count(len(self.among), None) if strategy.picks == "all" else self.wanted
        return picks, strategy.clusters


def scan(view: View, requests: Iterable[tuple[Scanner, Ints]], overlap: Overlap | None) -> None:
    """Leave in the view each scanner's candidates, given its previous picks."""
    groups: dict[Hashable, dict[Hashable, Pool]] = {}
    for scanner, previous in requests:
        group, key = groups.setdefault(scanner.matrix_key, {}), scanner.key(previous)
        if key not in group:
            group[key] = scanner.pool(view, previous)
    for group in groups.values():
        view.memo.update(zip(group, _clustered(view, list(group.values()), overlap), strict=True))


def distances_among(
    view: View, among: Ints, strategy: Strategy, overlap: Overlap | None = None
) -> Floats:
    """Between the eligible stocks at these positions."""
    eligible, (scaled, volatility) = view.eligible, view.window
    if len(among) > MAX_ELIGIBLE:
        raise DataError(
            f"{len(among):,} stocks are eligible on {view.panel.date(view.row)}, and the limit is "
            f"{MAX_ELIGIBLE:,}. Narrow the universe, with membership or a screen."
        )
    if is_own(strategy.distance):
        return own_distance(strategy.distance, view, eligible[among])
    if overlap and strategy.distance == "pearson" and not is_screened(strategy):
        return overlap.distances(view, eligible[among])
    if len(among) < len(eligible):
        scaled, volatility = scaled.take(among, axis=1), volatility[among]
    return scaled_distance(scaled, volatility, strategy.distance)


def _clustered(view: View, pools: list[Pool], overlap: Overlap | None = None) -> list[Candidates]:
    """The candidates of strategies that can share a matrix of distances."""
    scanner, every = pools[0].scanner, pools[0].among
    if not scanner.has_tree:
        return [_unclustered(view, pool) for pool in pools]
    same_stocks: dict[bytes, dict[str, list[int]]] = {}
    for i, pool in enumerate(pools):
        by_linkage = same_stocks.setdefault(pool.among.tobytes(), {})
        by_linkage.setdefault(pool.scanner.strategy.linkage, []).append(i)
    if len(same_stocks) > 1:
        every = np.bincount(np.concatenate([pool.among for pool in pools])).nonzero()[0]
    whole = np.empty(0)
    if len(every) > 1:
        whole = distances_among(view, every, scanner.strategy, overlap)

    found: dict[int, Candidates] = {}
    for by_linkage in same_stocks.values():
        among = pools[next(iter(by_linkage.values()))[0]].among
        if len(among) < 2:
            found |= {i: _unclustered(view, pools[i]) for own in by_linkage.values() for i in own}
            continue
        stocks, volatility = view.eligible[among], view.window.volatility[among]
        distances = whole if len(among) == len(every) else part(whole, every.searchsorted(among))
        triangles, growth = of_square(distances), partial(view.growth, stocks)
        for linkage, own in by_linkage.items():
            cuts = partitions(triangles, linkage, [pools[i].cut for i in own])
            for i, cut in zip(own, cuts, strict=True):
                rule = pools[i].scanner.strategy.representative
                scores = representative_scores(rule, cut.labels, distances, volatility, growth)
                found[i] = Candidates(stocks, pools[i].wanted, scores, cut)
    return [found[i] for i in range(len(pools))]


def _unclustered(view: View, pool: Pool) -> Candidates:
    stocks = view.eligible[pool.among]
    if pool.scanner.strategy.picks == "all" and not pool.scanner.has_tree:
        return Candidates(stocks, pool.wanted, np.zeros(len(stocks)))  # Nothing is ranked.
    return Candidates(stocks, pool.wanted, view.window.volatility[pool.among])
