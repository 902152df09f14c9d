"""The figures of one run."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from portclust._util.arrays import Floats, Ints
from portclust.results.benchmarks import Spans, relative_figures
from portclust.results.correlations import pick_correlations
from portclust.results.performance import return_and_risk
from portclust.results.risk import downside, ratio
from portclust.results.unfilled import MATERIAL, run_mean, unfilled
from portclust.trading.costs import HOLDING_COSTS, ORDER_COSTS, total
from portclust.trading.records import DELISTED
from portclust.trading.runs import Run


def figures(run: Run) -> dict[str, float]:
    """The figures that every run has, in a sweep too. docs/results.md defines each."""
    plan = run.plan
    correlations = pick_correlations(plan) if plan else np.empty(0)
    correlations = correlations[~np.isnan(correlations)]
    choices = plan.choices.values() if plan else ()
    return return_and_risk(run) | {
        "turnover": float(turnover(run).sum() / _funded_years(run)),
        "exposure": run_mean(run, run.exposure),
        "pick_correlation": float(correlations.mean()) if len(correlations) else np.nan,
        "final_equity": float(run.fills.equity[-1]),
        "costs": float(costs_by_row(run).sum() / _funded_years(run)),
        "holdings": run_mean(run, run.holdings),
        "exit_weight": float(exit_weights(run)[1].sum()),
        "fallbacks": sum(note.kind == "fallback" for c in choices for note in c.notes),
        "unfilled": unfilled(run),
        "irr": run.irr,
    }


def summary_figures(runs: Mapping[str, Run], benchmark: Spans | None, held: str) -> pd.DataFrame:
    """Runs by their `figures`, those of the downside, and those against any benchmark.

    `held` names the run that is the benchmark itself.
    """
    rows = []
    for run in runs.values():
        row, timing = figures(run), (run.panel.periods_per_year, run.panel.return_days)
        row |= downside(run.unit_value, run.cash_returns, run.days, *timing)
        row["calmar"] = ratio(row["cagr"], -row["max_drawdown"])
        if benchmark and run.name != held:
            row |= relative_figures(run, benchmark)
        rows.append(row)
    return pd.DataFrame(rows, pd.Index(list(runs), name="strategy"))


def sharpe_lead(ours: Run, theirs: Run) -> float:
    """Our Sharpe ratio less theirs. A run that lost everything leads none, and trails any other.

    It is NaN if either left much of the account unfilled, since cash proves nothing.
    """
    if ours.fills.ruined or theirs.fills.ruined:
        return -np.inf if ours.fills.ruined else np.inf
    if max(unfilled(ours), unfilled(theirs)) >= MATERIAL:
        return np.nan
    return return_and_risk(ours)["sharpe"] - return_and_risk(theirs)["sharpe"]


def turnover(run: Run) -> Floats:
    """On each row of equity, half the value traded, as a share of equity.

    A delisting is no trade, nor is holding an index, nor investing or raising a flow.
    """
    fills = run.fills
    traded = np.abs(fills.values) * (fills.orders["reason"] < DELISTED) * (run.plan is not None)
    by_row = np.bincount(fills.rows, traded, len(run.days)) - np.abs(run.flows)
    return run.share_of_equity(by_row.clip(min=0)) / 2


def costs_by_row(run: Run) -> Floats:
    """On each row of equity, all costs as a share of it."""
    return (run.order_fees + total(run.fills.daily, HOLDING_COSTS)) * _per_equity_before_flow(run)


def order_costs(run: Run) -> dict[str, Floats]:
    """Each order's fee in the account's currency, split by kind."""
    orders = run.fills.orders
    rates = total(orders, ORDER_COSTS)
    basis = np.divide(run.fills.fees, rates, out=np.zeros(len(orders)), where=rates > 0)
    return {kind: basis * orders[kind] for kind in ORDER_COSTS}


def yearly_costs(run: Run) -> dict[str, float]:
    """Each kind of cost, as a share of equity a year."""
    scale = _per_equity_before_flow(run) / _funded_years(run)
    of_order = scale[run.fills.rows]
    shares = {kind: paid * of_order for kind, paid in order_costs(run).items()}
    shares |= {kind: run.fills.daily[kind] * scale for kind in HOLDING_COSTS}
    return {kind: float(share.sum()) for kind, share in shares.items()}


def _funded_years(run: Run) -> float:
    """The run's years, less those in which the account was empty."""
    return run.years * float(np.mean(run.fills.equity[:-1] > 0))


def _per_equity_before_flow(run: Run) -> Floats:
    """One over each row's equity before its flow: what a unit of cost takes from the unit value."""
    equity = run.fills.equity - run.flows
    return np.divide(1, equity, out=np.zeros(len(equity)), where=equity > 0)


def exit_weights(run: Run) -> tuple[Ints, Floats]:
    """The orders that are delistings, and each holding's weight on the row before."""
    fills = run.fills
    exits = np.flatnonzero(fills.orders["reason"] == DELISTED)
    if not len(exits):
        return exits, np.empty(0)
    weights = run.weights(fills.rows[exits] - 1)
    return exits, weights[np.arange(len(exits)), fills.orders["stock"][exits]]
