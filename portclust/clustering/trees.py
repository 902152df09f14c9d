"""Linkage trees in scipy's format, and their cuts by merge order."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from portclust._util.arrays import Floats, Ints
from portclust.clustering import merging
from portclust.clustering.matrices import Triangles, as_distances, checked
from portclust.errors import DataError, SettingsError, suggest

METHODS = {
    "hausdorff": merging.HAUSDORFF,
    "single": merging.SINGLE,
    "complete": merging.COMPLETE,
    "average": merging.AVERAGE,
    "ward": merging.WARD,
}
COMPARING = tuple(name for name, code in METHODS.items() if code < merging.AVERAGE)
"""The linkages that only compare distances, and so can work on keys."""


class Partition(NamedTuple):
    """Clusters numbered by their smallest member, and their distances under the linkage."""

    labels: Ints
    between: Floats


def linkage(distances: ArrayLike, method: str = "hausdorff") -> Floats:
    """Merge the closest pair of clusters until one is left.

    Among tied pairs, the lowest pair of smallest members merges first.

    Parameters
    ----------
    distances
        A square or a condensed distance matrix, never a table of observations.
    method
        hausdorff, single, complete, average or ward.

    Returns
    -------
    ndarray
        A scipy linkage matrix, in merge order. With Hausdorff linkage a later merge can be lower
        than an earlier one, so cut the tree with `cut`, not with scipy.

    Examples
    --------
    >>> pc.linkage([1.0, 4.0, 3.0]).tolist()
    [[0.0, 1.0, 1.0, 2.0], [2.0, 3.0, 4.0, 3.0]]
    """
    if method not in METHODS:
        raise SettingsError(f"Unknown linkage '{method}'. {suggest(str(method), METHODS)}")
    return agglomerate(checked(distances), method)[0]


def cut(tree: ArrayLike, clusters: int) -> Ints:
    """Label each point with its cluster once all but the last `clusters` - 1 merges are made.

    Parameters
    ----------
    tree
        A linkage matrix.
    clusters
        How many clusters are left.

    Returns
    -------
    ndarray
        Labels from 0, in the order of each cluster's smallest member.

    Examples
    --------
    >>> pc.cut(pc.linkage([1.0, 4.0, 3.0]), 2).tolist()
    [0, 0, 1]
    """
    merges = np.asarray(tree)
    if merges.ndim != 2 or merges.shape[1] != 4:
        raise DataError(f"A linkage matrix has four columns, not the shape {merges.shape}.")
    n = len(merges) + 1
    if not isinstance(clusters, int | np.integer) or not 1 <= clusters <= n:
        raise SettingsError(f"clusters must be a whole number from 1 to {n}, not {clusters!r}.")
    roots = list(range(2 * n - 1))
    for step, (a, b) in reversed(list(enumerate(merges[: n - clusters, :2].astype(int).tolist()))):
        roots[a] = roots[b] = roots[n + step]
    numbers: dict[int, int] = {}
    return np.array([numbers.setdefault(root, len(numbers)) for root in roots[:n]])


def widest_gap(tree: Floats, fewest: int, most: int) -> int:
    """The number of clusters, within bounds, after which the merge height rises most."""
    heights = np.concatenate([[0.0], tree[:, 2]])
    counts = np.arange(max(fewest, 2), min(most, len(heights)) + 1)
    rises = np.diff(heights)[len(heights) - counts]
    return int(counts[rises.argmax()])


def agglomerate(
    distances: Triangles, method: str, counts: Iterable[int] = ()
) -> tuple[Floats, dict[int, Partition]]:
    """The tree, and its partition into each count of clusters."""
    merges, cuts = _merged(distances, method, counts, 1)
    tree = merges.astype(np.float64)
    tree[:, 2] = as_distances(merges[:, 2].astype(distances.upper.dtype))
    return tree, cuts


def partitions_into(distances: Triangles, method: str, counts: list[int]) -> dict[int, Partition]:
    """Only the partitions, so the merging stops at the fewest clusters."""
    return _merged(distances, method, counts, min(counts))[1]


def _merged(
    distances: Triangles, method: str, counts: Iterable[int], last_count: int
) -> tuple[Ints, dict[int, Partition]]:
    n, bits = distances.starts.shape[1], distances.upper.dtype
    assert bits == np.int64 or method in COMPARING, "Keys cannot be averaged."
    falling = sorted(set(counts), reverse=True)
    widest, shelves = falling[0] if falling else 0, n // 2
    merges, labels = np.empty((n - last_count, 4), np.int64), np.empty((len(falling), n), np.int64)
    between = np.zeros((len(falling), widest, widest), bits)
    line = 64 // bits.itemsize
    merging.merge(
        *distances,
        METHODS[method],
        merges,
        np.array(falling, np.int64),
        labels,
        between,
        np.empty((shelves, 2, n), bits),  # The pages of unused shelves are never touched.
        np.empty((shelves, (shelves // line + 1 | 1) * line), bits),  # an odd count of cache lines
        np.zeros((4, n), bits),
        np.empty((9, n), np.int32),
        np.empty((2 * n, 2), np.int64),
    )
    return merges, {
        count: Partition(labels[i], as_distances(np.ascontiguousarray(between[i, :count, :count])))
        for i, count in enumerate(falling)
    }
