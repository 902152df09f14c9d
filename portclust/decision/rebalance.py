"""One rebalance before the gate: pick, and weight. Limits that cannot hold reshape the picks."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any, cast

import numpy as np

from portclust._util.arrays import Floats, Ints
from portclust.decision.bounds import Bounds
from portclust.decision.context import DecisionContext
from portclust.decision.optimiser import Allocation, Optimiser
from portclust.decision.own_steps import Hold
from portclust.decision.scan import Candidates, Scanner
from portclust.decision.selection import RankedSelection, Selection
from portclust.decision.shaping import Room, shaped_picks
from portclust.decision.state import NOTHING, Choice
from portclust.decision.step import Reads, Step
from portclust.errors import LimitError
from portclust.market.notes import Note
from portclust.market.panel import Panel
from portclust.weights.allocation import Fallback

WIDENING, SHRINKING = 1.5, 0.9  # steps by which the picks grow, and an illiquid portfolio shrinks


class WeightLimits(Step):
    """The limits on weights."""

    min_weight: Any
    max_weight: Any
    sector_min: Any
    sector_max: Any
    group_min: Any
    group_max: Any
    max_short: float
    weights: Any
    picks: Any

    def bounds(self, panel: Panel) -> Bounds:
        if self not in panel.memo:
            panel.memo[self] = Bounds(panel, cast(Any, self))
        return cast(Bounds, panel.memo[self])


class Chooser(Step):
    """Whatever gives a tranche its choice on its turn."""

    @property
    def scanner(self) -> Scanner | None:
        """The part of it that can run ahead of the decisions, if there is one."""
        return None

    def choose(self, context: DecisionContext) -> Choice | None:
        """None means that the tranche holds what it has."""
        raise NotImplementedError


class Rebalance(Chooser):
    """Screen, cluster, select and optimise."""

    candidates: Scanner
    selection: Selection
    limits: WeightLimits
    optimiser: Optimiser
    max_volume_days: float | None

    @cached_property
    def reads(self) -> Reads:
        own = Reads.PICKS | (Reads.LEDGER if self.max_volume_days else Reads.MARKET)
        return own | self.selection.reads | self.limits.reads | self.optimiser.reads

    @property
    def scanner(self) -> Scanner:
        return self.candidates

    def choose(self, context: DecisionContext) -> Choice | None:
        try:
            return self._choose(context)
        except Hold:
            return None

    def _candidates(self, context: DecisionContext, wanted: int | None = None) -> Candidates:
        return self.scanner.candidates(context.view, context.previous, wanted)

    def _choose(self, context: DecisionContext) -> Choice:
        view, previous, candidates = context.view, context.previous, self._candidates(context)
        context, pool = _with(context, candidates), candidates.pool
        picks = selected = pool[self.selection.select(context, candidates)] if len(pool) else pool
        if not len(picks):
            why = "nothing was picked" if len(pool) else self.scanner.screen.why_empty(view)
            note = Note("in_cash", f"In cash: {why}.", view.panel.date(view.row), cause=why)
            return Choice(view.row, picks, NOTHING, 1.0, pool, context.labels, previous, (note,))

        bounds = self.limits.bounds(view.panel)
        liquid, room = self._liquid(context, picks)
        try:
            limits = bounds.on(picks, bounds.default_cap(len(picks)), liquid)
            allocation = self.optimiser.allocate(context, picks, limits)
        except LimitError as error:
            context, picks, allocation = self._retry(context, candidates, picks, liquid, error)
        weights, scale, fallbacks = allocation
        intended = scale
        if liquid is not None:
            sizes = np.abs(weights.of(picks))
            scale = min(scale, room * max(1.0, (liquid[picks][sizes > 0] / sizes[sizes > 0]).min()))
            if room < 1:
                cause = "max_volume_days leaves no room for the whole account"
                fallbacks.append(Fallback(cause, f"{scale:.0%} of it was invested"))
        return Choice(
            view.row,
            picks,
            weights,
            scale,
            context.pool,
            context.labels,
            previous,
            _noted(fallbacks, view.panel.date(view.row)) if fallbacks else (),
            reshaped=picks is not selected and not np.array_equal(picks, selected),
            liquidity_scale=scale / intended,
        )

    def _retry(
        self,
        context: DecisionContext,
        candidates: Candidates,
        picks: Ints,
        liquid: Floats | None,
        error: LimitError,
    ) -> tuple[DecisionContext, Ints, Allocation]:
        bounds = self.limits.bounds(context.view.panel)
        tried = {(picks.tobytes(), bounds.default_cap(len(picks)))}
        for then, others, cap in self._alternatives(context, candidates, picks, liquid):
            if others is None or (others.tobytes(), cap) in tried:
                continue
            tried.add((others.tobytes(), cap))
            try:
                limits = bounds.on(others, cap, liquid)
                return then, others, self.optimiser.allocate(then, others, limits)
            except LimitError as failure:
                error = failure
        if not isinstance(self.selection, RankedSelection):
            raise error
        if self.scanner.picks is not None and _fewest(bounds, context.pool, liquid) < math.inf:
            raise LimitError(f"{error} Raise picks, or loosen the limits.")
        raise LimitError(f"{error} No set of the eligible stocks would do: loosen the limits.")

    def _alternatives(
        self, context: DecisionContext, candidates: Candidates, picks: Ints, liquid: Floats | None
    ) -> Iterator[tuple[DecisionContext, Ints | None, float | None]]:
        """Picks and a default cap to try, from the least change to the greatest."""
        if not isinstance(self.selection, RankedSelection):
            yield context, picks, None
            return
        bounds = self.limits.bounds(context.view.panel)
        count, fixed = len(picks), self.scanner.picks is not None
        while True:
            pool, ranking = context.pool, self.selection.ranking(context, candidates)
            for cap in dict.fromkeys([bounds.default_cap(count), None]):
                room = Room(bounds.on(pool, cap, liquid), len(pool))
                order = lambda barred, ranking=ranking: ranking(barred, len(barred))  # noqa: E731
                shaped = shaped_picks(order, room, count, fixed)
                yield context, None if shaped is None else pool[shaped], cap
            if fixed or count >= len(context.view.eligible):
                break
            count = math.ceil(count * WIDENING)
            candidates = self._candidates(context, count)
            context = _with(context, candidates)
        yield context, picks if fixed else context.pool, None  # Its failure names the limits.

    def _liquid(self, context: DecisionContext, picks: Ints) -> tuple[Floats | None, float]:
        """Liquidity's cap on each stock's weight, and the share of the account that has room.

        The caps are for that share, so that they can hold.
        """
        if not self.max_volume_days:
            return None, 1.0
        view, equity = context.view, max(context.account.equity, 1e-300)
        caps = self.max_volume_days * view.adv(np.arange(len(view.panel.tickers))) / equity
        among = context.pool if isinstance(self.selection, RankedSelection) else picks
        bounds, budget = self.limits.bounds(view.panel), len(picks if self.scanner.picks else among)

        def fits(liquid: Floats | None) -> bool:
            return _fewest(bounds, among, liquid) <= budget

        share = 1.0
        while not fits(caps / share) and fits(None):
            share = min(share * SHRINKING, caps[among].sum())
        return caps / share, share


def _fewest(bounds: Bounds, among: Ints, liquid: Floats | None) -> float:
    """The fewest of these stocks that can meet the limits: infinite if no set of them can."""
    nothing = np.zeros(len(among), bool)
    return Room(bounds.on(among, None, liquid), len(among)).lacking(nothing, nothing)


def _noted(fallbacks: list[Fallback], date: str) -> tuple[Note, ...]:
    return tuple(Note("fallback", f"{why}; {then}.", date, cause=why) for why, then in fallbacks)


def _with(context: DecisionContext, candidates: Candidates) -> DecisionContext:
    """The context with the candidates' pool and clusters."""
    labels = None if candidates.partition is None else candidates.partition.labels
    return DecisionContext(*context[:-2], candidates.pool, labels)
