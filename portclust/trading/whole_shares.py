"""Orders in whole shares that never spend more than there is."""

import numpy as np
import pandas as pd

from portclust._util.arrays import Floats
from portclust.errors import DataError
from portclust.market.panel import Panel


def whole_share_orders(
    weights: Floats, held: Floats, prices: Floats, cash: float, cost: float
) -> Floats:
    """The shares to buy, or if negative to sell.

    No position ends above its target, which holds for the value after costs, so the cash always
    suffices. A fraction of a share is traded only to close a position.
    """
    value = after = cash + held @ prices
    for _ in range(20):
        after = value - cost * np.abs(weights * after - held * prices).sum()
    return np.maximum(np.floor(weights * np.maximum(after, 0.0) / prices - held), -held)


def order_table(
    panel: Panel, weights: pd.Series, holdings: dict[str, float], cash: float, cost: float
) -> tuple[pd.DataFrame, float, list[str]]:
    """The orders at the last prices, the cash left, and the targets that rounding halves."""
    tickers = weights.index.union([t for t in holdings if holdings[t]]).rename("ticker")
    held = np.array([holdings.get(ticker, 0.0) for ticker in tickers], np.float64)
    prices = panel.closes[-1, panel.tickers.get_indexer(tickers)]
    if cash + held @ prices * (1 - cost) <= 0:
        raise DataError("The holdings and the cash are worth nothing, so nothing can be bought.")
    wanted = weights.reindex(tickers, fill_value=0.0).to_numpy()
    shares = whole_share_orders(wanted, held, prices, cash, cost)
    values = shares * prices
    columns = {
        "action": np.where(shares > 0, "buy", "sell"),
        "shares": shares,
        "price": prices,
        "value": values,
        "held": held,
        "target": held + shares,
    }
    orders = pd.DataFrame(columns, tickers)[shares != 0]
    left = float(cash - values.sum() - cost * np.abs(values).sum())
    positions = (held + shares) * prices
    short = tickers[positions < wanted * (left + positions.sum()) / 2].tolist()
    return orders.sort_values("action", ascending=False, kind="stable"), left, short
