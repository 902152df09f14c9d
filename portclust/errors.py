"""The errors that a user can mend. The command line prints them and exits with 2."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches


class PortclustError(Exception):
    """Base of every error that a user can mend."""


class SettingsError(PortclustError, ValueError):
    """A setting is unknown or has an impossible value."""


class DataError(PortclustError, ValueError):
    """The data cannot be read without guessing, or cannot support the job."""


class ReconciliationError(DataError):
    """A live account's records disagree, so no orders were made."""

    def __init__(self, message: str, breaks: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.breaks = breaks or {}
        """Each break's description, by the name that `accept` takes."""


class LimitError(PortclustError):
    """Weight limits cannot all hold. The message names them."""


class SolverError(PortclustError):
    """A solver gave no usable answer to a problem that has one."""


class StepError(PortclustError):
    """A user's own step failed or returned something unusable."""


class OutputError(PortclustError):
    """A result cannot be written, or a stored one cannot be opened."""


def suggest(word: str, valid: Iterable[str], otherwise: str | None = None) -> str:
    """A sentence that offers the nearest valid name, or by default all of them if none is near."""
    names = {name.lower(): name for name in valid}
    for nearest in get_close_matches(word.lower(), names, n=1):
        return f"Did you mean '{names[nearest]}'?"
    return otherwise or f"Choose from: {', '.join(names.values())}."


def require_known(kind: str, word: str, known: Collection[str]) -> None:
    """Raise a `SettingsError` that suggests a spelling, unless `word` is among those `known`."""
    if word not in known:
        raise SettingsError(f"There is no {kind} '{word}'. {suggest(word, known)}")
