"""Scanning the coming trade days on threads, while the earlier ones are decided."""

from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from itertools import groupby

import numpy as np

from portclust._util.arrays import Ints
from portclust._util.threads import cores, thread_pool
from portclust.decision.correlations import RollingCorrelations
from portclust.decision.scan import Scanner, scan
from portclust.errors import PortclustError
from portclust.market.view import View, overlapping_log_returns
from portclust.settings.steps import is_user_step
from portclust.trading.plan import Plan

THREAD_MEMORY, BYTES_A_PAIR = 1.5e9, 22  # for the matrices of all threads together
# With fewer stocks, threads mostly wait for the GIL: the more so if they also wait for the picks.
WORTH_THREADS, WORTH_WAITING_THREADS = 100, 700
BATCH_ROWS = 252  # A thread takes the trade days of so many rows at a time, if it need not wait.

Work = list[tuple[View, list[tuple[Scanner, Ints]]]]  # views, with the scans that are due on each


def scanned_views(plans: list[Plan], rows: list[int], threads: bool) -> Generator[View, None, None]:
    """A view of each row, with the plans' candidates in it. Decide on each before asking for more.

    The plans have one lag and lookback. Scanning only fills a view's memo, so it changes no result:
    a decision that does not find its own inputs there scans for itself.
    """
    view_of, panel = plans[0].view, plans[0].panel
    scanners = {plan: s for plan in plans if (s := plan.pipeline.chooser.scanner) and s.clustering}
    if not scanners or any(is_user_step(plan.strategy.distance) for plan in scanners):
        yield from map(view_of, rows)  # A user's own distance is never called from a thread.
        return

    def work(batch: list[int]) -> Work:
        due = ([plan for plan in scanners if row in plan.schedule.turns] for row in batch)
        return [
            (view_of(row), [(scanners[plan], plan.previous_picks(row)) for plan in own])
            for row, own in zip(batch, due, strict=True)
        ]

    waits_for = _waits_for([plan for plan, scanner in scanners.items() if scanner.reads_picks])
    listed = max(1, int(np.count_nonzero(panel.priced[rows], axis=1).max()))
    fewest = WORTH_WAITING_THREADS if waits_for else WORTH_THREADS
    if not threads or cores() == 1 or listed < fewest:
        rolling = RollingCorrelations()
        for batch in _batches(rows, 1 if waits_for else BATCH_ROWS):
            yield from _scan(work(batch), rolling)
        return

    # A lane is a thread with its own rolling correlations, which takes its batches in time order.
    count = min(cores(), max(1, int(THREAD_MEMORY / (BYTES_A_PAIR * listed**2))))
    span = 1 if waits_for else min(BATCH_ROWS, max(1, (rows[-1] - rows[0]) // count))
    overlapping_log_returns(panel)  # Computed once, before the threads race for it.
    with ExitStack() as stack:
        lanes = [(stack.enter_context(thread_pool(1)), RollingCorrelations()) for _ in range(count)]
        begun: deque[tuple[int, Future[list[View]]]] = deque()  # with the first row of each
        for number, batch in enumerate(_batches(rows, span)):
            needed = waits_for.get(batch[0], -1)
            while begun and (len(begun) > 2 * count + 1 or begun[0][0] <= needed):
                yield from begun.popleft()[1].result()
            thread, rolling = lanes[number % count]
            begun.append((batch[0], thread.submit(_scan, work(batch), rolling)))
        while begun:
            yield from begun.popleft()[1].result()


def _scan(work: Work, rolling: RollingCorrelations) -> list[View]:
    for view, requests in work:
        with suppress(PortclustError):  # The plans that it concerns then meet it by themselves.
            scan(view, requests, rolling)
    return [view for view, _ in work]


def _waits_for(path_dependent: list[Plan]) -> dict[int, int]:
    """For each trade day of these plans, the last row whose picks its screens need."""
    needed: dict[int, int] = {}
    for plan in path_dependent:
        for row, previous in plan.previous_turns():
            needed[row] = max(previous, needed.get(row, -1))
    return needed


def _batches(rows: list[int], span: int) -> Iterator[list[int]]:
    return (list(batch) for _, batch in groupby(rows, lambda row: (row - rows[0]) // span))
