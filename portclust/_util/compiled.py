"""How every kernel is compiled: cached on disk, and without the GIL so that threads can run it."""

import gc
import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

Function = TypeVar("Function", bound=Callable[..., Any])
# Kernels allocate nothing, so they do without reference counts, and both compile and run sooner.
njit: Any = partial(numba.njit, error_model="numpy", no_cfunc_wrapper=True, _nrt=False)
PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(rb"^from portclust\.([\w.]+) import (\([^)]*|.*)", re.MULTILINE)
before_loading: list[Callable[[str], None]] = []
"""Each is told a kernel's module before that kernel is loaded from the cache, or else compiled."""


def kernel(function: Function, **options: Any) -> Function:
    """Compile a function on its first call, or load it if the same code was compiled before."""
    # numba names its cache after the function, and checks only the function's own file.
    function.__qualname__ += f"_{_fingerprint(Path(function.__code__.co_filename))}"
    compiled = njit(nogil=True, **options)(function)
    if compiled is function:  # NUMBA_DISABLE_JIT is set. Compiled code gives no warnings either.
        return np.errstate(all="ignore")(function)
    with suppress(RuntimeError):  # No folder is writable, so each process compiles for itself.
        compiled.enable_caching()
    compiled.compile = partial(_load, function.__module__, compiled.compile)
    return cast(Function, compiled)


def summing_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered, which lets them use vector instructions."""
    return kernel(function, fastmath={"reassoc"})


def helper(function: Function) -> Function:
    """A function that only kernels call. It becomes part of each, and is optimised only there."""
    options = {"no_cpython_wrapper": True, "forceinline": True, "pipeline_class": _HelperCompiler}
    return cast(Function, njit(**options)(function))


class _Unoptimised(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        """Should numba rename this step, it is taken again, which costs only time."""


class _HelperCompiler(Compiler):
    def define_pipelines(self) -> Any:
        self.state.library = _Unoptimised(self.state.targetctx.codegen(), "helper")
        return super().define_pipelines()


def _load(module: str, compile_for: Callable[[Any], Any], signature: Any) -> Any:
    """numba makes so many objects that the collector would add a fifth to its time."""
    for tell in before_loading:
        tell(module)
    collecting = gc.isenabled()
    gc.disable()
    try:
        return compile_for(signature)
    finally:
        if collecting:
            gc.enable()


@cache
def _fingerprint(file: Path) -> str:
    """A hash of a module and of all that it imports from this package, however indirectly.

    Whatever a kernel calls or reads is compiled into it, and can only come from those modules.
    """
    files = [file]
    for known in files:
        files += [other for other in _read(known)[1] if other not in files]
    return hashlib.sha256(b"".join(_read(known)[0] for known in files)).hexdigest()[:12]


@cache
def _read(file: Path) -> tuple[bytes, list[Path]]:
    """A module's source, and the files of this package that it imports."""
    source, imported = file.read_bytes(), list[Path]()
    for module, names in _IMPORT.findall(source):
        path = PACKAGE.joinpath(*module.decode().split("."))
        inside = [path / name.decode() for name in re.findall(rb"\w+", names)]
        modules = [path / "__init__", *inside] if path.is_dir() else [path]
        imported += [found for m in modules if (found := m.with_suffix(".py")).is_file()]
    return source, imported
