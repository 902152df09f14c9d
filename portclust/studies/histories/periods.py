"""Each period's trees, from that period's own closes."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from portclust._util.arrays import Floats, Ints
from portclust._util.threads import single_blas_thread
from portclust.clustering.matrices import of_square
from portclust.clustering.picks import cluster_count, pick_count
from portclust.clustering.trees import agglomerate, cut
from portclust.decision.scan import Distance
from portclust.decision.schedule import period_starts
from portclust.market.panel import Panel
from portclust.market.view import View
from portclust.settings.strategy import Strategy

LINKAGES = ("hausdorff", "single", "complete")


class Span(NamedTuple):
    """The rows of a period's first and last close."""

    name: str
    first: int
    last: int

    @property
    def returns(self) -> int:
        return self.last - self.first

    def view(self, panel: Panel) -> View:
        """A description has no trade to precede, so it reads the period's last close too."""
        return View(panel, self.last, 0, self.returns)


class Period(NamedTuple):
    """One period of a `ClusterHistory`. Its `span` has its `name`, and `first` and `last` row."""

    span: Span
    tickers: pd.Index
    """The stocks that were clustered."""
    trees: dict[str, Floats]
    """A scipy linkage matrix over `tickers` for each linkage."""
    clusters: int
    """The number of clusters that each tree is cut into."""

    def labels(self, linkage: str) -> pd.Series:
        return pd.Series(cut(self.trees[linkage], self.clusters), self.tickers)


def spans(panel: Panel, period: str | int, start: int) -> list[Span]:
    """The periods from row `start` on, with the rows that they have."""
    size = len(panel.dates)
    if isinstance(period, int):
        starts = np.arange(start, size, period)
    else:
        starts = np.array([], np.int64) if period == "all" else period_starts(panel.days, period)
    edges = [start, *starts[starts > start].tolist(), size]

    def name(first: int) -> str:
        if period == "all":
            return "all"
        if isinstance(period, int):
            return panel.date(first)
        return str(
            panel.dates[first].to_period({"year": "Y", "quarter": "Q", "month": "M"}[period])
        )

    return [Span(name(a), a, b - 1) for a, b in pairwise(edges) if a < b]


def stocks_in(panel: Panel, span: Span) -> int:
    return len(span.view(panel).eligible)


def distances_in(panel: Panel, span: Span, strategy: Strategy) -> tuple[Ints, Floats]:
    view = span.view(panel)
    eligible = view.eligible
    with single_blas_thread():
        return eligible, Distance.of(strategy).matrix(view, eligible)


def cluster_period(panel: Panel, span: Span, strategy: Strategy) -> Period:
    """The count of clusters is the one that a backtest of the strategy would use."""
    eligible, distances = distances_in(panel, span, strategy)
    triangles, methods = of_square(distances), dict.fromkeys([strategy.linkage, *LINKAGES])
    trees = {method: agglomerate(triangles, method)[0] for method in methods}
    n, tree = len(eligible), trees[strategy.linkage]
    picks = pick_count(n, strategy.picks if strategy.clustered else None)
    return Period(
        span, panel.tickers[eligible], trees, cluster_count(n, picks, strategy.clusters, tree)
    )
