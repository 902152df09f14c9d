"""Scanning the coming trade days on threads, while the earlier ones are decided.

The screens run here, and a thread clusters their pools for a batch of days. That takes only a few
long calls without the GIL, so it hardly ever holds up the decisions.
"""

import math
from collections import deque
from collections.abc import Callable, Generator, Hashable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from itertools import cycle, groupby, pairwise
from statistics import median_low
from typing import NamedTuple

import numpy as np

from portclust._util.threads import cores, thread_pool
from portclust.decision.correlations import RollingCorrelations
from portclust.decision.scan import Candidates, Request, clustered
from portclust.errors import PortclustError
from portclust.market.panel import Panel
from portclust.market.view import View, overlapping_log_returns
from portclust.settings.steps import is_user_step
from portclust.trading.plan import Plan

THREAD_MEMORY, BYTES_A_PAIR = 1.5e9, 22  # for the matrices of all threads together
FEWEST_STOCKS = 50  # With fewer stocks, a thread would mostly wait for the GIL.
MOSTLY_TREES = 700  # With fewer, the screens and the decisions need a core of their own.
BATCH_ROWS = 252  # A batch has the trade days of up to so many rows.
NUMBERS_AHEAD = 6_000_000  # in the batches that wait for their decisions


class Batch(NamedTuple):
    """Some views, with the requests that are due on them by their place in the views' memos."""

    views: list[View]
    requests: dict[tuple[View, Hashable], Request]
    numbers: int
    """About how many it keeps in memory."""
    candidates: Callable[[], list[Candidates]]

    def finished(self) -> list[View]:
        with suppress(PortclustError):  # The plans that it concerns then meet it by themselves.
            for (view, key), found in zip(self.requests, self.candidates(), strict=True):
                view.memo[key] = found
        return self.views


def scanned_views(plans: list[Plan], rows: list[int], threads: bool) -> Generator[View, None, None]:
    """A view of each row, with the plans' candidates in it. Decide on each before asking for more.

    The plans have one lag and lookback. Scanning only fills a view's memo, so it changes no result:
    a decision that does not find its own inputs there scans for itself.
    """
    panel, views = plans[0].panel, _views(plans, rows)
    scanned = [plan for plan in plans if plan.scanner and plan.scanner.clustering]
    if not scanned or any(is_user_step(plan.strategy.distance) for plan in scanned):
        yield from views  # A user's own distance is never called from a thread.
        return

    waits_for = _waits_for(scanned)
    count = _thread_count(panel, rows, waits_for) if threads else 0
    span = _batch_rows(rows, waits_for, count or 1)
    overlapping_log_returns(panel)  # Computed once, before the threads race for it.
    with ExitStack() as stack:
        # A lane has its own thread and rolling correlations, and takes its batches in time order.
        pools = [stack.enter_context(thread_pool(1)) if count else None for _ in range(count or 1)]
        lanes = cycle([(pool, RollingCorrelations()) for pool in pools])
        begun: deque[Batch] = deque()
        for _, group in groupby(views, lambda view: (view.row - rows[0]) // span):
            batch = list(group)
            needed = max(waits_for.get(view.row, -1) for view in batch)
            while begun and (_far_ahead(begun, count) or begun[0].views[0].row <= needed):
                yield from begun.popleft().finished()
            requests, (thread, rolling) = _requests(scanned, batch), next(lanes)
            work = partial(clustered, list(requests.values()), rolling.keys)
            candidates = thread.submit(work).result if thread else work
            numbers = sum(len(panel.tickers) + each.most_clusters**2 for each in requests.values())
            begun.append(Batch(batch, requests, numbers, candidates))
        while begun:
            yield from begun.popleft().finished()


def _far_ahead(begun: deque[Batch], threads: int) -> bool:
    """Threads may run well ahead, so that they go on while a first decision imports cvxpy."""
    if len(begun) <= 2 * threads:
        return False
    return not threads or sum(batch.numbers for batch in begun) > NUMBERS_AHEAD


def _thread_count(panel: Panel, rows: list[int], waits_for: dict[int, int]) -> int:
    """How many threads are worth having beside this one."""
    listed = int(np.count_nonzero(panel.priced[rows], axis=1).max())
    one_by_one = waits_for and all(waits_for[b] == a for a, b in pairwise(sorted(waits_for)))
    if cores() == 1 or listed < FEWEST_STOCKS or one_by_one:
        return 0
    spare = cores() - 1 if waits_for and listed < MOSTLY_TREES else cores()
    return min(spare, max(1, int(THREAD_MEMORY / (BYTES_A_PAIR * listed**2))))


def _batch_rows(rows: list[int], waits_for: dict[int, int], lanes: int) -> int:
    """The rows in a batch. Lanes get equal shares, and no batch waits for the one before it."""
    whole = rows[-1] - rows[0] + 1
    span = math.ceil(whole / (lanes * math.ceil(whole / (lanes * BATCH_ROWS))))
    waits = [row - needed for row, needed in waits_for.items()]
    return max(1, min(span, median_low(waits) // 2)) if waits else span


def _views(plans: list[Plan], rows: list[int]) -> Iterator[View]:
    """Only those of trade days are worth measuring together."""
    trade_days = set[int]().union(*(plan.schedule.turns for plan in plans))
    together = plans[0].views(sorted(trade_days))
    return (next(together) if row in trade_days else plans[0].view(row) for row in rows)


def _requests(plans: list[Plan], views: list[View]) -> dict[tuple[View, Hashable], Request]:
    requests = {}
    for view in views:
        for plan in plans:
            if view.row in plan.schedule.turns and (scanner := plan.scanner):
                previous = plan.previous_picks(view.row)
                if (place := (view, scanner.key(previous))) not in requests:
                    with suppress(PortclustError):
                        requests[place] = scanner.request(view, previous)
    return requests


def _waits_for(plans: list[Plan]) -> dict[int, int]:
    """For each trade day on which a screen reads the previous picks, the last row that it needs."""
    needed: dict[int, int] = {}
    for plan in plans:
        if plan.scanner and plan.scanner.reads_picks:
            for row, previous in plan.previous_turns():
                needed[row] = max(previous, needed.get(row, -1))
    return needed
