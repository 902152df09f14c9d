"""Importing sooner, in a process that is portclust's own and runs none of a user's code."""

import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec, module_from_spec
from threading import RLock
from typing import Any

# The __init__ files of these packages import all of vectorbt, with scikit-learn, yfinance and much
# else: three quarters of its import time. Filling orders needs only a few modules inside them.
VECTORBT_PACKAGES = ("vectorbt", "vectorbt.portfolio", "vectorbt.records", "vectorbt.utils")
TESTED_VECTORBT = "1.2."  # Any other version is imported whole.
# cvxpy takes one function from scipy.stats, for an atom that no problem here has. That is three
# quarters of its import time. scipy.linalg touches every part of numpy.
UNUSED = {"scipy.stats": ("entropy",), "numpy.f2py": (), "numpy.testing": ()}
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


def postpone_unused() -> None:
    """Have the modules that libraries import in vain load only when something asks for them."""
    for name, functions in UNUSED.items():
        _postpone(name, functions)


def skip_vectorbt_inits() -> None:
    """Register vectorbt's packages as empty, so that only the modules asked for are imported."""
    if "vectorbt" in sys.modules or not version("vectorbt").startswith(TESTED_VECTORBT):
        return
    for name in VECTORBT_PACKAGES:
        if spec := find_spec(name):
            sys.modules[name] = module_from_spec(spec)
    _postpone("plotly.graph_objects", ("Figure", "FigureWidget"))  # Those would import IPython.


def _postpone(name: str, functions: Sequence[str]) -> None:
    """The module is run at its first use. Taking one of these `functions` from it is no use yet."""
    if name in sys.modules or not (spec := find_spec(name)) or not (loader := spec.loader):
        return
    module = sys.modules[name] = module_from_spec(spec)
    running, begun = RLock(), False

    def load(attribute: str) -> Any:
        nonlocal begun
        with running:
            if not begun:
                begun = True
                for function in functions:
                    delattr(module, function)
                loader.exec_module(module)
        if attribute not in vars(module) and vars(module)["__getattr__"] is load:
            raise AttributeError(f"module {name!r} has no attribute {attribute!r}")
        return getattr(module, attribute)

    def call(function: str, *given: Any, **named: Any) -> Any:
        return load(function)(*given, **named)

    vars(module).update({each: partial(call, each) for each in functions}, __getattr__=load)
    package, _, own = name.rpartition(".")
    setattr(sys.modules[package], own, module)
