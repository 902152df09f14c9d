"""A page is a list of sections, and a section a list of paragraphs, lists, tables and pictures."""

import base64
import math
import struct
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from portclust._util.formatting import cell
from portclust.report.description import written

if TYPE_CHECKING:
    from jinja2 import Environment

LONGEST_WORD, PADDING = 15, 1.3  # in letters; a longer word is broken
POINTS = 9.0  # the size of text in print, for which the next line holds
SMALLEST_POINTS = 7.0
LETTERS_A_LINE, HEADING_LINES, PICTURE_LINES = 105, 2.5, 11
MOST_LISTED = 100  # entries of one setting
NOWRAP = "s"  # the format of text or a date that is set like a figure: on one line, to the right
Formats = Mapping[Any, tuple[str, str]]  # for each column: its heading and its format


class Image(NamedTuple):
    """One panel, drawn half a page wide."""

    png: bytes
    wide_png: bytes | None
    """The same across the whole page, for screens and paper that have the room."""

    @property
    def wide_shape(self) -> str:
        """As a CSS ratio. A narrow window counts its pages before it loads the wide image."""
        return "{} / {}".format(*struct.unpack_from(">II", self.wide_png or self.png, 16))


class Picture(NamedTuple):
    """A figure of one or more panels. `pictures.picture` makes it."""

    name: str
    caption: str
    images: list[Image]


class PageTable(NamedTuple):
    """A table whose cells are already text. `table` makes it."""

    caption: str
    headings: list[str]
    rows: list[list[str]]
    numeric: list[bool]
    colours: Mapping[str, str]
    """A row or a group whose label is a key gets a swatch."""
    groups: Mapping[int, str]
    """The heading above each row that starts a group."""
    dense: bool = False
    """Small type and tight rows."""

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

    def long_columns(self) -> set[int]:
        """Those with text that may have to be broken or shortened."""
        cells = (enumerate(row) for row in self.rows)
        return {column for row in cells for column, text in row if len(text) > LONGEST_WORD}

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


class Note(NamedTuple):
    """A paragraph in small type."""

    text: str


class Row:
    """Columns of blocks, side by side where there is room. `shares` are their relative widths."""

    def __init__(self, *columns: Sequence["Block"], shares: Sequence[float] = ()) -> None:
        self.columns = list(zip(columns, shares or [1] * len(columns), strict=True))


class Pairs(NamedTuple):
    """Names with their values, in columns."""

    values: Mapping[str, str]


class Section(NamedTuple):
    """A heading and what stands under it. A page leaves out a section with nothing in it."""

    title: str
    blocks: Sequence["Block"]
    """Text is a paragraph, and a section within a section is folded."""
    new_page: bool = False
    """Whether it starts a sheet of its own in print."""


Block = str | list[str] | Picture | PageTable | Box | Note | Row | Pairs | Section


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


def alarms_first(alarms: Sequence[str], sentences: Sequence[str]) -> list[Block]:
    """The alarms in a box, and then the other sentences."""
    return [Box("alarm", "", alarms), [line for line in sentences if line not in alarms]]


def settings_section(provenance: Mapping[str, Mapping[str, Any]]) -> Section:
    """Every setting, the hash of the data and the libraries' versions, in folded parts."""
    parts = []
    for title, own in provenance.items():
        values = {name: written(value, most=MOST_LISTED) for name, value in own.items()}
        parts.append(Section(title.replace("_", " ").capitalize(), [Pairs(values)]))
    return Section("Settings", parts)


def printed_lines(blocks: Iterable[Block], share: float = 1.0) -> float:
    """About how many lines the blocks take in print, across this share of the page's width."""

    def of_text(*paragraphs: str) -> float:
        return sum(math.ceil(len(text) / (LETTERS_A_LINE * share)) + 0.3 for text in paragraphs)

    def of_block(block: Block) -> float:
        match block:
            case str(text) | Note(text):
                return of_text(text)
            case list(lines) | Box(lines=lines):
                return of_text(*lines)
            case PageTable(rows=rows, caption=caption):
                return len(rows) + 2 + of_text(caption)
            case Row(columns=columns):
                whole = sum(part for _, part in columns)
                return max(printed_lines(column, share * part / whole) for column, part in columns)
            case Section(blocks=inner) if any(inner):
                return HEADING_LINES + printed_lines(inner, share)
            case Picture():
                return PICTURE_LINES
        return 0

    return sum(map(of_block, filter(None, blocks)))


def fitting_points(blocks: Iterable[Block], lines: float) -> float:
    """The size of text in print: smaller than usual if the blocks would take more `lines`."""
    return round(min(max(POINTS * lines / printed_lines(blocks), SMALLEST_POINTS), POINTS), 1)


def page(title: str, description: str, sections: Sequence[Section], points: float = POINTS) -> str:
    """One HTML file that needs no network. All text is escaped. `points` is its size in print."""
    filled = [section for section in sections if any(section.blocks)]
    template = _templates().get_template("page.html")
    return template.render(title=title, description=description, sections=filled, points=points)


def fragment(blocks: Sequence[Block]) -> str:
    """For a notebook, which brings its own style. All text is escaped."""
    return _templates().get_template("fragment.html").render(blocks=blocks)


@cache
def _templates() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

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
