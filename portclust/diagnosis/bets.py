"""Which holdings are the same bet, and where a portfolio's weight and risk lie."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from portclust._util.arrays import Floats, Ints
from portclust.clustering.distances import correlation_distance
from portclust.clustering.trees import cut, linkage


class Bets(NamedTuple):
    """The Hausdorff clusters of k holdings."""

    tree: Floats
    """A linkage matrix, shaped (k - 1, 4)."""
    clusters: Ints
    """Each holding's cluster, from 1 for the cluster that carries the most risk."""
    correlations: Floats
    """Shaped (k, k)."""


def distance_at(correlation: float) -> float:
    """The height in the tree that stands for a correlation."""
    return float(np.sqrt(2 * (1 - correlation)))


def find_bets(log_returns: Floats, risk_shares: Floats, same_bet: float) -> Bets:
    """Cut the holdings' tree before its first merge at a correlation below `same_bet`.

    So two clusters are joined only if every stock in each has that correlation with some stock in
    the other. `log_returns` is shaped (rows, k).
    """
    distances = correlation_distance(log_returns)
    tree = linkage(distances) if len(distances) > 1 else np.empty((0, 4))
    merges = int(np.logical_and.accumulate(tree[:, 2] <= distance_at(same_bet)).sum())
    labels = cut(tree, len(distances) - merges)
    riskiest_first = np.argsort(-np.bincount(labels, risk_shares), kind="stable")
    return Bets(tree, riskiest_first.argsort()[labels] + 1, 1 - distances**2 / 2)


def cluster_table(holdings: pd.DataFrame, bets: Bets) -> pd.DataFrame:
    """A row for each cluster. `holdings` has the weight, risk and cluster of the k holdings."""
    by_size = holdings.sort_values("weight", ascending=False, key=abs, kind="stable").reset_index()
    table = by_size.groupby(by_size["cluster"].astype(int)).agg(
        members=("ticker", ", ".join),
        count=("ticker", "size"),
        weight=("weight", "sum"),
        risk=("risk", "sum"),
    )
    together = bets.clusters[:, None] == bets.clusters
    with_others = bets.correlations.sum(axis=1, where=together) - 1
    pairs = (table["count"] * (table["count"] - 1)).replace(0, np.nan)
    return table.assign(correlation=np.bincount(bets.clusters, with_others)[1:] / pairs)


def group_table(holdings: pd.DataFrame, groupings: list[str]) -> pd.DataFrame:
    """The weight and risk of each group, for the columns of `holdings` that are `groupings`."""
    rows = [
        (grouping, group, weight, risk)
        for grouping in groupings
        for group, weight, risk in holdings.groupby(grouping)[["weight", "risk"]]
        .sum(min_count=1)
        .sort_values("weight", ascending=False, kind="stable")
        .itertuples()
    ]
    return pd.DataFrame(rows, columns=["by", "group", "weight", "risk"])
