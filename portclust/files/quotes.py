"""The closes as the exchange quoted them, where a price file has those beside adjusted ones."""

from pathlib import Path
from typing import Any

from portclust.files.reader import words
from portclust.files.reader.layout import Layout
from portclust.settings.sources import FileSpec, is_file


def quote_column(layout: Layout) -> str | None:
    """The label of the unadjusted close, if the table also has an adjusted one."""
    labels = [] if layout.wide else list(layout.groups[0].values())
    close = words.find(labels, words.CLOSES)
    return labels[close] if close is not None and 0 in map(words.price_rank, labels) else None


def located(source: Any) -> list[str] | None:
    """The absolute paths of a file, a folder or a list of files. None for a table in memory."""
    sources = source if isinstance(source, list | tuple) else [source]
    if not all(map(is_file, sources)):
        return None
    return [str(file.at(Path(file.path).resolve())) for file in map(FileSpec.of, sources)]
