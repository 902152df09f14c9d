"""The first stage: what each trade day's decision needs from prices alone.

Dates do not depend on each other, so they run in parallel. Strategies that share a schedule share
each date's returns, those with one distance share its matrix, and those with one linkage its tree.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from portclust._util.arrays import Floats, Ints
from portclust._util.sizes import MAX_ELIGIBLE
from portclust._util.threads import in_order
from portclust.clustering.distances import scaled_distance, standardise
from portclust.clustering.matrices import of_square
from portclust.clustering.picks import partitions, pick_count, representative_scores
from portclust.clustering.trees import Partition
from portclust.decision.own_steps import own_distance, past_returns
from portclust.errors import DataError
from portclust.market.eligibility import ELIGIBLE, exclusions
from portclust.market.panel import Panel
from portclust.market.schedule import Schedule
from portclust.settings.steps import is_own
from portclust.settings.strategy import Strategy

THREAD_MEMORY = 1.5e9  # bytes for the matrices of all threads together
WORTH_THREADS = 64  # with fewer stocks, threads mostly wait for the GIL


class Candidates(NamedTuple):
    """One date's eligible columns. `scores` and `partition` go by position among them."""

    eligible: Ints
    wanted: int
    scores: Floats
    partition: Partition | None = None


def scan_key(strategy: Strategy) -> Hashable:
    """Equal for strategies of one schedule that have the same candidates."""
    if strategy.clustered:
        return strategy.key("distance", "linkage", "picks", "clusters", "representative")
    return strategy.key("picks")


def scan(
    panel: Panel, schedule: Schedule, strategies: Sequence[Strategy], threads: int = 1
) -> Iterator[list[Candidates]]:
    """For each trade day in turn, the candidates of each strategy."""
    listed = int(np.count_nonzero(panel.priced[schedule.rows], axis=1).max())
    if listed > MAX_ELIGIBLE and any(strategy.clustered for strategy in strategies):
        for row in schedule.rows:
            eligible_count(panel, schedule, row, f"on {panel.date(row)}")
    if listed < WORTH_THREADS or any(is_own(strategy.distance) for strategy in strategies):
        threads = 1
    trees: dict[Hashable, dict[str, list[int]]] = {}
    for position, strategy in enumerate(strategies):
        if strategy.clustered:
            by_linkage = trees.setdefault(strategy.key("distance"), {})
            by_linkage.setdefault(strategy.linkage, []).append(position)
    groups = [list(by_linkage.values()) for by_linkage in trees.values()]
    panel.log_returns  # noqa: B018  (computed once, before threads race for it)
    work: Callable[[int], list[Candidates]] = partial(_scan, panel, schedule, strategies, groups)
    affordable = int(THREAD_MEMORY / (14 * max(listed, 1) ** 2))
    return in_order(work, schedule.rows.tolist(), min(threads, affordable))


def distances_on(
    panel: Panel, schedule: Schedule, row: int, strategy: Strategy
) -> tuple[Ints, Floats]:
    """The columns eligible on a trade day, and the strategy's distances between them."""
    window = _Window(panel, schedule, row)
    return window.eligible, window.distances(strategy)


class _Window:
    def __init__(self, panel: Panel, schedule: Schedule, row: int) -> None:
        self.panel, self.last, self.lookback = panel, row - schedule.lag, schedule.lookback
        self.eligible = (exclusions(panel, schedule, row) == ELIGIBLE).nonzero()[0]
        returns = panel.log_returns[self.last - self.lookback + 1 : self.last + 1]
        self.scaled = returns.take(self.eligible, axis=1)
        self.volatility = standardise(self.scaled)

    def growth(self) -> Floats:
        closes = self.panel.closes
        return closes[self.last, self.eligible] / closes[self.last - self.lookback, self.eligible]

    def distances(self, strategy: Strategy) -> Floats:
        if is_own(strategy.distance):
            past = past_returns(self.panel, self.last, self.lookback, self.eligible)
            return own_distance(strategy.distance, past)
        return scaled_distance(self.scaled, self.volatility, strategy.distance)


def _scan(
    panel: Panel,
    schedule: Schedule,
    strategies: Sequence[Strategy],
    groups: list[list[list[int]]],
    row: int,
) -> list[Candidates]:
    window = _Window(panel, schedule, row)
    eligible, volatility, n = window.eligible, window.volatility, len(window.eligible)
    found = [
        Candidates(
            eligible, pick_count(n, s.picks, s.clusters if s.clustered else None), volatility
        )
        for s in strategies
    ]
    for same_distance in groups if n >= 2 else ():
        distances = window.distances(strategies[same_distance[0][0]])
        triangles = of_square(distances)
        for same_tree in same_distance:
            requests = [(found[i].wanted, strategies[i].clusters) for i in same_tree]
            cuts = partitions(triangles, strategies[same_tree[0]].linkage, requests)
            for i, cut in zip(same_tree, cuts, strict=True):
                rule = strategies[i].representative
                scores = representative_scores(
                    rule, cut.labels, distances, volatility, window.growth
                )
                found[i] = Candidates(eligible, found[i].wanted, scores, cut)
    return found


def eligible_count(panel: Panel, schedule: Schedule, row: int, when: str) -> int:
    """How many stocks are eligible. Too many to cluster are refused, saying `when`."""
    count = int((exclusions(panel, schedule, row) == ELIGIBLE).sum())
    if count > MAX_ELIGIBLE:
        raise DataError(
            f"{count:,} stocks are eligible {when}, and the limit is {MAX_ELIGIBLE:,}. "
            "Narrow the universe, for example with membership."
        )
    return count
