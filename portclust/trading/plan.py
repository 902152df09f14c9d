"""A strategy's plan: the decision step, looped over its trade days."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from portclust._util.arrays import Ints
from portclust._util.threads import single_blas_thread
from portclust.decision.decide import Day, decide
from portclust.decision.gate import OPEN, RegimeSignal
from portclust.decision.pipeline import Pipeline
from portclust.decision.replay import Replay
from portclust.decision.schedule import Schedule, period_starts
from portclust.decision.state import NO_STOCKS, Choice, Holdings, State, Weights
from portclust.errors import LimitError, SolverError
from portclust.market.panel import Panel
from portclust.market.view import View
from portclust.settings.strategy import Strategy
from portclust.trading.idle_days import IdleDays
from portclust.trading.ledger import Ledger
from portclust.trading.records import Targets
from portclust.trading.targets import targets_of, whole_targets
from portclust.trading.terms import Terms


class Plan:
    """A strategy's decisions over a backtest. `signal`, if given, stands in for the gate.

    If any of its steps reads the ledger, it keeps one, and holds only for these `terms`.
    """

    def __init__(
        self,
        panel: Panel,
        terms: Terms,
        strategy: Strategy,
        pipeline: Pipeline,
        schedule: Schedule,
        signal: RegimeSignal | None = None,
    ) -> None:
        self.panel, self.terms, self.strategy = panel, terms, strategy
        self.pipeline, self.schedule, self._fixed_signal = pipeline, schedule, signal
        self.scanner = pipeline.chooser.scanner
        self.weekly = signal is None and pipeline.weekly
        rows = list(schedule.turns)
        if self.weekly:
            weeks = period_starts(panel.days, "week")
            rows = np.union1d(rows, weeks[weeks > schedule.first]).tolist()
        signals = [signal] * len(rows) if signal else pipeline.signals(panel, rows)
        self.signals = dict(zip(rows, signals, strict=True))
        """The gate's signal on each row on which it is read."""
        self.rows = range(schedule.first, len(panel.dates)) if pipeline.daily else rows
        """The rows on which a decision is made."""
        self.states: list[State] = []
        """The state after each day on which it trades."""
        self.choices: dict[tuple[int, int], Choice] = {}
        """Each rebalance that was made, in time order, by its row and its tranche."""
        self.ledger: Ledger | None = None
        if pipeline.reads_ledger:
            self.ledger = Ledger(panel, terms, pipeline.timing.tranches, schedule.first)
        self._traded = 0  # states that the ledger has seen
        self._idle_days = IdleDays.of(panel, strategy, pipeline, self.signals)

    def decide(self, view: View) -> None:
        """Make the decision for the view's row, which is the next of `rows`."""
        before, due = (
            self.states[-1] if self.states else None,
            self.schedule.turns.get(view.row, ()),
        )
        signal = self.signals.get(view.row)
        all_follow_gate = self.weekly and signal is not None
        day = Day(due, signal or OPEN, all_follow_gate, self.terms.cash_rates[view.last])
        try:
            after = decide(self.pipeline, view, day, before, self.holdings(view.last))
        except (LimitError, SolverError) as error:
            raise type(error)(f"{self.strategy.label} {error}") from None
        if after is not before:
            self.states.append(after)
            for tranche in due if before else (0,):
                if (choice := after.tranches[tranche].choice).row == view.row:
                    self.choices[view.row, tranche] = choice

    @property
    def skips_days(self) -> bool:
        """Whether most of its rows need no decision, so that it is best made by `decide_alone`."""
        return self._idle_days is not None

    def decide_alone(self) -> None:
        """Make all the decisions, with views that no other plan shares."""
        resumes = 0
        for row in self.rows:
            if row >= resumes:
                self.decide(self.view(row))
                if self._idle_days and self.ledger:
                    resumes = self._idle_days.skip(self.ledger, self.states[-1], row)

    def holdings(self, last: int) -> Holdings | None:
        """The ledger at the close of a row, or None if no step reads it."""
        if self.ledger is None:
            return None
        due = [state for state in self.states[self._traded :] if state.row <= last]
        self.ledger.advance(targets_of(due) if due else None, last)
        self._traded += len(due)
        values = self.ledger.positions()
        (stocks,) = values.nonzero()
        return Holdings(self.ledger.equity, Weights(stocks, values[stocks]))

    def previous_picks(self, row: int) -> Ints:
        """The picks that the tranche that is due on a coming trade day has now."""
        due = self.schedule.turns[row][0]
        return self.states[-1].tranches[due].choice.picks if self.states else NO_STOCKS

    def previous_turns(self) -> Iterator[tuple[int, int]]:
        """Each trade day's row, and that on which its tranche picked before."""
        latest: dict[int, int] = {}
        for row, due in self.schedule.turns.items():
            yield row, latest.get(due[0], -1)
            latest |= dict.fromkeys(due, row)

    def view(self, row: int) -> View:
        """What the decision on a row knows."""
        return self.schedule.view(self.panel, row)

    def views(self, rows: Iterable[int]) -> Iterator[View]:
        """The same for many rising rows."""
        return self.schedule.views(self.panel, rows)

    @cached_property
    def picks_key(self) -> Hashable:
        """Equal for plans on one panel whose equal steps made the same picks on the same rows."""
        picks = tuple(choice.picks.tobytes() for choice in self.choices.values())
        return self.pipeline.chooser, tuple(self.choices), picks

    @cached_property
    def targets(self) -> Targets:
        return targets_of(self.states)

    @cached_property
    def weights(self) -> tuple[Ints, Weights]:
        """The whole portfolio's targets end to end, and the row of each entry."""
        if self.pipeline.timing.tranches == 1 and not any(state.sales for state in self.states):
            targets = self.targets
            return targets.rows.repeat(np.diff(targets.starts)), Weights(
                targets.stocks, targets.weights
            )
        return whole_targets(self.states, self.panel, self.schedule.lag)

    def under(self, terms: Terms) -> "Plan":
        """This plan for other capital or costs. If it reads the ledger, it is decided again."""
        if self.ledger is None or terms is self.terms:
            return self
        return self._decided_again(terms, self.pipeline, self._fixed_signal)

    def at_exposure(self, exposure: float) -> "Plan":
        """The same picks and weights, at one exposure throughout."""
        pipeline = replace(self.pipeline, chooser=Replay.of_choices(self.choices))
        return self._decided_again(self.terms, pipeline, RegimeSignal(None, exposure))

    def following(self, pipeline: Pipeline) -> "Plan":
        """The plan of other steps, on the same trade days."""
        return self._decided_again(self.terms, pipeline, None)

    def _decided_again(
        self, terms: Terms, pipeline: Pipeline, signal: RegimeSignal | None
    ) -> "Plan":
        other = Plan(self.panel, terms, self.strategy, pipeline, self.schedule, signal)
        with single_blas_thread():
            other.decide_alone()
        return other
