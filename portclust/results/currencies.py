"""How much of a run's return and risk came from exchange rates."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from portclust.results.performance import CONSTANT, overlapping
from portclust.trading.runs import Run

COLUMNS = ["weight", "return", "risk_share"]


def currencies_table(run: Run) -> pd.DataFrame:
    """For each foreign currency that was held: its mean `weight`, `return` and `risk_share`.

    A row's currency return is what the holdings gained beyond their change in local prices, as a
    share of equity. `return` is the yearly sum of those. `risk_share` is their covariance with the
    run's `overlapping` returns, over the variance of the latter.
    """
    panel, stocks = run.panel, run.traded_stocks
    stocks = stocks[panel.currencies[stocks] != (panel.currency or "")]
    names, of_stock = np.unique(panel.currencies[stocks], return_inverse=True)
    index = pd.Index(names.tolist(), name="currency")
    if not len(stocks):
        return pd.DataFrame(index=index, columns=COLUMNS, dtype=float)

    weights = run.weights(slice(-1), stocks)
    closes, local = (p[run.fills.first :, stocks] for p in (panel.closes, panel.local_closes))
    beyond_local = np.nan_to_num(closes[1:] / closes[:-1] - local[1:] / local[:-1])
    members = np.eye(len(names))[of_stock]
    gains = (weights * beyond_local) @ members

    total, parts = (overlapping(returns, panel.return_days) for returns in (run.returns, gains))
    risk = np.full(len(names), np.nan)
    if len(total) > 1 and total.std() > CONSTANT:
        risk = (total - total.mean()) @ parts / (len(total) * total.var())
    columns = weights.mean(axis=0) @ members, gains.sum(axis=0) / run.years, risk
    table = pd.DataFrame(dict(zip(COLUMNS, columns, strict=True)), index)
    return table.sort_values("weight", ascending=False, kind="stable")


def on_currencies(table: pd.DataFrame, currency: str | None) -> Iterator[str]:
    """A `currencies_table` in a sentence. `currency` is the account's."""
    if table.empty:
        return
    weight, gain, risk = table[COLUMNS].sum()
    effect = f"{'added' if gain >= 0 else 'cost'} {100 * abs(gain):.1f} points of return a year"
    share = f"made up {risk:.0%} of its variance" if risk >= 0 else "lowered its risk"
    yield (
        f"On average, {weight:.0%} of it was in currencies other than {currency}, most of all "
        f"{table.index[0]}. Exchange rates {effect}, and {share}."
    )
