"""The orders, in whole shares at the last prices, that take a real account to a target."""

from typing import NamedTuple

import numpy as np

from portclust._util.arrays import Bools, Floats, Ints
from portclust.trading.costs import Costs, expected_cost, fillable

OVERNIGHT = 0.03  # by default, this share of the value traded is kept in cash


class Position(NamedTuple):
    """An account on the eve of the trade day `row`. Arrays are over all stocks."""

    row: int
    shares: Floats
    prices: Floats
    """0 for a stock that is given no value."""
    cash: float

    @property
    def equity(self) -> float:
        return self.cash + float(self.shares @ self.prices)


class Orders(NamedTuple):
    shares: Floats
    """To buy, or if negative to sell."""
    costs: Floats
    waiting: Floats
    """The value that `max_participation` leaves for later days."""
    cash_after: float


def orders_for(
    now: Position, weights: Floats, costs: Costs, untouched: Bools, buffer: float | None
) -> Orders:
    """`buffer` is the share of equity that stays in cash, however much the target invests."""
    if buffer is None:
        traded = np.abs(orders_for(now, weights, costs, untouched, 0.0).shares) @ now.prices
        buffer = OVERNIGHT * float(traded) / now.equity
    if (invested := weights.sum()) > 1 + 1e-9:  # An account that borrows has no cash to keep.
        buffer = 0.0
    elif invested > 1 - buffer:
        weights = weights * (1 - buffer) / invested

    held = now.shares * now.prices
    stocks = np.flatnonzero(((weights != 0) | (held != 0)) & ~untouched)
    left = value_after_costs(costs, now.row, stocks, weights, held, now.equity)
    shares, waiting = np.zeros((2, len(weights)))
    for stock in stocks.tolist():
        shares[stock], waiting[stock] = _order(now, costs, stock, weights[stock] * left)

    # Sales that wait or are left out raise no cash, so purchases go only as far as there is some.
    orders = _priced(now, costs, shares, waiting)
    shortfall = (buffer + min(1 - weights.sum(), 0.0)) * left - orders.cash_after
    if shortfall > 1e-9 * left and (bought := shares.clip(0) @ now.prices):
        fewer = np.floor(shares * max(0.0, 1 - shortfall / bought))
        fewer[fewer * now.prices < costs.min_trade] = 0.0
        orders = _priced(now, costs, np.where(shares > 0, fewer, shares), waiting)
    return orders


def _order(now: Position, costs: Costs, stock: int, value: float) -> tuple[float, float]:
    """The shares that leave a position no larger than `value`, and the value that must wait.

    A fraction of a share is traded only to close a position.
    """
    price, held = now.prices[stock], now.shares[stock]
    change = value / price - held
    if abs(change - round(change)) < 1e-9:
        change = round(change)
    shares = np.floor(change) if value > 0 else np.ceil(change)
    closes = (held + shares) * value <= 0
    shares = -held if closes else shares
    size = abs(shares) * price
    if size < costs.min_trade and not closes:
        return 0.0, 0.0
    if (allowed := fillable(costs, now.row, stock, size)) < size:
        shares = np.sign(shares) * np.floor(allowed / price)
    return float(shares), size - abs(shares) * price


def _priced(now: Position, costs: Costs, shares: Floats, waiting: Floats) -> Orders:
    values, paid = shares * now.prices, np.zeros(len(shares))
    for stock in np.flatnonzero(shares).tolist():
        paid[stock] = expected_cost(costs, now.row, stock, abs(values[stock]))
    return Orders(shares, paid, waiting, now.cash - float(values.sum() + paid.sum()))


def value_after_costs(
    costs: Costs, row: int, stocks: Ints, weights: Floats, held: Floats, value: float
) -> float:
    """What is left of `value` once the positions `held` have become `weights` of what is left.

    Those two are given for all stocks, of which only `stocks` trade.
    """
    left = max(value, 0.0)
    for _ in range(50):  # At ordinary costs, each round gains three digits.
        paid = 0.0
        for stock in stocks:
            paid += expected_cost(costs, row, stock, abs(weights[stock] * left - held[stock]))
        before, left = left, max(value - paid, 0.0)
        if abs(left - before) <= 1e-15 * left:
            break
    return left
