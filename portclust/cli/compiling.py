"""A command's first run after installing, which has to compile the kernels."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from numba.core import event

from portclust._util.compiled import before_loading
from portclust._util.threads import cores

# A model picks nothing, so its backtest compiles only what every other needs last: the ledger.
MODEL_BACKTEST = """
import gc, sys
gc.disable()
sys.path[:] = sys.argv[1:]
import portclust as pc
from portclust._util.imports import skip_vectorbt_inits
skip_vectorbt_inits()
prices = pc.sample_prices().tail(100)
result = pc.backtest(prices, pc.Strategy(weights={prices.columns[0]: 1}), baselines=False)
result.summary, result.run().positions()
"""


@contextmanager
def announcing_compilation(say: Callable[[str], None]) -> Iterator[None]:
    """Say, once, why a run is slow if it has to compile anything."""
    message = "Compiling the numerical kernels for this machine. Later runs reuse them."
    with _at_first_compilation(lambda: say(message)):
        yield


@contextmanager
def compiling_trading_aside() -> Iterator[None]:
    """If the cache is empty, have a second process put the ledger's kernels there meanwhile.

    If that process fails, they are compiled here as usual.
    """
    children: list[subprocess.Popen[bytes]] = []
    loaded: list[str] = []

    def start() -> None:
        if len(loaded) == 1 and cores() > 1:  # Not even the first kernel was in the cache.
            command, quiet = [sys.executable, "-c", MODEL_BACKTEST, *sys.path], subprocess.DEVNULL
            children.append(subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet))

    def wait_if_trading(module: str) -> None:
        loaded.append(module)
        if children and module.startswith("portclust.trading."):
            children[0].wait()

    before_loading.append(wait_if_trading)
    try:
        with _at_first_compilation(start):
            yield
    finally:
        before_loading.remove(wait_if_trading)
        for child in children:
            child.kill()
            child.wait()


@contextmanager
def _at_first_compilation(act: Callable[[], None]) -> Iterator[None]:
    class Listener(event.Listener):
        acted = False

        def on_start(self, _: event.Event) -> None:
            if not self.acted:
                self.acted = True
                act()

        def on_end(self, _: event.Event) -> None:
            """There is nothing to add."""

    with event.install_listener("numba:compile", Listener()):
        yield
