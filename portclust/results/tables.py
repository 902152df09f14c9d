"""Runs as tables with dates and tickers."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from portclust._util.arrays import returns_of
from portclust.market.panel import Panel
from portclust.results.correlations import pick_correlations
from portclust.results.figures import costs_by_row, order_costs, turnover
from portclust.trading.plan import Plan
from portclust.trading.records import REASONS
from portclust.trading.runs import Run

Columns = dict[str, Any]


def weights_table(runs: Iterable[Run]) -> pd.DataFrame:
    """date, strategy, ticker, weight: each target other than zero, as a share of equity."""

    def columns(run: Run) -> Columns:
        rows, (stocks, weights) = run.decided.weights
        alive = slice(rows.searchsorted(run.fills.ruined, "right") if run.fills.ruined else None)
        return {"date": rows[alive], "ticker": stocks[alive], "weight": weights[alive]}

    return _stacked({run: columns(run) for run in runs if run.plan})


def targets_table(run: Run) -> pd.DataFrame:
    """A run's target weights as trade days by all tickers, with 0 for a stock not wanted."""
    plan = run.decided
    days, (rows, (stocks, weights)) = plan.targets.rows, plan.weights
    wide = np.zeros((len(days), len(plan.panel.tickers)))
    wide[days.searchsorted(rows), stocks] = weights
    table = pd.DataFrame(wide, plan.panel.dates[days], plan.panel.tickers, copy=False)
    return table[days <= run.fills.ruined] if run.fills.ruined else table


def trades_table(runs: Iterable[Run]) -> pd.DataFrame:
    """Every fill, with its reason and its costs by kind. Amounts are in the account's currency."""

    def columns(run: Run) -> Columns:
        fills, orders = run.fills, run.fills.orders
        every = {
            "date": orders["row"],
            "ticker": orders["stock"],
            "shares": fills.size,
            "price": orders["price"],
            "value": fills.values,
            "cost": fills.fees,
            "reason": orders["reason"],
        }
        done = fills.size != 0
        return {name: values[done] for name, values in (every | order_costs(run)).items()}

    table = _stacked({run: columns(run) for run in runs})
    return table.assign(reason=pd.Index(REASONS).take(table["reason"]))


def clusters_table(runs: Iterable[Run]) -> pd.DataFrame:
    """The pool of each strategy that clusters. One that shares another's picks is left out."""

    def columns(plan: Plan) -> Columns:
        choices = list(plan.choices.values())
        owner = np.arange(len(choices)).repeat([len(choice.pool) for choice in choices])
        picked = np.zeros((len(choices), len(plan.panel.tickers)), bool)
        for today, choice in zip(picked, choices, strict=True):
            today[choice.picks] = True
        stocks = np.concatenate([choice.pool for choice in choices])
        labels = [c.pool * 0 if c.labels is None else c.labels for c in choices]
        rows, tranches = np.array(list(plan.choices)).T
        return {
            "date": rows[owner],
            "ticker": stocks,
            "cluster": np.concatenate(labels),
            "picked": picked[owner, stocks],
            "tranche": tranches[owner],
        }

    distinct = _with_distinct_picks(runs)
    parts = {run: columns(run.decided) for run in distinct if _has_clusters(run.decided)}
    return _stacked(parts) if parts else _stacked({distinct[0]: columns(distinct[0].decided)})[:0]


def regimes_table(plan: Plan) -> pd.DataFrame:
    """date, class, regime, exposure: each reading of the regime gate."""
    signals = {row: signal for row, signal in plan.signals.items() if signal.name}
    return pd.DataFrame(
        {
            "date": plan.panel.dates[list(signals)],
            "class": pd.array([signal.name for signal in signals.values()], "str"),
            "regime": pd.array([signal.regime for signal in signals.values()], "str"),
            "exposure": np.array([signal.exposure for signal in signals.values()], float),
        }
    )


def correlations_table(runs: Iterable[Run]) -> pd.DataFrame:
    """The picks' mean correlation over the following quarter: trade days by strategies."""

    def series(plan: Plan) -> pd.Series:
        dates = plan.panel.dates[[row for row, _ in plan.choices]]
        return pd.Series(pick_correlations(plan), dates).groupby(level=0).mean()

    return pd.DataFrame({run.name: series(run.plan) for run in runs if run.plan})


def yearly_table(runs: Iterable[Run]) -> pd.DataFrame:
    """year, strategy, return, turnover, costs. The first and the last year may be partial."""
    parts = []
    for run in runs:
        alive = slice(1, run.rows_alive)
        years, starts = np.unique(run.panel.years[run.fills.first :][alive], return_index=True)
        columns = {
            "year": years,
            "strategy": run.name,
            "return": returns_of(run.unit_value[[*starts, run.rows_alive - 1]]),
            "turnover": np.add.reduceat(turnover(run)[alive], starts),
            "costs": np.add.reduceat(costs_by_row(run)[alive], starts),
        }
        parts.append(pd.DataFrame(columns))
    return pd.concat(parts, ignore_index=True)


def contributions_table(run: Run) -> pd.DataFrame:
    """By ticker, best first: `profit` after costs, and `contribution`, its sum of daily returns."""
    fills = run.fills
    stocks, column = np.unique(fills.orders["stock"], return_inverse=True)
    values, spent = run.positions(stocks=stocks), fills.values + fills.fees
    per_equity = run.per_equity(slice(-1))  # of the close before
    # The sum of each row's change in value over equity, by parts, so as not to copy the values.
    changes = np.einsum("t,ts->s", -np.diff(per_equity, prepend=0, append=0), values)
    columns = {
        "profit": values[-1] - np.bincount(column, spent, len(stocks)),
        "contribution": changes
        - np.bincount(column, spent * per_equity[fills.rows - 1], len(stocks)),
    }
    table = pd.DataFrame(columns, run.panel.tickers[stocks].rename("ticker"))
    return table.sort_values("contribution", ascending=False, kind="stable")


def _with_distinct_picks(runs: Iterable[Run]) -> list[Run]:
    """The first of the runs that share each set of picks."""
    firsts: dict[object, Run] = {}
    for run in runs:
        if run.plan:
            firsts.setdefault(run.plan.picks_key, run)
    return list(firsts.values())


def _has_clusters(plan: Plan) -> bool:
    """For its picks, or only for its limits."""
    return plan.strategy.clustered or any(c.labels is not None for c in plan.choices.values())


def _stacked(parts: Mapping[Run, Columns]) -> pd.DataFrame:
    """One table from each run's columns, whose rows and column numbers become names."""
    panel: Panel = next(iter(parts)).panel
    tickers, numbers = panel.tickers, []
    for run, part in parts.items():  # An index has tickers of its own.
        own = run.panel.tickers is not panel.tickers
        numbers.append(part.pop("ticker") + len(tickers) if own else part.pop("ticker"))
        tickers = tickers.append(run.panel.tickers) if own else tickers
    first = next(iter(parts.values()))
    joined = {key: np.concatenate([part[key] for part in parts.values()]) for key in first}
    owners = np.arange(len(parts)).repeat([len(part) for part in numbers])
    named = {
        "date": panel.dates[joined.pop("date")],
        "strategy": pd.Index([run.name for run in parts]).take(owners),
        "ticker": tickers.take(np.concatenate(numbers)),
    }
    return pd.DataFrame(named | joined, copy=False)
