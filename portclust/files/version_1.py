"""The tables of format version 1, which recorded neither types nor checksums.

Types follow from the columns' names. Damage shows in a broken row, or where tables disagree.
"""

import math
from collections.abc import Iterator
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from portclust.files.manifest import MANIFEST

TEXT = ("strategy", "ticker", "against", "sector", "account", "error", "name", "period")
NO_TEXT = ("equity", "ranks")  # Their columns may have those names, and hold numbers.
INDEX = {
    "attribution": "step",
    "break_even": "against",
    "centres": "hindsight_class",
    "equity": "date",
    "overview": "period",
    "ranks": "figure",
    "seeds": "start",
    "summary": "strategy",
    "trials": "trial",
    "weeks": "date",
}
Tables = dict[str, pd.DataFrame]


def is_whole(content: bytes) -> bool:
    """Whether every row has all its cells and its end."""
    try:
        csv.read_csv(BytesIO(content), parse_options=csv.ParseOptions(newlines_in_values=True))
    except pa.ArrowInvalid:
        return False
    return content.endswith(b"\n")


def read_table(name: str, content: bytes) -> pd.DataFrame:
    table = pd.read_csv(
        BytesIO(content),
        dtype=None if name in NO_TEXT else dict.fromkeys(TEXT, "str"),
        keep_default_na=False,
        na_values=[""],
    )
    table.columns = table.columns.str.removeprefix("'")
    for label in table.select_dtypes("str"):
        column = table[label]
        table[label] = pd.to_datetime(column) if label == "date" else column.str.removeprefix("'")
    return table.set_index(INDEX[name]) if INDEX.get(name) in table else table


def disagreements(run: dict[str, Any], tables: Tables) -> Iterator[tuple[str, str]]:
    """Each file that is likely not as it was written, and what shows it."""
    for name, witness, agree in AGREEMENTS.get(run["kind"], ()):
        if name not in run["files"]:  # The sweep never finished.
            continue
        try:
            agreed = agree(run, tables)
        except (LookupError, TypeError, ValueError):  # A column is gone, or holds something else.
            agreed = False
        if not agreed:
            yield name, witness


def _equity_gives_the_summary(run: dict[str, Any], tables: Tables) -> bool:
    equity, summary = tables["equity"], tables["summary"]
    returns = (equity / equity.shift() - 1).fillna(0)[1:]
    volatility = returns.std() * run["data"]["periods_per_year"] ** 0.5
    return (
        equity.index[-1] == pd.Timestamp(run["data"]["last_date"])
        and _close(equity.iloc[-1], summary["final_equity"])
        and _close(volatility, summary["volatility"])
    )


def _trades_give_the_turnover(run: dict[str, Any], tables: Tables) -> bool:
    equity, summary = tables["equity"], tables["summary"]
    trades = tables["trades"][tables["trades"]["reason"] != "delisted"]
    rows = equity.index.get_indexer(trades["date"])
    worth = equity.to_numpy()[rows, summary.index.get_indexer(trades["strategy"])]
    traded = (trades["value"].abs() / np.where(worth > 0, worth, np.inf)).groupby(
        trades["strategy"]
    )
    years = (len(equity) - 1) / run["data"]["periods_per_year"]
    turnover = traded.sum().reindex(summary.index, fill_value=0) / 2 / years
    return _close(turnover, summary["turnover"])


def _purchases_have_weights(_: dict[str, Any], tables: Tables) -> bool:
    keys, trades = ["date", "strategy", "ticker"], tables["trades"]
    bought = trades[(trades["shares"] > 0) & (trades["strategy"] != "market")]
    return bought.empty or len(bought.merge(tables["weights"], on=keys)) == len(bought)


def _strategies_cluster_the_same_stocks(_: dict[str, Any], tables: Tables) -> bool:
    return tables["clusters"]["strategy"].value_counts().nunique() <= 1


def _the_gate_reads_to_the_end(run: dict[str, Any], tables: Tables) -> bool:
    if run["strategy"]["gate"] is False:
        return True
    weights = tables["weights"]
    targets = weights.loc[weights["strategy"] == tables["summary"].index[0], "date"]
    return set(targets) <= set(tables["regimes"]["date"])


def _every_baseline_is_tested(_: dict[str, Any], tables: Tables) -> bool:
    tested = tables["evidence"].query("measure == 'volatility'")["against"]
    return set(tables["summary"].index[1:]) <= set(tested)


def _every_trial_is_there(run: dict[str, Any], tables: Tables) -> bool:
    axes = [*run["grid"]["decision"].values(), *run["grid"]["account"].values()]
    return tables["trials"].index.tolist() == list(range(math.prod(map(len, axes))))


def _every_best_trial_is_assessed(_: dict[str, Any], tables: Tables) -> bool:
    best = tables["trials"][tables["trials"]["rank"] == 1]
    return _close(tables["assessment"]["sharpe"], best["shared_sharpe"])


def _close(ours: pd.Series, theirs: pd.Series) -> bool:
    if len(ours) != len(theirs):
        return False
    return np.allclose(ours.astype(float), theirs.astype(float), 1e-6, 1e-9, equal_nan=True)


AGREEMENTS = {
    "backtest": [
        ("equity.csv", "summary.csv", _equity_gives_the_summary),
        ("trades.csv", "summary.csv", _trades_give_the_turnover),
        ("weights.csv", "trades.csv", _purchases_have_weights),
        ("clusters.csv", "its other rows", _strategies_cluster_the_same_stocks),
        ("regimes.csv", "weights.csv", _the_gate_reads_to_the_end),
        ("evidence.csv", "summary.csv", _every_baseline_is_tested),
    ],
    "sweep": [
        ("trials.csv", MANIFEST, _every_trial_is_there),
        ("assessment.csv", "trials.csv", _every_best_trial_is_assessed),
    ],
}
