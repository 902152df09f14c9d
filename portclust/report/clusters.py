"""The report on a universe's clusters, and its figures for one period."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from portclust.clustering.shapes import linkage_of
from portclust.clustering.trees import cut
from portclust.errors import SettingsError, require_known, suggest
from portclust.report import style
from portclust.report.cluster_flows import MOST_NAMED, MOST_PERIODS, cluster_flows
from portclust.report.cluster_tables import (
    in_period,
    numbers_in,
    period_name,
    period_names,
    sectors_of,
)
from portclust.report.page import Block, Picture, Section, page, settings_section, table
from portclust.report.pictures import Margins, picture
from portclust.report.source import ResultLike, in_memory_attribute, table_of
from portclust.report.trees import NAME_WIDTH, dendrogram
from portclust.studies.histories.formats import PERIODS, PERIODS_LEGEND
from portclust.studies.histories.periods import LINKAGES
from portclust.studies.histories.tracking import ALONE

MOST_LISTED = 37  # periods on the page; the tables on disk have them all
MOST_IN_HALF = 25  # stocks whose correlations are named in half a page's width
SCORES = {
    "largest": "One large cluster beside many lone stocks is the mark of chaining.",
    "stability": "Stability is the adjusted Rand index with the clusters of the period before.",
    "sector_agreement": "Agreement with the sectors is an adjusted Rand index too.",
}
MOST_CELLS = 600  # across a correlation matrix: more would be finer than the pixels


def period_tree(
    history: ResultLike,
    ax: Axes | None = None,
    *,
    period: object = None,
    linkage: str | None = None,
    most_names: int | None = None,
) -> Axes:
    """One period's dendrogram, by default the latest, above a strip of any sectors.

    A folder holds only the trees of the `linkage` that was chosen.
    """
    name = period_name(history, period)
    tickers = numbers_in(history, name).index.tolist()
    if linkage in (None, _linkage(history)):
        tree = linkage_of(in_period(history, "merges", name), tickers)
    else:
        trees = in_memory_attribute(history, "period", "The tree of another linkage")(name).trees
        if linkage not in trees:
            raise SettingsError(f"There is no {linkage} tree. {suggest(str(linkage), trees)}")
        tree = trees[linkage]
    labels, sectors = cut(tree, _cluster_count(history, name)), sectors_of(history)
    return dendrogram(tree, tickers, ax, labels=labels, sectors=sectors, most_names=most_names)


def correlation_matrix(
    history: ResultLike, ax: Axes | None = None, *, period: object = None
) -> Axes:
    """One period's correlations in the order of its tree, with each cluster outlined."""
    name = period_name(history, period)
    matrix = in_memory_attribute(history, "correlations", "A correlation matrix")(name)
    ax = style.styled(ax, height=7, width=8)
    n, cells = len(matrix), matrix.to_numpy()
    if n > MOST_CELLS:
        edges = np.arange(0, n, -(-n // MOST_CELLS))
        sums = np.add.reduceat(np.add.reduceat(cells, edges), edges, axis=1)
        cells = sums / np.outer(*[np.diff(edges, append=n)] * 2)
    box = (-0.5, n - 0.5, n - 0.5, -0.5)
    image = ax.imshow(cells, cmap="RdBu_r", vmin=-1, vmax=1, extent=box, interpolation="nearest")
    numbers = numbers_in(history, name)[matrix.index].to_numpy()
    spans = (np.flatnonzero(numbers == number) for number in set(numbers) - {ALONE})
    ends = [(places[0] - 0.5, places[-1] + 0.5) for places in spans]
    squares = [[(a, a), (a, b), (b, b), (b, a)] for a, b in ends]
    ax.add_collection(PolyCollection(squares, fc="none", ec=style.INK, lw=0.9), autolim=False)
    ax.apply_aspect()
    for axis in (ax.xaxis, ax.yaxis):
        style.label_places(
            axis, matrix.index if n * NAME_WIDTH <= style.width_in_letters(ax) else [], n, 9
        )
    ax.tick_params(length=0, labelsize=style.FONT - 1.5)
    ax.tick_params(axis="x", rotation=90)
    ax.grid(visible=False)
    style.colour_bar(ax, image, "Correlation")
    return ax


def linkage_scores(history: ResultLike, ax: Axes | None = None, *, score: str = "largest") -> Axes:
    """A column of `history.linkages` through the periods, with a line for each linkage."""
    scores, names = table_of(history, "linkages"), period_names(history)
    known = list(scores.columns[2:])
    require_known("score", score, known)
    titles = {"largest": "Largest cluster's share", "sector_agreement": "Agreement with sectors"}
    ax = style.styled(ax, titles.get(score, score.capitalize()))
    colours = style.strategy_colours(scores["linkage"].unique())
    drawn = {
        name: ax.plot(rows[score].to_numpy(), "o-", color=colours[name], ms=3, lw=1.2)[0]
        for name, rows in scores.groupby("linkage", sort=False)
    }
    style.label_places(ax.xaxis, names, style.width_in_letters(ax) // (len(names[0]) + 4))
    if score == "largest":
        ax.set_ylim(0, 1)
        style.percent_axis(ax.yaxis)
    style.legend(ax, drawn)
    return ax


def clusters_page(history: ResultLike) -> str:
    """The HTML report of a cluster history, or of its folder."""
    record, names = history.record, period_names(history)
    listed, drawn = names[-MOST_LISTED:], names[-record["settings"]["detail"] :]
    figures = table(table_of(history, "overview"), PERIODS, PERIODS_LEGEND)
    latest, *earlier = (
        Section(name, [*_members(history, name), *(_drawn(history, name) if name in drawn else ())])
        for name in reversed(max(listed, drawn, key=len))
    )
    cut_short = [f"This page shows the last {len(listed)} periods."] * (listed != names)
    flows = list(_flows(history, listed))
    folded = [Section("Earlier periods", flows[1:])] if flows[1:] else []
    sections = [
        Section("Findings", [record["findings"], Section("Each period in figures", [figures])]),
        Section("Clusters through time", [*flows[:1], *folded, *cut_short]),
        Section(f"The clusters of {latest.title}", latest.blocks),
        Section("Earlier periods", earlier),
        Section("The linkages compared", [_scores(history)]),
        Section("Data notes", [record["notes"]]),
        settings_section(history.provenance),
    ]
    return page("Clusters", record["description"], sections)


def _linkage(history: ResultLike) -> str:
    return table_of(history, "linkages")["linkage"].iloc[0]


def _cluster_count(history: ResultLike, name: str) -> int:
    return int(table_of(history, "overview")["clusters"].iloc[period_names(history).index(name)])


def _flows(history: ResultLike, names: list[str]) -> Iterator[Picture]:
    """The latest periods first. Each picture ends on the period that the one before starts on."""
    for last in range(len(names) - 1, 0, 1 - MOST_PERIODS):
        periods = names[max(0, last + 1 - MOST_PERIODS) : last + 1]
        stocks = max(len(numbers_in(history, name)) for name in periods)
        last_box = "are alone" if stocks <= MOST_NAMED else "are alone or in a small cluster"
        yield picture(
            f"flows-{periods[-1]}",
            f"{periods[0]} to {periods[-1]}. A box is a cluster. Strong bands are stocks that "
            f"changed cluster, and pale ones those that stayed. Stocks that {last_box} share the "
            "bottom box. The vertical order has no meaning.",
            partial(cluster_flows, history, periods=periods),
            height=0.8 + 0.165 * stocks if stocks <= MOST_NAMED else 6,
            wide=True,
            margins=Margins(left=0.05, right=0.05),
        )


def _members(history: ResultLike, name: str) -> list[Block]:
    numbers, moves = numbers_in(history, name), in_period(history, "moves", name)
    moved = moves[moves["kind"] == "moved"]
    rows = {
        number or "alone": (len(group), " ".join(group), (moved["to"] == number).sum())
        for number, group in numbers.groupby(numbers).groups.items()
    }
    frame = pd.DataFrame(rows.values(), pd.Index(rows, name="cluster"), ["size", "names", "in"])
    formats = {"size": ("Stocks", ",.0f"), "in": ("Moved in", ",.0f"), "names": ("Members", "")}
    members = table(frame, formats)
    return [members if len(numbers) <= MOST_NAMED else Section("Members", [members])]


def _drawn(history: ResultLike, name: str) -> Iterator[Picture]:
    yield picture(
        f"tree-{name}",
        f"The {_linkage(history)} tree of {name}. Merges above the cut are grey. A backstep is a "
        "merge that is lower than a cluster it joins.",
        partial(period_tree, history, period=name),
        height=2.8,
        wide=True,
    )
    if not hasattr(history, "correlations"):  # A folder has neither them nor the other trees.
        return
    yield picture(
        f"correlations-{name}",
        f"The correlations of {name}, in the order of the tree. Squares outline the clusters.",
        partial(correlation_matrix, history, period=name),
        height=5.2,
        wide=len(numbers_in(history, name)) > MOST_IN_HALF,
        margins=Margins(left=0.5, right=0.75),
    )

    def titled(linkage: str, ax: Axes) -> None:
        period_tree(history, ax, period=name, linkage=linkage)
        if key := ax.get_legend():
            key.remove()
        style.title(ax, linkage)

    yield picture(
        f"linkages-{name}",
        f"The other linkages in {name}, also cut into {_cluster_count(history, name)} clusters. "
        "Each has its own scale of distance.",
        *(partial(titled, linkage) for linkage in LINKAGES if linkage != _linkage(history)),
    )


def _scores(history: ResultLike) -> Block:
    overview = table_of(history, "overview")
    shown = [score for score in SCORES if score in overview and overview[score].count() > 1]
    panels = [partial(linkage_scores, history, score=score) for score in shown]
    return picture("scores", " ".join(SCORES[score] for score in shown), *panels) if shown else ""
