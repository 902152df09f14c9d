"""Sharing the cores: our threads run whole dates, so BLAS gets one thread each."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Answer = TypeVar("Answer")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def single_blas_thread() -> AbstractContextManager[Any]:
    """This also keeps rounding, and so ties, the same whatever the number of cores."""
    return _controller().limit(limits=1, user_api="blas")


def in_order(
    work: Callable[[Item], Answer], items: Sequence[Item], threads: int
) -> Iterator[Answer]:
    if threads <= 1:
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(threads)
    try:
        yield from pool.map(work, items)
    finally:
        pool.shutdown(cancel_futures=True)


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()
