"""A remark on a run: an exclusion, a fallback or a doubt, with its reason."""

from typing import NamedTuple


class Note(NamedTuple):
    """One remark on a run, such as an exclusion, a fallback or a doubt. See `Result.notes`."""

    kind: str
    """A word for programs to filter by, such as "fallback" or "survivorship"."""
    message: str
    """The remark as a sentence."""
    date: str | None = None
    """The day that it is about (YYYY-MM-DD), if any."""
    ticker: str | None = None
    """The stock that it is about, if any."""
    strategy: str | None = None
    """The name of the strategy that it is about, or None if it is about the data."""
    value: float | None = None
    """The size of what it reports, where that has one."""
    cause: str | None = None
    """The reason alone, which is the same for all notes that have it."""
