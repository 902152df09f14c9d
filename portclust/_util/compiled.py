"""How every kernel is compiled: cached on disk, and without the GIL so that threads can run it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])
# Kernels allocate nothing, so they do without reference counts, and both compile and run sooner.
njit: Any = partial(numba.njit, error_model="numpy", no_cfunc_wrapper=True, _nrt=False)


def kernel(function: Function, **options: Any) -> Function:
    """Compile a function on its first call."""
    compiled = njit(nogil=True, **options)(function)
    if compiled is function:  # NUMBA_DISABLE_JIT is set. Compiled code gives no warnings either.
        return np.errstate(all="ignore")(function)
    with suppress(RuntimeError):  # No folder is writable, so each process compiles for itself.
        compiled.enable_caching()
    return cast(Function, compiled)


def summing_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered, which lets them use vector instructions."""
    return kernel(function, fastmath={"reassoc"})


def helper(function: Function) -> Function:
    """A function that only kernels call. Without a Python wrapper it compiles sooner."""
    return cast(Function, njit(no_cpython_wrapper=True)(function))


@contextmanager
def announcing_compilation(say: Callable[[str], None]) -> Iterator[None]:
    """Say, once, why a run is slow if it has to compile anything."""

    class Announcer(event.Listener):
        said = False

        def on_start(self, _: event.Event) -> None:
            if not self.said:
                self.said = True
                say("Compiling the numerical kernels for this machine. Later runs reuse them.")

        def on_end(self, _: event.Event) -> None:
            """There is nothing to add."""

    with event.install_listener("numba:compile", Announcer()):
        yield
