from itertools import combinations

import numpy as np
import pytest
from scipy.spatial.distance import squareform

from portclust.clustering.picks import (
    distant_order,
    lowest_score_order,
    pick_count,
    representative_scores,
)
from portclust.clustering.trees import Partition


def slow_picks(labels, between, scores, held, count, stickiness):
    held = held & (stickiness > 0)
    clusters = range(len(between))
    bonus = [1 + stickiness * held[labels == c].any() for c in clusters]

    def gap(a, b):
        return between[a, b] * (bonus[a] * bonus[b])

    taken = list(max(combinations(clusters, 2), key=lambda pair: gap(*pair)))
    while len(taken) < count:
        rest = [c for c in clusters if c not in taken]
        taken.append(max(rest, key=lambda c: min(gap(c, other) for other in taken)))
    stocks = [np.flatnonzero(labels == c) for c in taken]
    return [min(members, key=lambda i: (not held[i], scores[i])) for members in stocks]


@pytest.mark.parametrize("stickiness", [0.0, 0.1, 1.0])
@pytest.mark.parametrize("levels", [3, 10**6], ids=["tied", "distinct"])
def test_picks_equal_the_slow_rule(stickiness, levels):
    random = np.random.default_rng(levels)
    for _ in range(100):
        clusters = int(random.integers(2, 10))
        labels = random.permutation([*range(clusters), *random.integers(clusters, size=15)])
        between = squareform(random.integers(levels, size=clusters * (clusters - 1) // 2) * 1.0)
        scores, held = (
            random.integers(levels, size=len(labels)) * 1.0,
            random.random(len(labels)) < 0.2,
        )
        rest = (scores, held, int(random.integers(2, clusters + 1)), stickiness)
        order = distant_order(Partition(labels, between), *rest, keep=stickiness > 0)
        assert order.tolist() == slow_picks(labels, between, *rest)


def test_pick_counts():
    assert [pick_count(n, None) for n in (2, 16, 17, 507)] == [2, 4, 5, 23]
    assert [pick_count(8, picks) for picks in (3, 20, "all")] == [3, 8, 8]
    assert pick_count(100, None, clusters=4) == 4


def test_representatives():
    distances = np.abs(np.subtract.outer(*[np.array([0.0, 1, 3, 50])] * 2))
    given = (
        np.array([0, 0, 0, 1]),
        distances,
        np.array([1.0, 2, 3, 4]),
        lambda: np.array([1, 1, 2, 1]),
    )
    rules = ("least_volatile", "medoid", "momentum")
    assert [representative_scores(rule, *given)[:3].argmin() for rule in rules] == [0, 1, 2]


def test_the_calmest_picks_favour_previous_ones():
    volatility, held = np.array([1.0, 1.05, 0.5, 2]), np.array([False, True, False, False])
    assert lowest_score_order(volatility, held, 2, 0.0).tolist() == [2, 0]
    assert lowest_score_order(volatility, held, 2, 0.1).tolist() == [2, 1]
