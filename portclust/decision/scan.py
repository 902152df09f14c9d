"""A trade day's candidates: the pool that the picks come from, and its clusters.

Without a screen they follow from prices alone, so they can be made ahead, many dates at once.
Strategies with one distance then share its matrix, and those with one linkage its tree.
"""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np

from portclust._util.arrays import Floats, Ints
from portclust._util.sizes import MAX_ELIGIBLE
from portclust.clustering.distances import scaled_distance
from portclust.clustering.matrices import of_square
from portclust.clustering.picks import Clusters, partitions, pick_count, representative_scores
from portclust.clustering.trees import Partition
from portclust.decision.needs import asks_for
from portclust.decision.own_steps import own_distance
from portclust.decision.screens import is_screened, risky, screened, shuns_cash
from portclust.errors import DataError
from portclust.market.view import View
from portclust.settings.steps import is_own
from portclust.settings.strategy import Strategy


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
        self.matrix_key = shuns_cash(strategy), self.has_tree and strategy.key("distance")
        tree = self.has_tree and strategy.key("linkage", "clusters", "representative")
        self.key = self.matrix_key, tree, strategy.picks

    def candidates(self, view: View, previous: Ints, wanted: int | None = None) -> Candidates:
        """`wanted` asks for more picks than the strategy's own number."""
        if not self.screens and wanted is None:
            if self.key not in view.memo:
                scan(view, [self])
            found: Candidates = view.memo[self.key]
            return found
        among = self.pool(view, previous, wanted)
        return _clustered(view, among, [self], wanted or self.wanted(view))[0]

    def pool(self, view: View, previous: Ints, wanted: int | None = None) -> Ints:
        """The pool's positions among the eligible."""
        among = risky(view, self.strategy)
        if not self.screens or not len(among):
            return among
        held = np.zeros(len(view.panel.tickers), bool)
        held[previous] = True
        fewest = 2 if self.strategy.picks == "all" else 2 * (wanted or self.wanted(view))
        return screened(view, self.strategy, among, held[view.window.eligible[among]], fewest)

    def wanted(self, view: View) -> int:
        """The number of picks, which follows from all the eligible, whatever the screens."""
        strategy = self.strategy
        clusters = strategy.clusters if strategy.clustered else None
        return pick_count(len(risky(view, strategy)), strategy.picks, clusters)

    def cut(self, stocks: int, wanted: int) -> tuple[int, Clusters]:
        """The picks for which the tree is cut, and the `clusters` setting."""
        picks = pick_count(stocks, None) if self.strategy.picks == "all" else wanted
        return picks, self.strategy.clusters


def scan(view: View, scanners: Iterable[Scanner]) -> None:
    """Leave in the view the candidates of strategies that have no screen."""
    groups: dict[Hashable, dict[Hashable, Scanner]] = {}
    for scanner in scanners:
        groups.setdefault(scanner.matrix_key, {})[scanner.key] = scanner
    for group in groups.values():
        same_matrix = list(group.values())
        among = risky(view, same_matrix[0].strategy)
        view.memo.update(zip(group, _clustered(view, among, same_matrix), strict=True))


def distances_among(view: View, among: Ints, strategy: Strategy) -> Floats:
    """Between the eligible stocks at these positions."""
    eligible, scaled, volatility = view.window
    if len(among) > MAX_ELIGIBLE:
        raise DataError(
            f"{len(among):,} stocks are eligible on {view.panel.date(view.row)}, and the limit is "
            f"{MAX_ELIGIBLE:,}. Narrow the universe, with membership or a screen."
        )
    if is_own(strategy.distance):
        return own_distance(strategy.distance, view, eligible[among])
    if len(among) < len(eligible):
        scaled, volatility = scaled.take(among, axis=1), volatility[among]
    return scaled_distance(scaled, volatility, strategy.distance)


def _clustered(
    view: View, among: Ints, scanners: list[Scanner], wanted: int | None = None
) -> list[Candidates]:
    """The candidates of strategies that share a pool and its distances."""
    pool, volatility = view.window.eligible[among], view.window.volatility[among]
    counts = [min(len(pool), wanted or scanner.wanted(view)) for scanner in scanners]
    found = [Candidates(pool, count, volatility) for count in counts]
    if not scanners[0].has_tree or len(pool) < 2:
        return found
    distances = distances_among(view, among, scanners[0].strategy)
    triangles = of_square(distances)
    by_linkage: dict[str, list[int]] = {}
    for i, scanner in enumerate(scanners):
        by_linkage.setdefault(scanner.strategy.linkage, []).append(i)
    for linkage, same_tree in by_linkage.items():
        requests = [scanners[i].cut(len(pool), counts[i]) for i in same_tree]
        for i, cut in zip(same_tree, partitions(triangles, linkage, requests), strict=True):
            rule = scanners[i].strategy.representative
            scores = representative_scores(
                rule, cut.labels, distances, volatility, lambda: view.growth(pool)
            )
            found[i] = Candidates(pool, counts[i], scores, cut)
    return found
