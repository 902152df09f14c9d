"""Making many strategies' plans at once. Threads scan the coming dates while these are decided."""

from collections.abc import Callable, Hashable
from contextlib import closing
from functools import partial

from portclust._util.progress import Progress, silent
from portclust._util.threads import single_blas_thread
from portclust.decision.needs import require_inputs
from portclust.decision.pipeline import compile_strategy
from portclust.decision.schedule import Schedule
from portclust.market.panel import Panel
from portclust.settings.strategy import Strategy
from portclust.trading.plan import Plan
from portclust.trading.scans import scanned_views
from portclust.trading.terms import Terms

REPORT_EVERY = 32  # rows between reports of progress


class Planner:
    """Makes plans on one panel. Their decisions share views, and so the work of equal steps."""

    def __init__(self, panel: Panel) -> None:
        self._panel = panel
        self._plans: dict[Hashable, Plan] = {}
        self._needed: set[Plan] = set()
        self.failures: dict[Plan, Exception] = {}

    def add(
        self, strategy: Strategy, schedule: Schedule, terms: Terms, *, may_fail: bool = False
    ) -> Plan:
        """Register a strategy, and return its plan, which is empty until `run`.

        If it `may_fail`, its error goes into `failures`, and the other plans are finished.
        """
        require_inputs(self._panel, strategy)
        pipeline = compile_strategy(strategy)
        account = id(terms) if pipeline.reads_ledger else terms.cash_rates.tobytes()
        if (key := (strategy.key(), schedule.first, schedule.origin, account)) not in self._plans:
            self._plans[key] = Plan(self._panel, terms, strategy, pipeline, schedule)
        if not may_fail:
            self._needed.add(self._plans[key])
        return self._plans[key]

    def run(self, progress: Progress = silent, *, threads: bool = True) -> None:
        """Make every plan's decisions, in time order."""
        by_window: dict[tuple[int, int], list[Plan]] = {}
        with single_blas_thread():
            for plan in self._plans.values():
                if plan.skips_days:
                    self._attempt(plan, plan.decide_alone)
                else:
                    window = plan.schedule.lag, plan.schedule.lookback
                    by_window.setdefault(window, []).append(plan)
            for plans in by_window.values():
                deciding: dict[int, list[Plan]] = {}
                for plan in plans:
                    for row in plan.rows:
                        deciding.setdefault(row, []).append(plan)
                rows = sorted(deciding)
                with closing(scanned_views(plans, rows, threads)) as views:
                    for done, view in enumerate(views):
                        if done % REPORT_EVERY == 0:
                            progress("Deciding", done, len(rows))
                        for plan in deciding[view.row]:
                            self._attempt(plan, partial(plan.decide, view))

    def _attempt(self, plan: Plan, decide: Callable[[], None]) -> None:
        try:
            if plan not in self.failures:
                decide()
        except Exception as error:
            if plan in self._needed:
                raise
            self.failures[plan] = error
