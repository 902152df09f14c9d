"""Following clusters from one period to the next."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

ALONE = 0  # the number of a stock that is a cluster by itself
FEWEST_SHARED = 2


def follow(partitions: Iterable[pd.Series]) -> Iterator[pd.Series]:
    """Renumber each period's labels, by ticker, so that a cluster that goes on keeps its number.

    Clusters are paired one to one: first those that share the most stocks, and at least two, with
    ties going to the smaller clusters. New clusters get new numbers from 1, the largest first.
    """
    before, used = pd.Series(dtype=np.int64), 0
    for labels in partitions:
        sizes = labels.value_counts(sort=False).sort_values(ascending=False, kind="stable")
        groups = sizes.index[sizes > 1]
        numbers = _successors(before[before != ALONE], labels[labels.isin(groups)])
        for label in groups.difference(list(numbers), sort=False):
            numbers[label] = used = used + 1
        before = labels.map(numbers).fillna(ALONE).astype(np.int64)
        yield before


def moves(before: pd.Series, after: pd.Series) -> pd.DataFrame:
    """The stocks that changed cluster, entered or left: ticker, kind, from, to."""
    both = pd.DataFrame({"from": before, "to": after}, dtype="Int64").sort_index()
    both = both[(both["from"] != both["to"]).fillna(True)]
    kind = np.select([both["from"].isna(), both["to"].isna()], ["entered", "left"], "moved")
    return both.assign(kind=kind).rename_axis("ticker").reset_index()[["ticker", "kind", *both]]


def events(before: pd.Series, after: pd.Series) -> pd.DataFrame:
    """The clusters that appeared or vanished: cluster, event, size, members."""
    rows = [
        (number, event, len(members), " ".join(members))
        for event, own, other in (("appeared", after, before), ("vanished", before, after))
        for number, members in own[~own.isin([ALONE, *other])].groupby(own).groups.items()
    ]
    return pd.DataFrame(rows, columns=["cluster", "event", "size", "members"])


def agreement(one: pd.Series, other: pd.Series) -> float:
    """The adjusted Rand index on the tickers in both: 1 for equal partitions, 0 for chance."""
    from sklearn.metrics import adjusted_rand_score

    both = pd.concat([one, other], axis=1, ignore_index=True).dropna()
    if len(both) < 2:
        return np.nan
    return float(adjusted_rand_score(both[0].factorize()[0], both[1].factorize()[0]))


def _successors(before: pd.Series, after: pd.Series) -> dict[int, int]:
    """For each label of `after` that continues a cluster of `before`, that cluster's number."""
    shared = Counter((old, after[ticker]) for ticker, old in before.items() if ticker in after)
    sizes, successors = (Counter(before), Counter(after)), dict[int, int]()

    def precedence(pair: tuple[int, int]) -> tuple[int, int]:
        return -shared[pair], sizes[0][pair[0]] + sizes[1][pair[1]]

    for old, new in sorted(shared, key=precedence):
        if (
            shared[old, new] >= FEWEST_SHARED
            and new not in successors
            and old not in successors.values()
        ):
            successors[new] = old
    return successors
