"""What a portfolio is made of: the tables of its holdings, clusters, groups and risk."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from portclust._util.arrays import Floats, Ints
from portclust._util.text import listed
from portclust.clustering.shapes import merges_table
from portclust.decision.groups import unlabelled
from portclust.diagnosis.bets import cluster_table, find_bets, group_table
from portclust.diagnosis.measures import Window, fall_table, rank_table
from portclust.diagnosis.portfolio import Portfolio
from portclust.errors import DataError
from portclust.market.eligibility import ELIGIBLE, REASONS, price_faults
from portclust.market.panel import Panel
from portclust.market.view import View

NO_PRICES = "it has no prices"
NAME = "name"  # the column of the listings that names each company
FEWEST_PER_GROUP = 1.5  # With fewer stocks to a label on average, a column is no grouping.


class RiskBreakdown(NamedTuple):
    """A portfolio's risk by holding, cluster and group. `Diagnosis` describes the tables."""

    holdings: pd.DataFrame
    clusters: pd.DataFrame
    merges: pd.DataFrame
    ranks: pd.DataFrame
    groups: pd.DataFrame
    falls: pd.DataFrame
    weights: Floats
    """For every stock, its weight if the account had only its cash and its measured holdings."""


def risk_breakdown(
    view: View, portfolio: Portfolio, universe: Ints, same_bet: float
) -> RiskBreakdown:
    """Measure a portfolio's risk over the view's window, and cluster its holdings.

    A holding is measured if its prices are good enough to estimate its risk. Random portfolios are
    drawn from the columns in `universe`. Holdings that are correlated above `same_bet` are
    clustered.
    """
    panel, values = view.panel, portfolio.values
    faults = price_faults(panel, np.array([view.last]), view.lookback)[0]
    holdings = _holdings(panel, portfolio, faults)
    measured = np.flatnonzero((values != 0) & (faults == ELIGIBLE))
    equity = values[measured].sum() + portfolio.cash
    if not len(measured) or not equity > 0:
        lacking = [f"{name} ({why})" for name, why in holdings["left_out"].items() if why]
        raise DataError(
            f"Too little of the portfolio has prices for the last {view.lookback} rows: "
            f"{listed(lacking, 5)}. Give fuller prices, or a shorter lookback."
        )
    weights = np.zeros(len(values))
    weights[measured] = values[measured] / equity

    stocks = np.union1d(universe, measured)
    window, held = Window.of(view, stocks), stocks.searchsorted(measured)
    risk = window.risk_shares(held, weights[measured])
    bets = find_bets(view.overlapping_log_returns()[:, measured], risk, same_bet)
    figures = {
        "risk": risk,
        "volatility": window.volatilities[held],
        "beta": window.betas[held],
        "cluster": pd.array(bets.clusters, "Int64"),
    }
    tickers = panel.tickers[measured]
    for place, (name, column) in enumerate(figures.items(), 2):
        holdings.insert(place, name, pd.Series(column, tickers))
    groupings = _add_labels(holdings, panel)
    return RiskBreakdown(
        holdings=holdings,
        clusters=cluster_table(holdings.dropna(subset="cluster"), bets),
        merges=merges_table(bets.tree, tickers),
        ranks=rank_table(window, held, weights[measured], stocks.searchsorted(universe)),
        groups=group_table(holdings, groupings),
        falls=fall_table(panel, view.last, weights),
        weights=weights,
    )


def _holdings(panel: Panel, portfolio: Portfolio, faults: np.ndarray) -> pd.DataFrame:
    """Each holding's value and weight, and why it is left out if it is. The largest is first."""
    (held,) = portfolio.values.nonzero()
    values = pd.concat([pd.Series(portfolio.values[held], panel.tickers[held]), portfolio.unpriced])
    why = pd.Series(np.array(REASONS)[faults], panel.tickers).reindex(values.index)
    why[why.isna() | ((why == "") & values.index.isin(portfolio.unpriced.index))] = NO_PRICES
    table = pd.DataFrame({"value": values, "weight": values / portfolio.equity, "left_out": why})
    return table.rename_axis("ticker").sort_values("value", ascending=False, key=abs, kind="stable")


def _add_labels(holdings: pd.DataFrame, panel: Panel) -> list[str]:
    """Add the company's name, and a column for each grouping. Return the groupings."""
    groupings = []
    for grouping, labels in panel.groups.items():
        own = pd.Series(labels, panel.tickers).reindex(holdings.index, fill_value="")
        labelled = labels[labels != ""]
        is_grouping = 1 < len(set(labelled)) <= len(labelled) / FEWEST_PER_GROUP
        if grouping == NAME:
            holdings[NAME] = own
        elif (is_grouping or grouping == "sector") and grouping not in holdings:
            holdings[grouping] = own.replace("", unlabelled(grouping))
            groupings.append(grouping)
    return sorted(groupings, key=lambda grouping: grouping == "exchange")  # It says the least.
