"""Importing sooner, in a process that is portclust's own and runs none of a user's code."""

import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec, module_from_spec

# The __init__ files of these packages import all of vectorbt, with scikit-learn, yfinance and much
# else: three quarters of its import time. Filling orders needs only a few modules inside them.
VECTORBT_PACKAGES = ("vectorbt", "vectorbt.portfolio", "vectorbt.records", "vectorbt.utils")
TESTED_VECTORBT = "1.2."  # Any other version is imported whole.
SWITCH_SECONDS = 2e-4  # Python's 5 ms would keep a thread waiting after each of its kernels.


@contextmanager
def importing(modules: Sequence[str]) -> Iterator[None]:
    """Import the modules in order on a thread, while the block's kernels run without the GIL.

    Code that needs one of them waits for it, and meets any failure by itself.
    """
    usual = sys.getswitchinterval()
    sys.setswitchinterval(SWITCH_SECONDS)
    thread = ThreadPoolExecutor(1)
    for module in modules:
        thread.submit(import_module, module)
    thread.submit(sys.setswitchinterval, usual)
    try:
        yield
    finally:
        thread.shutdown(cancel_futures=True)


def skip_vectorbt_inits() -> None:
    """Register vectorbt's packages as empty, so that only the modules asked for are imported."""
    if "vectorbt" in sys.modules or not version("vectorbt").startswith(TESTED_VECTORBT):
        return
    for name in VECTORBT_PACKAGES:
        if spec := find_spec(name):
            sys.modules[name] = module_from_spec(spec)
