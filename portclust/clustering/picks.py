"""From clusters to picks: one stock from each of several mutually distant clusters."""

import math
from collections.abc import Callable
from typing import Literal

import numpy as np

from portclust._util.arrays import Bools, Floats, Ints
from portclust._util.compiled import kernel
from portclust.clustering.matrices import Triangles
from portclust.clustering.trees import Partition, agglomerate, widest_gap

Clusters = int | Literal["auto"] | None


def pick_count(n: int, picks: int | Literal["all"] | None, clusters: Clusters = None) -> int:
    """How many of n stocks are picked."""
    if picks == "all":
        return n
    wanted = math.ceil(math.sqrt(n)) if picks is None else picks
    return min(n, wanted, clusters if isinstance(clusters, int) else n)


def cluster_count(n: int, picks: int, clusters: Clusters, tree: Floats) -> int:
    """Only `auto` reads the tree: it cuts at the greatest rise, among 1 to 4 clusters a pick."""
    return (
        widest_gap(tree, picks, 4 * picks) if clusters == "auto" else min(n, clusters or 2 * picks)
    )


def partitions(
    distances: Triangles, linkage: str, requests: list[tuple[int, Clusters]]
) -> list[Partition]:
    """One tree, cut for each request: a number of picks and a `clusters` setting."""
    n = distances.starts.shape[1]
    automatic = any(clusters == "auto" for _, clusters in requests)
    tree = agglomerate(distances, linkage)[0] if automatic else np.empty(0)
    counts = [cluster_count(n, picks, clusters, tree) for picks, clusters in requests]
    cuts = agglomerate(distances, linkage, counts)[1]
    return [cuts[count] for count in counts]


def representative_scores(
    rule: str, labels: Ints, distances: Floats, volatility: Floats, growth: Callable[[], Floats]
) -> Floats:
    """A score for each stock. The lowest in a cluster represents it."""
    if rule == "medoid":
        return distances.sum(axis=1, where=labels[:, None] == labels)
    return -growth() if rule == "momentum" else volatility


def distant_picks(
    partition: Partition, scores: Floats, held: Bools, count: int, stickiness: float
) -> Ints:
    """The positions, rising, of one stock from each of `count` mutually distant clusters.

    Take the most distant pair, then always the cluster farthest from its nearest taken one.
    Distances count 1 + `stickiness` times for each of their clusters that holds a previous pick,
    and such a cluster gives one of its previous picks. Ties go to the lowest position.
    """
    clusters = len(partition.between)
    picks = np.empty(count, np.int64)
    best, work = np.empty(clusters, np.int64), np.empty((2, clusters))
    _pick(partition.labels, partition.between, scores, held, stickiness, picks, best, work)
    return picks


def calmest_picks(volatility: Floats, held: Bools, count: int, stickiness: float) -> Ints:
    """The least volatile stocks. A previous pick's volatility is divided by 1 + `stickiness`."""
    return np.sort(np.argsort(volatility / (1 + stickiness * held), kind="stable")[:count])


@kernel
def _pick(
    labels: Ints,
    between: Floats,
    scores: Floats,
    held: Bools,
    stickiness: float,
    picks: Ints,
    best: Ints,
    work: Floats,
) -> None:
    clusters, bonus, nearest = len(between), work[0], work[1]
    for c in range(clusters):
        best[c], bonus[c], nearest[c] = -1, 1.0, np.inf
    for i in range(len(labels)):
        c = labels[i]
        if best[c] < 0 or (stickiness > 0 and held[i] != held[best[c]]):
            best[c] = i if best[c] < 0 or held[i] else best[c]
        elif scores[i] < scores[best[c]]:
            best[c] = i
        if held[i]:
            bonus[c] = 1 + stickiness

    widest, taken = -1.0, 0
    for c in range(clusters):
        for other in range(c + 1, clusters):
            if between[c, other] * (bonus[c] * bonus[other]) > widest:
                widest, taken = between[c, other] * (bonus[c] * bonus[other]), c
    for _ in range(len(picks)):  # The first step finds the other half of the widest pair.
        nearest[taken], following = -1.0, taken
        for c in range(clusters):
            gap = between[taken, c] * (bonus[taken] * bonus[c])
            nearest[c] = gap if gap < nearest[c] else nearest[c]
            following = c if nearest[c] > nearest[following] else following
        taken = following

    found = 0
    for i in range(len(labels)):
        if nearest[labels[i]] < 0 and best[labels[i]] == i:
            picks[found], found = i, found + 1
