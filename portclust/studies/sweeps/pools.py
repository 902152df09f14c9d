"""Where jobs run: in this process, or in processes on this machine.

This module imports no numerical library, so workers can start before a command's own imports.
"""

import gc
import os
import pickle
import shutil
import threading
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from functools import cache
from importlib import import_module
from multiprocessing import Pipe
from pathlib import Path
from tempfile import mkdtemp
from typing import TYPE_CHECKING, Any

from portclust._util.imports import skip_vectorbt_inits
from portclust._util.threads import single_blas_thread
from portclust.files.locks import as_output_error

if TYPE_CHECKING:
    from portclust.market.panel import Panel

Job = Callable[[Sequence["Panel"]], Any]
_PANELS = "panels.pickle"


class Pool:
    """Runs each job at once, in this process. `crashes` are the errors of a worker that died."""

    workers = 1
    crashes: tuple[type[BaseException], ...] = ()
    runs_user_steps = True
    """Whether any job may call a user's code, which could need more of vectorbt than ours does."""

    def load(self, panels: list["Panel"]) -> None:
        """Make the prices available to every worker, before the first job."""
        self._panels = panels

    def submit(self, job: Job) -> Any:
        """The future of `job(panels)`."""
        future: Future[Any] = Future()
        future.set_result(job(self._panels))
        return future

    def wait(self, futures: Collection[Any]) -> Iterable[Any]:
        """Those that have finished, once any has."""
        return wait(futures, return_when=FIRST_COMPLETED).done

    def close(self) -> None:
        """Let go of the workers. It can be repeated."""


class ProcessPool(Pool):
    """Processes that start importing at once, and later read the panels from one temporary file."""

    def __init__(self, workers: int) -> None:
        from loky import BrokenProcessPool

        self.workers, self.crashes = workers, (BrokenProcessPool,)
        self._folder = Path(mkdtemp(prefix="portclust-"))  # Only this user can read it.
        self._lifeline, self._held_end = Pipe(duplex=False)
        self._executor = self._start()

    def load(self, panels: list["Panel"]) -> None:
        with as_output_error(self._folder), (self._folder / _PANELS).open("wb") as file:
            pickle.dump(panels, file, pickle.HIGHEST_PROTOCOL)

    def submit(self, job: Job) -> Any:
        task = _run, self._folder, job, self.runs_user_steps
        try:
            return self._executor.submit(*task)
        except self.crashes:  # One dead worker breaks them all.
            self._executor.shutdown(kill_workers=True)
            self._executor = self._start()
            return self._executor.submit(*task)

    def close(self) -> None:
        self._executor.shutdown(kill_workers=True)
        shutil.rmtree(self._folder, ignore_errors=True)

    def _start(self) -> Any:
        from loky import ProcessPoolExecutor

        limits = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
        executor = ProcessPoolExecutor(
            self.workers,
            initializer=_start_worker,
            initargs=(self._lifeline, self._folder),
            # loky would take the panels for a leak, and restart each worker after its first job.
            env=dict.fromkeys(limits, "1") | {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"},
        )
        executor.submit(int)  # The processes start with the first task.
        return executor


def _start_worker(lifeline: Any, folder: Path) -> None:
    threading.Thread(target=_exit_with_parent, args=(lifeline, folder), daemon=True).start()
    gc.set_threshold(200_000)  # Importing the libraries makes many objects, and no garbage.
    for module in ("portclust.studies.sweeps.jobs", "portclust.weights.routes"):
        import_module(module)
    gc.freeze()


def _exit_with_parent(lifeline: Any, folder: Path) -> None:
    """Nothing is ever sent: on any system, the pipe breaks when the sweep's own process dies."""
    with suppress(EOFError, OSError):
        lifeline.recv_bytes()
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


@cache
def _panels_in(folder: Path) -> Any:
    with (folder / _PANELS).open("rb") as file:
        return pickle.load(file)


def _run(folder: Path, job: Job, runs_user_steps: bool) -> Any:
    if not runs_user_steps:
        skip_vectorbt_inits()
    with single_blas_thread():
        return job(_panels_in(folder))
