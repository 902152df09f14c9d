"""The shape of a linkage tree: the order of its leaves, its nodes, and its backsteps."""

import numpy as np

from portclust._util.arrays import Bools, Floats, Ints


def leaf_order(tree: Floats) -> Ints:
    """The points from left to right, so that every cluster is a stretch of them."""
    n, children = len(tree) + 1, tree[:, :2].astype(int).tolist()
    order, waiting = [], [2 * n - 2]
    while waiting:
        if (node := waiting.pop()) < n:
            order.append(node)
        else:
            waiting += reversed(children[node - n])
    return np.array(order)


def backsteps(tree: Floats) -> Bools:
    """Whether each merge is lower than one of the two clusters that it joins."""
    heights = np.concatenate([np.zeros(len(tree) + 1), tree[:, 2]])
    return tree[:, 2] < heights[tree[:, :2].astype(int)].max(axis=1)


def smallest_node(tree: Floats, points: set[int]) -> set[int]:
    """The members of the first cluster to hold all the points."""
    nodes = [{point} for point in range(len(tree) + 1)]
    for a, b in tree[:, :2].astype(int).tolist():
        nodes.append(nodes[a] | nodes[b])
    return next(node for node in nodes if points <= node)
