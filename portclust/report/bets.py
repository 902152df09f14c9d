"""The tree of a portfolio's holdings."""

import numpy as np
from matplotlib.axes import Axes

from portclust.clustering.shapes import leaf_order, linkage_of
from portclust.diagnosis.bets import distance_at
from portclust.report import style
from portclust.report.source import ResultLike, table_of
from portclust.report.trees import NAME_WIDTH, dendrogram

CORRELATIONS = np.array([1.0, 0.9, 0.75, 0.5, 0.25, 0.0, -0.5, -1.0])  # at the ticks
NUMBER_WIDTH = 3  # in letters


def holdings_tree(diagnosis: ResultLike, ax: Axes | None = None) -> Axes:
    """A diagnosis' Hausdorff tree of the holdings, with its clusters numbered as in its table."""
    holdings = table_of(diagnosis, "holdings").dropna(subset="cluster").sort_index()
    tickers, clusters = holdings.index.tolist(), holdings["cluster"].to_numpy(int)
    tree = linkage_of(table_of(diagnosis, "merges"), tickers)
    ax = style.styled(ax)
    room = int(style.width_in_letters(ax) / NAME_WIDTH)
    largest = holdings["weight"].abs().nlargest(room).index if len(tickers) > room else ()
    dendrogram(tree, tickers, ax, labels=clusters, picks=largest)

    cut = distance_at(diagnosis.provenance["settings"]["same_bet"])
    low, high = ax.get_ylim()
    low, high = min(low, cut - 0.02), max(high, cut + 0.02)
    heights = list(map(distance_at, CORRELATIONS))
    ax.set_yticks(heights, [f"{correlation:g}" for correlation in CORRELATIONS])
    ax.set(ylim=(low, high))
    ax.set_ylabel("Correlation")
    ax.axhline(cut, color=style.GREY, lw=0.8, ls="--")
    if legend := ax.get_legend():
        legend.remove()

    # From the riskiest, each cluster gets its number if there is room beside those before.
    by_place, numbered = clusters[leaf_order(tree)], [np.inf]
    apart = NUMBER_WIDTH * len(tickers) / style.width_in_letters(ax)
    box = {"boxstyle": "circle,pad=0.2", "fc": "white", "ec": style.GREY, "lw": 0.6}
    for cluster in range(1, clusters.max() + 1):
        place = float(np.flatnonzero(by_place == cluster).mean())
        if min(abs(place - other) for other in numbered) >= apart:
            numbered.append(place)
            ax.text(place, cut, str(cluster), ha="center", va="center", size=6, bbox=box)
    return ax
