"""Pieces of messages."""

from collections.abc import Sequence


def listed(names: Sequence[object], most: int = 12) -> str:
    """The first `most` names, separated by commas, and how many more there are."""
    shown = ", ".join(map(str, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"
