"""A page is a list of sections, and a section a list of paragraphs, lists, tables and pictures."""

import base64
import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.style import context

from portclust._util.formatting import cell
from portclust.report.style import WIDTH

DPI = 150


class Margins(NamedTuple):
    """In inches. Fixed margins cost nothing, where a layout engine draws everything twice."""

    left: float = 1.0
    right: float = 0.3
    top: float = 0.45
    bottom: float = 0.45
    between: float = 0.7


class Picture(NamedTuple):
    name: str
    caption: str
    png: bytes


class PageTable(NamedTuple):
    caption: str
    headings: list[str]
    rows: list[list[str]]
    numeric: list[bool]
    colours: Mapping[str, str]
    """A row whose first cell is a key gets a swatch."""


class Section(NamedTuple):
    title: str
    blocks: Sequence["str | list[str] | Picture | PageTable | Section"]
    """Text is a paragraph, and a section within a section is folded."""


Block = str | list[str] | Picture | PageTable | Section
PLAIN = Margins()


@context("default")  # A page looks the same whatever style the caller has set, which is kept.
def picture(
    name: str,
    caption: str,
    *panels: Callable[..., Any],
    height: float = 3.2,
    margins: Margins = PLAIN,
) -> Picture:
    """Call each panel with the `ax` to draw on, from left to right."""
    figure, count = Figure((WIDTH, height), dpi=DPI), len(panels)
    each = (WIDTH - margins.left - margins.right - (count - 1) * margins.between) / count
    grid = {
        "left": margins.left / WIDTH,
        "right": 1 - margins.right / WIDTH,
        "top": 1 - margins.top / height,
        "bottom": margins.bottom / height,
        "wspace": margins.between / each,
    }
    axes = figure.subplots(1, count, squeeze=False, gridspec_kw=grid)[0]
    for draw, ax in zip(panels, axes, strict=True):
        draw(ax=ax)
    return Picture(name, caption, _png(figure))


def _png(figure: Figure) -> bytes:
    canvas, file = FigureCanvasAgg(figure), io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The tables show such names in full.
        canvas.print_png(file, pil_kwargs={"compress_level": 3})
    return file.getvalue()


def table(
    frame: pd.DataFrame,
    formats: Mapping[str, tuple[str, str]],
    caption: str = "",
    colours: Mapping[str, str] | None = None,
) -> PageTable:
    """The index, and the columns in `formats`, which gives each a heading and a format."""
    headings, forms = zip(*formats.values(), strict=True)
    rows = [
        [cell(label), *map(cell, values, forms)]
        for label, *values in frame[list(formats)].itertuples(name=None)
    ]
    first = str(frame.index.name or "").capitalize()
    return PageTable(caption, [first, *headings], rows, [False, *map(bool, forms)], colours or {})


def settings_table(title: str, settings: Mapping[str, Any]) -> PageTable:
    def written(value: Any) -> str:
        if isinstance(value, Mapping):
            return ", ".join(f"{name} = {written(item)}" for name, item in value.items())
        return "default" if value is None else str(value)

    rows = [[name, written(value)] for name, value in settings.items()]
    return PageTable("", [title.capitalize(), ""], rows, [False, False], {})


def settings_section(provenance: Mapping[str, Mapping[str, Any]]) -> Section:
    parts = [Section(k.capitalize(), [settings_table(k, v)]) for k, v in provenance.items()]
    return Section("Settings", parts)


def page(title: str, description: str, sections: Sequence[Section]) -> str:
    """One HTML file that needs no network. All text is escaped."""
    filled = [section for section in sections if any(section.blocks)]
    return _template().render(title=title, description=description, sections=filled)


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader(__package__, ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    return environment.get_template("page.html")
