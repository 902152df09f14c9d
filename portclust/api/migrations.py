"""Upgrading a stored folder as it is opened, so that all other code sees only today's format.

Each migration takes the content of run.json and the tables from one format version to the next, in
place. The files are never rewritten. To change the format, raise `FORMAT_VERSION`, append a
migration, and keep a folder of the outgoing version in tests/stored/.
"""

import re
from typing import Any

import numpy as np
import pandas as pd

from portclust._util.arrays import returns_of

Record = dict[str, Any]
Tables = dict[str, pd.DataFrame]
VERSION_1_CAVEAT = (
    "This folder has format version 1. Its tests are as they were then, and it has fewer tables."
)


def upgrade(run: Record, tables: Tables) -> tuple[Record, Tables]:
    """Bring what was read to today's format. `format_version` still tells how it was written."""
    for migrate in MIGRATIONS[run["format_version"] - 1 :]:
        migrate(run, tables)
    return run, tables


def _from_1_to_2(run: Record, tables: Tables) -> None:
    """Version 2 added a verdict, yearly figures, the regimes' features and a live run's state."""
    match run["kind"]:
        case "backtest":
            run |= _verdict(run, tables["equity"])
            tables["yearly"] = _yearly(tables["equity"], tables["trades"])
        case "sweep":
            from portclust.api.sweep_result import varied_settings

            run |= {"alarms": [], "remarks": [], "varied": varied_settings(run["grid"]["decision"])}
        case "regimes" if run["settings"]["regime_features"] == "returns":
            returns = tables["weeks"]["close"].pct_change()
            weeks = range(run["settings"]["regime_weeks"])
            features = {f"return_{back}": returns.shift(back) for back in weeks}
            tables["features"] = pd.DataFrame(features).dropna()
        case "weights":
            run["state"] = _state(run, tables["weights"].set_index("ticker")["weight"])


def _from_2_to_3(run: Record, tables: Tables) -> None:
    """Version 3 added flows, and so the unit value. Without flows, that is the equity.

    It also records `return_days`, and which sentences of the verdict are about the method.
    """
    if run["kind"] == "weights" and "orders" in tables and run.get("cash_after") is not None:
        _snapshot(run, tables)
    if run["kind"] == "backtest":
        tables["unit_value"], run["data"]["return_days"] = tables["equity"].copy(), 1
        on_method = (line for line in run["verdict"] if re.search(r" linkage[,:]|^The gate", line))
        run["method_verdict"] = list(on_method)


MIGRATIONS = (_from_1_to_2, _from_2_to_3)


def _verdict(run: Record, equity: pd.DataFrame) -> Record:
    """The sentences that a report opens with, from version 1's findings and notes."""
    from portclust.market.notes import Note
    from portclust.results.digest import digest
    from portclust.results.verdict import alarms

    name, dates = equity.columns[0], equity.index
    notes = [Note(**note) for note in run["notes"]]
    first = alarms(name, [note for note in notes if note.strategy == name])
    return {
        "description": f"{run['data']['tickers']:,} stocks, {dates[1]:%Y-%m-%d} to "
        f"{dates[-1]:%Y-%m-%d}",
        "roles": dict.fromkeys(("hausdorff", "single", "complete", "average", "ward"), "linkage")
        | {f"{name}-ungated": "ungated", name: "own"},
        "benchmark": None,
        "alarms": first,
        "verdict": [*first, *run["findings"]],
        "caveats": [
            *digest([note for note in notes if note.strategy in (None, name)]),
            VERSION_1_CAVEAT,
        ],
        "remarks": digest(notes),
    }


def _state(run: Record, weights: pd.Series) -> Record:
    """A live run's state as one tranche, from its weights after the gate."""
    date, exposure = run["trade_date"], run["exposure"]
    shares = (weights / weights.sum()).to_dict()
    tranche = {
        **dict.fromkeys(("chosen_on", "valued_on"), date),
        **dict.fromkeys(("chosen", "weights"), shares),
        "picks": list(shares),
        "scale": float(weights.sum() / exposure) if exposure else 1.0,
        "exposure": exposure,
        "capital": 1.0,
    }
    return dict.fromkeys(("date", "traded_on", "origin"), date) | {"tranches": [tranche]}


def _snapshot(run: Record, tables: Tables) -> None:
    """A live run's holdings, from its orders. The shares of a stock without an order are NaN."""
    orders, weights = (tables[name].set_index("ticker") for name in ("orders", "weights"))
    known = orders[["held", "shares", "price"]].rename(columns={"shares": "ordered"})
    table = known.join(weights, how="outer").fillna({"ordered": 0.0, "weight": 0.0})
    table["share_value"] = table["price"].fillna(0.0)
    table = table.assign(age=0, pending=False, priced=True, filled=0.0, own_trade=0.0)
    costs = float(orders["cost"].sum()) if "cost" in orders else 0.0
    tables["holdings"] = table.reset_index()
    run["snapshot"] = {
        "trade_date": run["trade_date"],
        "price_date": run["last_price_date"],
        "cash": run["cash_after"] + float(orders["value"].sum()) + costs,
        "costs": costs,
        "unit": 1.0,
        "foreign_cash": {},
    } | dict.fromkeys(("fx_gain", "flow", "transfer", "dividends_due"), 0.0)


def _yearly(equity: pd.DataFrame, trades: pd.DataFrame) -> pd.DataFrame:
    """Its only costs were those of trades."""
    parts = {}
    for name, curve in equity.items():
        own, years = trades[trades["strategy"] == name], curve.index.year[1:]
        worth = curve.where(curve > 0, np.inf)[own["date"]].to_numpy()
        traded = own["value"].abs() * (own["reason"] != "delisted") / 2
        shares = pd.DataFrame({"turnover": traded / worth, "costs": own["cost"] / worth})
        growth = pd.Series(1 + returns_of(curve.to_numpy())).groupby(years).prod()
        sums = shares.groupby(pd.DatetimeIndex(own["date"]).year).sum()
        parts[name] = (growth - 1).to_frame("return").join(sums).fillna(0.0)
    return pd.concat(parts, names=["strategy", "year"]).reset_index()
