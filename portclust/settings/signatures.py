"""Showing the settings that a function takes as keywords, in its signature and its docstring."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from portclust.settings.base import Settings

Function = TypeVar("Function", bound=Callable[..., Any])


def takes_settings(
    model: type[Settings], names: Iterable[str] | None = None
) -> Callable[[Function], Function]:
    """Decorate a function whose `**keywords` are these settings of a model, or all of them.

    The settings replace `**keywords` in its signature, and end the Parameters of its docstring.
    Type checkers and editors learn them from `keywords.py`.
    """
    taken = list(model.model_fields if names is None else names)

    def described(function: Function) -> Function:
        signature = inspect.signature(function)
        own = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
        more = [parameter for parameter in model.parameters() if parameter.name in taken]
        vars(function)["__signature__"] = signature.replace(parameters=own + more)
        text = inspect.cleandoc(function.__doc__ or "")
        function.__doc__ = text.replace("\n\nReturns\n", f"\n{model.described(taken)}\n\nReturns\n")
        return function

    return described
