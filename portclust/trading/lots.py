"""Rounding a day's orders to lots, together, so that they stay near the targets and never overdraw.

It is the method of the largest remainder. Every order is first rounded to the side that leaves
more cash. Then, starting with the position furthest below its target, each gets one more lot if
the cash pays for it and the account, cash included, comes nearer its target by least squares.
"""

from typing import Any

import numpy as np

from portclust._util.arrays import Ints
from portclust._util.compiled import helper
from portclust.trading.costs import Costs, expected_cost, fillable
from portclust.trading.records import LOTS, NO_OBSTACLE, Book

SLACK = 1e-9  # of a lot: an order that floating-point error leaves this short of a lot has it


@helper
def round_down(stock: Any, costs: Costs, row: int, column: int, lot: float) -> None:
    """Set a STOCK's `after` and `rounded_up` from `exact`.

    An odd lot trades only to close a position.
    """
    held, exact = stock.shares, stock.exact
    stock.after = stock.rounded_up = exact
    if lot > 0 and exact != 0 and exact != held:
        most = np.floor(fillable(costs, row, column, np.inf) / (lot * stock.price) + SLACK)
        shorting = exact < min(held, 0.0)  # It goes to the nearest lot, not to a larger short.
        lots = max(np.floor((exact - held) / lot + (0.5 if shorting else SLACK)), -most)
        lower, upper = held + lots * lot, held + (lots + 1) * lot
        lower = lower if lower * exact > 0 else 0.0
        upper = upper if upper * exact > 0 else 0.0
        least = costs.min_trade / stock.price
        if held < lower < held + least <= exact:
            lower = held
        too_small = upper != held and abs(upper - held) < least
        too_large = lots + 1 > most or abs(upper) > 2 * abs(stock.target)
        stays = shorting or too_small or too_large or exact - lower <= SLACK * lot
        stock.after, stock.rounded_up = lower, lower if stays else upper
        if stock.obstacle == NO_OBSTACLE:
            stock.obstacle = LOTS


@helper
def round_up_together(book: Book, costs: Costs, spare: float) -> None:
    """Spend the cash that rounding down has left, out of `spare`, on one more lot of each stock."""
    now, left_over, count = book.now, 0.0, 0
    for place in range(now.waiting):
        stock = book.stocks[book.queue[place]]
        left_over += (stock.exact - stock.after) * stock.price
        if stock.rounded_up != stock.after:
            stock.priority = (stock.exact - (stock.after + stock.rounded_up) / 2) * stock.price
            book.scratch[count], count = book.queue[place], count + 1
    _sort_by_priority(book.stocks, book.scratch, count)
    for place in range(count):
        column = book.scratch[place]
        stock = book.stocks[column]
        step = (stock.rounded_up - stock.after) * stock.price
        needed = cash_needed(stock, costs, now.row, column, stock.rounded_up)
        needed -= cash_needed(stock, costs, now.row, column, stock.after)
        if needed <= spare and (stock.exact - stock.after) * stock.price + left_over > step:
            stock.after, spare, left_over = stock.rounded_up, spare - needed, left_over - step


@helper
def _sort_by_priority(stocks: Any, columns: Ints, count: int) -> None:
    """Highest first. It is Shell's sort, because numpy's would allocate."""
    gap = count
    while gap > 1:
        gap = gap // 3 + 1
        for end in range(gap, count):
            column, place = columns[end], end
            while place >= gap and stocks[columns[place - gap]].priority < stocks[column].priority:
                columns[place], place = columns[place - gap], place - gap
            columns[place] = column


@helper
def cash_needed(stock: Any, costs: Costs, row: int, column: int, position: float) -> float:
    """What a STOCK takes to reach a position, with the costs. It is negative for a sale."""
    value = (position - stock.shares) * stock.price
    return float(value + expected_cost(costs, row, column, abs(value)))
