"""The orders that take an account to a target on its next day, from the backtest's own sizer."""

from typing import NamedTuple

import numpy as np

from portclust._util.arrays import Bools, Floats
from portclust._util.compiled import kernel
from portclust.trading.costs import Costs, adv, expected_cost
from portclust.trading.flows import steer_flow
from portclust.trading.ledger import Ledger
from portclust.trading.records import PARTICIPATION, Book, Targets
from portclust.trading.sizing import set_target, size_orders

OVERNIGHT = 0.03  # by default, this share of the value traded is kept in cash


class Orders(NamedTuple):
    """A day's orders. Arrays are over all stocks, and amounts are at the last closes."""

    shares: Floats
    """To buy, or if negative to sell."""
    costs: Floats
    """What each order is expected to cost."""
    waiting: Floats
    """The value that `max_participation` leaves for later days."""
    participation: Floats
    """Each order's share of the stock's average daily traded value (ADV); 0 without volume."""
    cash_after: float
    """After the orders and their costs."""


def orders(
    ledger: Ledger,
    weights: Floats,
    *,
    untouched: Bools | None = None,
    buffer: float | None = None,
    flow: float | None = None,
) -> Orders:
    """Orders in lots of at least one share, which never overdraw. The ledger is not changed.

    Parameters
    ----------
    ledger
        The account, with its costs and lot sizes.
    weights
        The target for each stock, as a share of equity. The rest is cash.
    untouched
        The stocks that get no order. Nor does one that was halted at the last close.
    buffer
        The share of equity that stays in cash against overnight moves, however much the target
        invests (default: 3% of the value traded).
    flow
        On a day without a rebalance, a deposit or (negative) a withdrawal, which the ledger's cash
        already shows. It buys what is below its target, or sells what is above, and no more.
    """
    prices, held = ledger.prices, ledger.shares
    if buffer is None:
        trial = orders(ledger, weights, untouched=untouched, buffer=0.0, flow=flow)
        buffer = OVERNIGHT * float(np.abs(trial.shares) @ prices) / ledger.equity
    if (invested := weights.sum()) > 1 + 1e-9:  # An account that borrows has no cash to keep.
        buffer = 0.0

    book = Book.in_cash(ledger.cash, ledger.row + 1, 1, len(held))
    now, stocks, (claims,) = book.now, book.stocks, book.claims
    now.equity, now.buffer, now.flow = ledger.equity, buffer * ledger.equity, flow or 0.0
    stocks["shares"], stocks["after"], stocks["price"], stocks["tradable"] = (
        held,
        held,
        prices,
        True,
    )
    halted = ~ledger.panel.tradable[ledger.row] | (prices == 0)
    stocks["untouched"] = halted if untouched is None else halted | untouched
    claims["shares"] = held
    claims["weight"] = (
        weights * (1 - buffer) / invested if buffer and invested > 1 - buffer else weights
    )
    book.reserves[0] = ledger.cash - now.flow

    target = Targets.single(now.row, claims["weight"])
    paid, volumes = np.zeros(len(held)), np.full(len(held), np.inf)
    if flow != 0:
        _size(book, ledger.terms.costs, np.maximum(ledger.terms.lots, 1.0), target, paid, volumes)

    shares = stocks["after"] - held
    whole = np.abs(shares - shares.round()) < 1e-9  # What the subtraction has blurred.
    shares = np.where(whole & (stocks["after"] != 0), shares.round(), shares)
    limited = stocks["obstacle"] == PARTICIPATION
    waiting = np.abs(stocks["target"] - stocks["after"]) * prices * limited
    cash_after = ledger.cash - float(shares @ prices + paid.sum())
    return Orders(shares, paid, waiting, np.abs(shares) * prices / volumes, cash_after)


@kernel
def _size(
    book: Book, costs: Costs, lots: Floats, target: Targets, paid: Floats, volumes: Floats
) -> None:
    """As `run_days` sizes a day. Each order's cost goes into `paid`, and its ADV into `volumes`."""
    if book.now.flow != 0:
        steer_flow(book, costs)
    else:
        set_target(book, costs, target, target.starts[0])
    size_orders(book, costs, lots)
    for column in range(len(book.stocks)):
        stock = book.stocks[column]
        value = abs(stock.after - stock.shares) * stock.price
        paid[column] = expected_cost(costs, book.now.row, column, value)
        volumes[column] = adv(costs, book.now.row, column)
