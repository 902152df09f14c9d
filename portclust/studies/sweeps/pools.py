"""Where jobs run: in this process, or in processes on this machine."""

import gc
import os
import pickle
import threading
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from multiprocessing import Pipe
from typing import Any

from portclust._util.threads import single_blas_thread
from portclust.market.panel import Panel

Job = Callable[[Sequence[Panel]], Any]
_panels: list[Panel] = []  # in a worker process


class Pool:
    """Runs each job at once, in this process. `crashes` are the errors of a worker that died."""

    workers = 1
    crashes: tuple[type[BaseException], ...] = ()

    def __init__(self, panels: list[Panel]) -> None:
        self._panels = panels

    def submit(self, job: Job) -> Any:
        future: Future[Any] = Future()
        future.set_result(job(self._panels))
        return future

    def wait(self, futures: Collection[Any]) -> Iterable[Any]:
        """Those that have finished, once any has."""
        return wait(futures, return_when=FIRST_COMPLETED).done

    def close(self) -> None:
        """Let go of the workers."""


class ProcessPool(Pool):
    def __init__(self, panels: list[Panel], workers: int) -> None:
        from loky import BrokenProcessPool

        self.workers, self.crashes = workers, (BrokenProcessPool,)
        self._pickled = pickle.dumps(panels)  # As bytes, which a worker takes before its imports.
        self._lifeline, self._held_end = Pipe(duplex=False)
        self._executor = self._start()

    def submit(self, job: Job) -> Any:
        try:
            return self._executor.submit(_run, job)
        except self.crashes:  # One dead worker breaks them all.
            self.close()
            self._executor = self._start()
            return self._executor.submit(_run, job)

    def close(self) -> None:
        self._executor.shutdown(kill_workers=True)

    def _start(self) -> Any:
        from loky import ProcessPoolExecutor

        one_thread = dict.fromkeys(
            ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"
        )
        arguments = (self._pickled, self._lifeline)
        return ProcessPoolExecutor(
            self.workers, initializer=_start_worker, initargs=arguments, env=one_thread
        )


def _start_worker(_pickled: bytes, lifeline: Any) -> None:
    gc.set_threshold(200_000)  # Importing the libraries makes many objects, and no garbage.
    threading.Thread(target=_exit_with_parent, args=(lifeline,), daemon=True).start()
    _panels[:] = pickle.loads(_pickled)


def _exit_with_parent(lifeline: Any) -> None:
    """Nothing is ever sent: on any system, the pipe breaks when the sweep's own process dies."""
    with suppress(EOFError, OSError):
        lifeline.recv_bytes()
    os._exit(1)


def _run(job: Job) -> Any:
    with single_blas_thread():
        return job(_panels)
