"""The book that sizes the orders: shares, cash, and the orders that still wait.

It is no record of results. It keeps just what the next order's size depends on, and `execution`
takes trades, fees and equity from vectorbt.
"""

from typing import Any, NamedTuple

import numpy as np

from portclust._util.arrays import Bools, Floats, Ints
from portclust._util.compiled import helper, kernel
from portclust.decision.state import ALL
from portclust.market.panel import Panel
from portclust.market.quotes import Exits
from portclust.trading.costs import (
    HOLDING_COSTS,
    ORDER_COSTS,
    Costs,
    charges_any_account,
    cost_rates,
    expected_cost,
    fillable,
    holding_costs,
    value_after_costs,
)
from portclust.trading.targets import Targets
from portclust.trading.terms import Terms

REASONS = ("rebalance", "after_halt", "waited", "delisted", "ruin")
# numpy's integers, because numba compiles a function again for each literal that it is passed.
CODES: Any = np.arange(len(REASONS))
REBALANCE, AFTER_HALT, WAITED, DELISTED, RUIN = CODES
NOISE = 1e-13  # a smaller amount, as a share of equity, is rounding
CRUMBS = 1e-3  # of equity: less cash than this is not spent while a sale waits
NOTHING_LEFT = 1e-9  # of the starting capital


def _fields(whole: tuple[str, ...], real: tuple[str, ...]) -> np.dtype:
    return np.dtype((np.record, [(n, np.int64) for n in whole] + [(n, np.float64) for n in real]))


# An order asks for a position of `shares`. Its costs are fractions of its value.
ORDER = _fields(("row", "stock", "reason"), ("shares", "price", *ORDER_COSTS))
# What a row adds to the cash, or takes from it, without a trade. Ruin writes any debt off.
CARRY = _fields((), ("interest", *HOLDING_COSTS, "written_off"))
TOTALS = _fields(
    ("row", "target_row", "exits", "waiting", "orders", "ruined"),
    ("capital", "cash", "overdraft", "equity", "shorts"),
)


class Market(NamedTuple):
    closes: Floats
    priced: Bools
    exits: Exits
    """Their prices are what a delisting pays."""
    years: Floats
    cash_rates: Floats
    cash_returns: Floats


class Book(NamedTuple):
    now: Any
    """TOTALS: the next row, counts so far, and amounts of money."""
    shares: Floats
    wanted: Floats
    """Tranches by stocks: the shares that each asks for."""
    reserves: Floats
    """The cash that each tranche asks for."""
    queue: Ints
    """Its first `now.waiting` entries are the stocks whose orders wait."""
    queued: Bools
    weights: Floats
    """With `released`, the work space in which a target is sized."""
    released: Floats
    carry: Any


def open_book(panel: Panel, terms: Terms, tranches: int, first_trade: int) -> tuple[Book, Market]:
    """A book that is all in cash at the close before the first trade day."""
    stocks, exits = len(panel.tickers), panel.exits
    now = np.zeros(1, TOTALS)[0]
    now.row, now.exits = first_trade, exits.rows.searchsorted(first_trade)
    now.capital = now.cash = now.equity = terms.capital
    book = Book(
        now=now,
        shares=np.zeros(stocks),
        wanted=np.zeros((tranches, stocks)),
        reserves=np.zeros(tranches),
        queue=np.zeros(stocks, np.int64),
        queued=np.zeros(stocks, bool),
        weights=np.zeros(stocks),
        released=np.zeros(stocks),
        carry=np.zeros(len(panel.dates), CARRY),
    )
    paid = exits._replace(prices=exits.prices * terms.recovery[exits.columns])
    rates = terms.years, terms.cash_rates, terms.cash_returns
    return book, Market(panel.closes, panel.priced, paid, *rates)


def trade(book: Book, market: Market, costs: Costs, targets: Targets, last: int) -> np.ndarray:
    """Carry the book on to the close of row `last`, and return its orders in time order."""
    orders = np.empty(len(targets.stocks) * 3 // 2 + 8 * len(book.shares), ORDER)
    book.now.orders = 0
    while not _trade(book, market, costs, targets, last, orders):
        orders = np.concatenate([orders, np.empty_like(orders)])
    return orders[: book.now.orders]


def equity_of(book: Book, market: Market) -> float:
    held = book.shares != 0
    return float(book.now.cash + book.shares[held] @ market.closes[book.now.row - 1, held])


@kernel
def _trade(
    book: Book, market: Market, costs: Costs, targets: Targets, last: int, orders: Any
) -> bool:
    """It stops early, returning False, if `orders` might not hold another row's."""
    now, exit_rows, target = book.now, market.exits.rows, 0
    always_pays = charges_any_account(costs)
    while now.row <= last and not now.ruined:
        if now.orders + 3 * len(book.shares) > len(orders):
            return False
        while target < len(targets.rows) and targets.rows[target] < now.row:
            target += 1
        # On most rows nothing happens, and these tests cost far less than the calls.
        if market.cash_returns[now.row] != 0 or _pays_to_hold(now, always_pays):
            _accrue(book, market, costs)
        eventful = now.exits < len(exit_rows) and exit_rows[now.exits] == now.row
        if eventful:
            _delist(book, market, orders)
        if target < len(targets.rows) and targets.rows[target] == now.row:
            _aim(book, market, costs, targets, target)
        if now.waiting:
            _fill(book, market, costs, orders)
            eventful = True
        if eventful or _pays_to_hold(now, always_pays):
            _mark(book, market.closes[now.row])
            if now.equity <= NOTHING_LEFT * now.capital:
                _wind_up(book, market, orders)
        now.row += 1
    return True


@helper
def _pays_to_hold(now: Any, always: bool) -> bool:
    return always or now.shorts > 0 or now.cash < -NOISE * now.equity


@helper
def _accrue(book: Book, market: Market, costs: Costs) -> None:
    """Interest and the costs of holding, since the row before."""
    now, carry = book.now, book.carry[book.now.row]
    carry.interest = now.cash * market.cash_returns[now.row]
    years, rate = market.years[now.row], market.cash_rates[now.row - 1]
    cash = now.cash if now.cash < -NOISE * now.equity else max(now.cash, 0.0)
    paid = holding_costs(costs, years, rate, cash, now.shorts, now.equity)
    carry.borrowing, carry.financing, carry.fee = paid
    now.cash += carry.interest - carry.borrowing - carry.financing - carry.fee


@helper
def _delist(book: Book, market: Market, orders: Any) -> None:
    """Turn the row's delisted holdings into cash, free of cost."""
    now, exits = book.now, market.exits
    while now.exits < len(exits.rows) and exits.rows[now.exits] == now.row:
        stock, price = exits.columns[now.exits], exits.prices[now.exits]
        for tranche in range(len(book.wanted)):
            book.reserves[tranche] += book.wanted[tranche, stock] * price
            book.wanted[tranche, stock] = 0.0
        if book.shares[stock] != 0:
            _order(book, orders, stock, 0.0, price, (0.0, 0.0, 0.0), DELISTED)
        now.exits += 1


@helper
def _aim(book: Book, market: Market, costs: Costs, targets: Targets, target: int) -> None:
    """Work out the shares that a target asks for. Tranches that it does not move keep theirs."""
    now, prices, traded = book.now, market.closes[book.now.row], targets.traded[target]
    first, end = targets.starts[target], targets.starts[target + 1]
    part = 1 / len(book.wanted) if traded == ALL else 1.0
    now.target_row = now.row

    _mark(book, prices)
    free = now.equity
    for tranche in range(len(book.wanted)):
        moves, wanted = traded in (ALL, tranche), book.wanted[tranche]
        free -= 0.0 if moves else book.reserves[tranche]
        for stock in range(len(prices)):
            if wanted[stock] != 0 and moves:
                wanted[stock] = 0.0
                _enqueue(book, stock)
            elif wanted[stock] != 0:
                free -= wanted[stock] * prices[stock]
    for entry in range(first, end):
        _enqueue(book, targets.stocks[entry])

    queue = book.queue[: now.waiting]
    for stock in queue:
        book.weights[stock] = 0.0
        book.released[stock] = (book.shares[stock] - _goal(book, stock)) * prices[stock]
    for entry in range(first, end):
        book.weights[targets.stocks[entry]] += part * targets.weights[entry]
    capital = part * value_after_costs(costs, now.row, queue, book.weights, book.released, free)

    for tranche in range(len(book.wanted)):
        if traded in (ALL, tranche):
            book.reserves[tranche] = capital
    for entry in range(first, end):
        tranche, stock = targets.tranches[entry], targets.stocks[entry]
        book.wanted[tranche, stock] = targets.weights[entry] * capital / prices[stock]
        book.reserves[tranche] -= targets.weights[entry] * capital


@helper
def _fill(book: Book, market: Market, costs: Costs, orders: Any) -> None:
    """Fill what the row allows of the waiting orders: sales, then purchases as far as cash goes."""
    now, prices, priced = book.now, market.closes[book.now.row], market.priced[book.now.row]
    queue = book.queue[: now.waiting]
    sales_wait, purchases, their_costs = False, 0.0, 0.0
    for stock in queue:
        goal = _goal(book, stock)
        value = (goal - book.shares[stock]) * prices[stock]
        too_small = abs(value) < max(costs.min_trade, NOISE * now.equity) and goal != 0
        if value == 0 or too_small:
            book.queued[stock] = False
        elif priced[stock] and value < 0:
            _fill_one(book, market, costs, orders, stock, 1.0)
        elif priced[stock]:
            today = fillable(costs, now.row, stock, value)
            purchases += today
            their_costs += expected_cost(costs, now.row, stock, today)
        sales_wait |= value < 0 and book.queued[stock]

    planned_cash = 0.0
    for reserve in book.reserves:
        planned_cash += reserve
    spare = now.cash - min(planned_cash, 0.0) - their_costs
    affordable = 1.0
    if purchases > max(spare, 0.0) + NOISE * now.equity:
        worthwhile = not sales_wait or spare > CRUMBS * now.equity
        affordable = max(spare, 0.0) / purchases if worthwhile else 0.0

    now.waiting = 0
    for stock in queue:
        if book.queued[stock] and priced[stock] and _goal(book, stock) > book.shares[stock]:
            _fill_one(book, market, costs, orders, stock, affordable)
            book.queued[stock] &= affordable == 1 or sales_wait  # No more cash is coming.
        if book.queued[stock]:
            book.queue[now.waiting] = stock
            now.waiting += 1


@helper
def _fill_one(
    book: Book, market: Market, costs: Costs, orders: Any, stock: int, share: float
) -> None:
    """Fill this share of what the row's volume allows."""
    row, goal, held = book.now.row, _goal(book, stock), book.shares[stock]
    price = market.closes[row, stock]
    whole = abs(goal - held) * price
    value = share * fillable(costs, row, stock, whole)
    if share < 1 and value <= max(costs.min_trade, NOISE * book.now.equity):
        return
    reason = REBALANCE
    if row > book.now.target_row:
        reason = WAITED if market.priced[row - 1, stock] else AFTER_HALT
    shares = goal if value == whole else held + (goal - held) * value / whole
    _order(book, orders, stock, shares, price, cost_rates(costs, row, stock, value), reason)
    book.queued[stock] = value < whole


@helper
def _wind_up(book: Book, market: Market, orders: Any) -> None:
    """With no equity left, every position is closed and the run ends."""
    now = book.now
    for stock in range(len(book.shares)):
        if book.shares[stock] != 0:
            _order(book, orders, stock, 0.0, market.closes[now.row, stock], (0.0, 0.0, 0.0), RUIN)
    book.carry[now.row].written_off = -now.cash
    now.cash, now.ruined = 0.0, now.row


@helper
def _order(
    book: Book,
    orders: Any,
    stock: int,
    shares: float,
    price: float,
    rates: tuple[float, float, float],
    reason: int,
) -> None:
    """Write down an order for a position of so many shares, and take it as filled."""
    now, order = book.now, orders[book.now.orders]
    order.row, order.stock, order.reason = now.row, stock, reason
    order.shares, order.price = shares, price
    order.spread, order.impact, order.commission = rates
    now.orders += 1

    bought = (shares - book.shares[stock]) * price
    now.cash -= bought + abs(bought) * (order.spread + order.impact + order.commission)
    now.overdraft = max(now.overdraft, -now.cash)
    book.shares[stock] = shares


@helper
def _mark(book: Book, prices: Floats) -> None:
    equity, shorts = book.now.cash, 0.0
    for stock in range(len(prices)):
        if book.shares[stock] != 0:
            value = book.shares[stock] * prices[stock]
            equity, shorts = equity + value, shorts + max(-value, 0.0)
    book.now.equity, book.now.shorts = equity, shorts


@helper
def _goal(book: Book, stock: int) -> float:
    """The shares that all the tranches ask for: their orders are netted."""
    shares = 0.0
    for tranche in range(len(book.wanted)):
        shares += book.wanted[tranche, stock]
    return shares


@helper
def _enqueue(book: Book, stock: int) -> None:
    if not book.queued[stock]:
        book.queue[book.now.waiting], book.queued[stock] = stock, True
        book.now.waiting += 1
