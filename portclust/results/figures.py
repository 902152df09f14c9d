"""The figures of one run."""

import numpy as np

from portclust._util.arrays import Floats, Ints
from portclust.results.correlations import pick_correlations
from portclust.results.performance import performance
from portclust.trading.book import DELISTED
from portclust.trading.costs import HOLDING_COSTS, ORDER_COSTS, total
from portclust.trading.runs import Run


def return_and_risk(run: Run) -> dict[str, float]:
    """A run's `cagr`, `volatility`, `sharpe` and `max_drawdown`, all from its unit value."""
    timing = run.years, run.panel.periods_per_year, run.panel.return_days
    return performance(run.unit_value, run.cash_returns, *timing)


def figures(run: Run) -> dict[str, float]:
    """The figures that every run has, in a sweep too. docs/results.md defines each."""
    fills, plan = run.fills, run.plan
    correlations = pick_correlations(plan) if plan else np.empty(0)
    correlations = correlations[~np.isnan(correlations)]
    choices = plan.choices.values() if plan else ()
    return return_and_risk(run) | {
        "turnover": float(turnover(run).sum() / run.years),
        "exposure": float(run.exposure[1 : run.rows_alive].mean()),
        "pick_correlation": float(correlations.mean()) if len(correlations) else np.nan,
        "final_equity": float(fills.equity[-1]),
        "costs": float(costs_by_row(run).sum() / run.years),
        "holdings": len(plan.weights[0]) / len(plan.states) if plan else 1.0,
        "exit_weight": float(exit_weights(run)[1].sum()),
        "fallbacks": sum(note.kind == "fallback" for c in choices for note in c.notes),
    }


def sharpe_lead(ours: Run, theirs: Run) -> float:
    """Whatever its ratio, a run that lost everything leads none, and trails any other."""
    if ours.fills.ruined or theirs.fills.ruined:
        return -np.inf if ours.fills.ruined else np.inf
    return return_and_risk(ours)["sharpe"] - return_and_risk(theirs)["sharpe"]


def turnover(run: Run) -> Floats:
    """Half of each order's value over equity. A delisting is no trade, nor is holding an index."""
    fills = run.fills
    traded = np.abs(fills.values) * (fills.orders["reason"] < DELISTED) * (run.plan is not None)
    return run.share_of_equity(traded, fills.rows) / 2


def costs_by_row(run: Run) -> Floats:
    """All costs, as shares of each row's equity."""
    fills = run.fills
    paid = np.bincount(fills.rows, fills.fees, len(fills.equity))
    return run.share_of_equity(paid + total(fills.carry, HOLDING_COSTS), slice(None))


def order_costs(run: Run) -> dict[str, Floats]:
    """Each order's fee, split by kind."""
    orders = run.fills.orders
    rates = total(orders, ORDER_COSTS)
    basis = np.divide(run.fills.fees, rates, out=np.zeros(len(orders)), where=rates > 0)
    return {kind: basis * orders[kind] for kind in ORDER_COSTS}


def yearly_costs(run: Run) -> dict[str, float]:
    """Each kind of cost, as a share of equity a year."""
    rows, every_row = run.fills.rows, slice(None)
    shares = {kind: run.share_of_equity(paid, rows) for kind, paid in order_costs(run).items()}
    shares |= {k: run.share_of_equity(run.fills.carry[k], every_row) for k in HOLDING_COSTS}
    return {kind: float(paid.sum() / run.years) for kind, paid in shares.items()}


def exit_weights(run: Run) -> tuple[Ints, Floats]:
    """The orders that are delistings, and each holding's weight on the row before."""
    fills = run.fills
    exits = np.flatnonzero(fills.orders["reason"] == DELISTED)
    before, stocks = fills.orders["row"][exits] - 1, fills.orders["stock"][exits]
    values = -fills.size[exits] * run.panel.closes[before, stocks]
    return exits, run.share_of_equity(values, before - fills.first)
