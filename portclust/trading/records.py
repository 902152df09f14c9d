"""The ledger's records, laid out for its compiled kernels. Amounts are in the account's currency.

`Ledger` is their face. Stocks are numbered as the panel's columns, and days as its rows.
"""

from typing import Any, NamedTuple

import numpy as np

from portclust._util.arrays import Bools, Floats, Ints, record_type
from portclust.trading.costs import HOLDING_COSTS, ORDER_COSTS

NOISE = 1e-13  # a smaller amount, as a share of equity, is floating-point error


def _codes(names: tuple[str, ...]) -> Any:
    """numpy's integers, because numba compiles a function again for each literal that it gets."""
    return np.arange(len(names))


# Why an order was filled on its day. Those from DELISTED on are forced, and are not turnover.
REASONS = ("rebalance", "after_halt", "waited", "flow", "rule", "delisted", "ruin")
REBALANCE, AFTER_HALT, WAITED, FLOW, RULE, DELISTED, RUIN = _codes(REASONS)
# What keeps a position from its target. After a halt or the participation limit, the order waits.
OBSTACLES = ("none", "halt", "participation", "min_trade", "lots", "cash")
NO_OBSTACLE, HALT, PARTICIPATION, MIN_TRADE, LOTS, CASH = _codes(OBSTACLES)


# An order of `quantity` shares leaves a position of `shares`. Its costs are fractions of its value.
ORDER = record_type(("row", "stock", "reason"), ("quantity", "shares", "price", *ORDER_COSTS))
DAY = record_type(
    (
        "holdings",  # the number of positions at the close
        "active",  # whether any order was open
    ),
    (
        "flow",  # paid in, or if negative, out
        "interest",
        *HOLDING_COSTS,
        "written_off",  # the debt that ruin leaves
        "invested",  # the value of the long positions, less that of the shorts
        "equity",
    ),
)
STOCK = record_type(
    (
        "tradable",  # today
        "untouched",  # whether it gets no orders at all
        "queued",  # whether its order is open
        "obstacle",
        "sold_row",  # the last on which a rule sold it
    ),
    (
        "price",  # today's
        "shares",  # held
        "value",  # of the shares held, at the last close
        "target",  # the shares that all the tranches together ask for
        "weight",  # with `released`, the sizer's input to `net_of_costs`
        "released",
        "exact",  # the position after today's order, before it is rounded to lots
        "after",  # the same, after rounding
        "rounded_up",  # the same, with one more lot
        "priority",  # for that lot: the value by which `exact` is past halfway to it
    ),
)
# What one tranche asks for of one stock: its last target weight, and the shares, in fractions.
CLAIM = record_type((), ("weight", "shares"))
TOTALS = record_type(
    (
        "row",  # the day being traded, or between calls the next
        "target_row",  # that of the last target that moved a tranche
        "exits",  # the delistings so far
        "orders",  # the orders so far
        "waiting",  # the length of the queue
        "listed",  # the number of involved stocks
        "holdings",  # the number of positions
        "empty",  # whether withdrawals have taken everything
        "ruined",  # the row on which losses took everything, or 0
    ),
    (
        "capital",
        "cash",
        "equity",
        "shorts",  # their value, as a positive amount
        "flow",  # today's
        "buffer",  # cash that purchases may not spend
    ),
)


class Book(NamedTuple):
    """An account's state: all that the size of its next orders depends on."""

    now: Any
    """One record of TOTALS."""
    stocks: Any
    """A STOCK for each stock."""
    claims: Any
    """CLAIMs, tranches by stocks."""
    reserves: Floats
    """The cash that each tranche asks for. It is negative for one that borrows."""
    queue: Ints
    """Its first `now.waiting` entries are the stocks with open orders."""
    involved: Ints
    """Its first `now.listed` entries include, in order, each stock that is held, asked for or
    has an order. The day's work is on those alone."""
    is_involved: Bools
    """For each stock, whether it belongs in that list."""
    scratch: Ints
    """Room for a list of stocks."""

    @classmethod
    def in_cash(cls, cash: float, row: int, tranches: int, count: int) -> "Book":
        """An account on the eve of a row, which holds none of `count` stocks."""
        now, stocks = np.zeros(1, TOTALS)[0], np.zeros(count, STOCK)
        now.row, now.capital, now.cash, now.equity = row, cash, cash, cash
        claims = np.zeros((tranches, count), CLAIM)
        now.listed, (queue, scratch) = count, np.zeros((2, count), np.int64)
        involved = np.arange(count), np.ones(count, bool)
        return cls(now, stocks, claims, np.zeros(tranches), queue, *involved, scratch)


class History(NamedTuple):
    """What the ledger writes down as it goes."""

    orders: Any
    """Its first `now.orders` entries are the ORDERs so far, in time order."""
    days: Any
    """A DAY for each row."""
    unfilled: Floats
    """Rows by OBSTACLES by (to buy, to sell): on active days, the value left unfilled."""
    held: Ints
    """Its first `now.holdings` entries are the stocks held."""

    @classmethod
    def blank(cls, rows: int, stocks: int) -> "History":
        unfilled = np.zeros((rows, len(OBSTACLES), 2))
        return cls(np.empty(0, ORDER), np.zeros(rows, DAY), unfilled, np.zeros(stocks, np.int64))


# What is given for each row: the years and the return on cash since the row before, and the yearly
# rate that cash earned meanwhile.
CALENDAR = record_type((), ("years", "cash_return", "cash_rate"))
# A delisting, and what it pays for a share.
EXIT = record_type(("row", "stock"), ("price",))


class Market(NamedTuple):
    """What the ledger is given."""

    closes: Floats
    """Rows by stocks."""
    tradable: Bools
    """Rows by stocks."""
    calendar: Any
    """A CALENDAR record for each row."""
    exits: Any
    """EXITs in time order, and last, one that never comes."""


class Targets(NamedTuple):
    """Target weights, end to end. Target i has the entries from `starts[i]` to `starts[i + 1]`."""

    rows: Ints
    """For each target, its trade day."""
    traded: Ints
    """For each target, the one tranche that it moves; or a negative number (ALL) for all; or, if it
    only sells, a number that no tranche has."""
    starts: Ints
    tranches: Ints
    """For each entry, as are the next two."""
    stocks: Ints
    weights: Floats
    """After the gate, as shares of the entry's tranche. 0 is a rule's sale, in any tranche."""

    @classmethod
    def single(cls, row: int, weights: Floats) -> "Targets":
        """One target, on `row`, for an account of one tranche. `weights` has one for each stock."""
        stocks, (rows, traded) = np.flatnonzero(weights), np.array([[row], [-1]], np.int64)
        return cls(rows, traded, np.array([0, len(stocks)]), 0 * stocks, stocks, weights[stocks])
