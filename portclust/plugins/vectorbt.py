"""A run's targets, laid out for a user's own call of vectorbt's `Portfolio.from_orders`."""

from typing import Any

import numpy as np
import pandas as pd

from portclust._util.arrays import Floats
from portclust.api.result import Result
from portclust.errors import SettingsError
from portclust.trading.costs import HOLDING_COSTS, ORDER_COSTS, total

LEAST_PRICE = 1e-11  # vectorbt cannot value a holding at less


def order_arguments(result: Result, name: str | None = None) -> dict[str, Any]:
    """Keywords with which `Portfolio.from_orders` gives a strategy's equity, costs and all.

    `size` holds the target weights, shrunk to leave the costs in cash: 0 for an exit, and NaN
    where there is no order. `price` differs from the close only for a delisting. Any of
    vectorbt's global settings that would change the fills is overridden by a further keyword.
    """
    from portclust.trading.portfolio import YEAR, undoing_settings

    run = result.run(name)
    panel, terms, fills, orders = run.panel, run.terms, run.fills, run.fills.orders
    if run.cash_returns.any():
        raise SettingsError(
            "from_orders pays no interest on cash. Drop cash_rate, or use result.portfolio()."
        )
    if run.flows.any():
        raise SettingsError("from_orders takes no deposits or withdrawals. Use result.portfolio().")
    borrows = (orders["shares"] < 0).any() or run.exposure.max() > 1 + 1e-9
    if borrows or any(fills.daily[kind].any() for kind in HOLDING_COSTS):
        raise SettingsError("from_orders neither lends nor charges fees. Use result.portfolio().")
    traded = np.unique(orders["stock"]) if len(orders) else np.array([0])
    close = pd.DataFrame(panel.closes, panel.dates, panel.tickers, copy=False).iloc[
        fills.first :, traded
    ]
    rows, columns = fills.rows, np.searchsorted(traded, orders["stock"])

    def table(values: Floats, otherwise: Any) -> pd.DataFrame:
        cells = np.full(close.shape, otherwise, np.float64)
        cells[rows, columns] = values
        return pd.DataFrame(cells, close.index, close.columns)

    before_costs = fills.equity + run.order_fees
    values = orders["shares"] * orders["price"]
    weights = np.divide(values, before_costs[rows], out=np.zeros(len(rows)), where=values > 0)
    return undoing_settings() | {
        "close": close,
        "size": table(weights, np.nan),
        "size_type": "targetpercent",
        "price": table(np.maximum(orders["price"], LEAST_PRICE), close.to_numpy()),
        "fees": table(total(orders, ORDER_COSTS), terms.costs.spread[traded]),
        "init_cash": terms.capital,
        "direction": "longonly",
        "group_by": True,
        "cash_sharing": True,
        "call_seq": "auto",  # sales first
        "freq": YEAR / panel.periods_per_year,
    }
