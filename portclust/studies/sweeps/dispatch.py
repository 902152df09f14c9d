"""Splitting trials into jobs that share their work, and seeing the jobs through."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

from portclust.decision.pipeline import rebalance_of
from portclust.decision.scan import Distance
from portclust.decision.timing import Timing
from portclust.studies.sweeps.jobs import Job, Outcome, TrialSpec
from portclust.studies.sweeps.pools import Pool
from portclust.studies.sweeps.trials import Trial

Item = TypeVar("Item")
# Trials in a job: it makes its own trees, and it is the most that a kill loses in each worker.
MIN_TRIALS, MAX_TRIALS = 24, 300
DIED = "The worker process died, also when it ran this alone."


class _Task(NamedTuple):
    job: Job
    crashes: int = 0


def dispatch(trials: list[Trial], pool: Pool, record: Callable[[list[Outcome]], None]) -> None:
    """Run the trials, and `record` each job's outcomes. A job whose worker crashes runs again."""
    queue = deque(map(_Task, _jobs(trials, pool.workers)))
    running: dict[Any, _Task] = {}
    while queue or running:
        while queue and _has_room([*running.values(), queue[0]], pool.workers):
            task = queue.popleft()
            running[pool.submit(task.job)] = task
        for future in pool.wait(running):
            job, crashes = running.pop(future)
            try:
                outcomes = future.result()
            except pool.crashes:
                if crashes < 2:
                    queue.appendleft(_Task(job, crashes + 1))
                elif len(job.specs) > 1:
                    queue.extendleft(_Task(Job(job.panel, [spec]), crashes) for spec in job.specs)
                else:
                    record([{"trial": job.specs[0].trial, "error": DIED}])
            else:
                record(outcomes)


def _has_room(tasks: list[_Task], workers: int) -> bool:
    """A job that has seen two crashes runs alone, so that a third is surely its own doing."""
    alone = workers == 1 or any(task.crashes >= 2 for task in tasks)
    return len(tasks) <= (1 if alone else 2 * workers)


def _jobs(trials: list[Trial], workers: int) -> Iterator[Job]:
    """Trials that share their trees and their picks stay together, as far as they fit."""
    even = -(-len(trials) // workers)
    size = min(MAX_TRIALS, even, max(MIN_TRIALS, -(-len(trials) // max(4, 2 * workers))))
    light = {id(trial.terms): trial.terms.with_liquidity(None) for trial in trials if trial.terms}
    for window in _grouped(trials, _window_key):
        specs = [
            TrialSpec(trial.number, trial.strategy, trial.schedule, light[id(trial.terms)])
            for tree in _grouped(window, lambda trial: trial.strategy and trial.strategy.linkage)
            for same in _grouped(
                tree, lambda trial: trial.strategy and rebalance_of(trial.strategy)
            )
            for trial in same
            if trial.strategy and trial.schedule
        ]
        count = -(-len(specs) // size)
        for part in range(count):
            batch = specs[part * len(specs) // count : (part + 1) * len(specs) // count]
            yield Job(window[0].scenario.panel, batch)


def _window_key(trial: Trial) -> Hashable:
    assert trial.strategy
    timing = Timing.of(trial.strategy), Distance.of(trial.strategy)
    return trial.scenario.panel, trial.scenario.account.start, timing


def _grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups: dict[Hashable, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())
