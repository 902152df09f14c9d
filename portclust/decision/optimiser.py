"""The weights step on one date: its objective, covariance, turnover and volatility target."""

from functools import cached_property, partial
from typing import NamedTuple, cast

import numpy as np
import pandas as pd

from portclust._util.arrays import Floats, Ints
from portclust.decision import user_steps
from portclust.decision.context import DecisionContext
from portclust.decision.models import model_on
from portclust.decision.risk_model import RiskModel
from portclust.decision.state import NOTHING, ForecastRecord, Weights
from portclust.decision.step import Reads, Step
from portclust.decision.user_steps import Offers
from portclust.decision.volatility_target import record_after
from portclust.settings.models import is_model
from portclust.settings.steps import UserStep, is_user_step
from portclust.settings.strategy import OBJECTIVES
from portclust.weights.allocation import Allocator, Fallback, Tracking, Turnover
from portclust.weights.covariance import Risk
from portclust.weights.feasible_set import DUST, TOLERANCE
from portclust.weights.limits import Limits


class Allocation(NamedTuple):
    weights: Weights
    """They sum to 1."""
    scale: float
    """What the volatility target multiplies them by."""
    fallbacks: list[Fallback]
    record: ForecastRecord | None = None
    """Of the forecasts behind the volatility target."""


class Optimiser(Step):
    """From the picks and their limits to weights."""

    weights: str | dict[str, float] | UserStep
    risk_model: RiskModel
    expected_returns: str | None
    risk_aversion: float
    cvar_level: float
    max_tracking_error: float | None
    constraints: UserStep | None
    max_turnover: float | None
    turnover_penalty: float
    max_short: float
    volatility_target: float | None
    max_leverage: float
    estimates_risk: bool
    tracks: bool

    @cached_property
    def reads(self) -> Reads:
        reads = self.risk_model.reads | (Reads.LEDGER if self._limits_turnover else Reads.MARKET)
        reads |= Reads.STATE if self.volatility_target else Reads.MARKET
        return reads | user_steps.reads_of(self.weights) | user_steps.reads_of(self.constraints)

    @cached_property
    def weights_are_given(self) -> bool:
        """Whether the user states the weights, as a model portfolio or as a table in `data`."""
        return not is_user_step(self.weights) and self.weights not in OBJECTIVES

    def record_in_cash(self, context: DecisionContext) -> ForecastRecord | None:
        """The volatility target's record, carried through a day on which nothing is picked."""
        if not self.volatility_target:
            return None
        return record_after(context.view, context.state.last_choice, 0.0)

    def allocate(self, context: DecisionContext, picks: Ints, limits: Limits) -> Allocation:
        """It raises a LimitError if the limits cannot hold on these picks."""
        n = len(picks)
        if not self.estimates_risk and self.weights == "equal" and limits.uniform:
            limits.require_possible(n)
            return Allocation(Weights(picks, np.full(n, 1 / n)), 1.0, [])
        if is_user_step(self.weights):  # A user's step is not called for picks that cannot be used.
            limits.require_possible(n)

        allocator = self._allocator(context, picks, limits)
        held = context.account.held.rounded_up() if self._limits_turnover else NOTHING
        objective = self._objective(context, picks, allocator)
        weights = self._within_turnover(held, picks, allocator, objective)
        # What a model leaves out, or gives to a holding that has gone, is cash.
        scale = min(1.0, float(np.sum(objective))) if is_model(self.weights) else 1.0
        if not self.volatility_target:
            return Allocation(weights, scale, allocator.fallbacks)
        risk = allocator.risk
        if weights.columns is not picks:
            risk = self.risk_model.of_stocks(context, weights.columns)
        record = record_after(
            context.view, context.state.last_choice, risk.variance(weights.values)
        )
        volatility = (allocator.periods_per_year * record.corrected) ** 0.5
        scale = min(scale * self.max_leverage, self.volatility_target / (volatility or 1e-300))
        return Allocation(weights, scale, allocator.fallbacks, record)

    @cached_property
    def _limits_turnover(self) -> bool:
        return bool(self.max_turnover or self.turnover_penalty)

    def _allocator(self, context: DecisionContext, picks: Ints, limits: Limits) -> Allocator:
        view, rate = context.view, context.cash_rate
        if not self.estimates_risk:
            return Allocator(
                np.empty((0, len(picks))), Risk.independent(np.ones(len(picks))), limits
            )
        per_year, returns = view.panel.periods_per_year, view.returns(picks)
        allocator = Allocator(
            returns,
            self.risk_model.of_stocks(
                context, picks, returns if view.panel.return_days == 1 else None
            ),
            limits,
            per_year,
            (1 + rate) ** (1 / per_year) - 1,
            self.risk_aversion,
            self.cvar_level,
        )
        if self.expected_returns:
            expected = view.values(self.expected_returns, picks)
            allocator.expected_returns = np.where(np.isnan(expected), rate, expected)
        if self.tracks:
            risk = self.risk_model.of_active(context, picks)
            allocator.tracking = Tracking(risk, self.max_tracking_error)
        if self.constraints is not None:
            offers = _offers(context, picks, allocator)
            allocator.constraints = partial(
                user_steps.user_constraints, self.constraints, context, picks, offers
            )
        return allocator

    def _objective(
        self, context: DecisionContext, picks: Ints, allocator: Allocator
    ) -> str | Floats:
        """An objective's name, or the weights that the user asks for."""
        asked, view = self.weights, context.view
        if isinstance(asked, dict):
            return model_on(view.panel, asked).of(picks)
        if is_user_step(asked):
            offers = _offers(context, picks, allocator)
            return user_steps.user_weights(asked, context, picks, offers, self.max_short > 0)
        name = cast(str, asked)
        if name not in view.panel.data:
            return name
        values = np.nan_to_num(view.values(name, picks)).clip(0)
        if values.any():
            return values / values.sum()
        allocator.fallbacks.append(Fallback(f"no pick has a positive {name}", "weights are equal"))
        return "equal"

    def _within_turnover(
        self, held: Weights, picks: Ints, allocator: Allocator, objective: str | Floats
    ) -> Weights:
        """If the cap does not reach any allowed weights of the picks, it goes part of the way."""
        if not len(held.columns):
            return Weights(picks, allocator.weights(objective, None))
        cap, kept = self.max_turnover, held.of(picks)
        covered = float(np.minimum(kept, 0).sum() - np.minimum(held.values, 0).sum())
        spare = round(1 - float(held.values.sum()), 9)  # Investing cash is no turnover.
        turnover = Turnover(kept, cap and cap + spare, self.turnover_penalty, covered)
        wanted = Weights(picks, allocator.weights(objective, turnover))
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


def _offers(context: DecisionContext, picks: Ints, allocator: Allocator) -> Offers:
    """What a user's weights or constraints can ask for, beside what every step can."""
    tickers, limits = context.view.panel.tickers[picks], allocator.limits

    def bound(values: Floats | float) -> pd.Series | float:
        return pd.Series(values, tickers, copy=True) if np.ndim(values) else float(values)

    return {
        "covariance": lambda: pd.DataFrame(allocator.risk.matrix, tickers, tickers, copy=True),
        "min_weight": lambda: bound(limits.lower),
        "max_weight": lambda: bound(limits.upper),
    }
