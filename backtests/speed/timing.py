"""Timing on a noisy machine."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple


def best_of(work: Callable[[], Any], repeats: int) -> tuple[float, Any]:
    """The least of several times in seconds, and the last answer."""
    times = []
    for _ in range(repeats):
        answer = None  # Free the previous one first.
        began = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - began)
    return min(times), answer


class Row(NamedTuple):
    """Our seconds and the peer's, and our peak memory if it was measured."""

    work: str
    beside: str
    ours: float
    theirs: float
    gigabytes: float | None = None


class Process(NamedTuple):
    seconds: float
    gigabytes: float
    code: int
    output: str


# A child starts with its parent's peak memory, so a small launcher stands between them.
LAUNCHER = """
import resource, subprocess, sys, time
began = time.perf_counter()
code = subprocess.run(sys.argv[1:], stderr=subprocess.STDOUT).returncode
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print("", time.perf_counter() - began, peak / (1e9 if sys.platform == "darwin" else 1e6), code)
"""


def python(*arguments: object, repeats: int = 1, expect: int = 0, **environment: str) -> Process:
    """The fastest of several runs of Python, with the peak memory of its largest process."""
    runs = []
    for _ in range(repeats):
        command = [sys.executable, "-c", LAUNCHER, sys.executable, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
        output, seconds, gigabytes, code = done.stdout.rsplit(" ", 3)
        assert int(code) == expect, output
        runs.append(Process(float(seconds), float(gigabytes), int(code), output))
    return min(runs)
