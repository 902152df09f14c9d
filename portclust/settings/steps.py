"""A user's own step: a function or an object, or its name as `module:name` or `file.py:name`."""

import importlib
import importlib.util
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Annotated, Any, Protocol

from pydantic import AfterValidator
from pydantic_core import PydanticCustomError

from portclust.settings.kinds import Mark


class Estimator(Protocol):
    """An object in scikit-learn's style, which is cloned and fitted on each date."""

    def fit(self, X: Any, /) -> Any: ...


UserStep = Callable[..., Any] | Estimator | str
"""A function, an estimator, or the name of either as `module:name`."""


def is_user_step(step: object) -> bool:
    """Whether a setting holds a user's step, as opposed to a built-in choice or plain values."""
    if isinstance(step, str):
        return ":" in step
    return not (step is None or isinstance(step, (bool, dict)))


def resolve(step: Any) -> Any:
    """The function or object that a setting stands for. A class is called to make the object."""
    if isinstance(step, str):
        module, _, name = step.rpartition(":")
        step = getattr(_module(module), name)
    return step() if isinstance(step, type) else step


def step_name(step: Any) -> str:
    """What messages and tables call a user's step: its function's or its class's name."""
    if isinstance(step, str):
        return step.rpartition(":")[2]
    return str(getattr(step, "__name__", type(step).__name__)).strip("<>")


def anchored(reference: str, folder: Path) -> str:
    """Point `module:name` at the file of that name in a folder, if there is one."""
    module, _, name = reference.rpartition(":")
    file = folder / (module if module.endswith(".py") else f"{module.replace('.', '/')}.py")
    return f"{file.resolve()}:{name}" if file.is_file() else reference


@cache
def _module(name: str) -> ModuleType:
    if not name.endswith(".py"):
        return importlib.import_module(name)
    spec = importlib.util.spec_from_file_location(f"portclust_step_{len(sys.modules)}", name)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _checked(step: Any) -> Any:
    if not is_user_step(step) or hasattr(step, "items"):
        raise PydanticCustomError("step", "It must be a function, an estimator or module:name")
    step = anchored(step, Path()) if isinstance(step, str) else step
    try:
        target = resolve(step)
    except Exception as error:
        raise ValueError(f"it cannot be loaded: {type(error).__name__}: {error}") from error
    if not callable(target) and not hasattr(target, "fit"):
        raise PydanticCustomError("step", "It must be a function or an estimator")
    return step


if TYPE_CHECKING:
    Step = UserStep
else:
    Step = Annotated[Any, AfterValidator(_checked), Mark.STEP]
