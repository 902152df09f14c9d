"""The selections: which stocks of the pool are picked."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from portclust._util.arrays import Bools, Floats, Ints
from portclust.clustering.picks import distant_order, lowest_score_order
from portclust.decision import user_steps
from portclust.decision.context import DecisionContext
from portclust.decision.risk_model import RiskModel
from portclust.decision.scan import Candidates
from portclust.decision.step import Reads, Step
from portclust.market.view import View
from portclust.settings.steps import UserStep, is_user_step
from portclust.weights.least_risk import least_risk_order

# From a mask of the pool's stocks that may not be taken, and a count, to positions in the pool.
Ranking = Callable[[Bools | None, int], Ints]


class Selection(Step):
    """Picks stocks from the candidates."""

    def select(self, context: DecisionContext, candidates: Candidates) -> Ints:
        """The rising positions of the picks in the pool."""
        raise NotImplementedError


class RankedSelection(Selection):
    """A selection with an order of preference, so that limits on weights can change its picks."""

    def ranking(self, context: DecisionContext, candidates: Candidates) -> Ranking:
        """A function that gives the picks in the order in which they are taken."""
        raise NotImplementedError

    def select(self, context: DecisionContext, candidates: Candidates) -> Ints:
        order = self.ranking(context, candidates)(None, candidates.wanted)
        order.sort()
        return order


class AllStocks(Selection):
    """The whole pool."""

    def select(self, context: DecisionContext, candidates: Candidates) -> Ints:
        return np.arange(len(candidates.pool))


class UserSelection(Selection):
    """The user's own function or estimator."""

    selection: UserStep

    @cached_property
    def reads(self) -> Reads:
        return user_steps.reads_of(self.selection)

    def select(self, context: DecisionContext, candidates: Candidates) -> Ints:
        return user_steps.user_selection(self.selection, context, candidates.wanted)


class LowVolatility(RankedSelection):
    """The least volatile stocks."""

    stickiness: float

    @property
    def reads(self) -> Reads:
        return Reads.PICKS

    def ranking(self, context: DecisionContext, candidates: Candidates) -> Ranking:
        view, pool = context.view, candidates.pool
        held = view.panel.among(pool, context.previous)
        return partial(lowest_first, view.volatility[pool], held, self.stickiness)


class LeastRisk(RankedSelection):
    """The few stocks that have the least variance together, when equally weighted."""

    stickiness: float
    covariance: str | UserStep
    covariance_halflife: float | None

    @cached_property
    def risk_model(self) -> RiskModel:
        return RiskModel(self.covariance, self.covariance_halflife)

    @cached_property
    def reads(self) -> Reads:
        return Reads.PICKS | self.risk_model.reads

    def ranking(self, context: DecisionContext, candidates: Candidates) -> Ranking:
        risk = self.risk_model.of_stocks(context, candidates.pool)
        held = context.view.panel.among(candidates.pool, context.previous)

        def order(barred: Bools | None, count: int) -> Ints:
            """The best set of one size is not part of the best larger set, so it gives no more."""
            count = min(count, candidates.wanted)
            return least_risk_order(risk, count, held, self.stickiness, barred)

        return order


class DistantClusters(RankedSelection):
    """One stock from each of several mutually distant clusters."""

    stickiness: float
    representative: str | UserStep

    @cached_property
    def reads(self) -> Reads:
        return Reads.PICKS | user_steps.reads_of(self.representative)

    def keeps_picks(self, view: View) -> bool:
        """Whether a cluster that holds a previous pick gives that one again."""
        return self.stickiness > 0 and not self._scored_by_user(view)

    def ranking(self, context: DecisionContext, candidates: Candidates) -> Ranking:
        pool, _, scores, partition = candidates
        held = context.view.panel.among(pool, context.previous)
        if partition is None or scores is None:  # One stock makes no tree.
            return partial(lowest_first, np.zeros(len(pool)), held, 0.0)
        if self._scored_by_user(context.view):
            scores = self._user_ranks(context, scores)
        keep = self.keeps_picks(context.view)

        def order(barred: Bools | None, count: int) -> Ints:
            allowed = _without(scores, barred)
            return distant_order(partition, allowed, held, count, self.stickiness, keep)

        return order

    def _scored_by_user(self, view: View) -> bool:
        return is_user_step(self.representative) or self.representative in view.panel.data

    def _user_ranks(self, context: DecisionContext, tie_breaks: Floats) -> Floats:
        """By the user's own values the highest is best, and a stock without one comes last."""
        if is_user_step(self.representative):
            values = user_steps.user_scores(self.representative, context)
        else:
            values = context.view.values(str(self.representative), context.pool)
        ranks = np.empty(len(values))
        ranks[np.lexsort((tie_breaks, -values))] = np.arange(len(values))
        return ranks


def lowest_first(
    scores: Floats, held: Bools, stickiness: float, barred: Bools | None, count: int
) -> Ints:
    """A ranking by score, in which a previous pick's is divided by 1 + `stickiness`."""
    return lowest_score_order(_without(scores, barred), held, count, stickiness)


def _without(scores: Floats, barred: Bools | None) -> Floats:
    return scores if barred is None else np.where(barred, np.inf, scores)
