"""Figures as images for a page.

A panel is half a page wide, so that two stand side by side, and one fills a phone's screen with
text that can still be read. A wide panel is drawn at both widths.
"""

import io
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.image import imsave
from matplotlib.style import context

from portclust.report.page import Image, Picture
from portclust.report.style import NARROW, WIDTH

DPI = 160
SPARE, LEGEND_ROW = 1.0, 0.2  # inches
WHITE = 0xFFFFFFFF
Panel = Callable[..., Any]  # It is called with the `ax` to draw on.


class Margins(NamedTuple):
    """In inches, beside the Axes. Labels that need more make the image wider."""

    left: float = 0.68
    right: float = 0.12


PLAIN, NAMES_LEFT, BAR_RIGHT = Margins(), Margins(left=1.25), Margins(right=0.7)


@context("default")  # A page looks the same whatever style the caller has set, which is kept.
def picture(
    name: str,
    caption: str,
    *panels: Panel,
    height: float = 2.1,
    wide: bool = False,
    margins: Margins = PLAIN,
) -> Picture:
    """`height` is that of each Axes, in inches."""
    images = [
        Image(
            _png(draw, NARROW, height, margins),
            _png(draw, WIDTH, height, margins) if wide else None,
        )
        for draw in panels
    ]
    return Picture(name, caption, images)


def _png(draw: Panel, width: float, height: float, margins: Margins) -> bytes:
    """Drawn with room to spare and then trimmed: a layout engine would draw everything twice."""
    figure = Figure((width + 2 * SPARE, height + 2 * SPARE), dpi=DPI)
    box = np.array([SPARE + margins.left, SPARE, width - sum(margins), height])
    ax = figure.add_axes(tuple(box / np.tile(figure.get_size_inches(), 2)))
    draw(ax=ax)
    if legend := ax.get_legend():
        figure.set_figheight(figure.get_figheight() + LEGEND_ROW * len(legend.get_texts()))
        ax.set_position(tuple(box / np.tile(figure.get_size_inches(), 2)))
    canvas, file = FigureCanvasAgg(figure), io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The tables show such names in full.
        canvas.draw()
    imsave(file, _trimmed(np.asarray(canvas.buffer_rgba())), pil_kwargs={"compress_level": 3})
    return file.getvalue()


def _trimmed(pixels: np.ndarray) -> np.ndarray:
    """To its ink, but no narrower than it was meant to be, so that all text has one size."""
    ink, spare = pixels.view(np.uint32)[..., 0] != WHITE, round(SPARE * DPI)
    rows, columns = np.flatnonzero(ink.any(axis=1)), np.flatnonzero(ink.any(axis=0))
    left, right = min(columns[0], spare), max(columns[-1] + 1, ink.shape[1] - spare)
    return pixels[rows[0] : rows[-1] + 1, left:right]
