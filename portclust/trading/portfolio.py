"""A run's fills as a vectorbt Portfolio on every row. Importing this imports vectorbt."""

from typing import Any

import numpy as np
import pandas as pd
import vectorbt as vbt
from vectorbt.portfolio.enums import OrderSide, log_dt, order_dt

from portclust.market.panel import levels_on
from portclust.trading.costs import HOLDING_COSTS, total
from portclust.trading.runs import Run

CASH = "(cash)"


def daily_portfolio(run: Run) -> vbt.Portfolio:
    """Over the stocks ever traded. Cash that earns or pays anything is a further column."""
    panel, fills = run.panel, run.fills
    done = fills.size != 0
    orders, size, fees, row = (
        fills.orders[done],
        fills.size[done],
        fills.fees[done],
        fills.rows[done],
    )
    traded = np.unique(orders["stock"]) if len(orders) else np.array([0])
    dates = panel.dates[fills.first :]
    close = pd.DataFrame(panel.closes[fills.first :, traded], dates, panel.tickers[traded])
    column, price = traded.searchsorted(orders["stock"]), orders["price"]

    index = run.cash_levels
    charges = total(fills.carry, HOLDING_COSTS) - fills.carry["written_off"]
    if run.cash_returns.any() or charges.any():
        close[_unlike(CASH, panel.tickers)] = index
        flow = np.bincount(row, -size * price - fees, len(dates))
        flow[0] += run.terms.capital
        days = np.flatnonzero((flow != 0) | (charges != 0))
        row, column = np.append(row, days), np.append(column, np.full(len(days), len(traded)))
        size = np.append(size, (flow - charges)[days] / index[days])
        price, fees = np.append(price, index[days]), np.append(fees, charges[days])

    records = np.zeros(len(row), order_dt)
    side = np.where(size > 0, OrderSide.Buy, OrderSide.Sell)
    fields = dict(idx=row, col=column, size=abs(size), price=price, fees=fees, side=side)  # noqa: C408
    sales_first = np.lexsort((size > 0, row))
    for field, values in fields.items():
        records[field] = values[sales_first]
    records["id"] = np.arange(len(row))
    # vectorbt's year is 365 days, so a row of this length makes it the right number of rows.
    wrapper = vbt.ArrayWrapper.from_obj(
        close,
        freq=pd.Timedelta(days=365) / panel.periods_per_year,
        group_by=pd.Index([run.name] * close.shape[1], name="strategy"),
    )
    levels = pd.Series(levels_on(panel.yardstick, panel.days[fills.first :]))
    levels.iloc[0] = np.nan  # It is bought at the first trade day's close, as the stocks are.
    kind = _beside(levels.bfill().ffill().to_numpy())
    cash = np.array([run.terms.capital])
    return kind(wrapper, close, records, np.zeros(0, log_dt), cash, cash_sharing=True)


def _unlike(name: str, tickers: pd.Index) -> str:
    return _unlike(f"({name})", tickers) if name in tickers else name


def _beside(levels: np.ndarray) -> type[vbt.Portfolio]:
    """A Portfolio whose benchmark is this index. vectorbt's own holds every stock ever traded."""

    class Portfolio(vbt.Portfolio):
        def benchmark_value(self, group_by: Any = None, wrap_kwargs: Any = None, **_: Any) -> Any:
            cash = np.atleast_1d(self.get_init_cash(group_by=group_by))
            values = np.outer(levels / levels[0], cash)
            return self.wrapper.wrap(values, group_by=group_by, **wrap_kwargs or {})

    return Portfolio
