"""One rebalance before the gate: pick, and weigh. Limits that cannot hold reshape the picks."""

import math
from collections.abc import Callable, Hashable, Iterator
from functools import partial

import numpy as np

from portclust._util.arrays import Bools, Floats, Ints
from portclust.clustering.picks import calmest_order, distant_order
from portclust.decision import own_steps
from portclust.decision.bounds import Bounds
from portclust.decision.gate import GATE_SETTINGS
from portclust.decision.needs import asks_for, require_inputs
from portclust.decision.own_steps import Situation
from portclust.decision.scan import Candidates, Scanner
from portclust.decision.shaping import Ranking, Room, shaped_picks
from portclust.decision.state import NOTHING, Choice, Weights
from portclust.decision.weighing import Weighed, Weigher
from portclust.errors import LimitError, SolverError
from portclust.market.notes import Note
from portclust.market.panel import Panel
from portclust.market.view import View
from portclust.settings.steps import is_own
from portclust.settings.strategy import Strategy
from portclust.weights.allocation import Fallback

CHOICE_SETTINGS = tuple(s for s in Strategy.model_fields if s not in (*GATE_SETTINGS, "name"))
WIDENING, SHRINKING = 1.5, 0.9  # steps by which the picks grow, and an illiquid portfolio shrinks

# In place of the selection: from a view, the tranche and its previous picks, to the candidates,
# of which those with the lowest scores are picked.
Picker = Callable[[View, int, Ints], Candidates]


def choice_key(strategy: Strategy) -> Hashable:
    """Equal for strategies that differ only in their gate, and so can share a Chooser."""
    return strategy.key(*CHOICE_SETTINGS)


class Chooser:
    """`made` keeps each choice by its row and tranche, for the strategies that share it."""

    def __init__(
        self, panel: Panel, strategy: Strategy, rates: Floats, picker: Picker | None = None
    ) -> None:
        require_inputs(panel, strategy)
        self.strategy, self.picker, self.scanner = strategy, picker, Scanner(strategy)
        self.made: dict[tuple[int, int], Choice] = {}
        self._panel, self._bounds = panel, Bounds(panel, strategy)
        self._weigher = Weigher(panel, strategy, rates)
        self._own_selection = is_own(strategy.selection) and not picker
        rule = strategy.representative
        self._own_scores = (
            strategy.clustered and not picker and (is_own(rule) or rule in panel.data)
        )
        self.keeps_picks = strategy.stickiness > 0 and not self._own_scores
        self._reshapes = not (self._own_selection or strategy.picks == "all")
        self.minds_holdings = (
            self._weigher.minds_turnover
            or asks_for(strategy, "holdings")
            or (is_own(strategy.weights) and own_steps.minds_holdings(strategy.weights))
        )

    def choose(
        self, view: View, tranche: int, previous: Ints, held: Weights, equity: float
    ) -> Choice:
        """`held` is what the tranche holds before the gate, and `equity` the whole account's."""
        try:
            return self._choose(view, tranche, previous, held, equity)
        except (LimitError, SolverError) as error:
            where = f"{self.strategy.label} on {self._panel.date(view.row)}"
            raise type(error)(f"{where}: {error}") from None

    def _choose(
        self, view: View, tranche: int, previous: Ints, held: Weights, equity: float
    ) -> Choice:
        if self.picker:
            today = self.picker(view, tranche, previous)
        else:
            today = self.scanner.candidates(view, previous)
        now = _situation(view, today, previous, held)
        picks = plain = self._select(now, today)
        if not len(picks):
            why = "nothing was picked" if len(now.pool) > 1 else "under two stocks can be picked"
            note = Note("in_cash", f"In cash: {why}.", self._panel.date(view.row), cause=why)
            return Choice(view.row, picks, NOTHING, 1.0, now.pool, now.labels, previous, (note,))

        liquid, room = self._liquid(now, picks, equity)
        try:
            limits = self._bounds.on(picks, self._bounds.default_cap(len(picks)), liquid)
            weights, scale, fallbacks = self._weigher.weigh(now, picks, limits)
        except LimitError as error:
            now, picks, (weights, scale, fallbacks) = self._retry(now, today, picks, liquid, error)
        if liquid is not None:
            sizes = np.abs(weights.of(picks))
            scale = min(scale, room * max(1.0, (liquid[picks][sizes > 0] / sizes[sizes > 0]).min()))
            if room < 1:
                cause = "max_volume_days leaves no room for the whole account"
                fallbacks.append(Fallback(cause, f"{scale:.0%} of it was invested"))
        notes = _noted(fallbacks, self._panel.date(view.row)) if fallbacks else ()
        reshaped = picks is not plain and not np.array_equal(picks, plain)
        return Choice(
            view.row, picks, weights, scale, now.pool, now.labels, previous, notes, reshaped
        )

    def _select(self, now: Situation, today: Candidates) -> Ints:
        if len(today.pool) < 2 and not self.picker:
            return today.pool[:0]
        if self._own_selection:
            return today.pool[own_steps.own_selection(self.strategy.selection, now, today.wanted)]
        if self.strategy.picks == "all":
            return today.pool
        order = self._order(now, today, self._scores(now, today), today.wanted)
        order.sort()
        return today.pool[order]

    def _order(self, now: Situation, today: Candidates, scores: Floats, count: int) -> Ints:
        """The positions in the pool that the built-in selection takes, in its order."""
        held = self._panel.among(today.pool, now.previous)
        stickiness = 0.0 if self.picker else self.strategy.stickiness
        if self.picker or self.strategy.selection != "distant" or today.partition is None:
            return calmest_order(scores, held, count, stickiness)
        return distant_order(today.partition, scores, held, count, stickiness, self.keeps_picks)

    def _scores(self, now: Situation, today: Candidates) -> Floats:
        """By the user's own values, the highest is best, and a stock without one comes last."""
        if not self._own_scores:
            return today.scores
        rule = self.strategy.representative
        values = (
            own_steps.own_scores(rule, now) if is_own(rule) else now.view.values(rule, now.pool)
        )
        ranks = np.empty(len(values))
        ranks[np.lexsort((today.scores, -values))] = np.arange(len(values))
        return ranks

    def _retry(
        self,
        now: Situation,
        today: Candidates,
        picks: Ints,
        liquid: Floats | None,
        error: LimitError,
    ) -> tuple[Situation, Ints, Weighed]:
        tried = {(picks.tobytes(), self._bounds.default_cap(len(picks)))}
        for then, others, cap in self._alternatives(now, today, picks, liquid):
            if others is None or (others.tobytes(), cap) in tried:
                continue
            tried.add((others.tobytes(), cap))
            try:
                return (
                    then,
                    others,
                    self._weigher.weigh(then, others, self._bounds.on(others, cap, liquid)),
                )
            except LimitError as failure:
                error = failure
        if not self._reshapes:
            raise error
        if self.strategy.picks is not None and self._fewest(now.pool, liquid) < math.inf:
            raise LimitError(f"{error} Raise picks, or loosen the limits.")
        raise LimitError(f"{error} No set of the eligible stocks would do: loosen the limits.")

    def _alternatives(
        self, now: Situation, today: Candidates, picks: Ints, liquid: Floats | None
    ) -> Iterator[tuple[Situation, Ints | None, float | None]]:
        """Picks and a default cap to try, from the least change to the greatest."""
        if not self._reshapes:
            yield now, picks, None
            return
        view, count, fixed = now.view, len(picks), self.strategy.picks is not None
        while True:
            ranking = self._ranking(now, today)
            for cap in dict.fromkeys([self._bounds.default_cap(count), None]):
                room = Room(self._bounds.on(now.pool, cap, liquid), len(now.pool))
                shaped = shaped_picks(ranking, room, count, fixed)
                yield now, None if shaped is None else now.pool[shaped], cap
            if fixed or count >= len(view.eligible):
                break
            count = math.ceil(count * WIDENING)
            if not self.picker:
                today = self.scanner.candidates(view, now.previous, count)
                now = _situation(view, today, now.previous, now.held)
        yield now, picks if fixed else now.pool, None  # Its failure names the limits.

    def _ranking(self, now: Situation, today: Candidates) -> Ranking:
        def rank(scores: Floats, barred: Bools) -> Ints:
            return self._order(now, today, np.where(barred, np.inf, scores), len(scores))

        return partial(rank, self._scores(now, today))

    def _fewest(self, among: Ints, liquid: Floats | None) -> float:
        """The fewest of these stocks that can meet the limits: infinite if no set of them can."""
        nothing = np.zeros(len(among), bool)
        return Room(self._bounds.on(among, None, liquid), len(among)).lacking(nothing, nothing)

    def _liquid(self, now: Situation, picks: Ints, equity: float) -> tuple[Floats | None, float]:
        """Liquidity's cap on each stock's weight, and the share of the account that has room.

        The caps are for that share, so that they can hold.
        """
        days = self.strategy.max_volume_days
        if not days:
            return None, 1.0
        caps = days * now.view.volume(np.arange(len(self._panel.tickers))) / max(equity, 1e-300)
        among = now.pool if self._reshapes else picks
        budget = len(picks) if self.strategy.picks else len(among)

        def fits(liquid: Floats | None) -> bool:
            return self._fewest(among, liquid) <= budget

        share = 1.0
        while not fits(caps / share) and fits(None):
            share = min(share * SHRINKING, caps[among].sum())
        return caps / share, share


def _noted(fallbacks: list[Fallback], date: str) -> tuple[Note, ...]:
    return tuple(Note("fallback", f"{why}; {then}.", date, cause=why) for why, then in fallbacks)


def _situation(view: View, today: Candidates, previous: Ints, held: Weights) -> Situation:
    labels = None if today.partition is None else today.partition.labels
    return Situation(view, today.pool, labels, previous, held)
