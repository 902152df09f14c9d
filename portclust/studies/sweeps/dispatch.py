"""Splitting trials into jobs so that shared work is done once, and seeing the jobs through.

Each window's trees are made once, a stretch of dates to a job. When all its stretches are back,
its trials go to the front of the queue, so that few windows are in memory at a time.
"""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from portclust.decision.gate import Gate, Readings
from portclust.decision.scan import scan_key
from portclust.decision.walk import GATE_SETTINGS, walk_key
from portclust.market.panel import Panel
from portclust.market.schedule import SCHEDULE_SETTINGS
from portclust.studies.sweeps.jobs import Order, Outcome, ScanJob, TradeJob, describe
from portclust.studies.sweeps.pools import Pool
from portclust.studies.sweeps.trials import Trial

Item = TypeVar("Item")
BATCH = 24  # the most trials in a job, and so the most that a kill loses in each worker
DIED = "The worker process died, also when it ran this alone."


@dataclass
class _Task:
    job: ScanJob | TradeJob
    finish: Callable[[Any], None]
    deaths: int = 0


class Dispatcher:
    def __init__(
        self, panels: Sequence[Panel], pool: Pool, record: Callable[[list[Outcome]], None]
    ) -> None:
        self._pool, self._record = pool, record
        self._gates = [Gate(panel) for panel in panels]
        self._readings: dict[Hashable, Readings | None] = {}
        self._queue: deque[_Task] = deque()

    def run(self, trials: list[Trial]) -> None:
        for window in _grouped(trials, _window_key):
            self._queue.extend(self._scans(window))
        running: dict[Any, _Task] = {}
        while self._queue or running:
            while self._queue and self._has_room(running.values()):
                task = self._queue.popleft()
                running[self._pool.submit(task.job)] = task
            for future in self._pool.wait(running):
                task = running.pop(future)
                try:
                    answer = future.result()
                except self._pool.deaths:
                    self._retry(task)
                else:
                    task.finish(answer)

    def _has_room(self, running: Iterable[_Task]) -> bool:
        """A job that has seen two deaths runs alone, so that a third is surely its own doing."""
        tasks = [*running, self._queue[0]]
        alone = any(task.deaths >= 2 for task in tasks)
        return len(tasks) <= (1 if alone else 2 * self._pool.workers)

    def _retry(self, task: _Task) -> None:
        job = task.job
        if task.deaths < 2:
            self._queue.appendleft(replace(task, deaths=task.deaths + 1))
        elif isinstance(job, ScanJob):
            task.finish(DIED)
        elif len(job.orders) == 1:
            task.finish([{"trial": job.orders[0].trial, "error": DIED}])
        else:
            self._queue.extendleft(replace(task, job=replace(job, orders=[o])) for o in job.orders)

    def _scans(self, window: list[Trial]) -> Iterator[_Task]:
        panel, schedule = window[0].setting.panel, window[0].schedule
        assert schedule
        cuts = _grouped(window, lambda trial: trial.strategy and scan_key(trial.strategy))
        strategies = [cut[0].strategy for cut in cuts if cut[0].strategy]
        stretches = np.array_split(schedule.rows, min(len(schedule.rows), 4 * self._pool.workers))
        found: dict[int, Any] = {}

        def collect(position: int, answer: Any) -> None:
            found[position] = answer
            if len(found) < len(stretches):
                return
            parts = [found.pop(i) for i in range(len(stretches))]
            if errors := [part for part in parts if isinstance(part, str)]:
                self._record([{"trial": trial.number, "error": errors[0]} for trial in window])
                return
            size = min(BATCH, -(-len(window) // self._pool.workers))
            for cut, candidates in zip(cuts, zip(*parts, strict=True), strict=True):
                for orders in _batches(self._orders(cut), size):
                    job = TradeJob(panel, schedule, candidates, orders)
                    self._queue.appendleft(_Task(job, self._record))

        for position, rows in enumerate(stretches):
            job = ScanJob(panel, schedule._replace(rows=rows), strategies)
            yield _Task(job, partial(collect, position))

    def _orders(self, trials: list[Trial]) -> Iterator[Order]:
        for trial in trials:
            strategy, schedule, setting = trial.strategy, trial.schedule, trial.setting
            assert strategy and schedule
            key = (_window_key(trial), strategy.key(*GATE_SETTINGS))
            try:
                if key not in self._readings:
                    self._readings[key] = self._gates[setting.panel].read(schedule, strategy)
            except Exception as error:
                self._record([{"trial": trial.number, "error": describe(error)}])
            else:
                yield Order(trial.number, strategy, self._readings[key], setting.terms)


def _window_key(trial: Trial) -> Hashable:
    assert trial.strategy
    timing = trial.strategy.key(*SCHEDULE_SETTINGS, "distance")
    return trial.setting.panel, trial.setting.account.start, timing


def _batches(orders: Iterable[Order], size: int) -> Iterator[list[Order]]:
    """Batches of at most `size`, which keep trials that share a walk together if they fit."""
    batch: list[Order] = []
    for same in _grouped(orders, lambda order: walk_key(order.strategy)):
        for first in range(0, len(same), size):
            part = same[first : first + size]
            if len(batch) + len(part) > size:
                yield batch
                batch = []
            batch += part
    if batch:
        yield batch


def _grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups: dict[Hashable, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())
