"""The look of every figure. It is set on each Axes, and never in matplotlib's global settings."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from portclust._util.formatting import amount

# Okabe and Ito's colours, then Paul Tol's: both stay distinct for colour-blind readers.
BLUE, ORANGE, GREEN, PINK = "#0072B2", "#E69F00", "#009E73", "#CC79A7"
SKY, RED, WINE, INDIGO, OLIVE = "#56B4E9", "#D55E00", "#882255", "#332288", "#999933"
PALETTE = (BLUE, ORANGE, GREEN, PINK, SKY, RED, INDIGO, OLIVE, WINE, "#44AA99", "#DDCC77")
INK, GREY, PALE, GRID = "#222222", "#777777", "#C4C4C4", "#ECECEC"
BASELINES = {
    "hausdorff": RED,
    "single": ORANGE,
    "complete": GREEN,
    "average": PINK,
    "ward": WINE,
    "equal-weight": GREY,
    "market": INK,
}
REGIMES = {
    "upward": BLUE,
    "low_upward": SKY,
    "no_trend": PALE,
    "low_downward": ORANGE,
    "downward": RED,
}
Look = dict[str, Any]  # keywords for matplotlib
WIDTH, FONT = 10.0, 9  # inches, points
LEGEND_LETTERS = 125  # that fit in one row across a figure


def strategy_colours(names: Iterable[str]) -> dict[str, str]:
    """Blue for the first, light blue for it without the gate, and a baseline's own for the rest."""
    first, *others = names
    return {first: BLUE} | {name: BASELINES.get(name, SKY) for name in others}


def sector_colours(sectors: Mapping[str, str] | None) -> tuple[dict[str, str], dict[str, str]]:
    """The colour of each ticker, and the legend. Beyond the palette, small sectors share one."""
    largest = [name for name, _ in Counter((sectors or {}).values()).most_common()]
    key = dict(zip(sorted(largest[: len(PALETTE)]), PALETTE, strict=False))
    colours = {ticker: key.get(sector, PALE) for ticker, sector in (sectors or {}).items()}
    return colours, key | ({"other sectors": PALE} if len(largest) > len(key) else {})


def styled(ax: Axes | None, ylabel: str = "", height: float = 3.4, width: float = WIDTH) -> Axes:
    """The Axes to draw on: the one given, or that of a new pyplot figure."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(width, height), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(PALE)
    ax.tick_params(labelsize=FONT, color=PALE, length=3)
    ax.grid(axis="y", color=GRID)
    ax.set_axisbelow(True)
    ax.set_ylabel(ylabel, size=FONT)
    ax.xaxis.label.set_fontsize(FONT)
    return ax


def literal(name: object, letters: int = 32) -> str:
    """A user's text, cut to length, which matplotlib will not read as a formula."""
    text = str(name)
    return (text if len(text) <= letters else f"{text[: letters - 1]}…").replace("$", r"\$")


def legend(ax: Axes, entries: Mapping[str, Artist | str], letters: int = LEGEND_LETTERS) -> None:
    """Above the Axes, in as few rows as fit. A colour stands for a patch of it."""
    labels = [literal(name) for name in entries]
    handles = [Patch(color=e, lw=0) if isinstance(e, str) else e for e in entries.values()]
    widths = [len(label) + 5 for label in labels]
    columns = len(labels) if sum(widths) <= letters else letters // max(widths)
    if labels:
        ax.legend(
            handles,
            labels,
            loc="lower left",
            bbox_to_anchor=(0, 1),
            ncols=max(columns, 1),
            frameon=False,
            fontsize=FONT,
            handlelength=1.3,
            handletextpad=0.5,
            columnspacing=1.4,
            borderaxespad=0.1,
        )


def colour_bar(ax: Axes, image: ScalarMappable, label: str, percent: bool = False) -> None:
    """Beside the Axes, which keeps its size."""
    bar = ax.figure.colorbar(image, cax=ax.inset_axes((1.015, 0, 0.018, 1)))
    bar.set_label(label, size=FONT)
    bar.ax.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    if percent:
        percent_axis(bar.ax.yaxis)
    bar.ax.spines["outline"].set_visible(False)
    bar.ax.tick_params(labelsize=FONT - 1, color=PALE)


def date_axis(ax: Axes, dates: Sequence[Any]) -> None:
    first, last = np.datetime64(dates[0], "D"), np.datetime64(dates[-1], "D")
    locator = AutoDateLocator(minticks=4, maxticks=12)
    ax.xaxis.set_major_locator(locator)
    ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    ax.set_xlim(first, max(last, first + np.timedelta64(5, "D")))  # type: ignore[arg-type]


def percent_axis(axis: Axis) -> None:
    axis.set_major_formatter(FuncFormatter(lambda x, _: f"{round(100 * x, 6) + 0.0:,g}%"))


def log_axis(ax: Axes, values: Any) -> None:
    """A log scale with plain numbers, if the values span enough to need one."""
    lowest, highest = np.nanmin(values), np.nanmax(values)
    if 4 * lowest < highest < 1e9 * lowest:  # Beyond that, the low end is the dust of a total loss.
        ax.set_yscale("log")
        steps = (1.0, 2.0, 5.0) if highest < 2000 * lowest else (1.0,)
        ax.yaxis.set_major_locator(LogLocator(subs=steps, numticks=20))
        ax.yaxis.set_minor_locator(NullLocator())
        ax.set_ylabel(f"{ax.get_ylabel()} (log scale)")
    ax.yaxis.set_major_formatter(FuncFormatter(lambda x, _: amount(x)))


def label_places(axis: Axis, labels: Sequence[object], most: int, letters: int = 12) -> None:
    """Label the places 0, 1, 2, ..., skipping evenly if there are more than `most`."""
    places = range(0, len(labels), max(1, -(-len(labels) // most)))
    axis.set_ticks(places, [literal(labels[place], letters) for place in places])


def nothing(ax: Axes, why: str) -> Axes:
    """Say why there is nothing to draw."""
    ax.text(0.5, 0.5, why, transform=ax.transAxes, ha="center", color=GREY, size=FONT + 1)
    ax.set_axis_off()
    return ax
