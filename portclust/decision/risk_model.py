"""The covariance that a decision uses."""

from functools import cached_property
from typing import cast

from numpy.lib.stride_tricks import sliding_window_view

from portclust._util.arrays import Floats, Ints
from portclust.decision import user_steps
from portclust.decision.context import DecisionContext
from portclust.decision.step import Reads, Step
from portclust.market.alignment import active_returns
from portclust.settings.steps import UserStep, is_user_step
from portclust.weights.covariance import HALFLIVES, Risk, estimate


class RiskModel(Step):
    """The covariance estimator. Its covariances are over one row, from the window's returns."""

    covariance: str | UserStep
    covariance_halflife: float | None

    @cached_property
    def reads(self) -> Reads:
        return user_steps.reads_of(self.covariance)

    @cached_property
    def floors_pegs(self) -> bool:
        """Whether a pegged stock keeps its usual variance, since recent calm would mislead it."""
        return isinstance(self.covariance, str) and self.covariance in HALFLIVES

    def of_stocks(
        self, context: DecisionContext, columns: Ints, returns: Floats | None = None
    ) -> Risk:
        """`returns` are the view's overlapping returns of these stocks, if they are at hand."""
        view = context.view
        returns = view.overlapping_returns(columns) if returns is None else returns
        risk = self._estimate(context, columns, returns)
        if self.floors_pegs and (floors := view.panel.pegged_variances[view.last, columns]).any():
            return risk.at_least(floors)
        return risk

    def of_active(self, context: DecisionContext, columns: Ints) -> Risk:
        """Of the stocks' returns less the benchmark's."""
        view, days = context.view, context.view.panel.return_days
        active = active_returns(view.panel, view.last, view.lookback, columns)
        overlapping = sliding_window_view(active, days, axis=0).sum(axis=2) / days**0.5
        return self._estimate(context, columns, overlapping)

    def _estimate(self, context: DecisionContext, columns: Ints, returns: Floats) -> Risk:
        if is_user_step(self.covariance):
            return Risk.of(user_steps.user_covariance(self.covariance, context, columns, returns))
        return estimate(returns, cast(str, self.covariance), self.covariance_halflife)
