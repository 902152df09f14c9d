"""What a folder of format version 1 lacks for a report, as far as it follows from the rest."""

from typing import Any

import numpy as np
import pandas as pd

from portclust._util.arrays import returns_of

Tables = dict[str, pd.DataFrame]
OLD = "This folder has format version 1. Its tests are as they were then, and it has fewer tables."


def sentences(run: dict[str, Any], tables: Tables) -> dict[str, Any]:
    """It has findings, and no verdict."""
    from portclust.api.sweep_result import varied_settings
    from portclust.market.notes import Note
    from portclust.results.audit import digest
    from portclust.results.verdict import alarms

    if run["kind"] == "sweep":
        return {"alarms": [], "remarks": [], "varied": varied_settings(run["grid"]["decision"])}
    if run["kind"] != "backtest":
        return {}
    name, dates = tables["equity"].columns[0], tables["equity"].index
    notes = [Note(**note) for note in run["notes"]]
    first = alarms(name, [note for note in notes if note.strategy == name])
    return {
        "description": f"{run['data']['tickers']:,} stocks, {dates[1]:%Y-%m-%d} to "
        f"{dates[-1]:%Y-%m-%d}",
        "alarms": first,
        "verdict": [*first, *run["findings"]],
        "caveats": [*digest([note for note in notes if note.strategy in (None, name)]), OLD],
        "remarks": digest(notes),
    }


def derived_tables(run: dict[str, Any], tables: Tables) -> Tables:
    if run["kind"] == "backtest":
        return {"yearly": _yearly(tables["equity"], tables["trades"])}
    if run["kind"] == "regimes" and run["settings"]["regime_features"] == "returns":
        returns = tables["weeks"].set_index("date")["close"].pct_change()
        weeks = range(run["settings"]["regime_weeks"])
        points = pd.DataFrame({f"return_{back}": returns.shift(back) for back in weeks})
        return {"features": points.dropna()}
    return {}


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
