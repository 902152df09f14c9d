"""What a run holds at its last close."""

import numpy as np
import pandas as pd

from portclust.trading.runs import Run


def holdings_table(run: Run) -> pd.DataFrame:
    """By ticker, largest first: `weight` (share of equity), `value`, and each group's label."""
    panel, orders, equity = run.panel, run.fills.orders, run.fills.equity[-1]
    shares = pd.Series(orders["shares"]).groupby(orders["stock"]).last()  # after its last order
    shares = shares[(shares != 0) & (equity > 0)]
    stocks = shares.index.to_numpy()
    values = shares.to_numpy() * panel.closes[-1, stocks]
    figures = {"weight": values / equity, "value": values}
    labels = {
        grouping: pd.array(np.asarray(labels)[stocks], "str")
        for grouping, labels in panel.groups.items()
        if grouping not in (*figures, "ticker")
    }
    table = pd.DataFrame(figures | labels, panel.tickers[stocks].rename("ticker"))
    return table.sort_values("weight", key=abs, ascending=False, kind="stable")
