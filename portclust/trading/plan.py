"""A strategy's plan: the decision step, looped over its trade days."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from portclust._util.arrays import Ints
from portclust._util.threads import single_blas_thread
from portclust.decision.choosing import Chooser
from portclust.decision.decide import Day, Holdings, decide
from portclust.decision.gate import Reading, is_weekly, read_gate
from portclust.decision.scan import Scanner
from portclust.decision.schedule import Schedule, period_starts
from portclust.decision.state import NO_STOCKS, Choice, State, Weights
from portclust.market.panel import Panel
from portclust.market.view import View
from portclust.settings.strategy import Strategy
from portclust.trading.book import equity_of, open_book, trade
from portclust.trading.targets import Targets, targets_of
from portclust.trading.terms import Terms


class Plan:
    """A strategy's decisions. Unless its limits depend on its equity, any account can trade them.

    `reading`, if given, stands in for the gate.
    """

    def __init__(
        self,
        panel: Panel,
        terms: Terms,
        strategy: Strategy,
        schedule: Schedule,
        chooser: Chooser,
        reading: Reading | None = None,
    ) -> None:
        self.panel, self.strategy, self.schedule, self.chooser = panel, strategy, schedule, chooser
        self.weekly = reading is None and is_weekly(strategy)
        rows = list(schedule.turns)
        if self.weekly:
            weeks = period_starts(panel.days, "week")
            rows = np.union1d(rows, weeks[weeks > schedule.first]).tolist()
        readings = [reading] * len(rows) if reading else read_gate(panel, strategy, rows)
        self.readings = dict(zip(rows, readings, strict=True))
        self.states: list[State] = []
        """After each day on which it trades."""
        self._holdings = Holdings(terms.capital)
        self._equity = _Equity(panel, terms, self) if strategy.max_volume_days else None

    def step(self, view: View) -> None:
        day = Day(self.schedule.turns.get(view.row, ()), self.readings[view.row], self.weekly)
        before = self.states[-1] if self.states else None
        if (after := decide(self.chooser, view, day, before, self.holdings(view))) is not before:
            self.states.append(after)

    def request(self, row: int) -> tuple[Scanner, Ints]:
        """What to scan for a coming trade day: with the picks that its tranche has now."""
        due = self.schedule.turns[row][0]
        picks = self.states[-1].tranches[due].choice.picks if self.states else NO_STOCKS
        return self.chooser.scanner, picks

    def previous_turns(self) -> Iterator[tuple[int, int]]:
        """Each trade day's row, and that on which its tranche picked before."""
        latest: dict[int, int] = {}
        for row, due in self.schedule.turns.items():
            yield row, latest.get(due[0], -1)
            latest |= dict.fromkeys(due, row)

    def holdings(self, view: View) -> Holdings:
        return Holdings(self._equity.on(view.last)) if self._equity else self._holdings

    @cached_property
    def targets(self) -> Targets:
        return targets_of(self.states)

    @cached_property
    def weights(self) -> tuple[Ints, Weights]:
        """The whole portfolio's targets end to end, and the row of each entry."""
        if self.strategy.tranches == 1:
            targets = self.targets
            return targets.rows.repeat(np.diff(targets.starts)), Weights(*targets[-2:])
        parts = [state.target(self.panel, state.row - self.schedule.lag) for state in self.states]
        rows = self.targets.rows.repeat([len(part.columns) for part in parts])
        return rows, Weights(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def choices(self) -> dict[tuple[int, int], Choice]:
        """Each rebalance in time order, by its row and its tranche."""
        return self.chooser.made

    def view(self, row: int) -> View:
        return View(self.panel, row, self.schedule.lag, self.schedule.lookback)


class _Equity:
    """The account's equity so far, from a book that trades a plan's states as they come."""

    def __init__(self, panel: Panel, terms: Terms, plan: Plan) -> None:
        self._costs, self._states, self._traded = terms.costs, plan.states, 0
        self._book, self._market = open_book(
            panel, terms, plan.strategy.tranches, plan.schedule.first
        )

    def on(self, row: int) -> float:
        due = [state for state in self._states[self._traded :] if state.row <= row]
        trade(self._book, self._market, self._costs, targets_of(due), row)
        self._traded += len(due)
        return equity_of(self._book, self._market)


def replanned(
    plan: Plan, terms: Terms, strategy: Strategy, chooser: Chooser, reading: Reading | None
) -> Plan:
    """Another plan on the same days, from a chooser that needs no scan."""
    other = Plan(plan.panel, terms, strategy, plan.schedule, chooser, reading)
    with single_blas_thread():
        for row in other.readings:
            other.step(other.view(row))
    return other
