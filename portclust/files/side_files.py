"""Reading the files that go with a price table."""

import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from portclust.errors import DataError
from portclust.settings.reading import ReadOptions
from portclust.settings.sources import FileSpec, is_file

Content = TypeVar("Content")

_FLAG = re.compile(rf"--({'|'.join(ReadOptions.model_fields).replace('_', '-')})\b")
_ROLES = {
    "ticker_column": "ticker=COLUMN",
    "date_column": "date=COLUMN",
    "price_column": "price=COLUMN",
}


def read_beside(
    reading: Mapping[str, Any], read: Callable[..., Content], source: Any, *more: Any
) -> Content:
    """`read(source, *more)`, with the prices' date order, decimal mark and encoding as defaults.

    `reading` is the price table's `attrs["portclust"]`. The flags that a refusal may name are for
    the prices, so the refusal also says how to give this file the same options.
    """
    try:
        return read(source, *more, inherited=reading.get("spelling", {}))
    except DataError as error:
        sources = source if isinstance(source, list | tuple) else [source]
        files = [FileSpec.of(each) for each in sources if is_file(each)]
        file = next((file for file in files if str(file.path) in str(error)), None)
        names = dict.fromkeys(flag.replace("-", "_") for flag in _FLAG.findall(str(error)))
        if file and names:
            options = ",".join(_ROLES.get(name, f"{name}=...") for name in names)
            remedy = f"Say how to read this file after its name: '{file.path.name}:{options}'."
            raise DataError(f"{error} {remedy}") from None
        raise
