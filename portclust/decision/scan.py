"""A trade day's candidates: the pool that the picks come from, and its clusters.

They follow from prices and the previous picks alone, so they can be made ahead, on threads.
Strategies with one pool and distance then share its matrix, and those with one linkage its tree.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property, partial
from typing import Literal, NamedTuple, cast

from portclust._util.arrays import Floats, Ints
from portclust._util.sizes import MAX_ELIGIBLE
from portclust.clustering.distances import distance_matrix
from portclust.clustering.matrices import Keys, of_squares
from portclust.clustering.picks import (
    Clusters,
    most_clusters,
    partitions,
    pick_count,
    representative_scores,
)
from portclust.clustering.trees import COMPARING, Partition
from portclust.decision.correlations import Pools, separate_keys
from portclust.decision.screens import Screen
from portclust.decision.step import Reads, Step
from portclust.decision.user_steps import user_distance
from portclust.errors import DataError
from portclust.market.view import View
from portclust.settings.steps import UserStep, is_user_step

STACK_CELLS = 2**21  # Matrices are made and clustered in stacks of about this many distances.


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

    def matrix(self, view: View, pool: Ints) -> Floats | Keys:
        """The square matrix on which the pool's tree is built."""
        if not self.uses_keys:
            return self.distance.matrix(view, pool)
        return separate_keys([(view, pool)])[0]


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
            return self.request(view, previous, wanted).answer()
        found: Candidates | None = view.memo.get(key := self.key(previous))
        if found is None:
            found = view.memo[key] = self.request(view, previous).answer()
        return found

    def request(self, view: View, previous: Ints, wanted: int | None = None) -> "Request":
        """The number of picks follows from the whole universe, whatever the screens keep."""
        universe, pool = self.screen.universe(view), self.screen.pool(view, previous)
        wanted = min(wanted or pick_count(len(universe), self.picks, self.most_picks), len(pool))
        if not self.clustering or len(pool) < 2:
            return Request(view, pool, wanted)
        _require_size(view, pool)
        cut_for = pick_count(len(pool), None) if self.picks == "all" else wanted
        return Request(view, pool, wanted, self.clustering, cut_for)


class Request(NamedTuple):
    """A trade day's pool that is yet to be clustered, if it needs to be."""

    view: View
    pool: Ints
    wanted: int
    clustering: Clustering | None = None
    cut_for: int = 0
    """The number of picks for which the tree is cut."""

    @property
    def most_clusters(self) -> int:
        """A bound on their number, before the tree is known."""
        setting = self.clustering.clusters if self.clustering else None
        return most_clusters(len(self.pool), self.cut_for, setting)

    def answer(self) -> Candidates:
        """Its candidates, made by themselves."""
        return clustered([self])[0] if self.clustering else Candidates(self.pool, self.wanted)


def clustered(
    requests: Sequence[Request], keys_of: Callable[[Pools], Keys] = separate_keys
) -> list[Candidates]:
    """The candidates of each request. Each distinct matrix and tree is made once."""
    matrices: dict[Hashable, _Matrix] = {}
    for number, (view, pool, wanted, how, cut_for) in enumerate(requests):
        if how:
            if (key := (view, how.distance, how.uses_keys, pool.tobytes())) not in matrices:
                matrices[key] = _Matrix(view, pool, how, [])
            matrices[key].users.append((number, wanted, how, cut_for))

    found: dict[int, Candidates] = {}
    for matrix in matrices.values():
        if not matrix.how.uses_keys:
            found.update(_candidates(matrix.how.matrix(matrix.view, matrix.pool)[None], [matrix]))
    keyed = [matrix for matrix in matrices.values() if matrix.how.uses_keys]
    count = max(1, STACK_CELLS // max((len(matrix.pool) for matrix in keyed), default=1) ** 2)
    for first in range(0, len(keyed), count):
        some = keyed[first : first + count]
        found.update(_candidates(keys_of([(matrix.view, matrix.pool) for matrix in some]), some))
    return [found.get(number) or request.answer() for number, request in enumerate(requests)]


class _Matrix(NamedTuple):
    """A matrix of distances that is yet to be made."""

    view: View
    pool: Ints
    how: Clustering
    users: list[tuple[int, int, Clustering, int]]
    """For each request that needs it: its position, `wanted`, `clustering` and `cut_for`."""


def _candidates(stack: Floats | Keys, matrices: list[_Matrix]) -> Iterator[tuple[int, Candidates]]:
    """Grow and cut the trees of a stack in one call. Give each user's position and candidates."""
    tree_requests = [
        (place, how.linkage, cut_for, how.clusters)
        for place, matrix in enumerate(matrices)
        for _, _, how, cut_for in matrix.users
    ]
    cuts = iter(partitions(of_squares(stack, [len(each.pool) for each in matrices]), tree_requests))
    for square, (view, pool, _, users) in zip(stack, matrices, strict=True):
        given = square[: len(pool), : len(pool)], view.volatility[pool], partial(view.growth, pool)
        for (number, wanted, how, _), cut in zip(users, cuts, strict=False):
            scores = representative_scores(how.representative, cut.labels, *given)
            yield number, Candidates(pool, wanted, scores, cut)


def _require_size(view: View, stocks: Ints) -> None:
    if len(stocks) > MAX_ELIGIBLE:
        raise DataError(
            f"{len(stocks):,} stocks are eligible on {view.panel.date(view.row)}, and the limit is "
            f"{MAX_ELIGIBLE:,}. Narrow the universe, with membership or a screen."
        )
