"""The one order sizer, for backtests and live orders: from target weights to shares.

`set_target` turns weights into the shares that each tranche asks for, net of costs, and opens an
order for each stock that this affects. `size_orders` then says how much of each fills today.
"""

import numpy as np

from portclust._util.arrays import Floats, Ints
from portclust._util.compiled import helper
from portclust.trading.costs import Costs, expected_cost, fillable
from portclust.trading.lots import cash_needed, round_down, round_up_together
from portclust.trading.records import (
    CASH,
    HALT,
    MIN_TRADE,
    NO_OBSTACLE,
    NOISE,
    PARTICIPATION,
    Book,
    Targets,
)

# While a sale is pending, purchases fill only from the cash on hand. If that is under this share
# of equity, they wait too.
LEAST_CASH = 1e-3


@helper
def close_positions(book: Book, targets: Targets, target: int) -> None:
    """Ask for a target's sales, whose proceeds stay with their tranches as cash."""
    for entry in range(targets.starts[target], targets.starts[target + 1]):
        if targets.weights[entry] == 0:
            tranche, column = targets.tranches[entry], targets.stocks[entry]
            claim, stock = book.claims[tranche, column], book.stocks[column]
            book.reserves[tranche] += claim.shares * stock.price
            claim.weight = claim.shares = 0.0
            stock.sold_row = book.now.row
            open_order(book, column)


@helper
def set_target(book: Book, costs: Costs, targets: Targets, target: int) -> None:
    """Work out the shares that a target asks for. Tranches that it does not move keep theirs."""
    now, stocks, claims, traded = book.now, book.stocks, book.claims, targets.traded[target]
    first, end = targets.starts[target], targets.starts[target + 1]
    part = 1 / len(claims) if traded < 0 else 1.0
    now.target_row = now.row

    free = now.equity
    for tranche in range(len(claims)):
        if traded < 0 or traded == tranche:
            for column in book.involved[: book.now.listed]:
                claim = claims[tranche, column]
                if claim.shares != 0:
                    open_order(book, column)
                claim.weight = claim.shares = 0.0
        else:
            free -= tranche_value(book, tranche)
    for entry in range(first, end):
        open_order(book, targets.stocks[entry])

    for place in range(now.waiting):
        stock = stocks[book.queue[place]]
        stock.weight = 0.0
        stock.released = (stock.shares - target_shares(book, book.queue[place])) * stock.price
    for entry in range(first, end):
        stocks[targets.stocks[entry]].weight += part * targets.weights[entry]
    capital = part * net_of_costs(book, costs, book.queue, now.waiting, max(free, 0.0))

    for tranche in range(len(claims)):
        if traded < 0 or traded == tranche:
            book.reserves[tranche] = capital
    for entry in range(first, end):
        tranche, column = targets.tranches[entry], targets.stocks[entry]
        claim = claims[tranche, column]
        claim.weight = targets.weights[entry]
        claim.shares = claim.weight * capital / stocks[column].price
        book.reserves[tranche] -= claim.weight * capital


@helper
def size_orders(book: Book, costs: Costs, lots: Floats | None) -> None:
    """Give each open order its position `after` today, and the `obstacle` to the rest of it.

    Sales come first. Purchases are cut, all by one factor, to what the cash then pays for.
    `lots` has the shares in each stock's lot, or 0 for fractions.
    """
    now, dust = book.now, NOISE * book.now.equity
    planned_cash = 0.0
    for tranche in range(len(book.reserves)):
        planned_cash += book.reserves[tranche]
    spare = now.cash - min(planned_cash, now.buffer)
    purchases, their_costs, sales_obstacle = 0.0, 0.0, CASH

    for place in range(now.waiting):
        column = book.queue[place]
        stock = book.stocks[column]
        stock.target = target_shares(book, column)
        stock.exact = stock.after = stock.rounded_up = stock.shares
        gap = stock.target - stock.shares
        value = abs(gap) * stock.price
        pays_withdrawal = gap < 0 and now.flow < 0 and spare < 0
        if value == 0 or (value < dust and stock.target != 0):
            stock.obstacle = NO_OBSTACLE
        elif value < costs.min_trade and stock.target != 0 and not pays_withdrawal:
            stock.obstacle = MIN_TRADE
        elif not stock.tradable:
            stock.obstacle = HALT
        else:
            today = fillable(costs, now.row, column, value)
            stock.obstacle = NO_OBSTACLE if today == value else PARTICIPATION
            stock.exact = stock.target if today == value else stock.shares + gap * today / value
            if gap < 0:
                stock.after = stock.exact
                if lots is not None:
                    round_down(stock, costs, now.row, column, lots[column])
                spare -= cash_needed(stock, costs, now.row, column, stock.after)
            else:
                purchases += today
                their_costs += expected_cost(costs, now.row, column, today)
        if gap < 0 and must_wait(stock.obstacle):
            sales_obstacle = stock.obstacle

    budget, affordable = max(spare - their_costs, 0.0), 1.0
    if purchases > budget + dust:
        worthwhile = sales_obstacle == CASH or budget > LEAST_CASH * now.equity
        affordable = budget / purchases if worthwhile else 0.0
    for place in range(now.waiting):
        column = book.queue[place]
        stock = book.stocks[column]
        if stock.exact > stock.shares:
            if affordable < 1:  # The rest waits only if a pending sale will bring more cash.
                size = affordable * (stock.exact - stock.shares)
                too_small = size * stock.price <= max(costs.min_trade, dust)
                stock.exact = stock.shares + (0.0 if too_small else size)
                stock.obstacle = sales_obstacle
            stock.after = stock.exact
            if lots is not None:
                round_down(stock, costs, now.row, column, lots[column])
                spare -= cash_needed(stock, costs, now.row, column, stock.after)
    if lots is not None:
        round_up_together(book, costs, spare + dust)


@helper
def net_of_costs(book: Book, costs: Costs, columns: Ints, count: int, money: float) -> float:
    """The amount x that `money` invests once the orders are paid for: x + costs(x) = money.

    Each of the first `count` columns trades `weight` * x - `released`. For negative `money`, x is
    negative too: it is what must be sold to raise that much.
    """
    lower = 0.0 if money >= 0 else -np.inf
    left = money
    for _ in range(50):  # At ordinary costs, each round gains three digits.
        paid = 0.0
        for place in range(count):
            stock = book.stocks[columns[place]]
            value = abs(stock.weight * left - stock.released)
            paid += expected_cost(costs, book.now.row, columns[place], value)
        before, left = left, max(money - paid, lower)
        if abs(left - before) <= 1e-15 * abs(left):
            break
    return left


@helper
def must_wait(obstacle: int) -> bool:
    """Whether the rest of an order stays open for the following days."""
    return obstacle in (HALT, PARTICIPATION)


@helper
def target_shares(book: Book, column: int) -> float:
    """The shares that all the tranches ask for: their orders are netted."""
    shares = 0.0
    for tranche in range(len(book.claims)):
        shares += book.claims[tranche, column].shares
    return shares


@helper
def tranche_value(book: Book, tranche: int) -> float:
    """What the shares and the cash that a tranche asks for are worth today."""
    value = book.reserves[tranche]
    for column in book.involved[: book.now.listed]:
        shares = book.claims[tranche, column].shares
        if shares != 0:
            value += shares * book.stocks[column].price
    return float(value)


@helper
def open_order(book: Book, column: int) -> None:
    stock = book.stocks[column]
    if not (stock.queued or stock.untouched):
        book.queue[book.now.waiting], stock.queued = column, True
        book.now.waiting += 1
