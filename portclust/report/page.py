"""A page is a list of sections, and a section a list of paragraphs, lists, tables and pictures."""

import base64
import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from portclust._util.formatting import cell

LONGEST_WORD, PADDING = 15, 1.3  # in letters; a longer word is broken
UNBROKEN = "s"  # the format of text or a date that is set like a figure: on one line, to the right
Formats = Mapping[Any, tuple[str, str]]  # for each column: its heading and its format


class Image(NamedTuple):
    png: bytes
    wide_png: bytes | None
    """The same across the whole page, for screens and paper that have the room."""


class Picture(NamedTuple):
    name: str
    caption: str
    images: list[Image]


class PageTable(NamedTuple):
    caption: str
    headings: list[str]
    rows: list[list[str]]
    numeric: list[bool]
    colours: Mapping[str, str]
    """A row or a group whose label is a key gets a swatch."""
    groups: Mapping[int, str]
    """The heading above each row that starts a group."""

    def parts(self, letters: int) -> list[list[int]]:
        """The columns after the labels, in tables that are each at most so many letters wide."""
        labels, *widths = map(self._width, range(len(self.headings)))
        room, parts, used = letters - labels, list[list[int]](), math.inf
        for column, width in enumerate(widths, 1):
            if used + width > room:
                parts.append([])
                used = 0
            parts[-1].append(column)
            used += width
        return parts

    def _width(self, column: int) -> float:
        """Headings and text wrap between words, and figures never. A heading is bold."""
        texts = [row[column] for row in self.rows]
        if column and not self.numeric[column]:
            texts = [word for text in texts for word in text.split()]
        heading = max(map(len, self.headings[column].replace("-", "- ").split()), default=0)
        return min(max(1.1 * heading, *map(len, texts), 0), LONGEST_WORD) + PADDING


class Box(NamedTuple):
    """Sentences that stand out. Its `tone` is `alarm` or `caveats`."""

    tone: str
    title: str
    lines: Sequence[str]


class Pairs(NamedTuple):
    values: Mapping[str, str]


class Section(NamedTuple):
    title: str
    blocks: Sequence["Block"]
    """Text is a paragraph, and a section within a section is folded."""


Block = str | list[str] | Picture | PageTable | Box | Pairs | Section


def table(
    frame: pd.DataFrame,
    formats: Formats,
    caption: str = "",
    colours: Mapping[str, str] | None = None,
) -> PageTable:
    """The index, and those columns in `formats` that the frame has."""
    shown = [name for name in formats if name in frame]
    headings, forms = zip(*(formats[name] for name in shown), strict=True)
    rows = [
        [cell(label), *map(cell, values, forms)]
        for label, *values in frame[shown].itertuples(name=None)
    ]
    first = str(frame.index.name or "").capitalize()
    return PageTable(
        caption, [first, *headings], rows, [False, *map(bool, forms)], colours or {}, {}
    )


def grouped_table(
    frame: pd.DataFrame,
    formats: Formats,
    caption: str = "",
    colours: Mapping[str, str] | None = None,
) -> PageTable:
    """The index heads each group of rows, and the first of `formats` labels the rows."""
    label, *others = formats
    rows = frame.set_index(label).rename_axis(formats[label][0])
    starts = {row: frame.index[row] for row in np.flatnonzero(~frame.index.duplicated()).tolist()}
    figures = table(rows, {name: formats[name] for name in others}, caption, colours)
    return figures._replace(groups=starts)


def each_as(names: Iterable[Any], form: str) -> dict[Any, tuple[str, str]]:
    """Formats for columns that are headed by their own names."""
    return {name: (str(name), form) for name in names}


def alarmed(alarms: Sequence[str], sentences: Sequence[str]) -> list[Block]:
    """The alarms in a box, and then the other sentences."""
    return [Box("alarm", "", alarms), [line for line in sentences if line not in alarms]]


def settings_section(provenance: Mapping[str, Mapping[str, Any]]) -> Section:
    def written(value: Any) -> str:
        if isinstance(value, Mapping):
            return ", ".join(f"{name} = {written(item)}" for name, item in value.items())
        if isinstance(value, list):
            return ", ".join(map(written, value)) or "none"
        if isinstance(value, str) and PurePath(value).is_absolute():  # The page may be sent on.
            return PurePath(value).name
        return "not set" if value is None else str(value)

    parts = [
        Section(title.replace("_", " ").capitalize(), [Pairs({k: written(own[k]) for k in own})])
        for title, own in provenance.items()
    ]
    return Section("Settings", parts)


def page(title: str, description: str, sections: Sequence[Section]) -> str:
    """One HTML file that needs no network. All text is escaped."""
    filled = [section for section in sections if any(section.blocks)]
    template = _templates().get_template("page.html")
    return template.render(title=title, description=description, sections=filled)


def fragment(blocks: Sequence[Block]) -> str:
    """For a notebook, which brings its own style. All text is escaped."""
    return _templates().get_template("fragment.html").render(blocks=blocks)


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    return environment
