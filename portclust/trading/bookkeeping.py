"""The ledger's day, compiled: interest, delistings, the flow, the target, the orders, the close."""

import numpy as np

from portclust._util.arrays import Floats, Ints
from portclust._util.compiled import helper, kernel
from portclust.trading.costs import Costs, cost_rates, holding_costs
from portclust.trading.flows import scale_tranches, steer_flow
from portclust.trading.records import (
    AFTER_HALT,
    DELISTED,
    FLOW,
    NO_OBSTACLE,
    NOISE,
    REBALANCE,
    RUIN,
    RULE,
    WAITED,
    Book,
    History,
    Market,
    Targets,
)
from portclust.trading.sizing import close_positions, must_wait, set_target, size_orders

NOTHING_LEFT = 1e-9  # of the starting capital
ORDERS_A_DAY = 3  # the most for one stock: a delisting, a trade, and closing the account


@kernel
def run_days(
    book: Book,
    history: History,
    market: Market,
    costs: Costs,
    lots: Floats | None,
    flows: Floats | None,
    targets: Targets,
    last: int,
    band: float,
) -> bool:
    """Carry on to the close of row `last`. Stop early, with False, if the orders need more room.

    `lots` (by stock) and `flows` (by row) are None if there are none, and numba then leaves their
    code out. It also stops at a close where a weight is `band` from the first tranche's target.
    """
    now, target = book.now, 0
    while now.row <= last and not now.ruined:
        row, orders_before = now.row, now.orders
        if now.orders + ORDERS_A_DAY * len(book.stocks) > len(history.orders):
            return False
        while target < len(targets.rows) and targets.rows[target] < row:
            target += 1
        has_target = target < len(targets.rows) and targets.rows[target] == row
        rebalances = has_target and targets.traded[target] < len(book.claims)
        day, given = history.days[row], market.calendar[row]

        cash = now.cash if now.cash < -NOISE * now.equity else max(now.cash, 0.0)
        day.interest = now.cash * given.cash_return
        day.borrowing, day.financing, day.fee = holding_costs(
            costs, given.years, given.cash_rate, cash, now.shorts, now.equity
        )
        now.cash += day.interest - day.borrowing - day.financing - day.fee
        while market.exits[now.exits].row == row:
            _delist(
                book, history, costs, market.exits[now.exits].stock, market.exits[now.exits].price
            )
            now.exits += 1

        if flows is not None:
            now.flow = flows[row]
        active = has_target or now.flow != 0 or now.waiting > 0
        if has_target:
            _involve(book, targets.stocks[targets.starts[target] : targets.starts[target + 1]])
        if active:
            for column in book.involved[: book.now.listed]:
                stock = book.stocks[column]
                stock.price, stock.tradable = (
                    market.closes[row, column],
                    market.tradable[row, column],
                )
            if rebalances or now.flow != 0:
                mark_to_market(book, history, market.closes[row], row)
            if has_target:
                close_positions(book, targets, target)
            if flows is not None:
                _take_flow(book, history, costs, rebalances)
            if rebalances:
                set_target(book, costs, targets, target)
            size_orders(book, costs, lots)
            _place_orders(book, history, market, costs)
        if active or now.orders > orders_before:
            _list_holdings(book, history)

        mark_to_market(book, history, market.closes[row], row)
        if now.equity <= NOTHING_LEFT * now.capital and not now.empty:
            _close_account(book, history, costs, RUIN)
            day.written_off, now.cash, now.ruined = -now.cash, 0.0, row
        day.holdings, day.equity = now.holdings, now.equity
        now.row += 1
        for place in range(now.listed if band < np.inf else 0):
            column = book.involved[place]
            gap = book.stocks[column].value - book.claims[0, column].weight * now.equity
            if abs(gap) >= band * now.equity:
                return True
    return True


@kernel
def take_over(book: Book, history: History, prices: Floats, row: int) -> None:
    """List and value the shares that were written into a new book, as of the close of `row`."""
    _list_holdings(book, history)
    mark_to_market(book, history, prices, row)


@helper
def mark_to_market(book: Book, history: History, prices: Floats, row: int) -> None:
    """Value the positions at `prices`, and so set the equity, in backtests and live alike."""
    now, invested, shorts = book.now, 0.0, 0.0
    for place in range(now.holdings):
        column = history.held[place]
        stock = book.stocks[column]
        stock.price = prices[column]
        stock.value = stock.shares * stock.price
        invested, shorts = invested + stock.value, shorts + max(-stock.value, 0.0)
    history.days[row].invested = invested
    now.equity, now.shorts = now.cash + invested, shorts


@helper
def _involve(book: Book, columns: Ints) -> None:
    """List the involved stocks again, with these among them."""
    for place in range(len(columns)):
        book.is_involved[columns[place]] = True
    count = 0
    for column in range(len(book.stocks)):
        book.involved[count] = column
        count += book.is_involved[column]
    book.now.listed = count


@helper
def _delist(book: Book, history: History, costs: Costs, column: int, price: float) -> None:
    """Turn a delisted holding into cash, free of cost."""
    for tranche in range(len(book.claims)):
        claim = book.claims[tranche, column]
        book.reserves[tranche] += claim.shares * price
        claim.weight = claim.shares = 0.0
    stock = book.stocks[column]
    stock.price, stock.after, stock.obstacle = price, 0.0, NO_OBSTACLE
    _record_order(book, history, costs, column, DELISTED)


@helper
def _take_flow(book: Book, history: History, costs: Costs, rebalances: bool) -> None:
    """Pay the day's flow in or out. A withdrawal gets no more than selling everything brings."""
    now, before = book.now, book.now.equity
    if now.flow == 0:
        return
    proceeds = before
    for place in range(now.holdings if now.flow < 0 else 0):
        value = abs(book.stocks[history.held[place]].value)
        if value > 0:
            spread, impact, commission = cost_rates(costs, now.row, history.held[place], value)
            proceeds -= value * (spread + impact + commission)

    if proceeds <= 0 and not now.empty:  # It is ruined, or could not pay for closing.
        now.flow = 0.0
    elif proceeds + now.flow <= NOTHING_LEFT * now.capital:
        _close_account(book, history, costs, FLOW)
        now.flow, now.cash, now.empty = -now.cash, 0.0, True
    else:
        now.cash, now.equity, now.empty = now.cash + now.flow, before + now.flow, False
        if rebalances and before > 0:
            scale_tranches(book, now.equity / before)
        else:
            steer_flow(book, costs)
    history.days[now.row].flow = now.flow


@helper
def _place_orders(book: Book, history: History, market: Market, costs: Costs) -> None:
    """Record the orders as sized, sales first. Keep open those that must wait."""
    now, opened = book.now, book.now.waiting
    for buying in range(2):
        for place in range(opened):
            column = book.queue[place]
            stock = book.stocks[column]
            if buying or stock.after < stock.shares:
                reason = WAITED if market.tradable[now.row - 1, column] else AFTER_HALT
                reason = FLOW if now.flow != 0 else reason
                reason = REBALANCE if now.row == now.target_row else reason
                if stock.sold_row == now.row and abs(stock.after) < abs(stock.shares):
                    reason = RULE
                _record_order(book, history, costs, column, reason)

    now.waiting = 0
    for place in range(opened):
        stock = book.stocks[book.queue[place]]
        stock.queued = must_wait(stock.obstacle)
        if stock.queued:
            book.queue[now.waiting] = book.queue[place]
            now.waiting += 1


@helper
def _list_holdings(book: Book, history: History) -> None:
    """List the stocks that are held after the day's orders, and add up what is left unfilled."""
    now = book.now
    now.holdings, history.days[now.row].active = 0, True
    for column in book.involved[: book.now.listed]:
        stock = book.stocks[column]
        if stock.shares != 0:
            history.held[now.holdings] = column
            now.holdings += 1
        matters = stock.shares != 0 or stock.obstacle != NO_OBSTACLE or stock.queued
        for tranche in range(len(book.claims)):
            claim = book.claims[tranche, column]
            matters |= (claim.weight != 0) | (claim.shares != 0)
        book.is_involved[column] = matters
        if stock.obstacle != NO_OBSTACLE:
            value = (stock.target - stock.shares) * stock.price
            history.unfilled[now.row, stock.obstacle, 1 if value < 0 else 0] += abs(value)


@helper
def _close_account(book: Book, history: History, costs: Costs, reason: int) -> None:
    """Close every position at its last price, whatever the volume, and cancel the open orders."""
    now = book.now
    for column in book.involved[: book.now.listed]:
        stock = book.stocks[column]
        stock.after, stock.queued, stock.obstacle = 0.0, False, NO_OBSTACLE
        _record_order(book, history, costs, column, reason)
        for tranche in range(len(book.claims)):
            book.claims[tranche, column].shares = book.reserves[tranche] = 0.0
    now.waiting = now.holdings = 0
    history.days[now.row].invested = now.equity = now.shorts = 0.0


@helper
def _record_order(book: Book, history: History, costs: Costs, column: int, reason: int) -> None:
    """Write down the order that takes a stock to its position `after`, and take it as filled."""
    now, stock = book.now, book.stocks[column]
    if stock.after == stock.shares:
        return
    order = history.orders[now.orders]
    now.orders += 1
    order.row, order.stock, order.reason = now.row, column, reason
    order.quantity, order.shares, order.price = stock.after - stock.shares, stock.after, stock.price
    value = order.quantity * order.price
    rates = cost_rates(costs, now.row, column, abs(value)) if reason < DELISTED else (0.0, 0.0, 0.0)
    order.spread, order.impact, order.commission = rates
    now.cash -= value + abs(value) * (order.spread + order.impact + order.commission)
    stock.shares, stock.value = stock.after, stock.after * stock.price
