"""The one cost model, for backtests, sweeps and live orders. Values are amounts of money."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from portclust._util.arrays import Floats
from portclust._util.compiled import helper

ORDER_COSTS = ("spread", "impact", "commission")
HOLDING_COSTS = ("borrowing", "financing", "fee")
NO_ROWS = np.empty((0, 0))


class Costs(NamedTuple):
    """What trading and holding cost, and what limits an order. The defaults cost nothing."""

    spread: Floats
    """For each stock, the fixed slippage: a fraction of the value traded."""
    impact: float = 0.0
    """The factor of square-root market impact."""
    adv: Floats = NO_ROWS
    """ADV, rows by stocks, as in `Liquidity`."""
    volatility: Floats = NO_ROWS
    """Of a row's return, rows by stocks."""
    participation: float = np.inf
    """The greatest share of ADV that one row fills."""
    min_commission: float = 0.0
    min_trade: float = 0.0
    borrow: float = 0.0
    """This and the next two are yearly fractions: of the shorts, of debt, and of equity."""
    financing: float = 0.0
    fee: float = 0.0


def total(records: np.ndarray, kinds: tuple[str, ...]) -> Floats:
    """The sum of these kinds of cost in each record."""
    return reduce(np.add, (records[kind] for kind in kinds))


@helper
def adv(costs: Costs, row: int, stock: int) -> float:
    """The average daily traded value (ADV) before a row. If there is none now, the last."""
    for before in range(min(row, len(costs.adv)) - 1, -1, -1):
        if costs.adv[before, stock] > 0:
            return costs.adv[before, stock]
    return np.inf


@helper
def fillable(costs: Costs, row: int, stock: int, value: float) -> float:
    """How much of an order of this size a row may fill."""
    if costs.participation == np.inf:
        return value
    return min(value, costs.participation * adv(costs, row, stock))


@helper
def cost_rates(costs: Costs, row: int, stock: int, value: float) -> tuple[float, float, float]:
    """Each of ORDER_COSTS, as a fraction of a fill of this size. It never costs over its value."""
    spread, impact, commission = costs.spread[stock], 0.0, 0.0
    if costs.impact > 0:
        share = value / adv(costs, row, stock)
        impact = min(costs.impact * costs.volatility[row - 1, stock] * np.sqrt(share), 1 - spread)
    if costs.min_commission > spread * value:
        commission = min(costs.min_commission / value - spread, 1 - spread - impact)
    return spread, impact, commission


@helper
def expected_cost(costs: Costs, row: int, stock: int, value: float) -> float:
    """What a whole order of this size costs, if each row fills as much of it as this one."""
    if value == 0:
        return 0.0
    spread, impact, commission = cost_rates(costs, row, stock, fillable(costs, row, stock, value))
    return value * (spread + impact + commission)


@helper
def holding_costs(
    costs: Costs, years: float, rate: float, cash: float, shorts: float, equity: float
) -> tuple[float, float, float]:
    """Each of HOLDING_COSTS over a stretch of time. `rate` is the yearly interest on cash."""
    financing = 0.0
    if cash < 0:
        financing = -cash * ((1 + rate + costs.financing) ** years - (1 + rate) ** years)
    return shorts * costs.borrow * years, financing, equity * costs.fee * years
