"""Making many strategies' plans at once. Threads scan the coming dates while these are decided."""

from collections.abc import Hashable, Iterable, Iterator
from functools import partial
from itertools import chain

import numpy as np

from portclust._util.arrays import Ints
from portclust._util.progress import Progress, silent
from portclust._util.threads import cores, single_blas_thread, thread_pool
from portclust.decision.choosing import Chooser, choice_key
from portclust.decision.overlap import Overlap, overlapping
from portclust.decision.scan import Scanner, scan
from portclust.decision.schedule import Schedule
from portclust.market.panel import Panel
from portclust.market.view import View
from portclust.settings.steps import is_own
from portclust.settings.strategy import Strategy
from portclust.trading.plan import Plan
from portclust.trading.terms import Terms

THREAD_MEMORY = 1.5e9  # bytes for the matrices of all threads together
WORTH_THREADS = 64  # with fewer stocks, threads mostly wait for the GIL
WORTH_SHARING = 150  # with fewer stocks, a window's products are quicker to take afresh
AHEAD = 66  # the most trade days in a batch of scans

Requests = dict[int, list[tuple[Scanner, Ints]]]  # by row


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
                rows, done = sorted({row for plan in plans for row in plan.readings}), 0
                for views in _scanned(self._panel, plans, rows, threads, go_on):
                    progress("Deciding", done, len(rows))
                    done += len(views)
                    for plan in plans:
                        self._decide(plan, views, go_on)

    def _decide(self, plan: Plan, views: list[View], go_on: bool) -> None:
        try:
            for view in views if plan not in self.failures else ():
                if view.row in plan.readings:
                    plan.step(view)
                    view.release()
        except Exception as error:
            if not go_on:
                raise
            self.failures[plan] = error


def _scanned(
    panel: Panel, plans: list[Plan], rows: list[int], threads: bool, go_on: bool
) -> Iterator[list[View]]:
    """Views with the plans' candidates in them. Each batch must be decided before the next."""
    view_of, has_trees = plans[0].view, any(plan.chooser.scanner.has_tree for plan in plans)
    if len(plans) == 1 and not has_trees:  # There is nothing to share, or to do ahead.
        yield from (list(map(view_of, batch)) for batch in _batches(rows, []))
        return

    listed = max(1, int(np.count_nonzero(panel.priced[rows], axis=1).max()))
    affordable = int(THREAD_MEMORY / (22 * listed**2))
    # A user's own distance is never called from a thread.
    threads &= has_trees and not any(is_own(plan.strategy.distance) for plan in plans)
    workers = max(1, min(cores(), affordable)) if threads and listed >= WORTH_THREADS else 1
    remembering = [plan for plan in plans if plan.chooser.scanner.remembers]
    shares_rows = listed >= WORTH_SHARING and affordable > 0 and not remembering
    panel.log_returns  # noqa: B018  (computed once, before threads race for it)
    choosing = list({plan.chooser: plan for plan in plans}.values())  # The others share these.
    with thread_pool(workers) as pool:
        begun: Iterable[list[View]] = ()
        for batch in _batches(rows, remembering):
            if remembering:  # Their screens need the picks of the batch before.
                yield list(chain(*begun))
                begun = ()
            views = list(map(view_of, batch))
            groups = list(overlapping(views)) if shares_rows else [[view] for view in views]
            requests = {row: _requests(choosing, row) for row in batch}
            each = pool.map if workers > 1 and len(groups) > 1 else map
            earlier, begun = begun, each(partial(_scan_group, requests, go_on), groups)
            yield list(chain(*earlier))  # Meanwhile, the threads go on.
        yield list(chain(*begun))


def _requests(plans: list[Plan], row: int) -> list[tuple[Scanner, Ints]]:
    return [plan.request(row) for plan in plans if row in plan.schedule.turns]


def _scan_group(requests: Requests, go_on: bool, views: list[View]) -> list[View]:
    overlap = Overlap(views) if len(views) > 1 else None
    for view in views:
        try:
            scan(view, requests[view.row], overlap)
        except Exception:  # Each plan then meets the failure by itself.
            if not go_on:
                raise
        view.release()
    return views


def _batches(rows: list[int], remembering: list[Plan]) -> Iterator[list[int]]:
    """Runs of rows, none of which has a screen that needs the picks of another."""
    needed: dict[int, int] = {}
    for plan in remembering:
        for row, previous in plan.previous_turns():
            needed[row] = max(previous, needed.get(row, -1))
    first = 0
    for place, row in enumerate(rows):
        if place - first == AHEAD or needed.get(row, -1) >= rows[first]:
            yield rows[first:place]
            first = place
    yield rows[first:]
