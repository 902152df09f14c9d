"""From clusters to picks: one stock from each of several mutually distant clusters."""

import math
from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
from numba import uint64

from portclust._util.arrays import Bools, Floats, Ints
from portclust._util.compiled import kernel
from portclust.clustering.matrices import Keys, Matrices, as_distances
from portclust.clustering.trees import Partition, agglomerate, partitions_into, widest_gap

Clusters = int | Literal["auto"] | None
TreeRequest = tuple[int, str, int, Clusters]
"""The number of a matrix, a linkage, a number of picks, and a `clusters` setting."""
CASH_LIKE = 0.1
NO_TREE = np.empty((0, 4))


def pick_count(n: int, picks: int | Literal["all"] | None, clusters: Clusters = None) -> int:
    """How many of n stocks are picked."""
    if picks == "all":
        return n
    wanted = math.ceil(math.sqrt(n)) if picks is None else picks
    return min(n, wanted, clusters if isinstance(clusters, int) else n)


def most_clusters(n: int, picks: int, clusters: Clusters) -> int:
    """How many clusters the tree of n stocks is cut into, or with `auto`, how many at most."""
    return min(n, 4 * picks if clusters == "auto" else clusters or 2 * picks)


def cluster_count(n: int, picks: int, clusters: Clusters, tree: Floats) -> int:
    """Only `auto` reads the tree: it cuts at the greatest rise, among 1 to 4 clusters a pick."""
    most = most_clusters(n, picks, clusters)
    return widest_gap(tree, picks, most) if clusters == "auto" else most


def partitions(distances: Matrices, requests: Sequence[TreeRequest]) -> list[Partition]:
    """A partition for each request. Those on one matrix and linkage share a tree."""
    trees: dict[tuple[int, str], Floats] = {}
    cuts = []
    for matrix, linkage, picks, clusters in requests:
        if clusters == "auto" and (matrix, linkage) not in trees:
            trees[matrix, linkage] = agglomerate(distances.only(matrix), linkage)[0]
        n, tree = distances.sizes[matrix], trees.get((matrix, linkage), NO_TREE)
        cuts.append((matrix, linkage, cluster_count(n, picks, clusters, tree)))
    return partitions_into(distances, cuts)


def representative_scores(
    rule: object,
    labels: Ints,
    distances: Floats | Keys,
    volatility: Floats,
    growth: Callable[[], Floats],
) -> Floats:
    """A score for each stock. The lowest in a cluster represents it."""
    if rule == "medoid":
        return as_distances(distances).sum(axis=1, where=labels[:, None] == labels)
    return -growth() if rule == "momentum" else volatility


def not_cash_like(volatility: Floats) -> Ints:
    """The positions of the series that have at least a tenth of the median volatility."""
    ordered, n = volatility.copy(), len(volatility)
    ordered.sort()
    median = (ordered[(n - 1) // 2] + ordered[n // 2]) / 2 if n else 0.0
    return (volatility >= CASH_LIKE * median).nonzero()[0]


def distant_order(
    partition: Partition,
    scores: Floats,
    held: Bools,
    count: int,
    stickiness: float,
    keep: bool,
) -> Ints:
    """The positions, in the order taken, of one stock from each of `count` distant clusters.

    Take the most distant pair, then always the cluster farthest from its nearest taken one.
    Distances count 1 + `stickiness` times for each of their clusters that holds a previous pick,
    and with `keep`, such a cluster gives one of those. Ties go to the lowest position. A stock
    whose score is infinite is never taken, so there may be fewer than `count`.
    """
    clusters = len(partition.between)
    order, best = np.empty(count, np.int64), np.empty(clusters, np.int64)
    work = np.empty((2, clusters))
    return order[: _pick(*partition, scores, held, stickiness, keep, order, best, work)]


def lowest_score_order(scores: Floats, held: Bools, count: int, stickiness: float) -> Ints:
    """The positions of the `count` lowest scores, such as volatilities, lowest first.

    The score of a previous pick, which `held` marks, is divided by 1 + `stickiness`.
    """
    order = np.argsort(scores / (1 + stickiness * held), kind="stable")[:count]
    return order[scores[order] < np.inf]


@kernel
def _pick(
    labels: Ints,
    between: Floats,
    scores: Floats,
    held: Bools,
    stickiness: float,
    keep: bool,
    order: Ints,
    best: Ints,
    work: Floats,
) -> int:
    """`nearest` is a cluster's distance to the taken ones, and -1 once it cannot be taken."""
    clusters, bonus, nearest = len(between), work[0], work[1]
    for cluster in range(clusters):
        best[cluster], bonus[cluster], nearest[cluster] = -1, 1.0, -1.0
    for stock in range(len(labels)):
        cluster = uint64(labels[stock])
        if scores[stock] == np.inf:
            continue
        rival = best[cluster]
        if rival < 0:
            best[cluster], nearest[cluster] = stock, np.inf
        elif keep and held[stock] != held[rival]:
            best[cluster] = stock if held[stock] else rival
        elif scores[stock] < scores[rival]:
            best[cluster] = stock
        if held[stock]:
            bonus[cluster] = 1 + stickiness

    widest, taken = -1.0, -1
    for cluster in range(clusters):
        for other in range(uint64(cluster), uint64(clusters)):
            gap = between[cluster, other] * (bonus[cluster] * bonus[other])
            if gap > widest and best[cluster] >= 0 and best[other] >= 0:
                widest, taken = gap, cluster
    for found in range(len(order)):  # The first step finds the other half of the widest pair.
        if taken < 0 or nearest[taken] < 0:
            return found
        order[found], nearest[taken] = best[taken], -1.0
        for cluster in range(clusters):
            gap = between[taken, cluster] * (bonus[taken] * bonus[cluster])
            nearest[cluster] = min(nearest[cluster], gap)
        farthest = -1.0
        for cluster in range(clusters):
            if nearest[cluster] > farthest:
                farthest, taken = nearest[cluster], cluster
    return len(order)
