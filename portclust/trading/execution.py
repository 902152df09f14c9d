"""vectorbt executes the book's orders. Its records are the only source of trades, fees and equity.

It walks every cell of a table of steps by columns, so that table is kept small. A column is a
slot, which a stock occupies only while it is held. A step is a run of sales, or of purchases.
"""

from typing import NamedTuple

import numpy as np

from portclust._util.arrays import Floats, Ints
from portclust._util.compiled import kernel
from portclust.market.panel import Panel
from portclust.trading.book import Book
from portclust.trading.costs import HOLDING_COSTS, ORDER_COSTS, total

WORTHLESS = 1e-200  # vectorbt refuses a price of 0
MAGNIFY = 2.0**40  # vectorbt ignores under 1e-12 shares; a power of two changes no digit


class Fills(NamedTuple):
    """Each of the book's ORDERs with its signed size and its fee, and the rows from `first` on."""

    orders: np.ndarray
    size: Floats
    fees: Floats
    first: int
    carry: np.ndarray
    equity: Floats
    invested: Floats
    """The value of the stocks, less that of the shorts."""
    ruined: int
    """The row on which equity reached zero, or else 0."""

    @property
    def rows(self) -> Ints:
        """The row of each order, counted from `first`."""
        return self.orders["row"] - self.first

    @property
    def values(self) -> Floats:
        return self.size * self.orders["price"]


def execute(panel: Panel, book: Book, orders: np.ndarray, first: int) -> Fills:
    """`first` is the row on which equity starts, the one before the first trade day."""
    steps, slots = np.empty((2, len(orders)), np.int64)
    stocks = len(panel.tickers)
    width = _place(orders, steps, slots, np.zeros(stocks), *np.full((3, stocks), -1))
    carry, capital = book.carry[first:], book.now.capital
    # vectorbt's own cash earns no interest and cannot go below zero, so it is lent the difference.
    credit = carry["interest"].clip(0).sum() + book.now.overdraft
    size, fees = _simulate(orders, steps, slots, width, capital + credit)

    rows, closes = orders["row"] - first, panel.closes[first:]
    flows = carry["interest"] + carry["written_off"] - total(carry, HOLDING_COSTS)
    flows -= np.bincount(rows, size * orders["price"] + fees, len(closes))
    invested = np.zeros(len(closes))
    holders = np.zeros(width, np.int64)
    missed = _value(closes, orders, rows, slots, size, invested, np.zeros(width), holders)
    equity = capital + flows.cumsum() + invested
    if missed > 1e-7 * equity.max():
        raise RuntimeError(f"vectorbt left orders worth {missed:g} unfilled. Please report this.")
    if book.now.ruined:  # Only the dust of rounding is left.
        equity[book.now.ruined - first :] = invested[book.now.ruined - first :] = 0.0
    return Fills(orders, size, fees, first, carry, equity, invested, int(book.now.ruined))


def _simulate(
    orders: np.ndarray, steps: Ints, slots: Ints, width: int, cash: float
) -> tuple[Floats, Floats]:
    """The signed size and the fee of each order, from vectorbt's records."""
    from vectorbt.portfolio import dispatch
    from vectorbt.portfolio.enums import Direction, OrderSide, SizeType

    size, fees = np.zeros((2, len(orders)))
    if not len(orders):
        return size, fees
    shape, cells = (int(steps[-1]) + 1, width), steps * width + slots

    def table(values: np.ndarray, empty: float) -> np.ndarray:
        spread = np.full(shape, empty)
        spread.reshape(-1)[cells] = values
        return spread

    rates = total(orders, ORDER_COSTS).clip(max=1)
    records, _ = dispatch.simulate_from_orders(
        shape,
        group_lens=np.array([width]),
        init_cash=np.array([cash * MAGNIFY]),
        call_seq=np.arange(width)[None].repeat(shape[0], axis=0),
        size=table(orders["shares"] * MAGNIFY, np.nan),
        price=table(np.maximum(orders["price"], WORTHLESS), np.nan),
        size_type=np.asarray(SizeType.TargetAmount),
        direction=np.asarray(Direction.Both),
        fees=table(rates, 0.0) if np.ptp(rates) else np.asarray(rates[0]),
        max_orders=len(orders),
    )
    filled = table(np.arange(len(orders)), 0)[records["idx"], records["col"]]
    size[filled] = np.where(records["side"] == OrderSide.Buy, records["size"], -records["size"])
    fees[filled] = records["fees"]
    return size / MAGNIFY, fees / MAGNIFY


@kernel
def _place(
    orders: np.ndarray,
    steps: Ints,
    slots: Ints,
    position: Floats,
    slot_of: Ints,
    vacant: Ints,
    last_step: Ints,
) -> int:
    """Give each order its step and its slot, and return the number of slots."""
    width = vacancies = step = 0
    buying = True
    for i in range(len(orders)):
        stock, shares = orders[i].stock, orders[i].shares
        if slot_of[stock] < 0 and vacancies:
            vacancies -= 1
            slot_of[stock] = vacant[vacancies]
        elif slot_of[stock] < 0:
            slot_of[stock], width = width, width + 1
        slot, buys = slot_of[stock], shares > position[stock]
        if buys != buying or last_step[slot] == step:
            step += 1
        steps[i], slots[i], last_step[slot] = step, slot, step
        position[stock], buying = shares, buys
        if shares == 0:
            vacant[vacancies], slot_of[stock] = slot, -1
            vacancies += 1
    return width


@kernel
def _value(
    closes: Floats,
    orders: np.ndarray,
    rows: Ints,
    slots: Ints,
    sizes: Floats,
    invested: Floats,
    shares: Floats,
    holders: Ints,
) -> float:
    """Value the filled shares on every row. Return the worst gap between them and an order."""
    i, missed = 0, 0.0
    for row in range(len(closes)):
        while i < len(rows) and rows[i] == row:
            order, slot = orders[i], slots[i]
            shares[slot] += sizes[i]
            holders[slot] = order.stock
            missed = max(missed, abs(shares[slot] - order.shares) * order.price)
            i += 1
        value = 0.0
        for slot in range(len(shares)):
            if shares[slot] != 0:
                value += shares[slot] * closes[row, np.uint64(holders[slot])]
        invested[row] = value
    return missed
