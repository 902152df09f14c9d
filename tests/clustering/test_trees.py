from itertools import combinations

import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

import portclust as pc
from portclust.clustering.matrices import checked
from portclust.clustering.trees import agglomerate, widest_gap

DEFINITIONS = {
    "hausdorff": lambda block: max(block.min(axis=0).max(), block.min(axis=1).max()),
    "single": np.min,
    "complete": np.max,
}


def by_definition(distances, method):
    n = len(distances)
    clusters, tree = {i: [i] for i in range(n)}, []
    for node in range(n, 2 * n - 1):
        ordered = sorted(clusters, key=lambda name: min(clusters[name]))
        gaps = {
            (a, b): DEFINITIONS[method](distances[np.ix_(clusters[a], clusters[b])])
            for a, b in combinations(ordered, 2)
        }
        a, b = min(gaps, key=gaps.get)
        clusters[node] = clusters.pop(a) + clusters.pop(b)
        tree.append([min(a, b), max(a, b), gaps[a, b], len(clusters[node])])
    return np.array(tree)


def random_distances(kind, seed):
    random = np.random.default_rng(seed)
    n = int(random.integers(2, 26))
    if kind == "tied":
        return squareform(random.integers(0, 4, n * (n - 1) // 2).astype(float))
    points = random.normal(size=(n, 3))
    if kind == "duplicated":
        points = points[random.integers(0, 1 + n // 3, n)]
    return squareform(pdist(points))


@pytest.mark.parametrize("method", DEFINITIONS)
@pytest.mark.parametrize("kind", ["random", "tied", "duplicated"])
def test_linkage_follows_the_definition(method, kind):
    for seed in range(25):
        distances = random_distances(kind, seed)
        expected = by_definition(distances, method)
        np.testing.assert_array_equal(pc.linkage(distances, method), expected)
        np.testing.assert_array_equal(pc.linkage(squareform(distances), method), expected)


@pytest.mark.parametrize("n", [300, 1100])
def test_every_merge_of_a_large_tree_is_the_closest_pair(n):
    random = np.random.default_rng(n)
    distances = pc.correlation_distance(random.normal(size=(60, n)) + random.normal(size=(60, 1)))
    tree = pc.linkage(squareform(distances))
    np.testing.assert_array_equal(tree, pc.linkage(distances))
    for count in (2, 9, n // 10, n // 2):
        labels = pc.cut(tree, count)
        order = np.argsort(labels)
        starts = np.searchsorted(labels[order], np.arange(count))
        nearest = np.minimum.reduceat(distances[order][:, order], starts, axis=1)
        directed = np.maximum.reduceat(nearest, starts, axis=0)
        assert squareform(np.maximum(directed, directed.T)).min() == tree[n - count, 2]


@pytest.mark.parametrize("method", ["single", "complete", "average", "ward"])
@pytest.mark.parametrize("n", [2, 3, 40, 600])
def test_the_usual_linkages_equal_scipys(method, n):
    condensed = pdist(np.random.default_rng(n).normal(size=(n, 4)))
    expected = hierarchy.linkage(condensed, method)
    np.testing.assert_allclose(pc.linkage(condensed, method), expected, rtol=1e-10)


def test_a_backstep_is_cut_by_merge_order():
    tree = pc.linkage(pdist([(3, 0), (9, 5), (2, 7), (5, 0)]), "hausdorff")
    np.testing.assert_allclose(tree, [[0, 3, 2, 2], [1, 2, 53**0.5, 2], [4, 5, 50**0.5, 4]])
    assert hierarchy.is_valid_linkage(tree)
    cuts = [pc.cut(tree, count).tolist() for count in (1, 2, 3, 4)]
    assert cuts == [[0, 0, 0, 0], [0, 1, 1, 0], [0, 1, 2, 0], [0, 1, 2, 3]]


@pytest.mark.parametrize("method", [*DEFINITIONS, "average"])
def test_partitions_hold_the_cut_and_the_distances_between_its_clusters(method):
    measure = DEFINITIONS.get(method, np.mean)
    for seed in range(10):
        distances = random_distances("random", seed)
        tree, cuts = agglomerate(checked(distances), method, range(1, len(distances) + 1))
        for count, (labels, between) in cuts.items():
            np.testing.assert_array_equal(labels, pc.cut(tree, count))
            for a, b in combinations(range(count), 2):
                expected = measure(distances[np.ix_(labels == a, labels == b)])
                assert between[a, b] == between[b, a] == pytest.approx(expected)


def test_the_widest_gap_finds_planted_clusters():
    random = np.random.default_rng(0)
    points = 10 * np.eye(6).repeat(8, axis=0) + random.normal(0, 0.1, (48, 6))
    assert widest_gap(pc.linkage(pdist(points)), 3, 12) == 6
    assert widest_gap(pc.linkage(pdist(points[:2])), 2, 8) == 2


def test_the_input_is_left_alone_and_may_be_read_only_or_skewed_by_rounding():
    distances = random_distances("random", 1)
    skewed = np.asfortranarray(distances + 1e-15 * np.tril(distances))
    skewed.flags.writeable = False
    before = distances.copy()
    np.testing.assert_array_equal(pc.linkage(skewed), pc.linkage(distances))
    np.testing.assert_array_equal(distances, before)
    assert pc.linkage([-0.0, 1, 2])[0].tolist() == [0, 1, 0, 2]


@pytest.mark.parametrize(
    ("distances", "message"),
    [
        (np.ones((5, 3)), "correlation_distance"),
        ([], "shape"),
        ([1, 2], "not the pairs"),
        ([1, np.nan, 2], "finite"),
        ([1, np.inf, 2], "finite"),
        ([1, -1, 2], "negative"),
        ([[0, 1], [np.nan, 0]], "finite"),
        ([[1, 0.5], [0.5, 1]], "correlation matrix"),
        ([[0, 1], [2, 0]], "symmetric"),
        (["a", "b", "c"], "numbers"),
    ],
)
def test_what_is_no_distance_matrix_is_refused(distances, message):
    with pytest.raises(pc.DataError, match=message):
        pc.linkage(distances)


def test_unknown_methods_and_counts_are_refused():
    with pytest.raises(pc.SettingsError, match="Did you mean 'hausdorff'"):
        pc.linkage([1, 2, 3], "hausdorf")
    with pytest.raises(pc.SettingsError, match="from 1 to 3"):
        pc.cut(pc.linkage([1, 2, 3]), 4)
