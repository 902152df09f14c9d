"""The swaps for a real account: what its strategy allows, what they cost, and their orders."""

from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from portclust._util.arrays import Bools, Floats, Ints
from portclust._util.text import listed
from portclust.clustering.matrices import of_square
from portclust.clustering.picks import partitions, pick_count
from portclust.decision.bounds import WeightLimits
from portclust.decision.context import DecisionContext
from portclust.decision.groups import clusters_by_stock
from portclust.decision.risk_model import RiskModel
from portclust.decision.scan import Distance
from portclust.diagnosis.breakdown import RiskBreakdown
from portclust.diagnosis.portfolio import Portfolio
from portclust.diagnosis.swaps import SwapOutcome, SwapRules, best_swaps
from portclust.live.order_list import ledger_of, order_table
from portclust.market.view import View
from portclust.settings.strategy import Strategy
from portclust.trading.orders import orders
from portclust.trading.terms import Terms
from portclust.weights.limits import Limits

MOST_COST = 0.01  # A sale must pay for one lot even after this share of it has gone in costs.
FILLED = 0.9  # A purchase is short if it is under this share of the sale that pays for it.


class SwapProposal(NamedTuple):
    """The swaps that lower risk most, and their orders. `Diagnosis` describes the tables."""

    swaps: pd.DataFrame
    orders: pd.DataFrame
    candidates: int
    """The number of stocks that could be bought."""
    notes: list[str]


def propose(
    context: DecisionContext,
    strategy: Strategy,
    terms: Terms,
    portfolio: Portfolio,
    breakdown: RiskBreakdown,
    count: int,
) -> SwapProposal:
    """Up to `count` swaps of measured holdings for other stocks of the context's pool."""
    panel, account, values = context.view.panel, portfolio.account, portfolio.values
    ledger = ledger_of(panel, terms, account)
    is_open = ledger.panel.tradable[-2]
    may_sell, may_buy = is_open & (breakdown.weights != 0), is_open & (values == 0)
    may_buy &= panel.among(np.arange(len(values)), context.pool) & ~context.view.pegged
    stocks = np.union1d(context.pool, breakdown.weights.nonzero()[0])
    outcomes: list[SwapOutcome] = []
    if count and may_buy.any():
        weights, rules = _rules(context, strategy, terms, portfolio, stocks, may_sell, may_buy)
        risk = RiskModel.of(strategy).of_stocks(context, stocks)
        outcomes += islice(best_swaps(risk, weights, rules), count)
    sold, bought = stocks[np.array([each.swap for each in outcomes], int).reshape(-1, 2).T]

    target, reasons = values.copy(), np.full(len(values), "", object)
    target[sold], target[bought] = 0.0, values[sold]
    reasons[sold] = reasons[bought] = [f"swap {number + 1}" for number in range(len(outcomes))]
    sized = orders(ledger, target / account.equity, untouched=reasons == "", buffer=0.0)
    short = bought[(sized.shares * account.share_values)[bought] < FILLED * values[sold]]
    names = listed(panel.tickers[short].tolist())
    notes = [f"Rounded to lots and held to the cash, the orders buy over a tenth less of {names}."]

    returns = context.view.lookback / panel.return_days
    falls = np.array([each.expected_fall(returns) for each in outcomes])
    swaps = {
        "sell": panel.tickers[sold],
        "buy": panel.tickers[bought],
        "weight": values[sold] / portfolio.equity,
        "volatility": breakdown.ranks.at["volatility", "portfolio"] * (1 - falls),
        "fall": falls,
        "estimated_fall": np.array([each.estimated_fall for each in outcomes]),
        "cost": (sized.costs[sold] + sized.costs[bought]) * account.unit,
    }
    return SwapProposal(
        swaps=pd.DataFrame(swaps, pd.RangeIndex(1, len(outcomes) + 1, name="swap")),
        orders=order_table(panel, account, sized, reasons.astype(str)),
        candidates=int(may_buy.sum()),
        notes=notes if len(short) else [],
    )


def _rules(
    context: DecisionContext,
    strategy: Strategy,
    terms: Terms,
    portfolio: Portfolio,
    stocks: Ints,
    may_sell: Bools,
    may_buy: Bools,
) -> tuple[Floats, SwapRules]:
    """The weights of `stocks`, and the rules for swaps among them. The masks are over all stocks.

    As in a backtest, weights and their limits are shares of what is invested.
    """
    view, values, invested = context.view, portfolio.values, portfolio.invested
    tracking = None
    if limit := strategy.max_tracking_error:
        active = RiskModel.of(strategy).of_active(context, stocks)
        tracking = active.times(view.panel.periods_per_year / limit**2)
    limits = _limits(view, strategy, stocks, values / invested, invested / portfolio.account.unit)
    one_lot = (np.maximum(terms.lots, 1.0) * portfolio.account.share_values)[stocks] / invested
    limits = limits._replace(lower=np.maximum(limits.lower, one_lot / (1 - MOST_COST)))
    most = strategy.max_turnover or np.inf
    rules = SwapRules(may_sell[stocks], may_buy[stocks], limits, most, tracking)
    return values[stocks] / invested, rules


def _limits(
    view: View, strategy: Strategy, stocks: Ints, weights: Floats, invested: float
) -> Limits:
    """Those on `stocks`. Of all the `weights`, the others' take up room in their groups."""
    settings, everything = WeightLimits.of(strategy), np.arange(len(weights))
    liquid = clusters = None
    if strategy.max_volume_days:
        liquid = strategy.max_volume_days * view.adv(everything) / invested
    if settings.needs_clusters:
        distances = of_square(Distance.of(strategy).matrix(view, stocks))
        size = pick_count(len(stocks), None if strategy.picks == "all" else strategy.picks)
        (cut,) = partitions(distances, [(0, strategy.linkage, size, strategy.clusters)])
        clusters = clusters_by_stock(len(weights), stocks, cut.labels)

    bounds = settings.bounds(view.panel)
    limits, others = bounds.on(stocks, None, liquid, clusters), np.setdiff1d(everything, stocks)
    rows, of_others = limits.rows, bounds.on(others, None, None, clusters).rows
    if rows is None or of_others is None:
        return limits
    taken = of_others.matrix @ weights[others]
    return limits._replace(rows=rows._replace(lower=rows.lower - taken, upper=rows.upper - taken))
