"""Every figure of the reports. Each function takes an optional `ax`, and returns the Axes.

Without `ax` it draws on a new pyplot figure. A folder from `load` may stand in for a result.
"""

from portclust.report.benchmarks import factor_loadings, relative_drawdowns, relative_equity
from portclust.report.capacity import capacity
from portclust.report.cluster_flows import cluster_flows
from portclust.report.clusters import correlation_matrix, linkage_scores, period_tree
from portclust.report.diversification import (
    diversification,
    expected_volatility,
    largest_cluster,
    pick_correlation,
    sector_shares,
    tree,
)
from portclust.report.offsets import offsets
from portclust.report.performance import (
    drawdowns,
    equity,
    gate_effect,
    growth,
    rolling_volatility,
    savings,
    yearly_returns,
)
from portclust.report.skill import random_picks
from portclust.report.stress import periods
from portclust.report.sweep import heat_map
from portclust.report.trading import (
    contributions,
    costs,
    costs_by_kind,
    exposure,
    holdings,
    turnover,
)
from portclust.report.trees import dendrogram
from portclust.report.weeks import index_by_regime, next_week, regime_durations, weekly_scatter

__all__ = [
    "capacity",
    "cluster_flows",
    "contributions",
    "correlation_matrix",
    "costs",
    "costs_by_kind",
    "dendrogram",
    "diversification",
    "drawdowns",
    "equity",
    "expected_volatility",
    "exposure",
    "factor_loadings",
    "gate_effect",
    "growth",
    "heat_map",
    "holdings",
    "index_by_regime",
    "largest_cluster",
    "linkage_scores",
    "next_week",
    "offsets",
    "period_tree",
    "periods",
    "pick_correlation",
    "random_picks",
    "regime_durations",
    "relative_drawdowns",
    "relative_equity",
    "rolling_volatility",
    "savings",
    "sector_shares",
    "tree",
    "turnover",
    "weekly_scatter",
    "yearly_returns",
]
