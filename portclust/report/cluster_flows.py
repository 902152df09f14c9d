"""Clusters from period to period: a box for each cluster, and a band for the stocks that pass."""

from collections.abc import Sequence
from itertools import cycle, pairwise

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.lines import Line2D

from portclust._util.arrays import Floats
from portclust.report import style
from portclust.report.cluster_tables import numbers_in, period_name, period_names, sectors_of
from portclust.report.source import ResultLike
from portclust.studies.histories.tracking import ALONE

MOST_NAMED, MOST_PERIODS = 45, 7
SMALL = 0.015  # among many stocks, clusters with a smaller share are drawn as one
APPEARED: style.Kwargs = {
    "marker": ">",
    "ms": 6,
    "color": style.INK,
    "ls": "",
    "mec": "white",
    "mew": 0.4,
}
VANISHED: style.Kwargs = APPEARED | {"marker": "*", "ms": 10}


def cluster_flows(
    history: ResultLike, ax: Axes | None = None, *, periods: Sequence[object] | None = None
) -> Axes:
    """Follow the clusters through `periods`, by default the last seven.

    Stocks that change cluster have strong bands, and those that stay have pale ones. Boxes are
    coloured by cluster, or by sector if sectors were given. Up to 45 stocks are named. With
    more, clusters of under 1.5% of the stocks share a box with the stocks that are alone.
    """
    wanted = periods or period_names(history)[-MOST_PERIODS:]
    names = [period_name(history, name) for name in wanted]
    numbers = [numbers_in(history, name) for name in names]
    named = max(map(len, numbers)) <= MOST_NAMED
    ax = style.styled(ax, height=7)
    each = style.width_in_letters(ax) / len(names)  # letters for a period
    half = float(np.clip(2.7 / each, 0.24, 0.36)) if named else max(0.09, 1.5 / each)
    columns = _columns(numbers, named)
    tints, key = style.sector_colours(sectors_of(history))
    shown = pd.concat(columns)["cluster"].value_counts().index.drop(ALONE, errors="ignore")
    own = {ALONE: style.PALE} | dict(zip(shown, cycle(style.PALETTE)))
    for x, column in enumerate(columns):
        column["band"] = style.GREY if tints else column["cluster"].map(own)
        column["colour"] = (
            [tints.get(ticker, "white") for ticker in column.index] if tints else column["band"]
        )
        _boxes(ax, column, x, half, int(2.4 * half * each) if named else 0)
    for x, (before, after) in enumerate(pairwise(columns)):
        _bands(ax, before, after, (x + half, x + 1 - half), named)
    ax.set_xlim(-half - 0.1, len(names) - 0.9 + half)
    ax.set_ylim(max(column["y"].max() for column in columns) + 1.5, -0.5)
    ax.set_xticks(range(len(names)), names, rotation=90 if len(names[0]) + 1 > each else 0)
    ax.set_yticks([])
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    marks = {"appears": Line2D([], [], **APPEARED), "vanishes": Line2D([], [], **VANISHED)}
    alone = {} if tints else {"alone" if named else "alone or in a small cluster": style.PALE}
    style.legend(ax, {**marks, **key, **alone}, 27 if alone else 22)
    return ax


def _columns(numbers: list[pd.Series], named: bool) -> list[pd.DataFrame]:
    """Each stock's box and top edge. Stocks and clusters stay near where they last stood."""
    gap, columns = 0.6 if named else max(map(len, numbers)) / 80, []
    earlier = numbers[min(1, len(numbers) - 1)].rank(method="first")
    for true in numbers:
        sizes = true.groupby(true).transform("size")
        clusters = true.where(sizes >= SMALL * len(true), ALONE)
        column = pd.DataFrame(
            {"cluster": clusters, "true": true, "was": earlier.reindex(clusters.index)}
        )
        middles = column.groupby("cluster")["was"].transform("median")
        column = column.assign(alone=clusters == ALONE, middle=middles)
        column = column.sort_values(["alone", "middle", "cluster", "was"])
        boxes = column["cluster"].factorize()[0]
        column["y"] = earlier = pd.Series(np.arange(len(column)) + gap * boxes, column.index)
        columns.append(column[["cluster", "true", "y"]].assign(box=boxes))
    return columns


def _boxes(ax: Axes, column: pd.DataFrame, x: int, half: float, letters: int) -> None:
    """`letters` of each ticker fit in a box. With none, clusters are numbered instead."""
    named = letters > 0

    def box(top: float, size: int) -> list[tuple[float, float]]:
        return [(x - half, top), (x + half, top), (x + half, top + size), (x - half, top + size)]

    cells = column if named else column.sort_values(["box", "colour"]).assign(y=column["y"].values)
    fills = [box(y, 1) for y in cells["y"]]
    kwargs: style.Kwargs = {"lw": 0, "antialiased": False, "alpha": 0.4 if named else 0.9}
    ax.add_collection(PolyCollection(fills, facecolors=list(cells["colour"]), **kwargs))
    groups = column.groupby("cluster")["y"].agg(["min", "size"])
    outlines = [box(*place) for place in groups.drop(ALONE, errors="ignore").to_numpy()]
    ax.add_collection(PolyCollection(outlines, fc="none", ec=style.INK, lw=0.7 if named else 0.3))
    if named:
        for ticker, y in column["y"].items():
            ax.text(x, y + 0.56, style.literal(ticker, letters), ha="center", va="center", size=7.5)
        return
    backing = {"fc": "white", "ec": "none", "alpha": 0.8, "pad": 0.8}
    for cluster, (top, size) in groups[groups["size"] > len(column) / 45].iterrows():
        ax.text(
            x, top + size / 2, cluster or "rest", ha="center", va="center", size=7, bbox=backing
        )


def _bands(
    ax: Axes, before: pd.DataFrame, after: pd.DataFrame, ends: tuple[float, float], named: bool
) -> None:
    """A band for each named stock, or else for all that go from one cluster to another."""
    for own, other, x, mark in (
        (before, after, ends[0] + 0.045, VANISHED),
        (after, before, ends[1] - 0.035, APPEARED),
    ):
        changed = own[~own["cluster"].isin([ALONE, *other["true"]])]
        middles = changed.groupby("cluster")["y"].mean() + 0.5
        ax.plot(np.full(len(middles), x), middles.to_numpy(), zorder=4, **mark)
    if not named:  # Within a box, stocks line up by the box at their band's other end.
        before, after = (
            own.assign(other=other["box"]).sort_values(["box", "other"]).assign(y=own["y"].values)
            for own, other in ((before, after), (after, before))
        )
    both = before.join(after.add_suffix("_next"), how="inner")
    bands = both.groupby(both.index if named else ["cluster", "cluster_next"]).agg(
        left=("y", "min"),
        right=("y_next", "min"),
        size=("y", "size"),
        origin=("cluster", "first"),
        goal=("cluster_next", "first"),
        colour=("band", "first"),
    )
    for moved, part in bands.groupby(bands["origin"] != bands["goal"]):
        inset = 0.38 if moved and named else 0.0
        shapes = [
            _band(ends, left + inset, right + inset, size - 2 * inset)
            for left, right, size in part[["left", "right", "size"]].to_numpy()
        ]
        colours = list(part["colour"])
        alpha = (0.9 if named else 0.5) if moved else 0.16
        edge: style.Kwargs = {"ec": colours, "lw": 0.5} if moved and named else {"lw": 0}
        ax.add_collection(PolyCollection(shapes, fc=colours, alpha=alpha, **edge))


def _band(ends: tuple[float, float], left: float, right: float, size: float) -> Floats:
    t = np.linspace(0, 1, 24)
    top = np.column_stack(
        [ends[0] + t * np.diff(ends), left + (right - left) * t * t * (3 - 2 * t)]
    )
    return np.vstack([top, top[::-1] + np.array([0, size])])
