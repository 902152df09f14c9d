"""The shape of a linkage tree: the order of its leaves, its nodes, and its backsteps."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from portclust._util.arrays import Bools, Floats, Ints
from portclust.errors import DataError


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


def merges_table(tree: Floats, tickers: Collection[str]) -> pd.DataFrame:
    """A row for each step. A side is a ticker, or `#` and the step that made it."""
    left, right = _nodes(tickers).to_numpy()[tree[:, :2].astype(int)].T
    columns = {"left": left, "right": right, "height": tree[:, 2]}
    columns |= {"size": tree[:, 3].astype(int), "backstep": backsteps(tree)}
    return pd.DataFrame(columns, pd.RangeIndex(1, len(tree) + 1, name="step"))


def linkage_of(merges: pd.DataFrame, tickers: Collection[str]) -> Floats:
    """The tree that `merges_table` wrote down."""
    nodes = _nodes(tickers)
    sides = [nodes.get_indexer(merges[side]) for side in ("left", "right")]
    if np.min(sides) < 0:
        raise DataError("The merges do not form a tree of these tickers.")
    return np.column_stack([*sides, merges["height"], merges["size"]])


def _nodes(tickers: Collection[str]) -> pd.Index:
    """Steps get more marks if a ticker would pass for one."""
    steps = [f"#{step}" for step in range(1, len(tickers))]
    while not set(tickers).isdisjoint(steps):
        steps = [f"#{step}" for step in steps]
    return pd.Index([*tickers, *steps])
