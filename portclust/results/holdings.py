"""What a run really held."""

import numpy as np
import pandas as pd

from portclust.trading.runs import Run


def holdings_table(run: Run) -> pd.DataFrame:
    """By ticker, largest first: `weight` (share of equity), `value`, and each group's label."""
    panel, (values,) = run.panel, run.positions(slice(-1, None))
    stocks = values.nonzero()[0]
    figures = {"weight": values[stocks] / run.fills.equity[-1], "value": values[stocks]}
    labels = {
        grouping: pd.array(np.asarray(labels)[stocks], "str")
        for grouping, labels in panel.groups.items()
        if grouping not in (*figures, "ticker")
    }
    table = pd.DataFrame(figures | labels, panel.tickers[stocks].rename("ticker"))
    return table.sort_values("weight", key=abs, ascending=False, kind="stable")
