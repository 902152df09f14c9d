"""Cheap pictures, for tests that do not look at them."""

from contextlib import contextmanager

import pytest
from matplotlib.axis import Axis

from portclust.report import pictures


@contextmanager
def sketching():
    """Each panel is still drawn, but once and coarsely, and its ticks are only placed and worded.

    The words follow the PNG, where a browser ignores them, so equal pictures have equal ticks.
    """
    draw_png, drawn, words = pictures._png, {}, []

    def sketch(panel, *size):
        if panel not in drawn:
            words.clear()
            drawn[panel] = draw_png(panel, *size) + repr(words).encode()
        return drawn[panel]

    def word_ticks(axis, _):
        ticks = axis.get_major_formatter().format_ticks(axis.get_majorticklocs())
        words.append((axis.get_label_text(), ticks))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pictures, "DPI", 40)
        patch.setattr(pictures, "_png", sketch)
        patch.setattr(Axis, "draw", word_ticks)
        yield
