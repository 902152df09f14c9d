"""A strategy's weights step on one date: its covariance, turnover and volatility target."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from portclust._util.arrays import Floats, Ints
from portclust.decision import own_steps
from portclust.decision.own_steps import Offers, Situation
from portclust.decision.state import Weights
from portclust.market.panel import Panel
from portclust.settings.steps import is_own
from portclust.settings.strategy import Strategy
from portclust.weights.allocation import Allocator, Fallback, Tracking, Turnover
from portclust.weights.covariance import Risk, estimate
from portclust.weights.limits import DUST, TOLERANCE, Limits


class Weighed(NamedTuple):
    weights: Weights
    scale: float
    fallbacks: list[Fallback]


class Weigher:
    """`rates` is the yearly interest on cash that is known on each row."""

    def __init__(self, panel: Panel, strategy: Strategy, rates: Floats) -> None:
        self._panel, self._strategy, self._rates = panel, strategy, rates
        self._own_covariance = is_own(strategy.covariance)
        self._own_weights = is_own(strategy.weights)
        self._by_data = not self._own_weights and strategy.weights in panel.data
        self._tracks = strategy.tracks
        self.minds_turnover = bool(strategy.max_turnover or strategy.turnover_penalty)
        self._plainly_equal = strategy.weights == "equal" and not (
            self.minds_turnover
            or self._tracks
            or strategy.volatility_target
            or strategy.constraints
        )

    def weigh(self, now: Situation, picks: Ints, limits: Limits) -> Weighed:
        """It raises a LimitError if the limits cannot hold on these picks."""
        strategy, per_year, n = self._strategy, self._panel.periods_per_year, len(picks)
        if self._plainly_equal and limits.uniform:
            limits.require_possible(n)
            return Weighed(Weights(picks, np.full(n, 1 / n)), 1.0, [])

        if self._own_weights:  # A user's step is not called for picks that cannot be used.
            limits.require_possible(n)
        returns = now.view.returns(picks)
        risk = self._risk(now, picks, returns)
        rate = self._rates[now.view.last]
        allocator = Allocator(
            returns,
            risk,
            limits,
            per_year,
            (1 + rate) ** (1 / per_year) - 1,
            strategy.risk_aversion,
            strategy.cvar_level,
        )
        if strategy.expected_returns:
            expected = now.view.values(strategy.expected_returns, picks)
            allocator.expected_returns = np.where(np.isnan(expected), rate, expected)
        if self._tracks:
            active = returns - now.view.benchmark_returns()[:, None]
            allocator.tracking = Tracking(
                self._risk(now, picks, active), strategy.max_tracking_error
            )
        if strategy.constraints is not None:
            offers = self._offers(picks, allocator)
            step = strategy.constraints
            allocator.constraints = partial(own_steps.own_constraints, step, now, picks, offers)

        weights = self._within_turnover(
            now.held, picks, allocator, self._aim(now, picks, allocator)
        )
        scale = 1.0
        if strategy.volatility_target:
            if weights.columns is not picks:
                risk = self._risk(now, weights.columns, now.view.returns(weights.columns))
            volatility = (per_year * risk.variance(weights.values)) ** 0.5
            scale = min(strategy.max_leverage, strategy.volatility_target / (volatility or 1e-300))
        return Weighed(weights, scale, allocator.fallbacks)

    def _risk(self, now: Situation, columns: Ints, returns: Floats) -> Risk:
        strategy = self._strategy
        if self._own_covariance:
            return Risk.of(own_steps.own_covariance(strategy.covariance, now, columns, returns))
        return estimate(returns, strategy.covariance, strategy.covariance_halflife)

    def _aim(self, now: Situation, picks: Ints, allocator: Allocator) -> Any:
        """An objective's name, or the weights that the user asks for."""
        aim = self._strategy.weights
        if self._own_weights:
            offers, short = self._offers(picks, allocator), self._strategy.max_short > 0
            return own_steps.own_weights(aim, now, picks, offers, short)
        if not self._by_data:
            return aim
        values = np.nan_to_num(now.view.values(aim, picks)).clip(0)
        if values.any():
            return values / values.sum()
        allocator.fallbacks.append(Fallback(f"no pick has a positive {aim}", "weights are equal"))
        return "equal"

    def _offers(self, picks: Ints, allocator: Allocator) -> Offers:
        tickers, limits = self._panel.tickers[picks], allocator.limits

        def bound(values: Any) -> Any:
            return pd.Series(values, tickers, copy=True) if np.ndim(values) else float(values)

        return {
            "covariance": lambda: pd.DataFrame(allocator.risk.matrix, tickers, tickers, copy=True),
            "min_weight": lambda: bound(limits.least),
            "max_weight": lambda: bound(limits.most),
        }

    def _within_turnover(
        self, held: Weights, picks: Ints, allocator: Allocator, aim: Any
    ) -> Weights:
        """If the cap does not reach any allowed weights of the picks, it goes part of the way."""
        if not self.minds_turnover or not len(held.columns):
            return Weights(picks, allocator.weights(aim, None))
        cap, kept = self._strategy.max_turnover, held.of(picks)
        covered = float(kept.clip(max=0).sum() - held.values.clip(max=0).sum())
        spare = round(1 - float(held.values.sum()), 9)  # Investing cash is no turnover.
        turnover = Turnover(kept, cap and cap + spare, self._strategy.turnover_penalty, covered)
        wanted = Weights(picks, allocator.weights(aim, turnover))
        needed = turnover.to(wanted.values) - spare
        if cap is None or needed <= cap + TOLERANCE:
            return wanted
        share = cap / needed
        allocator.fallbacks.append(
            Fallback(
                "max_turnover does not allow the new picks within the other limits",
                f"the portfolio moved {share:.0%} of the way to them",
            )
        )
        columns = np.union1d(held.columns, picks)
        values = (1 - share) * held.of(columns) + (share + (1 - share) * spare) * wanted.of(columns)
        return Weights(columns, np.where(np.abs(values) > DUST, values, 0.0)).normalised()
