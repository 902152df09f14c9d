"""The report on a universe's clusters, and its figures for one period."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from portclust.errors import SettingsError, suggest
from portclust.report import style
from portclust.report.flows import MOST_NAMED, MOST_PERIODS, cluster_flows
from portclust.report.page import (
    Block,
    Margins,
    Picture,
    Section,
    page,
    picture,
    settings_section,
    table,
)
from portclust.report.trees import MOST_NAMES, dendrogram
from portclust.studies.histories.clusters import Clusters
from portclust.studies.histories.formats import PERIODS_LEGEND, period_formats
from portclust.studies.histories.periods import LINKAGES
from portclust.studies.histories.tracking import ALONE

MOST_LISTED = 37  # periods on the page; the tables on disk have them all
MOST_CELLS = 600  # across a correlation matrix: more would be finer than the pixels


def period_tree(
    history: Clusters,
    ax: Axes | None = None,
    *,
    period: object = None,
    linkage: str | None = None,
    most_names: int = MOST_NAMES,
) -> Axes:
    """One period's dendrogram, by default the latest, above a strip of any sectors."""
    found, method = history.period(period), linkage or history.strategy.linkage
    if method not in found.trees:
        raise SettingsError(f"There is no {method} tree. {suggest(method, found.trees)}")
    return dendrogram(
        found.trees[method],
        found.tickers.tolist(),
        ax,
        labels=found.labels(method),
        sectors=history.panel.sectors,
        most_names=most_names,
    )


def correlation_matrix(history: Clusters, ax: Axes | None = None, *, period: object = None) -> Axes:
    """One period's correlations in the order of its tree, with each cluster outlined."""
    ax, matrix = style.styled(ax, height=7, width=8), history.correlations(period)
    n, cells = len(matrix), matrix.to_numpy()
    if n > MOST_CELLS:
        edges = np.arange(0, n, -(-n // MOST_CELLS))
        sums = np.add.reduceat(np.add.reduceat(cells, edges), edges, axis=1)
        cells = sums / np.outer(*[np.diff(edges, append=n)] * 2)
    box = (-0.5, n - 0.5, n - 0.5, -0.5)
    image = ax.imshow(cells, cmap="RdBu_r", vmin=-1, vmax=1, extent=box, interpolation="nearest")
    numbers = history.numbers[history.period(period).span.name][matrix.index].to_numpy()
    spans = (np.flatnonzero(numbers == number) for number in set(numbers) - {ALONE})
    ends = [(places[0] - 0.5, places[-1] + 0.5) for places in spans]
    squares = [[(a, a), (a, b), (b, b), (b, a)] for a, b in ends]
    ax.add_collection(PolyCollection(squares, fc="none", ec=style.INK, lw=0.9), autolim=False)
    for axis in (ax.xaxis, ax.yaxis):
        style.label_places(axis, matrix.index if n <= MOST_NAMED else [], MOST_NAMED, 9)
    ax.tick_params(length=0, labelsize=style.FONT - 1.5)
    ax.tick_params(axis="x", rotation=90)
    ax.grid(visible=False)
    style.colour_bar(ax, image, "Correlation")
    return ax


def linkage_scores(history: Clusters, ax: Axes | None = None, *, score: str = "largest") -> Axes:
    """A column of `history.linkages` through the periods, with a line for each linkage."""
    known = list(history.linkages.columns[2:])
    if score not in known:
        raise SettingsError(f"There is no score '{score}'. {suggest(score, known)}")
    titles = {"largest": "Largest cluster's share", "sector_agreement": "Agreement with sectors"}
    ax = style.styled(ax, titles.get(score, score.capitalize()))
    colours = style.strategy_colours(history.period().trees)
    drawn = {
        name: ax.plot(rows[score].to_numpy(), "o-", color=colours[name], ms=3, lw=1.2)[0]
        for name, rows in history.linkages.groupby("linkage", sort=False)
    }
    style.label_places(ax.xaxis, list(history.periods), 40 // len(history.period().span.name))
    if score == "largest":
        ax.set_ylim(0, 1)
        style.percent_axis(ax.yaxis)
    style.legend(ax, drawn)
    return ax


def clusters_page(history: Clusters, provenance: dict[str, Any]) -> str:
    names, overview = list(history.periods), history.overview
    listed, drawn = names[-MOST_LISTED:], names[-history.options.detail :]
    figures = table(overview, period_formats(overview.columns), PERIODS_LEGEND)
    latest, *earlier = (
        Section(name, [*_members(history, name), *(_drawn(history, name) if name in drawn else ())])
        for name in reversed(max(listed, drawn, key=len))
    )
    cut_short = [f"This page shows the last {len(listed)} periods."] * (listed != names)
    flows = list(_flows(history, listed))
    folded = [Section("Earlier periods", flows[1:])] if flows[1:] else []
    sections = [
        Section("Findings", [history.findings, Section("Each period in figures", [figures])]),
        Section("Clusters through time", [*flows[:1], *folded, *cut_short]),
        Section(f"The clusters of {latest.title}", latest.blocks),
        Section("Earlier periods", earlier),
        Section("The linkages compared", list(_scores(history))),
        Section("Data notes", [history.remarks]),
        settings_section(provenance),
    ]
    return page("Clusters", history.description, sections)


def _flows(history: Clusters, names: list[str]) -> Iterator[Picture]:
    """The latest periods first. Each picture ends on the period that the one before starts on."""
    for last in range(len(names) - 1, 0, 1 - MOST_PERIODS):
        periods = names[max(0, last + 1 - MOST_PERIODS) : last + 1]
        stocks = max(len(history.numbers[name]) for name in periods)
        top = 1.0 if history.panel.sectors else 0.45
        last_box = "are alone" if stocks <= MOST_NAMED else "are alone or in a small cluster"
        yield picture(
            f"flows-{periods[-1]}",
            f"{periods[0]} to {periods[-1]}. A box is a cluster. Strong bands are stocks that "
            f"changed cluster, and pale ones those that stayed. Stocks that {last_box} share the "
            "bottom box. The vertical order has no meaning.",
            partial(cluster_flows, history, periods=periods),
            height=top + (1.2 + 0.165 * stocks if stocks <= MOST_NAMED else 7),
            margins=Margins(left=0.2, right=0.2, top=top, bottom=0.35),
        )


def _members(history: Clusters, name: str) -> list[Block]:
    numbers, moves = history.numbers[name], history.moves
    moved = moves[(moves["period"] == name) & (moves["kind"] == "moved")]
    rows = {
        number or "alone": (len(group), " ".join(group), (moved["to"] == number).sum())
        for number, group in numbers.groupby(numbers).groups.items()
    }
    frame = pd.DataFrame(rows.values(), pd.Index(rows, name="cluster"), ["size", "names", "in"])
    formats = {"size": ("Stocks", ",.0f"), "in": ("Moved in", ",.0f"), "names": ("Members", "")}
    members = table(frame, formats)
    return [members if len(numbers) <= MOST_NAMED else Section("Members", [members])]


def _drawn(history: Clusters, name: str) -> Iterator[Picture]:
    named = len(history.numbers[name]) <= MOST_NAMES
    yield picture(
        f"tree-{name}",
        f"The {history.strategy.linkage} tree of {name}. Merges above the cut are grey. A backstep "
        "is a merge that is lower than a cluster it joins.",
        partial(period_tree, history, period=name),
        height=4.6,
        margins=Margins(top=1.0 if history.panel.sectors else 0.45, bottom=0.8 if named else 0.2),
    )
    yield picture(
        f"correlations-{name}",
        f"The correlations of {name}, in the order of the tree. Squares outline the clusters.",
        partial(correlation_matrix, history, period=name),
        height=6.6,
        margins=Margins(top=0.15, bottom=0.75 if len(history.numbers[name]) <= MOST_NAMED else 0.2),
    )

    def small(linkage: str, ax: Axes) -> None:
        period_tree(history, ax, period=name, linkage=linkage, most_names=30)
        if key := ax.get_legend():
            key.remove()
        ax.set_title(linkage, size=style.FONT + 1)
        ax.set_ylabel("")

    yield picture(
        f"linkages-{name}",
        f"The three linkages in {name}, each cut into {history.period(name).clusters} clusters. "
        "Each has its own scale of distance.",
        *(partial(small, linkage) for linkage in LINKAGES),
        height=3.6,
        margins=Margins(left=0.45, right=0.1, top=0.3, bottom=0.65, between=0.45),
    )


def _scores(history: Clusters) -> Iterator[Picture]:
    captions = {
        "largest": "One large cluster beside many lone stocks is the mark of chaining.",
        "stability": "The adjusted Rand index of each period's clusters with those before.",
        "sector_agreement": "The adjusted Rand index of the clusters with the sectors.",
    }
    for score, caption in captions.items():
        if score in history.linkages and history.overview[score].count() > 1:
            draw = partial(linkage_scores, history, score=score)
            yield picture(score.replace("_", "-"), caption, draw, height=2.7)
