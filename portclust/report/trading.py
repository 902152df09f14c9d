"""What the strategy of a backtest held and traded."""

from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.dates import date2num
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from portclust.report import style
from portclust.report.performance import by_year, lines
from portclust.report.trees import dendrogram
from portclust.results.comparison import Comparison
from portclust.results.runs import pick_correlations

MOST_HOLDINGS = 30
UNIVERSE = "all eligible stocks"


def exposure(result: Comparison, ax: Axes | None = None) -> Axes:
    """The share of equity in stocks, above a strip that shows the regime the gate read."""
    ax, invested = style.styled(ax, "Share in stocks", 2.6), result.exposure[result.name].iloc[1:]
    dates, readings = invested.index.to_numpy(), result.regimes
    line = ax.plot(dates, invested.to_numpy(), color=style.BLUE, lw=0.8, drawstyle="steps-post")
    drawn: dict[str, Line2D | Patch] = {result.name: line[0]}
    edges = date2num(np.append(readings["date"].to_numpy(), dates[-1]))
    for regime, colour in style.REGIMES.items():
        spells = [edges[i : i + 2] for i in np.flatnonzero(readings["regime"] == regime)]
        if spells:
            corners = [[(a, -0.16), (a, -0.04), (b, -0.04), (b, -0.16)] for a, b in spells]
            ax.add_collection(PolyCollection(corners, facecolors=colour, lw=0, antialiased=False))
            drawn[regime.replace("_", " ")] = Patch(color=colour)
    ax.set_yticks(np.linspace(0, 1, 5))
    ax.set_ylim(-0.18 if len(drawn) > 1 else -0.02, 1.04)
    style.percent_axis(ax.yaxis)
    style.date_axis(ax, result.equity.index)
    style.legend(ax, drawn)
    return ax


def holdings(result: Comparison, ax: Axes | None = None, *, most: int = MOST_HOLDINGS) -> Axes:
    """Target weights through time, of the `most` stocks with the greatest mean weight."""
    ax, weights = style.styled(ax, height=5.5), largest_holdings(result, most)[0]
    if weights.empty:
        return style.nothing(ax, "The strategy held no stock.")
    edges = date2num(weights.index.to_numpy())
    edges = np.append(edges, max(date2num(result.equity.index[-1]), edges[-1] + 1))
    held = np.ma.masked_equal(weights.to_numpy().T, 0)
    rows = np.arange(len(held) + 1) - 0.5
    image = ax.pcolorfast(edges, rows, held, cmap="viridis_r", vmin=0, zorder=1)
    ax.hlines(rows, edges[0], edges[-1], color="white", lw=1.5)
    ax.set_ylim(rows[-1], rows[0])
    style.label_places(ax.yaxis, weights.columns, most, 10)
    ax.tick_params(axis="y", length=0, labelsize=style.FONT - 1)
    style.date_axis(ax, result.equity.index)
    style.colour_bar(ax, image, "Target weight", percent=True)
    return ax


def turnover(result: Comparison, ax: Axes | None = None) -> Axes:
    """One-way turnover in each calendar year, as a multiple of equity."""
    ax, years = style.styled(ax, "Turnover in the year"), result.panel.dates.year.to_numpy()
    first, last = years[-len(result.equity) + 1], years[-1]
    sums = {
        name: np.bincount(years[run.fills.orders.row] - first, run.turnover(), last - first + 1)
        for name, run in result.runs.items()
    }
    by_year(result, pd.DataFrame(sums, range(first, last + 1)), ax)
    ax.set_ylim(bottom=0)
    return ax


def costs(result: Comparison, ax: Axes | None = None) -> Axes:
    """The costs so far, each counted as a share of the equity of its day."""
    ax, dates, paid = style.styled(ax, "Costs so far"), result.equity.index, {}
    for name, run in result.runs.items():
        rows = run.fills.orders.row
        shares = run.share_of_equity(run.fills.fees, rows)
        paid[name] = np.bincount(rows - run.fills.first, shares, len(dates)).cumsum()
    lines(result, pd.DataFrame(paid, dates), ax)
    style.percent_axis(ax.yaxis)
    return ax


def pick_correlation(result: Comparison, ax: Axes | None = None) -> Axes:
    """The picks' mean correlation over the quarter after each trade day, and the universe's."""
    ax, table = style.styled(ax, "Mean correlation"), correlations(result)
    if table.count().max() < 2:
        return style.nothing(ax, "Too few trade days have a quarter after them.")
    lines(result, table, ax, 0.8)
    return ax


def tree(result: Comparison, ax: Axes | None = None, *, date: object = None) -> Axes:
    """The tree of the last trade day up to `date`, with its clusters and picks."""
    found = result.tree(date)
    if found is None:
        return style.nothing(style.styled(ax), "There is no tree on this trade day.")
    return dendrogram(found.linkage, found.tickers, ax, labels=found.labels, picks=found.picks)


def largest_holdings(result: Comparison, most: int = MOST_HOLDINGS) -> tuple[pd.DataFrame, float]:
    """Their weights, from those held earliest on average to the latest, and their share of all."""
    targets = result.targets()
    totals = targets.sum()
    largest = targets[totals[totals > 0].nlargest(most).index]
    when = np.arange(len(largest)) @ largest.to_numpy() / largest.sum().to_numpy()
    share = largest.to_numpy().sum() / (totals.sum() or 1.0)
    return largest.iloc[:, np.argsort(when, kind="stable")], share


def correlations(result: Comparison) -> pd.DataFrame:
    """Trade days by each distinct selection, and then the universe."""
    paths = {name: run.plan.path for name, run in result.runs.items() if run.plan}
    ours = paths[result.name]
    whole = paths.pop("equal-weight", None) if result.name != "equal-weight" else None
    if whole is None:
        everything = [today.eligible for today in ours.candidates]
        whole = replace(ours, picks=everything, later_correlations=None)
    distinct = [name for name, path in paths.items() if name == result.name or path is not ours]
    table = result.pick_correlations[distinct]
    return table.assign(**{UNIVERSE: pick_correlations(result.panel, whole)})
