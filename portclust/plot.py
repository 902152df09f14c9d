"""Every figure of the reports. Each function takes an optional `ax`, and returns the Axes.

Without `ax` it draws on a new pyplot figure.
"""

from portclust.report.clusters import correlation_matrix, linkage_scores, period_tree
from portclust.report.flows import cluster_flows
from portclust.report.performance import drawdowns, equity, rolling_volatility, yearly_returns
from portclust.report.skill import offsets, random_picks
from portclust.report.sweep import heat_map
from portclust.report.trading import costs, exposure, holdings, pick_correlation, tree, turnover
from portclust.report.trees import dendrogram
from portclust.report.weeks import index_by_regime, next_week, regime_durations, weekly_scatter

__all__ = [
    "cluster_flows",
    "correlation_matrix",
    "costs",
    "dendrogram",
    "drawdowns",
    "equity",
    "exposure",
    "heat_map",
    "holdings",
    "index_by_regime",
    "linkage_scores",
    "next_week",
    "offsets",
    "period_tree",
    "pick_correlation",
    "random_picks",
    "regime_durations",
    "rolling_volatility",
    "tree",
    "turnover",
    "weekly_scatter",
    "yearly_returns",
]
