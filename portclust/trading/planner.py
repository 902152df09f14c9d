"""Making many strategies' plans at once. Threads scan the coming dates while these are decided."""

from collections.abc import Hashable, Iterable, Iterator
from functools import partial

import numpy as np

from portclust._util.arrays import Ints
from portclust._util.progress import Progress, silent
from portclust._util.threads import cores, single_blas_thread, thread_pool
from portclust.decision.needs import require_inputs
from portclust.decision.pipeline import compile_strategy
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
AHEAD = 66  # the most trade days in a batch of scans

Requests = dict[int, list[tuple[Scanner, Ints]]]  # by row


class Planner:
    """Makes plans on one panel. Their decisions share views, and so the work of equal steps."""

    def __init__(self, panel: Panel) -> None:
        self._panel = panel
        self._plans: dict[Hashable, Plan] = {}
        self.failures: dict[Plan, Exception] = {}

    def add(self, strategy: Strategy, schedule: Schedule, terms: Terms) -> Plan:
        """The plan is empty until `run`."""
        require_inputs(self._panel, strategy)
        pipeline = compile_strategy(strategy)
        account = id(terms) if pipeline.reads_ledger else terms.cash_rates.tobytes()
        if (key := (strategy.key(), schedule.first, schedule.origin, account)) not in self._plans:
            self._plans[key] = Plan(self._panel, terms, strategy, pipeline, schedule)
        return self._plans[key]

    def run(
        self, progress: Progress = silent, *, threads: bool = True, go_on: bool = False
    ) -> None:
        """With `go_on`, a plan that fails is put in `failures`, and the others are finished."""
        by_window: dict[tuple[int, int], list[Plan]] = {}
        for plan in self._plans.values():
            by_window.setdefault((plan.schedule.lag, plan.schedule.lookback), []).append(plan)
        with single_blas_thread():
            for plans in by_window.values():
                deciding: dict[int, list[Plan]] = {}
                for plan in plans:
                    for row in plan.rows:
                        deciding.setdefault(row, []).append(plan)
                rows, done = sorted(deciding), 0
                for views in _scanned(self._panel, plans, rows, threads, go_on):
                    progress("Deciding", done, len(rows))
                    done += len(views)
                    for view in views:
                        self._decide(deciding[view.row], view, go_on)

    def _decide(self, plans: list[Plan], view: View, go_on: bool) -> None:
        for plan in plans:
            try:
                if plan not in self.failures:
                    plan.decide(view)
            except Exception as error:
                if not go_on:
                    raise
                self.failures[plan] = error


def _scanned(
    panel: Panel, plans: list[Plan], rows: list[int], threads: bool, go_on: bool
) -> Iterator[list[View]]:
    """Views with the plans' candidates in them. Each batch must be decided before the next."""
    view_of = plans[0].view
    scanners = {plan: s for plan in plans if (s := plan.pipeline.chooser.scanner) and s.clustering}
    if not scanners:  # There is nothing to do ahead.
        yield from (list(map(view_of, batch)) for batch in _batches(rows, []))
        return

    listed = max(1, int(np.count_nonzero(panel.priced[rows], axis=1).max()))
    affordable = int(THREAD_MEMORY / (22 * listed**2))
    # A user's own distance is never called from a thread.
    threads &= not any(is_own(plan.strategy.distance) for plan in scanners)
    workers = max(1, min(cores(), affordable)) if threads and listed >= WORTH_THREADS else 1
    path_dependent = [plan for plan, scanner in scanners.items() if scanner.reads]
    panel.log_returns  # noqa: B018  (computed once, before threads race for it)
    with thread_pool(workers) as pool:
        begun: Iterable[View] = ()
        for batch in _batches(rows, path_dependent):
            if path_dependent:  # Their screens need the picks of the batch before.
                yield list(begun)
                begun = ()
            requests = {row: _requests(scanners, row) for row in batch}
            each = pool.map if workers > 1 and len(batch) > 1 else map
            earlier, begun = begun, each(partial(_scan, requests, go_on), map(view_of, batch))
            yield list(earlier)  # Meanwhile, the threads go on.
        yield list(begun)


def _requests(scanners: dict[Plan, Scanner], row: int) -> list[tuple[Scanner, Ints]]:
    due = (plan for plan in scanners if row in plan.schedule.turns)
    return [(scanners[plan], plan.previous_picks(row)) for plan in due]


def _scan(requests: Requests, go_on: bool, view: View) -> View:
    try:
        scan(view, requests[view.row])
    except Exception:  # Each plan then meets the failure by itself.
        if not go_on:
            raise
    return view


def _batches(rows: list[int], path_dependent: list[Plan]) -> Iterator[list[int]]:
    """Runs of rows, none of which has a screen that needs the picks of another."""
    needed: dict[int, int] = {}
    for plan in path_dependent:
        for row, previous in plan.previous_turns():
            needed[row] = max(previous, needed.get(row, -1))
    first = 0
    for place, row in enumerate(rows):
        if place - first == AHEAD or needed.get(row, -1) >= rows[first]:
            yield rows[first:place]
            first = place
    yield rows[first:]
