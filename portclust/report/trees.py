"""Dendrograms, for trees that need not be monotone."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from numpy.typing import ArrayLike

from portclust._util.arrays import Floats, Ints
from portclust.clustering.shapes import backsteps, leaf_order
from portclust.errors import DataError
from portclust.report import style

NAME_WIDTH = 1.6  # of an upright name, in letters
MOST_LEAVES = 30  # that can be named at the width of a phone
CLUSTER_COLOURS = (style.BLUE, style.ORANGE, style.GREEN, style.PINK, style.SKY, style.INDIGO)


def dendrogram(
    tree: ArrayLike,
    tickers: Sequence[str],
    ax: Axes | None = None,
    *,
    labels: ArrayLike | None = None,
    picks: Collection[str] = (),
    sectors: Mapping[str, str] | None = None,
    most_names: int | None = None,
) -> Axes:
    """Draw a linkage matrix with every merge at its own height, and backsteps in red.

    `labels`, from `cut`, colour the clusters. `picks` are marked. `sectors`, by ticker, take the
    colours instead, in a strip. With over `most_names` tickers, by default as many as fit, only
    the picks are named.
    """
    merges, n = np.asarray(tree, np.float64), len(tickers)
    if merges.shape != (n - 1, 4) or n < 2:
        raise DataError(
            f"A tree of {n} tickers has the shape {(n - 1, 4)}, not {merges.shape}. "
            "Pass the result of linkage, and the tickers of its distance matrix."
        )
    ax, order = style.styled(ax, "Distance", 4.2), leaf_order(merges)
    most_names = most_names or int(style.width_in_letters(ax) / NAME_WIDTH)
    low, high = merges[:, 2].min(), merges[:, 2].max()
    span = (high - low) or 1.0
    floor = max(low - 0.12 * span, 0.0)
    links, width = _links(merges, order, floor), float(np.clip(9 / n**0.5, 0.25, 1.3))
    tints = _link_colours(merges, order, labels, (style.INK,) if sectors else CLUSTER_COLOURS)
    ax.add_collection(LineCollection(list(links), colors=tints, lw=width))
    entries: dict[str, Artist] = {}
    if (back := backsteps(merges)).any():
        marks = LineCollection(list(links[back, 1:3]), colors=style.RED, lw=width + 0.9)
        entries["backstep"] = ax.add_collection(marks)

    names, marked = [tickers[leaf] for leaf in order], set(picks)
    picked = [place for place, name in enumerate(names) if name in marked]
    if picked:
        kwargs: style.Kwargs = {
            "color": style.INK,
            "ms": 5 if n <= most_names else 3.5,
            "clip_on": False,
        }
        entries["pick"] = ax.plot(picked, [floor] * len(picked), "o", zorder=4, **kwargs)[0]
    colours, key = style.sector_colours(sectors)
    bottom = floor - 0.05 * span * bool(colours)
    if colours:
        strip = to_rgba_array([colours.get(name, "white") for name in names])[None]
        box = (-0.5, n - 0.5, bottom, floor)
        ax.imshow(strip, extent=box, aspect="auto", interpolation="nearest")
    ax.set(xlim=(-0.5 - n / 200, n - 0.5 + n / 200), ylim=(bottom, high + 0.04 * span), xticks=[])
    ax.spines["bottom"].set_visible(False)
    named = range(n) if n <= most_names else picked[:: -(-len(picked) // most_names) or 1]
    _name_leaves(ax, names, list(named), marked, most_names)
    style.legend(ax, {**entries, **key}, 22)
    return ax


def cluster_dendrogram(
    tree: Floats,
    tickers: Sequence[str],
    labels: Ints,
    picks: Collection[str],
    ax: Axes | None = None,
) -> Axes:
    """A dendrogram in which every leaf is named, whatever the number of tickers.

    With over `MOST_LEAVES` tickers a leaf is a cluster, or several if they would not fit either.
    """
    if len(tickers) <= MOST_LEAVES:
        return dendrogram(tree, tickers, ax, labels=labels, picks=picks, most_names=MOST_LEAVES)
    ax = style.styled(ax, "Distance", 4.2)
    leaves = max(2, min(len(set(labels)), int(style.width_in_letters(ax) / NAME_WIDTH)))
    top, members = top_of_tree(tree, leaves)
    names, picked = [], []
    for group in members:
        stocks = sorted(tickers[member] for member in group)
        first = next((stock for stock in stocks if stock in picks), stocks[0])
        names.append(f"{first} +{len(stocks) - 1:,}" if len(stocks) > 1 else first)
        picked += names[-1:] if first in picks else []
    return dendrogram(top, names, ax, picks=picked, most_names=leaves)


def top_of_tree(tree: Floats, leaves: int) -> tuple[Floats, list[list[int]]]:
    """The last merges as a linkage matrix with so many leaves, and the stocks in each leaf."""
    n, children = len(tree) + 1, tree[:, :2].astype(int)
    members = {stock: [stock] for stock in range(n)}
    for node, (a, b) in enumerate(children[: n - leaves].tolist(), n):
        members[node] = members.pop(a) + members.pop(b)
    nodes = np.array([*members, *range(2 * n - leaves, 2 * n - 1)])  # in ascending order
    top = tree[n - leaves :].copy()
    top[:, :2] = nodes.searchsorted(children[n - leaves :])
    sizes = [1] * leaves
    for a, b in top[:, :2].astype(int).tolist():
        sizes.append(sizes[a] + sizes[b])
    top[:, 3] = sizes[leaves:]
    return top, list(members.values())


def _links(merges: Floats, order: Ints, floor: float) -> Floats:
    """The four corners of each merge: from one child, to the merge's height, to the other."""
    n, children = len(order), merges[:, :2].astype(int)
    x = np.argsort(order).astype(float).tolist()
    for a, b in children.tolist():
        x.append((x[a] + x[b]) / 2)
    y = np.concatenate([np.full(n, floor), merges[:, 2]])
    ends = np.column_stack(
        [children[:, 0], np.arange(n, 2 * n - 1)[:, None] + [0, 0], children[:, 1]]
    )
    return np.stack([np.array(x)[children[:, [0, 0, 1, 1]]], y[ends]], axis=2)


def _link_colours(
    merges: Floats, order: Ints, labels: ArrayLike | None, palette: Sequence[str]
) -> list[str]:
    """From the largest down, a cluster takes the least used colour that no neighbour has."""
    if labels is None:
        return [style.GREY] * len(merges)
    clusters = np.asarray(labels)
    sizes = Counter(clusters[order].tolist())
    row = [cluster for cluster, size in sizes.items() if size > 1]
    colour, used = dict[int, str](), dict.fromkeys(palette, 0)
    for place, cluster in sorted(enumerate(row), key=lambda pair: -sizes[pair[1]]):
        beside = [colour.get(other) for other in row[max(place - 1, 0) : place + 2]]
        colour[cluster] = min(palette, key=lambda tint: (tint in beside, used[tint]))
        used[colour[cluster]] += sizes[cluster]
    owners = clusters.tolist()
    for a, b in merges[:, :2].astype(int).tolist():
        owners.append(owners[a] if owners[a] == owners[b] else -1)
    return [colour.get(owner, "#A8A8A8") for owner in owners[len(order) :]]


def _name_leaves(ax: Axes, names: list[str], places: list[int], bold: set[str], most: int) -> None:
    """Under each leaf if all are named. A few among many are nudged apart, on leader lines."""
    under, spread = ax.get_xaxis_transform(), len(places) < len(names)
    steps = np.arange(len(places)) * len(names) / most
    slots = np.array(places, float)
    if spread and places:
        slack = np.maximum.accumulate(slots - steps)
        slots = steps + np.minimum(slack, len(names) - 1 - steps[-1])
        leaders = [[(a, 0), (b, -0.09)] for a, b in zip(places, slots, strict=True)]
        kwargs: style.Kwargs = {
            "colors": style.GREY,
            "lw": 0.4,
            "clip_on": False,
            "transform": under,
        }
        ax.add_collection(LineCollection(leaders, **kwargs), autolim=False)
    for place, slot in zip(places, slots, strict=True):
        ax.text(
            slot,
            -0.1 if spread else -0.04,
            style.literal(names[place], 15),
            transform=under,
            rotation=90,
            ha="center",
            va="top",
            size=style.FONT - 2,
            weight="bold" if names[place] in bold and not spread else "normal",
        )
