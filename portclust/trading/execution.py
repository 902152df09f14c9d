"""vectorbt fills the ledger's orders. Its records give each trade's size and fee, and so the cash.

The ledger sizes the orders, values the positions, and adds what vectorbt has no notion of:
interest, the costs of holding, and flows. A run fails unless the two agree on equity on every row.

vectorbt walks every cell of a table of steps by columns, so that table is kept small. A column is a
slot, which a stock occupies only while it is held. A step is a run of sales, or of purchases.
"""

from typing import NamedTuple

import numpy as np

from portclust._util.arrays import Floats, Ints
from portclust._util.compiled import kernel
from portclust.trading.costs import HOLDING_COSTS, ORDER_COSTS, total
from portclust.trading.records import Book, History

WORTHLESS = 1e-200  # vectorbt refuses a price of 0
MAGNIFY = 2.0**40  # vectorbt ignores under 1e-12 shares; a power of two changes no digit


class Fills(NamedTuple):
    """A finished ledger: its orders as filled, and its rows from `first` on, in money."""

    orders: np.ndarray
    """ORDER records, in time order."""
    size: Floats
    """For each order, the shares bought, or if negative sold."""
    fees: Floats
    """For each order, all that it cost."""
    first: int
    """The panel's row on which equity starts: the one before the first trade day."""
    daily: np.ndarray
    """A DAY record for each row: its flow, its interest and its costs of holding."""
    equity: Floats
    """On each row, at the close."""
    invested: Floats
    """On each row, the value of the long positions, less that of the shorts."""
    unfilled: Floats
    """As in `History`."""
    ruined: int
    """The panel's row on which losses took the equity to zero, or else 0."""

    @property
    def rows(self) -> Ints:
        """The row of each order, counted from `first`."""
        return self.orders["row"] - self.first

    @property
    def values(self) -> Floats:
        """For each order, the amount paid for its shares: negative for a sale, and without fees."""
        return self.size * self.orders["price"]

    def positions(self, closes: Floats, rows: Ints, stocks: Ints) -> Floats:
        """The value held at the `closes` of past rows of the panel: `rows` by `stocks`.

        The ledger keeps no such table, so the orders are replayed. It equals `Ledger.positions`.
        """
        values, shares = np.zeros((len(rows), len(stocks))), np.zeros(closes.shape[1])
        stocks = np.array(stocks, np.int64)
        _value_positions(self.orders, closes, rows, rows.argsort(), stocks, shares, values)
        return values


def execute(book: Book, history: History, first: int) -> Fills:
    """Have vectorbt fill a ledger's orders, and check its cash against the ledger's.

    `first` is the row on which equity starts, the one before the first trade day.
    """
    orders, days, capital = (
        history.orders[: book.now.orders],
        history.days[first:],
        book.now.capital,
    )
    steps, slots = np.empty((2, len(orders)), np.int64)
    width = _place(orders, steps, slots, *np.full((3, len(book.stocks)), -1))
    size, fees = _simulate(orders, steps, slots, width, capital)

    paid = np.bincount(orders["row"] - first, size * orders["price"] + fees, len(days))
    received = days["flow"] + days["interest"] + days["written_off"] - total(days, HOLDING_COSTS)
    invested = np.array(days["invested"])
    equity = capital + (received - paid).cumsum() + invested
    if (gap := np.abs(equity - days["equity"]).max()) > 1e-7 * equity.max():
        raise RuntimeError(f"vectorbt's fills are {gap:g} off the ledger. Please report this.")
    equity[days["equity"] == 0] = 0.0  # Only the dust of rounding is left in a closed account.
    unfilled, ruined = history.unfilled[first:], int(book.now.ruined)
    return Fills(orders, size, fees, first, days, equity, invested, unfilled, ruined)


def _simulate(
    orders: np.ndarray, steps: Ints, slots: Ints, width: int, capital: float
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
    # vectorbt's cash earns nothing, takes no deposit and cannot be negative, so it is lent enough.
    values = orders["quantity"] * orders["price"]
    cash = capital + 2 * (values + rates * np.abs(values)).cumsum().max(initial=0)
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
        engine="auto",  # The one argument that would otherwise come from its global settings.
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
        slot, buys = slot_of[stock], orders[i].quantity > 0
        if buys != buying or last_step[slot] == step:
            step += 1
        steps[i], slots[i], last_step[slot] = step, slot, step
        buying = buys
        if shares == 0:
            vacant[vacancies], slot_of[stock] = slot, -1
            vacancies += 1
    return width


@kernel
def _value_positions(
    orders: np.ndarray,
    closes: Floats,
    rows: Ints,
    in_time_order: Ints,
    stocks: Ints,
    shares: Floats,
    values: Floats,
) -> None:
    """Replay the orders, and value the shares on each of the rows."""
    done = 0
    for k in in_time_order:
        while done < len(orders) and orders[done].row <= rows[k]:
            shares[orders[done].stock] = orders[done].shares
            done += 1
        for j in range(len(stocks)):
            if shares[stocks[j]] != 0:
                values[k, j] = shares[stocks[j]] * closes[rows[k], stocks[j]]
