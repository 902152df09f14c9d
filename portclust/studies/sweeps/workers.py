"""Choosing a sweep's pool, and starting it while the prices are still being read."""

from contextlib import ExitStack, closing
from typing import Self

from portclust._util.threads import cores
from portclust.errors import SettingsError
from portclust.studies.sweeps.pools import Pool, ProcessPool

# Trade days x stocks x trials below which starting processes takes longer than the work.
WORTH_PROCESSES = 1_500_000
LIKELY_WORTH_PROCESSES = 200  # trials, for the guess that is made before any prices are read


class Workers:
    """The workers of one sweep of so many `trials`, which are let go at the end of `with`.

    `count` is the number of processes (None: every core, if the work repays them), and `scheduler`
    the address of a dask scheduler to use instead.
    """

    def __init__(self, count: int | None, scheduler: str | None, trials: int) -> None:
        if count is not None and count < 1:
            raise SettingsError(f"workers must be at least 1, not {count}.")
        self._count, self._scheduler, self._trials = count, scheduler, trials
        self._open = ExitStack()
        self._started: Pool | None = None

    def __enter__(self) -> Self:
        if self._scheduler is None and self._trials >= LIKELY_WORTH_PROCESSES:
            self._started = self._local(self._count or cores())
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def pool(self, work: int) -> Pool:
        """The pool for so many trade days x stocks x trials."""
        if self._scheduler is not None:
            try:
                from portclust.studies.sweeps.cluster import ClusterPool
            except ImportError:
                remedy = 'pip install ".[dask]"'
                raise SettingsError(f"A scheduler needs the extra dask: {remedy}.") from None
            return ClusterPool(self._scheduler)
        if self._count is None and work <= WORTH_PROCESSES:
            self._open.close()
            return Pool()
        return self._started or self._local(self._count or cores())

    def _local(self, count: int) -> Pool:
        return self._open.enter_context(closing(ProcessPool(count) if count > 1 else Pool()))
