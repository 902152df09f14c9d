"""Linkage trees in scipy's format, and their cuts by merge order."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from portclust._util.arrays import Floats, Ints
from portclust.clustering import merging
from portclust.clustering.matrices import Matrices, checked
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
Cut = tuple[int, str, int]
"""The number of a matrix, a linkage, and a count of clusters."""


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
    distances: Matrices, method: str, counts: Iterable[int] = ()
) -> tuple[Floats, dict[int, Partition]]:
    """The tree of one matrix, and its partition into each count of clusters."""
    counts = list(counts)
    tree, found = _merged(distances, [(0, method, count) for count in (*counts, 1)])
    tree[:, :2].sort()
    return tree, dict(zip(counts, found, strict=False))


def partitions_into(distances: Matrices, cuts: Sequence[Cut]) -> list[Partition]:
    """Only the partitions, so each tree stops at its fewest clusters."""
    return _merged(distances, cuts)[1]


def _merged(distances: Matrices, cuts: Sequence[Cut]) -> tuple[Floats, list[Partition]]:
    """The last tree, and a partition for each cut."""
    upper, lower, starts, sizes = distances
    assert upper.dtype == np.int64 or all(cut[1] in COMPARING for cut in cuts), "Keys have no mean."
    in_order = sorted(set(cuts), reverse=True)
    *offsets, cells = accumulate((count * count for _, _, count in in_order), initial=0)
    table = [
        (matrix, sizes[matrix], METHODS[method], count, offset)
        for (matrix, method, count), offset in zip(in_order, offsets, strict=True)
    ]
    widest = starts.shape[2]
    tree, labels = np.empty((widest - 1, 4)), np.empty((len(table), widest), np.int64)
    between, forest = np.empty(cells), merging.Forest.for_points(widest, upper.dtype)
    merging.merge(
        upper, lower, starts, np.array(table, merging.CUT_ROW), forest, tree, labels, between
    )
    found = {
        cut: Partition(own[:points], between[at : at + count * count].reshape(count, count))
        for cut, own, (_, points, _, count, at) in zip(in_order, labels, table, strict=True)
    }
    return tree, [found[cut] for cut in cuts]
