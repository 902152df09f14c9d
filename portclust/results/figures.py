"""The figures of one run."""

from weakref import WeakKeyDictionary

import numpy as np

from portclust._util.arrays import Floats, Ints
from portclust.clustering.distances import standardise
from portclust.decision.choosing import Chooser
from portclust.results.performance import performance, sharpe
from portclust.trading.book import DELISTED
from portclust.trading.costs import HOLDING_COSTS, ORDER_COSTS, total
from portclust.trading.plan import Plan
from portclust.trading.runs import Run

_CORRELATIONS: WeakKeyDictionary[Chooser, Floats] = WeakKeyDictionary()


def figures(run: Run) -> dict[str, float]:
    fills, plan = run.fills, run.plan
    correlations = pick_correlations(plan) if plan else np.empty(0)
    correlations = correlations[~np.isnan(correlations)]
    choices = plan.choices.values() if plan else ()
    basics = performance(fills.equity, run.cash_returns, run.years, run.panel.periods_per_year)
    return basics | {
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
    per_year = ours.panel.periods_per_year
    return float(sharpe(ours.excess, per_year) - sharpe(theirs.excess, per_year))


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


def pick_correlations(plan: Plan) -> Floats:
    """The mean pairwise correlation of each choice's picks over the quarter after it.

    It reads the future, to measure a result; no decision sees it.
    """
    if plan.chooser not in _CORRELATIONS:
        panel = plan.panel
        quarter = max(3, round(panel.periods_per_year / 4))
        means = np.full(len(plan.choices), np.nan)
        for i, choice in enumerate(plan.choices.values()):
            later = panel.log_returns[choice.row + 1 : choice.row + 1 + quarter]
            if len(later) == quarter:
                means[i] = mean_correlation(later.take(choice.picks, axis=1))
        _CORRELATIONS[plan.chooser] = means
    return _CORRELATIONS[plan.chooser]


def mean_correlation(returns: Floats) -> float:
    """Over all pairs of the columns that move. It overwrites `returns`."""
    n = np.count_nonzero(standardise(returns))
    sums = returns.sum(axis=1)
    return float(sums @ sums - n) / (n * (n - 1)) if n > 1 else np.nan
