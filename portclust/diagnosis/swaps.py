"""The few swaps that lower a portfolio's risk the most, within a strategy's limits."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from portclust._util.arrays import Bools, Floats
from portclust.weights.covariance import Risk
from portclust.weights.least_risk import Swap, best_swap, swap_effects
from portclust.weights.limits import Limits

# The search favours stocks whose risk was underestimated, so its estimate is too good. With so many
# returns, this share of the estimated fall in volatility did not come about; see docs/studies.md.
OPTIMISM, RETURNS = 0.2, 252
SLACK = 1e-9


class SwapRules(NamedTuple):
    """What swaps among n stocks may do. A limit that is broken already may not get worse."""

    may_sell: Bools
    may_buy: Bools
    limits: Limits
    max_turnover: float = np.inf
    """The most weight that the swaps may move in all."""
    tracking: Risk | None = None
    """The covariance of returns less the benchmark's, in units of the most that is allowed."""

    def allowed(self, weights: Floats) -> Bools:
        """Shaped (holdings, n): whether each stock may take the place of each holding."""
        (held,) = weights.nonzero()
        sizes, limits = weights[held, None], self.limits
        sold = self.may_sell[held, None] & (sizes > 0) & (sizes <= self.max_turnover + SLACK)
        bought = self.may_buy & (limits.lower - SLACK <= sizes) & (sizes <= limits.upper + SLACK)
        allowed = sold & bought
        for row, lower, upper in zip(*limits.rows[1:], strict=True) if limits.rows else ():
            now = row @ weights
            after = now + sizes * (row - row[held, None])
            allowed &= (min(lower, now) - SLACK <= after) & (after <= max(upper, now) + SLACK)
        if self.tracking is not None:
            now = self.tracking.variance(weights)
            allowed &= now + swap_effects(self.tracking, weights) <= max(1, now)
        return allowed


class SwapOutcome(NamedTuple):
    """A swap, and the portfolio after it and all those before."""

    swap: Swap
    weights: Floats
    estimated_fall: float
    """The share by which the covariance says that the volatility is lower than at the start."""

    def expected_fall(self, returns: float) -> float:
        """The share by which it can be expected to be lower.

        The window had so many `returns` that do not overlap. With fewer than RETURNS, the optimism
        grows as the estimates' standard errors do.
        """
        return self.estimated_fall * max(1 - OPTIMISM * max(RETURNS / returns, 1) ** 0.5, 0.0)


def best_swaps(risk: Risk, weights: Floats, rules: SwapRules) -> Iterator[SwapOutcome]:
    """Each swap is the best after those before it. No stock is traded twice."""
    start = risk.variance(weights)
    while swap := best_swap(risk, weights, rules.allowed(weights)):
        size, weights = weights[swap.sell], weights.copy()
        weights[swap.sell], weights[swap.buy] = 0.0, size
        untraded = ~np.isin(np.arange(risk.n), swap)
        rules = rules._replace(
            may_sell=rules.may_sell & untraded,
            may_buy=rules.may_buy & untraded,
            max_turnover=rules.max_turnover - size,
        )
        yield SwapOutcome(swap, weights, 1 - (risk.variance(weights) / start) ** 0.5)
