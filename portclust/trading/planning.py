"""Looping the decision step over the trade days, for many strategies at once."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cached_property, partial

import numpy as np

from portclust._util.arrays import Ints
from portclust._util.progress import Progress, silent
from portclust._util.threads import cores, single_blas_thread, thread_pool
from portclust.decision.choosing import Chooser, choice_key
from portclust.decision.decide import Day, Holdings, decide
from portclust.decision.gate import Reading, read_gate
from portclust.decision.scan import Scanner, scan
from portclust.decision.schedule import Schedule, period_starts
from portclust.decision.state import NO_STOCKS, Choice, State, Weights
from portclust.market.panel import Panel
from portclust.market.view import View
from portclust.settings.steps import is_own
from portclust.settings.strategy import Strategy
from portclust.trading.book import equity_of, open_book, trade
from portclust.trading.targets import Targets, targets_of
from portclust.trading.terms import Terms

THREAD_MEMORY = 1.5e9  # bytes for the matrices of all threads together
WORTH_THREADS = 64  # with fewer stocks, threads mostly wait for the GIL
AHEAD = 32  # the most trade days in a batch of scans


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
        self.weekly = (
            reading is None and strategy.gate is not False and strategy.gate_every == "week"
        )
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

    @cached_property
    def previous_turns(self) -> dict[int, int]:
        """For each trade day whose pool depends on the previous picks, the row of those."""
        latest, found = dict[int, int](), {}
        for row, due in self.schedule.turns.items() if self.chooser.scanner.remembers else ():
            found[row] = latest.get(due[0], -1)
            latest |= dict.fromkeys(due, row)
        return found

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


class Planner:
    """Makes plans on one panel. Strategies that cannot differ in their choices share them."""

    def __init__(self, panel: Panel) -> None:
        self._panel = panel
        self._choosers: dict[Hashable, Chooser] = {}
        self._plans: dict[Hashable, Plan] = {}
        self.failures: dict[Plan, Exception] = {}

    def add(self, strategy: Strategy, schedule: Schedule, terms: Terms) -> Plan:
        """The plan is empty until `run`."""
        minds_rates = strategy.weights == "max_sharpe" or strategy.expected_returns
        key: Hashable = schedule.first, schedule.origin, minds_rates and terms.cash_rates.tobytes()
        if strategy.max_volume_days:  # Its choices depend on its own equity.
            key = key, strategy.key(), id(terms)
        if (plan_key := (key, strategy.key())) not in self._plans:
            if (choices := (key, choice_key(strategy))) not in self._choosers:
                self._choosers[choices] = Chooser(self._panel, strategy, terms.cash_rates)
            chooser = self._choosers[choices]
            self._plans[plan_key] = Plan(self._panel, terms, strategy, schedule, chooser)
        return self._plans[plan_key]

    def run(
        self, progress: Progress = silent, *, threads: bool = True, go_on: bool = False
    ) -> None:
        """With `go_on`, a plan that fails is put in `failures`, and the others are finished."""
        by_window: dict[tuple[int, int], list[Plan]] = {}
        for plan in self._plans.values():
            by_window.setdefault((plan.schedule.lag, plan.schedule.lookback), []).append(plan)
        with single_blas_thread():
            for plans in by_window.values():
                self._run(plans, partial(progress, "Deciding"), threads, go_on)

    def _run(
        self, plans: list[Plan], tick: Callable[[int, int], None], threads: bool, go_on: bool
    ) -> None:
        by_row: dict[int, list[Plan]] = {}
        for plan in plans:
            for row in plan.readings:
                by_row.setdefault(row, []).append(plan)
        # Only trees repay threads, and a user's own distance is never called from one.
        threads &= any(plan.chooser.scanner.has_tree for plan in plans)
        threads &= not any(is_own(plan.strategy.distance) for plan in plans)
        done = 0
        for views in _scanned(self._panel, dict(sorted(by_row.items())), threads, go_on):
            tick(done, len(by_row))
            done += len(views)
            for plan in plans:
                try:
                    for view in views if plan not in self.failures else ():
                        if view.row in plan.readings:
                            plan.step(view)
                except Exception as error:
                    if not go_on:
                        raise
                    self.failures[plan] = error


def replanned(
    plan: Plan, terms: Terms, strategy: Strategy, chooser: Chooser, reading: Reading | None
) -> Plan:
    """Another plan on the same days, from a chooser that needs no scan."""
    other = Plan(plan.panel, terms, strategy, plan.schedule, chooser, reading)
    with single_blas_thread():
        for row in other.readings:
            other.step(other.view(row))
    return other


def _scanned(
    panel: Panel, plans: dict[int, list[Plan]], threads: bool, go_on: bool
) -> Iterator[list[View]]:
    """Views with the plans' candidates in them. Each batch must be decided before the next."""

    def scanned(row: int, requests: list[tuple[Scanner, Ints]]) -> View:
        view = plans[row][0].view(row)
        try:
            scan(view, requests)
        except Exception:  # Each plan then meets the failure by itself.
            if not go_on:
                raise
        view.release()
        return view

    def requests(row: int) -> list[tuple[Scanner, Ints]]:
        return [plan.request(row) for plan in plans[row] if row in plan.schedule.turns]

    rows = list(plans)
    listed = max(1, int(np.count_nonzero(panel.priced[rows], axis=1).max()))
    affordable = int(THREAD_MEMORY / (14 * listed**2))
    workers = min(cores(), affordable) if threads and listed >= WORTH_THREADS else 1
    panel.log_returns  # noqa: B018  (computed once, before threads race for it)
    remembering = {plan for own in plans.values() for plan in own if plan.previous_turns}
    with thread_pool(max(workers, 1)) as pool:
        begun: Iterable[View] = ()
        for batch in _batches(rows, remembering):
            if remembering:  # Their screens need the picks of the batch before.
                yield list(begun)
                begun = ()
            each = pool.map if workers > 1 and len(batch) > 1 else map
            earlier, begun = begun, each(scanned, batch, [requests(row) for row in batch])
            yield list(earlier)  # Meanwhile, the threads go on.
        yield list(begun)


def _batches(rows: list[int], remembering: set[Plan]) -> Iterator[list[int]]:
    """Runs of rows, none of which has a screen that needs the picks of another."""
    batch: list[int] = []
    for row in rows:
        needed = max([plan.previous_turns.get(row, -1) for plan in remembering], default=-1)
        if batch and (len(batch) == AHEAD or needed >= batch[0]):
            yield batch
            batch = []
        batch.append(row)
    yield batch
