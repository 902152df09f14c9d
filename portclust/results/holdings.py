"""What a run really held."""

import numpy as np
import pandas as pd

from portclust._util.arrays import Floats, Ints
from portclust.trading.runs import Run


def weights_held(run: Run, rows: Ints) -> Floats:
    """The shares of equity really held at the closes of these rows of equity: rows by stocks."""
    return run.positions(rows) * run.share_of_equity(np.ones(len(rows)), rows)[:, None]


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
