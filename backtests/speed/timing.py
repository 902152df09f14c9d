"""Timing on a noisy machine."""

import time
from collections.abc import Callable
from typing import Any


def best_of(work: Callable[[], Any], repeats: int) -> tuple[float, Any]:
    """The least of several times in seconds, and the last answer."""
    times = []
    for _ in range(repeats):
        answer = None  # Free the previous one first.
        began = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - began)
    return min(times), answer
