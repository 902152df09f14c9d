"""Runs as long tables with dates and tickers."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from portclust.market.panel import Panel
from portclust.results.runs import Run
from portclust.settings.strategy import REGIME_OF
from portclust.trading.orders import REASONS
from portclust.trading.runner import Plan

Columns = dict[str, Any]


def weights_table(panel: Panel, plans: Mapping[str, Plan]) -> pd.DataFrame:
    def columns(plan: Plan) -> Columns:
        rows, starts, stocks, weights = plan.targets
        return {"date": rows.repeat(np.diff(starts)), "ticker": stocks, "weight": weights}

    return _stacked(panel, {name: columns(plan) for name, plan in plans.items()})


def trades_table(panel: Panel, runs: Mapping[str, Run]) -> pd.DataFrame:
    def columns(run: Run) -> Columns:
        orders, done = run.fills.orders, run.fills.size != 0
        return {
            "date": orders.row[done],
            "ticker": orders.column[done] if run.plan else np.full(done.sum(), -1),
            "shares": run.fills.size[done],
            "price": orders.price[done],
            "value": (run.fills.size * orders.price)[done],
            "cost": run.fills.fees[done],
            "reason": orders.reason[done],
        }

    table = _stacked(panel, {name: columns(run) for name, run in runs.items()})
    return table.assign(reason=pd.Index(REASONS).take(table["reason"]))


def clusters_table(panel: Panel, plans: Mapping[str, Plan]) -> pd.DataFrame:
    """Every eligible stock of each strategy that clusters. One that shares a path is left out."""
    parts: dict[str, Columns] = {}
    seen = set()
    for name, plan in plans.items():
        path = plan.path
        if not plan.strategy.clustered or id(path) in seen:
            continue
        seen.add(id(path))
        eligible = [today.eligible for today in path.candidates]
        position = np.arange(len(eligible)).repeat([len(stocks) for stocks in eligible])
        picked = np.zeros((len(eligible), len(panel.tickers)), bool)
        for today, picks in zip(picked, path.picks, strict=True):
            today[picks] = True
        stocks = np.concatenate(eligible)
        labels = [c.partition.labels if c.partition else c.eligible * 0 for c in path.candidates]
        parts[name] = {
            "date": path.schedule.rows[position],
            "ticker": stocks,
            "cluster": np.concatenate(labels),
            "picked": picked[position, stocks],
        }
    none = np.empty(0, np.int64)
    empty = {"date": none, "ticker": none, "cluster": none, "picked": none.astype(bool)}
    return _stacked(panel, parts or {"": empty})


def regimes_table(panel: Panel, plan: Plan) -> pd.DataFrame:
    rows, classes, exposures = plan.readings or (np.empty(0, np.int64), [], np.empty(0))
    return pd.DataFrame(
        {
            "date": panel.dates[rows],
            "class": pd.array(classes, "str"),
            "regime": pd.array([REGIME_OF.get(name, name) for name in classes], "str"),
            "exposure": exposures,
        }
    )


def _stacked(panel: Panel, parts: Mapping[str, Columns]) -> pd.DataFrame:
    """One table from each strategy's columns, whose rows and column numbers become names."""
    first = next(iter(parts.values()))
    joined = {key: np.concatenate([part[key] for part in parts.values()]) for key in first}
    owners = np.arange(len(parts)).repeat([len(part["date"]) for part in parts.values()])
    tickers = panel.tickers.append(pd.Index([str(panel.market.name)]))  # -1 is the market
    named = {
        "date": panel.dates[joined.pop("date")],
        "strategy": pd.Index(list(parts)).take(owners),
        "ticker": tickers.take(joined.pop("ticker")),
    }
    return pd.DataFrame(named | joined, copy=False)
