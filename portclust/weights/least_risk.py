"""A local search for the few stocks that have the least variance together.

A portfolio is a row of slots, each with a fixed weight. The search fills each empty slot with the
stock that adds the least variance, and then makes the best swap of one stock for another, again and
again, until none helps. Picking stocks starts from empty slots of equal weight, and improving an
account starts from its holdings. It reads only the covariance rows of the stocks that it takes.
"""

from typing import NamedTuple

import numpy as np

from portclust._util.arrays import Bools, Floats, Ints
from portclust._util.compiled import helper, summing_kernel
from portclust.weights.covariance import Risk

EMPTY = -1
SMALL_POOL = 32  # Among so few stocks, it is cheap to start the search from each one in turn.
SWAPS_PER_SLOT = 4  # With stickiness, swaps could go round in a circle.
LEAST_GAIN = 1e-12  # of the stocks' mean variance; less is rounding


class Swap(NamedTuple):
    """Sell all of one stock, and buy as much of another. Both are positions in the covariance."""

    sell: int
    buy: int


class _Covariance(NamedTuple):
    """A Risk for the kernels. `rows[places[i]]` is row i of F'F, unless that place is EMPTY."""

    factors: Floats
    weight: float
    variances: Floats
    rows: Floats
    places: Ints


class _Portfolio(NamedTuple):
    """The state of a search among n stocks, which the kernels change in place."""

    stocks: Ints
    """The stock in each slot, or EMPTY."""
    weights: Floats
    """The weight of each slot."""
    advantage: Floats
    """For each of the n stocks, the factor by which its added variance counts as better."""
    barred: Floats
    """For each of the n stocks, infinity if it may not be bought or is held already, or else 0."""
    rows: Floats
    """Shaped (slots, n): the covariance of each slot's stock with every other stock."""
    total: Floats
    """For each of the n stocks, its covariance with the slots that hold other stocks."""
    costs: Floats
    """Room for the variance that each of the n stocks would add."""


def least_risk_order(
    risk: Risk, count: int, held: Bools, stickiness: float = 0.0, barred: Bools | None = None
) -> Ints:
    """The positions of the `count` stocks whose equally weighted portfolio has the least variance.

    `held` marks the previous picks, whose added variance is better by a factor of 1 + `stickiness`.
    Stocks that are `barred` are never taken, so there may be fewer than `count`. The stock that
    adds the least variance to the others comes first.
    """
    barred = np.zeros(risk.n, bool) if barred is None else barred
    (open_stocks,) = (~barred).nonzero()
    count, small = min(count, len(open_stocks)), len(open_stocks) <= SMALL_POOL
    covariance = _covariance(risk, open_stocks if small else held.nonzero()[0])
    portfolio = _portfolio(np.ones(count), 1 + stickiness * held, barred)
    starts = open_stocks if small else np.array([EMPTY])
    order, added = np.empty(count, np.int64), np.empty(count)
    if count:
        _best_of_searches(covariance, portfolio, starts, _least_gain(risk), order, added)
    return order[np.lexsort((order, added))]


def best_swap(risk: Risk, weights: Floats, allowed: Bools) -> Swap | None:
    """The swap that most lowers the variance of a portfolio, or None if none lowers it.

    `weights` has one for each of the n stocks. `allowed` is shaped (holdings, n): it says, for each
    stock whose weight is not 0, which stocks may take its place.
    """
    (held,) = weights.nonzero()
    covariance = _covariance(risk, held)
    portfolio = _portfolio(weights[held], np.ones(risk.n), np.zeros(risk.n, bool))
    for slot, stock in enumerate(held.tolist()):
        _put(covariance, portfolio, slot, stock)
    slot, stock = _best_swap(
        covariance, portfolio, np.ascontiguousarray(allowed), _least_gain(risk)
    )
    return None if slot == EMPTY else Swap(int(held[slot]), int(stock))


def swap_effects(risk: Risk, weights: Floats) -> Floats:
    """Shaped (holdings, n): the change in variance if a holding's weight went to another stock."""
    (held,) = weights.nonzero()
    sizes, variances, covariances = weights[held, None], risk.variances, risk.covariances(weights)
    spreads = variances + variances[held, None] - 2 * risk.weight * risk.common_rows(held)
    return sizes * (sizes * spreads + 2 * (covariances - covariances[held, None]))


def _least_gain(risk: Risk) -> float:
    return LEAST_GAIN * risk.average_variance


def _covariance(risk: Risk, likely: Ints) -> _Covariance:
    """The rows of the stocks that are `likely` to be taken cost less together than one by one."""
    factors = np.empty((0, risk.n)) if risk.has_matrix else np.ascontiguousarray(risk.factors)
    known = np.arange(risk.n) if risk.has_matrix else likely
    places = np.full(risk.n, EMPTY)
    places[known] = np.arange(len(known))
    return _Covariance(factors, risk.weight, risk.variances, risk.common_rows(known), places)


def _portfolio(weights: Floats, advantage: Floats, barred: Bools) -> _Portfolio:
    slots, n = len(weights), len(barred)
    stocks, rows, bars = np.full(slots, EMPTY), np.zeros((slots, n)), np.where(barred, np.inf, 0.0)
    return _Portfolio(stocks, weights, advantage, bars, rows, np.zeros(n), np.empty(n))


@summing_kernel
def _put(covariance: _Covariance, portfolio: _Portfolio, slot: int, stock: int) -> None:
    """Put a stock in a slot, in place of whatever is there. EMPTY empties it."""
    row, total, weight = portfolio.rows[slot], portfolio.total, portfolio.weights[slot]
    if portfolio.stocks[slot] != EMPTY:
        portfolio.barred[portfolio.stocks[slot]] = 0.0
    portfolio.stocks[slot] = stock
    for i in range(len(row)):
        total[i] -= weight * row[i]
        row[i] = 0.0
    if stock == EMPTY:
        return
    if covariance.places[stock] != EMPTY:
        known = covariance.rows[covariance.places[stock]]
        for i in range(len(row)):
            row[i] = covariance.weight * known[i]
    else:
        for t in range(len(covariance.factors)):
            factor = covariance.factors[t]
            loading = covariance.weight * factor[stock]
            for i in range(len(row)):
                row[i] += loading * factor[i]
    row[stock], portfolio.barred[stock] = 0.0, np.inf
    for i in range(len(row)):
        total[i] += weight * row[i]


@helper
def _price(covariance: _Covariance, portfolio: _Portfolio, slot: int) -> None:
    """Set `costs`: the variance that each stock would add to the other slots from this one."""
    row, total, weight = portfolio.rows[slot], portfolio.total, portfolio.weights[slot]
    variances, advantage, costs = covariance.variances, portfolio.advantage, portfolio.costs
    for i in range(len(costs)):
        added = weight * (weight * (variances[i] - 2 * row[i]) + 2 * total[i])
        costs[i] = min(added / advantage[i], added * advantage[i])


@summing_kernel
def _best_swap(
    covariance: _Covariance, portfolio: _Portfolio, allowed: Bools | None, least_gain: float
) -> tuple[int, int]:
    """The slot and its new stock, or EMPTY twice if no swap helps."""
    costs, barred = portfolio.costs, portfolio.barred
    best_slot, best_stock, best_change = EMPTY, EMPTY, -least_gain
    for slot in range(len(portfolio.stocks)):
        _price(covariance, portfolio, slot)
        own = portfolio.stocks[slot]
        bar = costs[own] + best_change
        for i in range(len(costs)):
            if costs[i] + barred[i] < bar and (allowed is None or allowed[slot, i]):
                best_slot, best_stock, best_change, bar = slot, i, costs[i] - costs[own], costs[i]
    return best_slot, best_stock


@summing_kernel
def _best_of_searches(
    covariance: _Covariance,
    portfolio: _Portfolio,
    starts: Ints,
    least_gain: float,
    order: Ints,
    added: Floats,
) -> None:
    """Search from each of the `starts` as the first stock, or from no stock if that is EMPTY.

    The best portfolio's stocks go in `order`, and the variance that each adds in `added`.
    """
    slots, least, stocks, costs = len(order), np.inf, portfolio.stocks, portfolio.costs
    for start in starts:
        for slot in range(slots - 1, -1, -1):
            _put(covariance, portfolio, slot, EMPTY if slot else start)
        for slot in range(slots):
            if stocks[slot] == EMPTY:
                _price(covariance, portfolio, slot)
                _put(covariance, portfolio, slot, _cheapest(costs, portfolio.barred))
        for _ in range(SWAPS_PER_SLOT * slots):
            slot, stock = _best_swap(covariance, portfolio, None, least_gain)
            if slot == EMPTY:
                break
            _put(covariance, portfolio, slot, stock)

        # Each covariance is in the added variance of two stocks, so one of them is taken off.
        variance = 0.0
        for slot in range(slots):
            _price(covariance, portfolio, slot)
            variance += costs[stocks[slot]] - portfolio.total[stocks[slot]]
        if variance < least - least_gain:
            least = variance
            for slot in range(slots):
                _price(covariance, portfolio, slot)
                order[slot], added[slot] = stocks[slot], costs[stocks[slot]]


@helper
def _cheapest(costs: Floats, barred: Floats) -> int:
    best, least = EMPTY, np.inf
    for i in range(len(costs)):
        if costs[i] + barred[i] < least:
            best, least = i, costs[i]
    return best
