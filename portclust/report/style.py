"""The look of every figure. It is set on each Axes, and never in matplotlib's global settings."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle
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
EXTRA_COLOURS = (RED, INDIGO, OLIVE, WINE, PINK)  # for further strategies, before any other
INK, GREY, PALE, GRID = "#222222", "#777777", "#C4C4C4", "#ECECEC"
BASELINES = {
    "hausdorff": RED,
    "single": ORANGE,
    "complete": GREEN,
    "average": PINK,
    "ward": WINE,
    "equal-weight": GREY,
    "market": "#8C510A",
    "benchmark": INK,
}
REGIMES = {
    "upward": BLUE,
    "low_upward": SKY,
    "no_trend": PALE,
    "low_downward": ORANGE,
    "downward": RED,
}
Kwargs = dict[str, Any]  # keywords for matplotlib
WIDTH, NARROW, FONT = 9.0, 4.4, 9  # inches, inches, points
LETTERS_AN_INCH = 14
OTHER_SECTORS = "other sectors"


def strategy_colours(names: Iterable[str]) -> dict[str, str]:
    """Blue for the first, a baseline's own colour for each, and the free ones for the rest."""
    first, *others = names
    fixed = BASELINES | {f"{first}-ungated": SKY}
    taken = {BLUE, *(fixed.get(name) for name in others)}
    free = cycle(
        colour for colour in dict.fromkeys((*EXTRA_COLOURS, *PALETTE)) if colour not in taken
    )
    return {first: BLUE} | {name: fixed.get(name) or next(free) for name in others}


def sector_key(sectors: Sequence[str]) -> dict[str, str]:
    """The colour of each, given largest first. Beyond the palette, small sectors share one."""
    key = dict(zip(sorted(sectors[: len(PALETTE)]), PALETTE, strict=False))
    return key | ({OTHER_SECTORS: PALE} if len(sectors) > len(key) else {})


def sector_colours(sectors: Mapping[str, str] | None) -> tuple[dict[str, str], dict[str, str]]:
    """The colour of each ticker, and the legend."""
    key = sector_key([name for name, _ in Counter((sectors or {}).values()).most_common()])
    return {ticker: key.get(sector, PALE) for ticker, sector in (sectors or {}).items()}, key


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


def width_in_letters(ax: Axes) -> int:
    """The letters that fit across the Axes."""
    return round(ax.bbox.width / ax.figure.dpi * LETTERS_AN_INCH)


def literal(name: object, letters: int = 24) -> str:
    """A user's text on one line, which matplotlib will not read as a formula.

    A long one loses its middle, since names tend to differ at their ends.
    """
    text = "".join(letter if letter.isprintable() else " " for letter in str(name))
    if len(text) > letters:
        text = f"{text[: letters // 2]}…{text[len(text) - (letters - 1) // 2 :]}"
    return text.replace("$", r"\$")


def legend(ax: Axes, entries: Mapping[str, Artist | str], letters: int = 24) -> None:
    """Above the Axes, in as few rows as fit. A colour stands for a patch of it."""
    labels = [literal(name, letters) for name in entries]
    handles = [Patch(color=e, lw=0) if isinstance(e, str) else e for e in entries.values()]
    widths = np.array([len(label) + 5 for label in labels])

    size = FONT if widths.sum() <= 100 else FONT - 1

    def fits(columns: int) -> bool:
        return (
            sum(part.max() for part in np.array_split(widths, columns))
            <= width_in_letters(ax) * FONT / size
        )

    if labels:
        ax.legend(
            handles,
            labels,
            loc="lower left",
            bbox_to_anchor=(0, 1),
            ncols=next(filter(fits, range(len(labels), 0, -1)), 1),
            frameon=False,
            fontsize=size,
            handlelength=1.3,
            handletextpad=0.5,
            columnspacing=1.4,
            labelspacing=0.25,
            borderaxespad=0.1,
        )


def colour_bar(ax: Axes, image: ScalarMappable, label: str, percent: bool = False) -> None:
    """Beside the Axes, which keeps its size."""
    letter = 1 / width_in_letters(ax)
    bar = ax.figure.colorbar(image, cax=ax.inset_axes((1 + letter, 0, 1.5 * letter, 1)))
    bar.set_label(label, size=FONT)
    bar.ax.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    if percent:
        percent_axis(bar.ax.yaxis)
    bar.ax.spines["outline"].set_visible(False)
    bar.ax.tick_params(labelsize=FONT - 1, color=PALE)


def title(ax: Axes, text: str) -> None:
    """Above the Axes, where there is no legend. With its place given, it costs no layout."""
    ax.set_title(text, size=FONT, loc="left", y=1)


def date_axis(ax: Axes, dates: Sequence[Any]) -> None:
    first, last = np.datetime64(dates[0], "D"), np.datetime64(dates[-1], "D")
    locator = (
        AutoDateLocator(minticks=4, maxticks=12)
        if width_in_letters(ax) > 80
        else AutoDateLocator(None, 2, 8)
    )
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
        steps = (1.0, 2.0, 5.0) if highest < 500 * lowest else (1.0,)
        ax.yaxis.set_major_locator(LogLocator(subs=steps, numticks=20))
        ax.yaxis.set_minor_locator(NullLocator())
        ax.set_ylabel(f"{ax.get_ylabel()} (log scale)")
    ax.yaxis.set_major_formatter(FuncFormatter(lambda x, _: amount(x)))


def label_places(axis: Axis, labels: Sequence[object], most: int, letters: int = 12) -> None:
    """Label the places 0, 1, 2, ..., skipping evenly if there are more than `most`."""
    places = range(0, len(labels), max(1, -(-len(labels) // max(most, 1))))
    axis.set_ticks(places, [literal(labels[place], letters) for place in places])


def label_rows(ax: Axes, labels: Sequence[object]) -> None:
    """Name the places 0, 1, 2, ... from the top down, for a figure whose values run across."""
    label_places(ax.yaxis, labels, len(labels), 18)
    ax.set_ylim(len(labels) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="y", visible=False)
    ax.grid(axis="x", color=GRID)
    ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))


def placeholder(ax: Axes, why: str) -> Axes:
    """Say why there is nothing to draw."""
    ax.text(0.5, 0.5, why, transform=ax.transAxes, ha="center", color=GREY, size=FONT)
    ax.set_axis_off()
    return ax
