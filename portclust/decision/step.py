"""The base of every step of a decision: a frozen value that holds the settings that it reads."""

from collections.abc import Hashable
from dataclasses import dataclass, fields
from enum import Flag, auto
from functools import cached_property
from threading import Lock
from typing import Any, Self, dataclass_transform
from weakref import WeakValueDictionary

from portclust.settings.base import hashable
from portclust.settings.strategy import Strategy


class Reads(Flag):
    """What a step reads beside the market's past. It is given nothing that it does not declare."""

    MARKET = 0
    """Nothing else, so it can run ahead of the other steps, for all dates at once."""
    PICKS = auto()
    """The previous picks. Strategies share its work only where those are the same."""
    STATE = auto()
    """Anything else that the strategy remembers. Its work is never shared."""
    LEDGER = auto()
    """The account's real positions or equity. Its work is never shared."""


class _Interned(type):
    """Makes equal values one object, so that comparing and hashing them costs nothing."""

    def __call__(cls, *given: Any, **named: Any) -> Any:
        step = super().__call__(*map(_copied, given), **_copied(named))
        key = cls, hashable(tuple(step.settings.values()))
        with _INTERNING:
            return _STEPS.setdefault(key, step)


def _copied(value: Any) -> Any:
    """A caller's dict may change later."""
    return (
        {name: _copied(item) for name, item in value.items()} if isinstance(value, dict) else value
    )


_STEPS: WeakValueDictionary[Hashable, "Step"] = WeakValueDictionary()
_INTERNING = Lock()


@dataclass_transform(frozen_default=True, eq_default=False)
@dataclass(frozen=True, eq=False)
class Step(metaclass=_Interned):
    """A subclass is a frozen dataclass, whose fields are named after the settings that it reads.

    A step never sees the `Strategy`, so two equal steps cannot act differently. That is what makes
    it safe to share work between strategies by the step's value.
    """

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, eq=False)(cls)

    @classmethod
    def of(cls, strategy: Strategy, **given: Any) -> Self:
        """Take each field that is not `given` from the strategy's setting of the same name."""
        names = [field.name for field in fields(cls) if field.name not in given]
        return cls(**{name: getattr(strategy, name) for name in names}, **given)

    @property
    def settings(self) -> dict[str, Any]:
        """Its fields by name."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def reads(self) -> Reads:
        """What it needs to be given. Override this in a step that reads more than the market."""
        return Reads.MARKET

    @cached_property
    def reads_picks(self) -> bool:
        return Reads.PICKS in self.reads

    @cached_property
    def reads_state(self) -> bool:
        return Reads.STATE in self.reads

    @cached_property
    def reads_ledger(self) -> bool:
        return Reads.LEDGER in self.reads
