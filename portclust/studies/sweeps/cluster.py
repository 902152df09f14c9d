"""Where jobs run: on a dask.distributed cluster."""

import uuid
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Any

import dask
import distributed

import portclust
from portclust._util.threads import single_blas_thread
from portclust.errors import SettingsError
from portclust.market.panel import Panel
from portclust.studies.sweeps.pools import Job, Pool

TIMEOUT = 15  # seconds to wait for the scheduler, and for its first worker


class ClusterPool(Pool):
    """The workers of the dask scheduler at `address`."""

    crashes = (distributed.KilledWorker,)

    def __init__(self, address: str) -> None:
        try:
            self._client = distributed.Client(address, timeout=TIMEOUT, set_as_default=False)
        except (OSError, ValueError) as error:
            raise SettingsError(f"No dask scheduler answers at {address}: {error}") from None
        self._address, self._name = address, f"portclust-{uuid.uuid4().hex}"

    def load(self, panels: list[Panel]) -> None:
        try:
            self._client.wait_for_workers(1, timeout=TIMEOUT)
            self._client.register_plugin(_Prices(panels, portclust.__version__), name=self._name)
        except Exception as error:
            problem = f"has no worker that can run this portclust: {error}"
            raise SettingsError(f"The scheduler at {self._address} {problem}") from None
        self.workers = sum(self._client.nthreads().values())

    def submit(self, job: Job) -> Any:
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
            return self._client.submit(_run, self._name, job, key=f"sweep-{uuid.uuid4().hex}")

    def wait(self, futures: Collection[Any]) -> Iterable[Any]:
        with self._client.as_current():
            return list(distributed.wait(list(futures), return_when="FIRST_COMPLETED").done)

    def close(self) -> None:
        # The scheduler keeps the prices even if a worker refused them, and forgets them even if
        # a worker then objects. It may also be gone, or never have had them.
        with suppress(Exception):
            if self._client.status == "running":
                self._client.unregister_worker_plugin(self._name)
        self._client.close()


class _Prices(distributed.WorkerPlugin):
    """dask hands a plugin to each worker once, also to one that starts or restarts later."""

    def __init__(self, panels: list[Panel], version: str) -> None:
        self.panels, self.version = panels, version

    def setup(self, worker: Any) -> None:
        if portclust.__version__ != self.version:
            raise SettingsError(f"a worker has version {portclust.__version__}, not {self.version}")


def _run(name: str, job: Job) -> Any:
    prices = distributed.get_worker().plugins[name]
    assert isinstance(prices, _Prices)
    with single_blas_thread():
        return job(prices.panels)
