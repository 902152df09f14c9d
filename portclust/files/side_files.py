"""Reading the files that go with a price table."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from portclust.errors import DataError

Content = TypeVar("Content")


def read_beside(reading: Mapping[str, Any], read: Callable[..., Content], *given: Any) -> Content:
    """Where the file leaves a doubt, use the date order and decimal mark given for the prices.

    `reading` is the price table's `attrs["portclust"]`.
    """
    try:
        return read(*given)
    except DataError:
        if not reading.get("spelling"):
            raise
        return read(*given, **reading["spelling"])
