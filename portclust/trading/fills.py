"""The third stage, and the only file that knows vectorbt: it fills the orders.

It sees only the steps that have orders, and prices in units of the cash index, which makes its
plain cash earn interest. Equity is then marked on every row from its fills.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from portclust._util.arrays import Floats, Ints
from portclust._util.compiled import kernel
from portclust.market.panel import Panel
from portclust.trading.orders import DELISTED, Orders
from portclust.trading.terms import Terms

if TYPE_CHECKING:
    import vectorbt as vbt

WORTHLESS = 1e-200  # vectorbt refuses a price of 0
MAGNIFY = 2.0**40  # vectorbt ignores under 1e-12 shares; a power of two changes no digit
CASH = "(cash)"


class Fills(NamedTuple):
    """The signed size and the fee of each order; equity and its invested part from `first` on."""

    orders: Orders
    size: Floats
    fees: Floats
    first: int
    equity: Floats
    invested: Floats


def fill(panel: Panel, terms: Terms, orders: Orders, first: int) -> Fills:
    """`first` is the row on which equity starts, the one before the first trade day."""
    index = terms.cash_index / terms.cash_index[first]
    slots = int(orders.slot.max(initial=0)) + 1
    size, fees = _simulate(orders, slots, index[orders.row], terms)
    marks = np.zeros((2, len(index) - first))
    missed = _mark(
        panel.closes[first:],
        index[first:],
        terms.capital,
        orders.row - first,
        orders.column,
        orders.slot,
        orders.shares,
        orders.price,
        size,
        fees,
        marks,
        np.zeros(slots),
        np.zeros(slots, np.int64),
    )
    if missed > 1e-7 * marks[0].max():
        raise RuntimeError(f"vectorbt left orders worth {missed:g} unfilled. Please report this.")
    return Fills(orders, size, fees, first, marks[0], marks[1])


def _simulate(orders: Orders, slots: int, index: Floats, terms: Terms) -> tuple[Floats, Floats]:
    from vectorbt.portfolio import dispatch
    from vectorbt.portfolio.enums import Direction, OrderSide, SizeType

    size, fees = np.zeros((2, len(orders.row)))
    if not len(size):
        return size, fees
    shape = (int(orders.step[-1]) + 1, slots)
    cells = orders.step * slots + orders.slot

    def table(values: np.ndarray, empty: float) -> np.ndarray:
        spread = np.full(shape, empty)
        spread.reshape(-1)[cells] = values
        return spread

    free = orders.reason == DELISTED
    records, _ = dispatch.simulate_from_orders(
        shape,
        group_lens=np.array([slots]),
        init_cash=np.array([terms.capital * MAGNIFY]),
        call_seq=np.arange(slots)[None].repeat(shape[0], axis=0),
        size=table(orders.shares * MAGNIFY, np.nan),
        price=table(np.maximum(orders.price / index, WORTHLESS), np.nan),
        size_type=np.asarray(SizeType.TargetAmount),
        direction=np.asarray(Direction.LongOnly),
        fees=table(terms.cost * ~free, 0.0) if free.any() else np.asarray(terms.cost),
        max_orders=len(size),
    )
    filled = table(np.arange(len(size)), 0)[records["idx"], records["col"]]
    size[filled] = np.where(records["side"] == OrderSide.Buy, records["size"], -records["size"])
    fees[filled] = records["fees"]
    return size / MAGNIFY, fees * index / MAGNIFY


def daily_portfolio(panel: Panel, terms: Terms, fills: Fills, name: str) -> "vbt.Portfolio":
    """The same fills as a vectorbt Portfolio on every row, over the stocks ever traded.

    Cash that earns interest is a further column, bought and sold free of cost.
    """
    import vectorbt as vbt
    from vectorbt.portfolio.enums import OrderSide, log_dt, order_dt

    orders, done = fills.orders, fills.size != 0
    traded = np.unique(orders.column) if len(done) else np.array([0])
    dates = panel.dates[fills.first :]
    close = pd.DataFrame(panel.closes[fills.first :, traded], dates, panel.tickers[traded])
    row, column = orders.row[done] - fills.first, np.searchsorted(traded, orders.column[done])
    size, price, fees = fills.size[done], orders.price[done], fills.fees[done]
    index = terms.cash_index[fills.first :] / terms.cash_index[fills.first]
    if (index != 1).any():
        close[CASH] = index
        flow = np.bincount(row, -size * price - fees, len(dates))
        flow[0] += terms.capital
        days = np.flatnonzero(flow)
        row, column = np.append(row, days), np.append(column, np.full(len(days), len(traded)))
        size, price = np.append(size, flow[days] / index[days]), np.append(price, index[days])
        fees = np.append(fees, np.zeros(len(days)))

    records = np.zeros(len(row), order_dt)
    side = np.where(size > 0, OrderSide.Buy, OrderSide.Sell)
    fields = {
        "idx": row,
        "col": column,
        "size": abs(size),
        "price": price,
        "fees": fees,
        "side": side,
    }
    sales_first = np.lexsort((size > 0, row))
    for field, values in fields.items():
        records[field] = values[sales_first]
    records["id"] = np.arange(len(row))
    # vectorbt's year is 365 days, so a row of this length makes it the right number of rows.
    wrapper = vbt.ArrayWrapper.from_obj(
        close,
        freq=pd.Timedelta(days=365) / panel.periods_per_year,
        group_by=pd.Index([name] * close.shape[1], name="strategy"),
    )
    cash = np.array([terms.capital])
    return vbt.Portfolio(wrapper, close, records, np.zeros(0, log_dt), cash, cash_sharing=True)


@kernel
def _mark(
    closes: Floats,
    index: Floats,
    cash: float,
    rows: Ints,
    columns: Ints,
    slots: Ints,
    goals: Floats,
    prices: Floats,
    sizes: Floats,
    fees: Floats,
    marks: Floats,
    shares: Floats,
    column_in: Ints,
) -> float:
    """Mark equity and its invested part. Return the value of the worst miss of an order's goal."""
    k, missed = 0, 0.0
    for row in range(len(closes)):
        while k < len(rows) and rows[k] == row:
            slot = slots[k]
            shares[slot], column_in[slot] = shares[slot] + sizes[k], columns[k]
            cash -= (sizes[k] * prices[k] + fees[k]) / index[row]
            miss = abs(shares[slot] - goals[k]) * prices[k]
            missed, k = miss if miss > missed else missed, k + 1
        invested = 0.0
        for slot in range(len(shares)):
            if shares[slot] != 0:
                invested += shares[slot] * closes[row, np.uint64(column_in[slot])]
        marks[0, row], marks[1, row] = invested + (cash * index[row] if cash > 0 else 0.0), invested
    return missed
