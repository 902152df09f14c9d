"""From target weights to orders: net of costs, around halts, and out of delisted stocks.

A position sits in a slot that is used again once it is sold, so that a few of very many stocks
make a narrow table. Orders come in steps: for each target, first all sales since the one before,
then its purchases.
"""

from typing import NamedTuple

import numpy as np

from portclust._util.arrays import Bools, Floats, Ints
from portclust._util.compiled import kernel
from portclust.decision.targets import Targets
from portclust.market.panel import Panel
from portclust.trading.terms import Terms

REASONS = ("rebalance", "after_halt", "delisted")
REBALANCE, AFTER_HALT, DELISTED = range(3)
NOISE = 1e-14  # a smaller trade, as a share of equity, is rounding


class Orders(NamedTuple):
    """In time order. Each asks for a position of `shares`."""

    row: Ints
    column: Ints
    slot: Ints
    step: Ints
    reason: Ints
    shares: Floats
    price: Floats


def plan_orders(panel: Panel, terms: Terms, targets: Targets) -> Orders:
    room, n = 2 * len(targets.columns), len(panel.tickers)  # a target and its later sale
    whole, real = np.empty((5, room), np.int64), np.empty((2, room))
    count = _plan(
        panel.closes,
        panel.priced,
        panel.gappy,
        *targets,
        terms.capital,
        terms.cost,
        panel.delist_after,
        terms.recovery,
        terms.cash_index,
        whole,
        real,
        np.full((3, n), -1),
        np.zeros((2, n)),
    )
    return Orders(*whole[:, :count], *real[:, :count])


@kernel
def _plan(
    closes: Floats,
    priced: Bools,
    gappy: Bools,
    rows: Ints,
    starts: Ints,
    columns: Ints,
    weights: Floats,
    capital: float,
    cost: float,
    delist_after: int,
    recovery: Floats,
    cash_index: Floats,
    whole: Ints,
    real: Floats,
    book: Ints,
    amounts: Floats,
) -> int:
    column_in, slot_of, stranded = book[0], book[1], book[2]  # -1 for none
    shares, wanted = amounts[0], amounts[1]  # by column
    cash, slots, count, i = capital / cash_index[rows[0] - 1], 0, 0, 0  # cash in units of its index

    for row in range(rows[0], len(closes)):
        trading = i < len(rows) and rows[i] == row
        first, last = (starts[i], starts[i + 1]) if trading else (0, 0)
        after = 0.0
        # Phase 0 handles gaps, phase 1 the target's sales, and phase 2 its purchases.
        for phase in range(0 if gappy[row] or gappy[row - 1] else 1, 3 if trading else 1):
            if phase == 1:
                value = cash * cash_index[row]
                for k in range(first, last):
                    wanted[columns[k]] = weights[k]
                for slot in range(slots):
                    c = column_in[slot]
                    if c >= 0 and priced[row, c]:
                        value += shares[c] * closes[row, c]
                        value -= 0.0 if wanted[c] else cost * shares[c] * closes[row, c]
                after = value
                for _ in range(20):  # The value left after costs. Each round gains a digit or more.
                    before, traded = after, 0.0
                    for k in range(first, last):
                        traded += abs(
                            weights[k] * after - shares[columns[k]] * closes[row, columns[k]]
                        )
                    after = value - cost * traded
                    if after == before:
                        break

            free = 0
            for k in range(last - first if phase == 2 else slots):
                c = columns[first + k] if phase == 2 else column_in[k]
                if c < 0:
                    continue
                price, fee, reason, goal = closes[row, c], cost, REBALANCE, 0.0
                if phase == 0 and not priced[row, c]:
                    gap = 1
                    while gap < delist_after and not priced[row - gap, c]:
                        gap += 1
                    if gap < delist_after:
                        continue
                    price, fee, reason = price * recovery[c], 0.0, DELISTED
                elif phase == 0:
                    if stranded[c] < 0 or trading:
                        continue
                    reason = AFTER_HALT
                else:
                    stranded[c] = -1 if priced[row, c] else row
                    goal = wanted[c] * after / price if after > 0 else 0.0
                    change = (goal - shares[c]) * price * (1 if phase == 2 else -1)
                    if stranded[c] >= 0 or change <= (NOISE * after if goal else 0.0):
                        continue

                if slot_of[c] < 0:
                    while column_in[free] >= 0:
                        free += 1
                    column_in[free], slot_of[c] = c, free
                    slots = free + 1 if free >= slots else slots
                whole[0, count], whole[1, count], whole[2, count] = row, c, slot_of[c]
                whole[3, count], whole[4, count] = 2 * i + (phase == 2), reason
                real[0, count], real[1, count], count = goal, price, count + 1
                bought = (goal - shares[c]) * price
                cash, shares[c] = cash - (bought + fee * abs(bought)) / cash_index[row], goal
                if goal == 0:
                    column_in[slot_of[c]] = -1
                    slot_of[c] = stranded[c] = -1

        for k in range(first, last):
            wanted[columns[k]] = 0.0
        i += trading
    return count
