"""What the strategies of a backtest earned and risked."""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from portclust.report import style
from portclust.results import performance
from portclust.results.comparison import Comparison


def equity(result: Comparison, ax: Axes | None = None) -> Axes:
    """The equity of each strategy, after costs."""
    ax = style.styled(ax, "Equity", 4.2)
    lines(result, result.equity, ax)
    style.log_axis(ax, result.equity.to_numpy())
    return ax


def drawdowns(result: Comparison, ax: Axes | None = None) -> Axes:
    """Each strategy's fall from its highest equity so far."""
    ax, curves = style.styled(ax, "Drawdown"), result.equity
    falls = pd.DataFrame(performance.drawdowns(curves.to_numpy()), curves.index, curves.columns)
    lines(result, falls, ax, 0.6)
    style.percent_axis(ax.yaxis)
    return ax


def rolling_volatility(result: Comparison, ax: Axes | None = None) -> Axes:
    """Each strategy's yearly volatility over a moving window."""
    rows, per_year = volatility_window(result), result.panel.periods_per_year
    ax = style.styled(ax, f"Volatility over {rows} rows")
    returns = {name: run.returns for name, run in result.runs.items()}
    spread = pd.DataFrame(returns, result.equity.index[1:]).rolling(rows).std()
    if len(spread) <= rows:
        return style.nothing(ax, "Too few rows for a rolling volatility.")
    lines(result, spread * per_year**0.5, ax)
    style.percent_axis(ax.yaxis)
    ax.set_ylim(bottom=0)
    return ax


def yearly_returns(result: Comparison, ax: Axes | None = None) -> Axes:
    """Each calendar year's return: a bar for the strategy, and a dot for each baseline."""
    ax = style.styled(ax, "Return in the year")
    by_year(result, returns_by_year(result), ax)
    style.percent_axis(ax.yaxis)
    return ax


def volatility_window(result: Comparison) -> int:
    """Half a year, or a quarter of a short run, but enough rows to mean something."""
    return max(12, min(round(result.panel.periods_per_year / 2), len(result.equity) // 4))


def returns_by_year(result: Comparison) -> pd.DataFrame:
    """Years by strategies. The first and the last year may be partial."""
    curves = result.equity
    ends = curves.iloc[1:].groupby(curves.index[1:].year.rename("year")).last()
    returns = performance.returns_of(np.vstack([curves.iloc[:1], ends]))
    return pd.DataFrame(returns, ends.index, ends.columns)


def lines(result: Comparison, curves: pd.DataFrame, ax: Axes, width: float = 0.9) -> None:
    """A line for each column, with the strategy under test on top. Others' columns are grey."""
    colours, dates = style.strategy_colours(result.runs), curves.index.to_numpy()
    drawn = {}
    for name, values in curves.items():
        ours, colour = name == result.name, colours.get(name, style.GREY)
        ax.plot(dates, values.to_numpy(), color=colour, lw=width * (1 + ours / 2), zorder=2 + ours)
        drawn[name] = Line2D([], [], color=colour, lw=2)
    style.legend(ax, drawn)
    style.date_axis(ax, result.equity.index)


def by_year(result: Comparison, table: pd.DataFrame, ax: Axes) -> None:
    colours, places = style.strategy_colours(result.runs), np.arange(len(table))
    fill = to_rgba(colours[result.name], 0.3)
    corners = [
        [(x - 0.4, 0), (x - 0.4, y), (x + 0.4, y), (x + 0.4, 0)]
        for x, y in enumerate(table[result.name])
    ]
    ax.add_collection(PolyCollection(corners, fc=fill, ec=colours[result.name], lw=0.8))
    ax.axhline(0, color=style.GREY, lw=0.6)
    drawn: dict[str, Artist] = {result.name: Patch(fc=fill, ec=colours[result.name])}
    others = table.columns[1:]
    for name, shift in zip(others, np.linspace(-0.4, 0.4, len(others) + 2)[1:], strict=False):
        look: style.Look = {"color": colours[name], "ms": 4.5, "mec": "white", "mew": 0.4}
        drawn[name] = ax.plot(places + shift, table[name].to_numpy(), "o", **look)[0]
    style.label_places(ax.xaxis, table.index, 18)
    ax.autoscale_view()
    ax.set_xlim(-0.7, len(table) - 0.3)
    style.legend(ax, drawn)
