"""The kinds of chart in which strategies are compared. The first is the one under test."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from portclust.report import style
from portclust.report.source import table_of

Colours = Mapping[str, str]
SMOOTHED_BEYOND = pd.Timedelta(days=5 * 365)


def colours_of(result: object) -> dict[str, str]:
    """Each strategy of a backtest, in order, with its colour."""
    return style.strategy_colours(table_of(result, "equity").columns)


def main_strategy(result: object) -> str:
    return str(table_of(result, "equity").columns[0])


def by_strategy(table: pd.DataFrame, index: str, values: str) -> pd.DataFrame:
    """A long table with a column for each strategy. Rows and columns keep their order."""
    wide = table.pivot(index=index, columns="strategy", values=values)
    return wide.loc[table[index].unique(), table["strategy"].unique()].astype(float)


def smoothed(curves: pd.DataFrame, label: str) -> tuple[pd.DataFrame, str]:
    """In a long run, each figure's mean over the last year, and a label that says so."""
    if curves.empty or curves.index[-1] - curves.index[0] <= SMOOTHED_BEYOND:
        return curves, label
    return curves.rolling("365D").mean().where(curves.notna()), f"{label},\nmean over a year"


def lines(ax: Axes, curves: pd.DataFrame, colours: Colours, width: float = 0.9) -> None:
    """A line through time for each column, with the strategy under test on top."""
    drawn, first = {}, next(iter(colours))
    for name, values in curves.items():
        ours, known = name == first, values.dropna()
        kwargs: style.Kwargs = {
            "lw": width * (1 + ours / 2),
            "marker": "." if len(known) < 5 else "",
        }
        ax.plot(
            known.index.to_numpy(), known.to_numpy(), c=colours[name], zorder=2 + ours, **kwargs
        )
        drawn[name] = Line2D([], [], color=colours[name], lw=2)
    style.legend(ax, drawn)
    style.date_axis(ax, curves.index)


def bars_and_dots(ax: Axes, table: pd.DataFrame, colours: Colours, across: bool = False) -> None:
    """For each row, a bar for the first column and a dot for each other: upright, or `across`."""
    first, *others = table.columns
    places, order = np.arange(len(table)), slice(None, None, -1 if across else 1)
    fill, edge = to_rgba(colours[first], 0.3), colours[first]
    corners = [
        [corner[order] for corner in ((x - 0.4, 0), (x - 0.4, y), (x + 0.4, y), (x + 0.4, 0))]
        for x, y in enumerate(table[first].fillna(0))
    ]
    ax.add_collection(PolyCollection(corners, fc=fill, ec=edge, lw=0.8))
    (ax.axvline if across else ax.axhline)(0, color=style.GREY, lw=0.6)
    drawn: dict[str, Artist] = {first: Patch(fc=fill, ec=edge)}
    size = 4.5 if across or style.width_in_letters(ax) > 3 * len(table) else 3
    for name, shift in zip(others, np.linspace(-0.4, 0.4, len(others) + 2)[1:], strict=False):
        kwargs: style.Kwargs = {"color": colours[name], "ms": size, "mec": "white", "mew": 0.3}
        drawn[name] = ax.plot(*(places + shift, table[name].to_numpy())[order], "o", **kwargs)[0]
    ax.autoscale_view()
    if across:
        style.label_rows(ax, table.index)
    else:
        style.label_places(ax.xaxis, table.index, style.width_in_letters(ax) // 7)
        ax.set_xlim(-0.7, len(table) - 0.3)
    style.legend(ax, drawn)


def rows_height(rows: int, each: float = 0.26) -> float:
    """In inches, for a figure whose values run across."""
    return max(0.9, each * rows)
