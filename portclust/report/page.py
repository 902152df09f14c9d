"""A page is a list of sections, and a section a list of paragraphs, lists, tables and pictures."""

import base64
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from portclust._util.formatting import cell

MOST_COLUMNS = 11  # that fit across a printed page, beside the labels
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
    """A row whose first cell is a key gets a swatch."""

    @property
    def parts(self) -> list[list[int]]:
        """The columns after the labels, in as few equal tables as fit a page."""
        columns = list(range(1, len(self.headings)))
        size = -(-len(columns) // -(-len(columns) // MOST_COLUMNS))
        return [columns[first : first + size] for first in range(0, len(columns), size)]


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
    return PageTable(caption, [first, *headings], rows, [False, *map(bool, forms)], colours or {})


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
        return "default" if value is None else str(value)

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
