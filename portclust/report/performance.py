"""What the strategies of a backtest earned and risked."""

from functools import partial

import pandas as pd
from matplotlib.axes import Axes

from portclust._util.arrays import returns_of
from portclust._util.formatting import DOWNSIDE
from portclust.report import style
from portclust.report.charts import bars_and_dots, by_strategy, colours_of, lines
from portclust.report.page import Block, Section, each_as, table
from portclust.report.pictures import picture
from portclust.report.source import Traced, table_of
from portclust.results import performance

DOWNSIDE_LEGEND = (
    "Sortino: the return over cash, divided by the downside deviation. Calmar: CAGR over the worst "
    "drawdown. CVaR: the mean return of the worst 5% of rows. Under water: the most calendar days "
    "below an earlier peak."
)


def equity(result: Traced, ax: Axes | None = None) -> Axes:
    """The equity of each strategy, after costs."""
    curves = table_of(result, "equity")
    ax = style.styled(ax, "Equity", 4.2)
    lines(ax, curves, colours_of(result))
    style.log_axis(ax, curves.to_numpy())
    return ax


def drawdowns(result: Traced, ax: Axes | None = None) -> Axes:
    """Each strategy's fall from its highest equity so far."""
    return falls(result, table_of(result, "equity"), ax, "Drawdown")


def rolling_volatility(result: Traced, ax: Axes | None = None) -> Axes:
    """Each strategy's yearly volatility over half a year, or over a quarter of a short run."""
    curves, per_year = table_of(result, "equity"), result.provenance["data"]["periods_per_year"]
    rows = max(12, min(round(per_year / 2), len(curves) // 4))
    ax = style.styled(ax, f"Volatility over {rows} rows")
    returns = pd.DataFrame(returns_of(curves.to_numpy()), curves.index[1:], curves.columns)
    if len(returns) <= rows:
        return style.nothing(ax, "Too few rows for a rolling volatility.")
    lines(ax, returns.rolling(rows).std() * per_year**0.5, colours_of(result), 0.7)
    style.percent_axis(ax.yaxis)
    ax.set_ylim(bottom=0)
    return ax


def yearly_returns(result: Traced, ax: Axes | None = None) -> Axes:
    """Each calendar year's return: a bar for the strategy, and a dot for each of the others."""
    colours = colours_of(result)
    ax = style.styled(ax, "Return in the year")
    bars_and_dots(ax, by_year(result, "return"), colours)
    style.percent_axis(ax.yaxis)
    return ax


def falls(result: Traced, curves: pd.DataFrame, ax: Axes | None, label: str) -> Axes:
    ax = style.styled(ax, label)
    depths = pd.DataFrame(performance.drawdowns(curves.to_numpy()), curves.index, curves.columns)
    lines(ax, depths, colours_of(result), 0.6)
    style.percent_axis(ax.yaxis)
    return ax


def by_year(result: Traced, figure: str) -> pd.DataFrame:
    """Years by strategies. The first and the last year may be partial."""
    return by_strategy(table_of(result, "yearly"), "year", figure)


def performance_section(result: Traced) -> Section:
    colours, summary = colours_of(result), table_of(result, "summary")
    blocks: list[Block] = [
        picture(
            "risk",
            "The fall from the highest equity so far, and rolling volatility as a yearly figure.",
            partial(drawdowns, result),
            partial(rolling_volatility, result),
        ),
        table(summary, DOWNSIDE, DOWNSIDE_LEGEND, colours) if "sortino" in summary else "",
        picture(
            "yearly-returns",
            "Returns by calendar year. The first and the last year may be partial.",
            partial(yearly_returns, result),
            wide=True,
        ),
        Section(
            "Returns by year, as a table",
            [table(by_year(result, "return"), each_as(colours, ".1%"))],
        ),
    ]
    return Section("Return and risk", blocks)
