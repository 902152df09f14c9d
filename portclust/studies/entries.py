"""Deciding and trading groups of strategies on one panel, so that they share their work."""

import datetime as dt
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from portclust._util.progress import Progress
from portclust._util.threads import cores, thread_pool
from portclust.decision.schedule import schedule
from portclust.errors import PortclustError
from portclust.market.panel import Panel
from portclust.settings.strategy import Strategy
from portclust.trading.plan import Plan
from portclust.trading.planner import Planner
from portclust.trading.runs import Role, Run
from portclust.trading.terms import Terms

WORTH_THREADS = 500_000  # prices; with fewer, runs are traded one by one


class Entry(NamedTuple):
    """A strategy that is yet to be run, and why it is in the comparison."""

    role: Role
    strategy: Strategy


class Group(NamedTuple):
    """Entries by name, with their terms and the row of their first trade day."""

    terms: Terms
    first: int
    entries: dict[str, Entry]
    failures: dict[str, PortclustError] | None = None
    """If given, an entry that is refused on some day is put here and left out."""

    @contextmanager
    def attempt(self, name: str) -> Iterator[None]:
        try:
            yield
        except PortclustError as error:
            if self.failures is None:
                raise
            self.failures.setdefault(name, error)


def run_entries(
    panel: Panel, groups: Sequence[Group], start: dt.date | None, progress: Progress
) -> list[dict[str, Run]]:
    """Each group's runs by name. `start` is the date from which the schedules are made."""
    planner, plans = Planner(panel), list[dict[str, Plan]]()
    for group in groups:
        plans.append({})
        for name, (_, strategy) in group.entries.items():
            with group.attempt(name):
                days = schedule(panel, strategy, start, group.first)
                may_fail = group.failures is not None
                plans[-1][name] = planner.add(strategy, days, group.terms, may_fail=may_fail)
    planner.run(progress)

    def trade(group: Group, name: str, plan: Plan) -> Run:
        if plan in planner.failures:
            raise planner.failures[plan]
        return Run.of(name, group.entries[name].role, plan, group.terms)

    runs: list[dict[str, Run]] = []
    with thread_pool(cores()) as pool:
        for group, own in zip(groups, plans, strict=True):
            progress("Trading", len(runs), len(groups))
            trades: dict[str, Callable[[], Run]] = {}
            for name, plan in reversed(own.items()):  # Equal weight is last, and takes longest.
                trades[name] = partial(trade, group, name, plan)
                # A plan with a ledger may call a user's steps again, so it stays on this thread.
                if panel.closes.size > WORTH_THREADS and not plan.ledger:
                    trades[name] = pool.submit(trades[name]).result
            runs.append({})
            for name in own:
                with group.attempt(name):
                    runs[-1][name] = trades[name]()
    return runs
