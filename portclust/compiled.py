"""How every kernel is compiled: cached on disk, and without the GIL so that threads can run it."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function, **options: Any) -> Function:
    """Compile a function on its first call."""
    compiled = njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    try:
        compiled.enable_caching()
    except RuntimeError:  # No folder is writable, so each process compiles for itself.
        return cast(Function, compiled)
    return cast(Function, compiled)


def summing_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered, which lets them use vector instructions."""
    return kernel(function, fastmath={"reassoc"})


def helper(function: Function) -> Function:
    """A function that only kernels call. Without a Python wrapper it compiles sooner."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
    return cast(Function, njit(**options)(function))
