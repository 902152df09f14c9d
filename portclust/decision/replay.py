"""Choosers for studies of a finished run: its own choices again, or other picks in their place."""

from collections.abc import Callable, Mapping
from functools import cached_property, partial

from portclust.decision.context import DecisionContext
from portclust.decision.rebalance import Chooser, Rebalance
from portclust.decision.scan import Candidates
from portclust.decision.selection import RankedSelection, Ranking, lowest_first
from portclust.decision.state import Choice
from portclust.decision.step import Reads

Picker = Callable[[DecisionContext], Candidates | None]
"""Gives the candidates, of which those with the lowest scores are picked. None means "hold"."""


class Replay(Chooser):
    """Repeats the choices that were made, by their row and tranche, and otherwise holds."""

    choice_on: Callable[[tuple[int, int]], Choice | None]

    @classmethod
    def of_choices(cls, choices: Mapping[tuple[int, int], Choice]) -> "Replay":
        return cls(choices.get)

    @property
    def reads(self) -> Reads:
        return Reads.STATE

    def choose(self, context: DecisionContext) -> Choice | None:
        return self.choice_on((context.view.row, context.state.tranche))


class LowestScores(RankedSelection):
    def ranking(self, context: DecisionContext, candidates: Candidates) -> Ranking:
        assert candidates.scores is not None
        return partial(lowest_first, candidates.scores, candidates.scores < 0, 0.0)


class GivenPicks(Rebalance):
    """A rebalance with a function in place of its screen, clustering and selection."""

    picker: Picker

    @classmethod
    def like(cls, rebalance: Rebalance, picker: Picker) -> "GivenPicks":
        settings = rebalance.settings
        settings.update(selection=LowestScores(), picker=picker)
        return cls(**settings)

    @cached_property
    def reads(self) -> Reads:
        return Reads.STATE | super().reads

    def choose(self, context: DecisionContext) -> Choice | None:
        if (candidates := self.picker(context)) is None:
            return None
        context.view.memo[self.picker] = candidates
        return super().choose(context)

    def _candidates(self, context: DecisionContext, wanted: int | None = None) -> Candidates:
        return context.view.memo[self.picker]
