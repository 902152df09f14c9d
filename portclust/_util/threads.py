"""Sharing the cores: our threads run whole dates, so BLAS gets one thread each."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Answer = TypeVar("Answer")


def cores() -> int:
    """The number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def single_blas_thread() -> Iterator[None]:
    """Keep BLAS to one thread in this block, since our own threads fill the cores.

    That also keeps rounding, and so ties, the same whatever the number of cores. Some builds of
    BLAS have a limit for each thread, and others one for the whole process.
    """
    with _process_limit, _limit():
        yield


def in_order(
    work: Callable[[Item], Answer], items: Sequence[Item], threads: int
) -> Iterator[Answer]:
    """`map(work, items)` on so many threads. The answers come in the order of the items."""
    if threads <= 1:
        yield from map(work, items)
        return
    with thread_pool(threads) as pool:
        yield from pool.map(work, items)


@contextmanager
def thread_pool(threads: int) -> Iterator[ThreadPoolExecutor]:
    """Work that has not begun is dropped on leaving, so an error or Ctrl-C ends it soon."""
    pool = ThreadPoolExecutor(threads)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


class _ProcessLimit:
    """A limit that lasts from the first thread's entry until the last one's exit.

    A passing thread sets and lifts it. So it leaves limits of single threads alone, and
    threadpoolctl, which heeds only the thread that set a limit while that lives, lets it be lifted.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limits = _in_passing_thread(_limit)
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                _in_passing_thread(self._limits.restore_original_limits)


_process_limit = _ProcessLimit()


def _in_passing_thread(work: Callable[[], Answer]) -> Answer:
    answers: list[Answer] = []
    thread = threading.Thread(target=lambda: answers.append(work()))
    thread.start()
    thread.join()
    return answers[0]


def _limit() -> Any:
    return _blas().limit(limits=1)


@cache
def _blas() -> ThreadpoolController:
    import scipy.linalg.cython_blas  # noqa: F401  (scipy has a BLAS of its own, which must be found)

    return ThreadpoolController().select(user_api="blas")
