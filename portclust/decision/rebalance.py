"""One rebalance before the gate: pick, and weight. Limits that cannot hold reshape the picks."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from portclust._util.arrays import Floats, Ints
from portclust.decision.bounds import WeightLimits
from portclust.decision.context import DecisionContext
from portclust.decision.groups import clusters_by_stock
from portclust.decision.optimiser import Allocation, Optimiser
from portclust.decision.scan import Candidates, Scanner
from portclust.decision.screens import Screen
from portclust.decision.selection import RankedSelection, Selection
from portclust.decision.shaping import can_hold, shaped_picks
from portclust.decision.state import NOTHING, Choice
from portclust.decision.step import Reads, Step
from portclust.decision.user_steps import Hold
from portclust.errors import LimitError
from portclust.market.notes import Note
from portclust.weights.allocation import Fallback
from portclust.weights.limits import Limits

WIDENING, SHRINKING = 1.5, 0.9  # steps by which the picks grow, and an illiquid portfolio shrinks


class Chooser(Step):
    """The step that picks and weights a tranche's stocks: a `Rebalance`, or a replay of one."""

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
            choice = Choice(view.row, picks, NOTHING, 1.0, pool, context.labels, previous, (note,))
            return choice._replace(record=self.optimiser.record_in_cash(context))

        bounds = self.limits.bounds(view.panel)
        liquid, room = self._liquid(context, picks)
        try:
            limits = self._limits(context, picks, bounds.default_cap(len(picks)), liquid)
            allocation = self.optimiser.allocate(context, picks, limits)
        except LimitError as error:
            context, picks, allocation = self._retry(context, candidates, picks, liquid, error)
        weights, scale, fallbacks, record = allocation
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
            record=record,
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
                limits = self._limits(then, others, cap, liquid)
                return then, others, self.optimiser.allocate(then, others, limits)
            except LimitError as failure:
                error = failure
        error = self._conflict_in_pool(context, liquid) or error
        raise LimitError(f"{error} {self._remedy(context, liquid)}".strip())

    def _conflict_in_pool(
        self, context: DecisionContext, liquid: Floats | None
    ) -> LimitError | None:
        """A conflict that no picks could escape. Only a stock that is picked has a min_weight."""
        limits = self._limits(context, context.pool, None, liquid)
        try:
            limits._replace(lower=np.minimum(limits.lower, 0)).require_possible(len(context.pool))
        except LimitError as error:
            return error
        return None

    def _remedy(self, context: DecisionContext, liquid: Floats | None) -> str:
        """What the user can change, when no picks were found that meet the limits."""
        bounds, pool = self.limits.bounds(context.view.panel), context.pool

        def would_do(stocks: Ints) -> bool:
            return can_hold(bounds.on(stocks, None, liquid), len(stocks), len(stocks))

        if not would_do(pool):
            for name, screen in _loosened(self.scanner.screen):
                if would_do(screen.pool(context.view, context.previous)):
                    return f"The stocks that would do are screened out by {name}."
        if not isinstance(self.selection, RankedSelection):
            return ""
        limits = self._limits(context, pool, None, liquid)
        if self.scanner.picks is not None and can_hold(limits, len(pool), len(pool)):
            return "Raise picks, or loosen the limits."
        among = "stocks that pass the screens" if self.scanner.screen.filters else "eligible stocks"
        return f"No set of the {among} would do: loosen the limits."

    def _limits(
        self, context: DecisionContext, columns: Ints, cap: float | None, liquid: Floats | None
    ) -> Limits:
        """Those on some stocks of the context's pool. `cap` is the default cap on each."""
        panel, clusters = context.view.panel, None
        if self.limits.needs_clusters:
            clusters = clusters_by_stock(len(panel.tickers), context.pool, context.labels)
        return self.limits.bounds(panel).on(columns, cap, liquid, clusters)

    def _alternatives(
        self, context: DecisionContext, candidates: Candidates, picks: Ints, liquid: Floats | None
    ) -> Iterator[tuple[DecisionContext, Ints | None, float | None]]:
        """Picks and a default cap to try, from the least change to the greatest."""
        if not isinstance(self.selection, RankedSelection):
            yield context, picks, None
            return
        bounds = self.limits.bounds(context.view.panel)
        first, count, fixed = context, len(picks), self.scanner.picks is not None
        while True:
            pool, ranking = context.pool, self.selection.ranking(context, candidates)
            for cap in dict.fromkeys([bounds.default_cap(count), None]):
                limits = self._limits(context, pool, cap, liquid)
                shaped = shaped_picks(ranking, limits, len(pool), count, fixed)
                yield context, None if shaped is None else pool[shaped], cap
            if fixed or count >= len(context.view.eligible):
                break
            count = math.ceil(count * WIDENING)
            candidates = self._candidates(context, count)
            context = _with(context, candidates)
        has_floor = isinstance(bounds.lower, float) and bounds.lower > 0
        yield first, picks, None
        if not (fixed or has_floor):
            yield context, context.pool, None

    def _liquid(self, context: DecisionContext, picks: Ints) -> tuple[Floats | None, float]:
        """Liquidity's cap on each stock's weight, and the share of the account that has room.

        The caps are for that share, so that they can hold.
        """
        if not self.max_volume_days:
            return None, 1.0
        view, equity = context.view, max(context.account.equity, 1e-9)
        caps = self.max_volume_days * view.adv(np.arange(len(view.panel.tickers))) / equity
        among = context.pool if isinstance(self.selection, RankedSelection) else picks
        budget = len(picks if self.scanner.picks else among)

        def fits(liquid: Floats | None) -> bool:
            return can_hold(self._limits(context, among, None, liquid), len(among), budget)

        share = 1.0
        while not fits(caps / share) and fits(None):
            share = min(share * SHRINKING, caps[among].sum())
        return caps / share, share


def _loosened(screen: Screen) -> Iterator[tuple[str, Screen]]:
    """The screen without each of its rules in turn, and then without all, with what was dropped."""
    names = []
    for setting in ("keep_lowest", "keep_highest"):
        kept = getattr(screen, setting) or {}
        for name, amount in kept.items():
            names.append(f"{setting} {name}={amount:g}")
            others: Any = {setting: {other: kept[other] for other in kept if other != name}}
            yield names[-1], replace(screen, **others)
    unfiltered = replace(screen, keep_lowest=None, keep_highest=None)
    if len(names) > 1:
        yield " and ".join(names), unfiltered
    if screen.excludes_cash_like:
        names.append("the rule on cash-like series, which pick_cash_like lifts")
        yield names[-1], replace(screen, excludes_cash_like=False)
        yield " and ".join(names), replace(unfiltered, excludes_cash_like=False)


def _noted(fallbacks: list[Fallback], date: str) -> tuple[Note, ...]:
    return tuple(Note("fallback", f"{why}; {then}.", date, cause=why) for why, then in fallbacks)


def _with(context: DecisionContext, candidates: Candidates) -> DecisionContext:
    """The context with the candidates' pool and clusters."""
    labels = None if candidates.partition is None else candidates.partition.labels
    return context._replace(pool=candidates.pool, labels=labels)
