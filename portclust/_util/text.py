"""Pieces of messages."""

from collections.abc import Iterable, Sequence


def listed(names: Sequence[object], most: int = 12) -> str:
    """The first `most` names, separated by commas, and how many more there are."""
    shown = ", ".join(map(str, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def in_words(names: Iterable[str], last_word: str = "and") -> str:
    """Names as a sentence lists them: "a, b and c"."""
    *others, last = names
    return f"{', '.join(others)} {last_word} {last}" if others else last
