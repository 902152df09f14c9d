import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def reference():
    """The folder of reference data, which is not part of the project."""
    folder = os.environ.get("PORTCLUST_REFERENCE")
    if not folder:
        pytest.skip("PORTCLUST_REFERENCE is not set")
    return Path(folder).resolve()


@pytest.fixture
def sketches(monkeypatch):
    """Cheap pictures, for tests that do not look at them.

    Each panel is still drawn, but once and coarsely, and its ticks are only placed and worded.
    """
    from matplotlib.axis import Axis

    from portclust.report import pictures

    draw_png, drawn = pictures._png, {}

    def sketch(panel, *size):
        if panel not in drawn:
            drawn[panel] = draw_png(panel, *size)
        return drawn[panel]

    def word_ticks(axis, _):
        axis.get_major_formatter().format_ticks(axis.get_majorticklocs())

    monkeypatch.setattr(pictures, "DPI", 24)
    monkeypatch.setattr(pictures, "_png", sketch)
    monkeypatch.setattr(Axis, "draw", word_ticks)
