"""A remark on a run: an exclusion, a fallback or a doubt, with its reason."""

from typing import NamedTuple


class Note(NamedTuple):
    kind: str
    message: str
    date: str | None = None
    ticker: str | None = None
    strategy: str | None = None
    value: float | None = None
    cause: str | None = None
    """The reason alone, which is the same for all notes that have it."""
