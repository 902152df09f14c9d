"""A trade day's candidates: the pool that the picks come from, and its clusters.

They follow from prices and the previous picks alone, so they can be made ahead, on threads.
Strategies with one pool and distance then share its matrix, and those with one linkage its tree.
"""

from collections.abc import Hashable, Iterable
from functools import cached_property, partial
from typing import Literal, NamedTuple, cast

from portclust._util.arrays import Floats, Ints
from portclust._util.sizes import MAX_ELIGIBLE
from portclust.clustering.distances import distance_matrix
from portclust.clustering.matrices import Keys, of_square
from portclust.clustering.picks import Clusters, partitions, pick_count, representative_scores
from portclust.clustering.trees import COMPARING, Partition
from portclust.decision.correlations import RollingCorrelations, fresh_keys
from portclust.decision.screens import Screen
from portclust.decision.step import Reads, Step
from portclust.decision.user_steps import user_distance
from portclust.errors import DataError
from portclust.market.view import View
from portclust.settings.steps import UserStep, is_user_step


class Candidates(NamedTuple):
    """What a selection chooses from. `scores` and `partition` go by position in the pool."""

    pool: Ints
    """The columns of the stocks that passed the screens."""
    wanted: int
    """How many of them to pick."""
    scores: Floats | None = None
    """By the `representative` rule: the lowest in a cluster is its best."""
    partition: Partition | None = None


class Distance(Step):
    """How far apart two stocks are."""

    distance: str | UserStep

    def matrix(self, view: View, stocks: Ints) -> Floats:
        """The square matrix of distances between the stocks in these columns."""
        _require_size(view, stocks)
        if is_user_step(self.distance):
            return user_distance(self.distance, view, stocks)
        returns = view.overlapping_log_returns().take(stocks, axis=1)
        return distance_matrix(returns, cast(str, self.distance))


class Clustering(Step):
    """A tree of the pool, its cut into clusters, and the rule that ranks the stocks in each."""

    distance: Distance
    linkage: str
    clusters: Clusters
    representative: str | UserStep

    @cached_property
    def uses_keys(self) -> bool:
        """Whether its tree can be built on whole-number keys, which is faster."""
        return self.distance.distance == "pearson" and self.linkage in COMPARING

    def matrix(
        self, view: View, pool: Ints, rolling: RollingCorrelations | None = None
    ) -> Floats | Keys:
        """The square matrix on which the pool's tree is built."""
        if not self.uses_keys:
            return self.distance.matrix(view, pool)
        _require_size(view, pool)
        return rolling.keys(view, pool) if rolling else fresh_keys(view, pool)


class Scanner(Step):
    """The screen and the clustering together: from a view to the candidates."""

    screen: Screen
    clustering: Clustering | None
    picks: int | Literal["all"] | None
    most_picks: int | None
    """The number of clusters, if that is set and each can give only one pick."""

    @cached_property
    def reads(self) -> Reads:
        return self.screen.reads

    def key(self, previous: Ints) -> Hashable:
        """Its value and its inputs', under which a view keeps its candidates."""
        return (self, previous.tobytes()) if self.reads_picks else self

    def candidates(self, view: View, previous: Ints, wanted: int | None = None) -> Candidates:
        """`wanted` asks for more picks than the strategy's own number."""
        if wanted is not None:
            return _clustered(view, [self.request(view, previous, wanted)])[0]
        found: Candidates | None = view.memo.get(key := self.key(previous))
        if found is None:
            found = view.memo[key] = _clustered(view, [self.request(view, previous)])[0]
        return found

    def request(self, view: View, previous: Ints, wanted: int | None = None) -> "Request":
        """The number of picks follows from the whole universe, whatever the screens keep."""
        universe, pool = self.screen.universe(view), self.screen.pool(view, previous)
        wanted = min(wanted or pick_count(len(universe), self.picks, self.most_picks), len(pool))
        cut_for = pick_count(len(pool), None) if self.picks == "all" else wanted
        return Request(pool, wanted, self.clustering, cut_for)


class Request(NamedTuple):
    """A pool that is yet to be clustered."""

    pool: Ints
    wanted: int
    clustering: Clustering | None
    cut_for: int
    """The number of picks for which the tree is cut."""


def scan(
    view: View, scanners: Iterable[tuple[Scanner, Ints]], rolling: RollingCorrelations | None = None
) -> None:
    """Leave in the view each scanner's candidates, given its previous picks."""
    requests: dict[Hashable, Request] = {}
    for scanner, previous in scanners:
        if (key := scanner.key(previous)) not in requests:
            requests[key] = scanner.request(view, previous)
    found = _clustered(view, list(requests.values()), rolling)
    view.memo.update(zip(requests, found, strict=True))


def _clustered(
    view: View, requests: list[Request], rolling: RollingCorrelations | None = None
) -> list[Candidates]:
    """Each distinct matrix and tree is made once."""
    found = [Candidates(request.pool, request.wanted) for request in requests]
    matrices: dict[Hashable, dict[str, list[tuple[int, Clustering]]]] = {}
    for number, (pool, _, clustering, _) in enumerate(requests):
        if clustering and len(pool) > 1:
            key = clustering.distance, clustering.uses_keys, pool.tobytes()
            matrices.setdefault(key, {}).setdefault(clustering.linkage, []).append(
                (number, clustering)
            )

    for trees in matrices.values():
        number, clustering = next(iter(trees.values()))[0]
        pool = requests[number].pool
        matrix, volatility = clustering.matrix(view, pool, rolling), view.volatility[pool]
        triangles, growth = of_square(matrix), partial(view.growth, pool)
        for linkage, users in trees.items():
            sizes = [(requests[number].cut_for, each.clusters) for number, each in users]
            cuts = partitions(triangles, linkage, sizes)
            for (number, each), cut in zip(users, cuts, strict=True):
                rule = each.representative
                scores = representative_scores(rule, cut.labels, matrix, volatility, growth)
                found[number] = Candidates(pool, requests[number].wanted, scores, cut)
    return found


def _require_size(view: View, stocks: Ints) -> None:
    if len(stocks) > MAX_ELIGIBLE:
        raise DataError(
            f"{len(stocks):,} stocks are eligible on {view.panel.date(view.row)}, and the limit is "
            f"{MAX_ELIGIBLE:,}. Narrow the universe, with membership or a screen."
        )
