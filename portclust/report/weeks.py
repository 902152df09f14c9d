"""The figures of an index's regimes."""

from collections.abc import Collection
from itertools import pairwise
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.dates import date2num
from matplotlib.ticker import MaxNLocator

from portclust._util.arrays import Floats
from portclust.decision.gate import WARMING_UP
from portclust.errors import SettingsError, suggest
from portclust.report import style
from portclust.report.source import ResultLike, in_memory_attribute, rows_of, table_of
from portclust.settings.strategy import REGIME_OF
from portclust.studies.histories.regimes import LABELS, REGIMES, spells_of

Labels = Literal["walk_forward", "hindsight"]
Outcome = Literal["mean_return", "volatility"]
COLOURS = style.REGIMES | {WARMING_UP: style.GRID}
TITLES = {"walk_forward": "Walk-forward", "hindsight": "Hindsight: description only"}


def weekly_scatter(
    history: ResultLike, ax: Axes | None = None, *, folded: bool = False, start: int = 0
) -> Axes:
    """The weeks by hindsight class, or `folded` into regimes, with the centres.

    `start` is a row of `history.seeds`: 0 for the predefined seeds. Voronoi cells are drawn where
    they are the true borders, which is for k-means on two weeks. The farthest 0.5% are cut off.
    """
    fitted, features = table_of(history, "centres"), table_of(history, "features")
    classes = table_of(history, "weeks")["hindsight_class"][features.index]
    points, centres = features.to_numpy()[:, :2], fitted.to_numpy()[:, :2]
    if start:
        fits = in_memory_attribute(history, "fits", "A fit from random seeds")
        if start not in range(len(fits)):
            raise SettingsError(f"start must be from 0 to {len(fits) - 1}, not {start}.")
        classes, centres = fitted.index[fits[start].states], fits[start].centres[:, :2]
    returns = "return_0" in fitted
    ax = style.styled(ax, "The previous week's return" if returns else "Volatility a row", 5, 5)
    ax.set_xlabel("This week's return" if returns else "Mean return a row")
    shown = {name: REGIME_OF[name] if folded else name for name in fitted.index}
    colours = {name: style.REGIMES[shown[name]] for name in shown}
    size = float(np.clip(300 / len(points) ** 0.5, 3, 14))
    ax.scatter(points[:, 0], points[:, 1], size, list(classes.map(colours)), lw=0, alpha=0.85)
    ax.plot(centres[:, 0], centres[:, 1], "X", color=style.INK, mec="white", ms=9, zorder=4)
    if returns:
        reach = max(np.quantile(np.abs(points), 0.995), 1.15 * np.abs(centres).max())
        if has_cells(history):
            cells, fills = _voronoi_cells(centres, 100 * reach), list(fitted.index.map(colours))
            ax.add_collection(PolyCollection(cells, fc=fills, alpha=0.1, lw=0, zorder=0))
            ax.add_collection(PolyCollection(cells, fc="none", ec=style.INK, lw=0.6))
        ax.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        style.percent_axis(axis)
    ax.grid(color=style.GRID)
    ax.text(0.02, 0.015, TITLES["hindsight"], transform=ax.transAxes, size=7.5, color=style.GREY)
    _key(ax, list(shown.values()))
    return ax


def index_by_regime(
    history: ResultLike,
    ax: Axes | None = None,
    *,
    labels: Labels = "walk_forward",
    last: int | None = None,
) -> Axes:
    """The index, shaded with each week's regime: all weeks, or the `last` so many."""
    weeks = table_of(history, "weeks").iloc[-(last or 0) :]
    regimes = weeks[f"{_checked(labels)}_regime"].iloc[1:]
    ax = style.styled(ax, "Index")
    path = np.column_stack([date2num(weeks.index.to_numpy()), weeks["close"]])
    colours = [COLOURS[name] for name in regimes]
    ax.plot(path[:, 0], path[:, 1], color=style.INK, lw=0.8)
    style.log_axis(ax, path[:, 1])
    floor = ax.set_ylim(ax.get_ylim())[0]
    areas = [[(a[0], floor), a, b, (b[0], floor)] for a, b in pairwise(path)]
    ax.add_collection(PolyCollection(areas, fc=colours, lw=0, antialiased=False))
    style.date_axis(ax, weeks.index)
    ax.text(0.02, 0.98, TITLES[labels], transform=ax.transAxes, size=style.FONT, va="top")
    _key(ax, list(regimes))
    return ax


def regime_durations(
    history: ResultLike, ax: Axes | None = None, *, labels: Labels = "walk_forward"
) -> Axes:
    """For each regime, the share of its spells that last at least so many weeks."""
    spells = spells_of(table_of(history, "weeks")[f"{_checked(labels)}_regime"])
    ax = style.styled(ax, "Spells that last so long", width=5)
    weeks = np.arange(1, max(12, spells["weeks"].quantile(0.99)) + 1)
    for regime, lengths in spells.groupby("regime")["weeks"]:
        shares = (lengths.to_numpy()[:, None] >= weeks).mean(axis=0)
        ax.plot(
            weeks,
            shares,
            color=style.REGIMES[regime],
            lw=1.5,
            marker="." if len(weeks) < 40 else "",
        )
    ax.set(xlabel=f"Weeks ({TITLES[labels].lower()})", ylim=(0, 1.02), xlim=(1, weeks[-1]))
    ax.xaxis.set_major_locator(MaxNLocator(8, integer=True))
    style.percent_axis(ax.yaxis)
    _key(ax, list(spells["regime"]))
    return ax


def next_week(
    history: ResultLike, ax: Axes | None = None, *, figure: Outcome = "mean_return"
) -> Axes:
    """The week after each regime: its `mean_return` with a 95% interval, or its `volatility`."""
    titles = {
        "mean_return": "The next week's mean return",
        "volatility": "The next week's volatility",
    }
    table, drawn = rows_of(table_of(history, "next_week"), level="regime"), {}
    ax = style.styled(ax, titles[_checked(figure, titles)], width=5)
    for labels, shift, fill in zip(LABELS, (-0.1, 0.1), (style.INK, "white"), strict=True):
        rows = table[table["labels"] == labels]
        places = [REGIMES.index(name) + shift for name in rows["name"]]
        if figure == "mean_return":
            margin = 1.96 * rows["standard_error"]
            ax.vlines(places, rows[figure] - margin, rows[figure] + margin, color=style.GREY)
        drawn[TITLES[labels]] = ax.plot(places, rows[figure], "o", color=style.INK, mfc=fill)[0]
    ax.axhline(0, color=style.GREY, lw=0.6)
    style.label_places(ax.xaxis, [f"after {name}".replace("_", " ") for name in REGIMES], 3, 20)
    ax.set_xlim(-0.5, 2.5)
    style.percent_axis(ax.yaxis)
    style.legend(ax, drawn, 30)
    return ax


def has_cells(history: ResultLike) -> bool:
    """Whether the model is k-means on two weeks' returns."""
    settings = history.provenance["settings"]
    model = settings["regime_features"], settings["regime_weeks"], settings["jump_penalty"]
    return model == ("returns", 2, 0)


def _checked(word: str, known: Collection[str] = LABELS) -> str:
    if word not in known:
        raise SettingsError(f"'{word}' is not an option here. {suggest(word, known)}")
    return word


def _key(ax: Axes, names: list[str]) -> None:
    present = {name.replace("_", " "): c for name, c in COLOURS.items() if name in names}
    style.legend(ax, present)


def _voronoi_cells(centres: Floats, far: float) -> list[Floats]:
    """Four more centres, too far away to be seen, close every cell."""
    from scipy.spatial import Voronoi

    diagram = Voronoi(np.vstack([centres, far * np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])]))
    return [diagram.vertices[diagram.regions[i]] for i in diagram.point_region[: len(centres)]]
