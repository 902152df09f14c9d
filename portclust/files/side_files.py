"""Reading the files that go with a price table."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

Content = TypeVar("Content")


def read_beside(reading: Mapping[str, Any], read: Callable[..., Content], *given: Any) -> Content:
    """Where the file leaves a doubt, use the date order, decimal mark and encoding of the prices.

    `reading` is the price table's `attrs["portclust"]`.
    """
    return read(*given, usual=reading.get("spelling", {}))
