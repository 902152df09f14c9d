"""What the strategies of a backtest earned and risked. Returns come from the unit value."""

from functools import partial

import pandas as pd
from matplotlib.axes import Axes

from portclust._util.arrays import returns_of
from portclust._util.formatting import DOWNSIDE, amount
from portclust.errors import DataError
from portclust.report import style
from portclust.report.charts import (
    Colours,
    bars_and_dots,
    by_strategy,
    colours_of,
    lines,
    main_strategy,
)
from portclust.report.description import row_unit
from portclust.report.memo_text import exhausted_on
from portclust.report.page import Block, Section, each_as, table
from portclust.report.pictures import picture
from portclust.report.source import ResultLike, table_of
from portclust.results import performance

DOWNSIDE_LEGEND = (
    "Sortino: the return over cash, divided by the downside deviation. Calmar: the return a year "
    "over the worst fall. CVaR: the mean return of the worst 5% of {rows}. Under water: the most "
    "calendar days below an earlier peak."
)


def equity(result: ResultLike, ax: Axes | None = None) -> Axes:
    """The equity of each strategy, after costs. It includes any money paid in or taken out."""
    return growth_chart(table_of(result, "equity"), colours_of(result), ax, "Equity")


def growth(result: ResultLike, ax: Axes | None = None) -> Axes:
    """The unit value of each strategy: what its capital grew to, without money paid in or out."""
    return growth_chart(table_of(result, "unit_value"), colours_of(result), ax)


def savings(result: ResultLike, ax: Axes | None = None) -> Axes:
    """The first strategy's value, beside the money that was paid in less that taken out."""
    name, worth = main_strategy(result), table_of(result, "equity").iloc[:, 0]
    paid = worth.iloc[0] + table_of(result, "flows")[name].reindex(worth.index).fillna(0).cumsum()
    ax = style.styled(ax, "Amount")
    curves = pd.DataFrame({"value": worth, "paid in, less taken out": paid})
    lines(ax, curves, dict(zip(curves, (style.BLUE, style.ORANGE), strict=True)))
    if day := exhausted_on(result):
        ax.plot(day.to_numpy(), 0, "X", color=style.RED, ms=8, zorder=4, clip_on=False)
    ax.yaxis.set_major_formatter(lambda value, _: amount(value))
    return ax


def drawdowns(result: ResultLike, ax: Axes | None = None) -> Axes:
    """Each strategy's fall from its highest unit value so far."""
    return drawdown_chart(table_of(result, "unit_value"), colours_of(result), ax)


def rolling_volatility(result: ResultLike, ax: Axes | None = None) -> Axes:
    """Each strategy's yearly volatility over half a year, or over a quarter of a short run."""
    curves, per_year = table_of(result, "unit_value"), result.provenance["data"]["periods_per_year"]
    rows = max(12, min(round(per_year / 2), len(curves) // 4))
    ax = style.styled(ax, f"Volatility over {rows} {row_unit(result.provenance)}")
    days = result.provenance["data"]["return_days"]
    values = performance.overlapping(returns_of(curves.to_numpy()), days)
    returns = pd.DataFrame(values, curves.index[days:], curves.columns)
    if len(returns) <= rows:
        return style.placeholder(ax, "The run is too short for a rolling volatility.")
    lines(ax, returns.rolling(rows).std() * (per_year / days) ** 0.5, colours_of(result), 0.7)
    style.percent_axis(ax.yaxis)
    ax.set_ylim(bottom=0)
    return ax


def yearly_returns(result: ResultLike, ax: Axes | None = None) -> Axes:
    """Each calendar year's return: a bar for the strategy, and a dot for each of the others."""
    return yearly_chart(by_year(result, "return"), colours_of(result), ax)


def gate_effect(result: ResultLike, ax: Axes | None = None) -> Axes:
    """The strategy's unit value over that of its ungated twin, less 1: up while the gate helps."""
    name, curves = main_strategy(result), table_of(result, "unit_value")
    if not (twin := ungated_twin(result)):
        raise DataError("This needs a strategy with a gate, and the baseline 'ungated'.")
    ax = style.styled(ax, "Lead over ungated")
    lead = curves[name] / curves[twin].where(curves[twin] > 0) - 1
    lines(ax, lead.to_frame(name), colours_of(result), 0.7)
    ax.axhline(0, color=style.INK, lw=0.6)
    style.percent_axis(ax.yaxis)
    return ax


def growth_chart(
    curves: pd.DataFrame, colours: Colours, ax: Axes | None = None, label: str = "Value"
) -> Axes:
    ax = style.styled(ax, label, 4.2)
    lines(ax, curves, colours)
    style.log_axis(ax, curves.to_numpy())
    return ax


def drawdown_chart(
    curves: pd.DataFrame, colours: Colours, ax: Axes | None = None, label: str = "Drawdown"
) -> Axes:
    ax = style.styled(ax, label)
    depths = pd.DataFrame(performance.drawdowns(curves.to_numpy()), curves.index, curves.columns)
    lines(ax, depths, colours, 0.6)
    style.percent_axis(ax.yaxis)
    return ax


def yearly_chart(years: pd.DataFrame, colours: Colours, ax: Axes | None = None) -> Axes:
    ax = style.styled(ax, "Return")
    bars_and_dots(ax, years, colours)
    style.percent_axis(ax.yaxis)
    return ax


def ungated_twin(result: ResultLike) -> str | None:
    """The name of the run that is the first strategy without its gate, if there is one."""
    twin = f"{main_strategy(result)}-ungated"
    return twin if twin in table_of(result, "equity") else None


def by_year(result: ResultLike, figure: str) -> pd.DataFrame:
    """Years by strategies. The first and the last year may be partial."""
    return by_strategy(table_of(result, "yearly"), "year", figure)


def monthly_returns(unit_value: pd.Series) -> pd.DataFrame:
    """Years by months (1 to 12). A month after all was lost has no return."""
    dates = unit_value.index[1:]
    ends = unit_value.iloc[1:].groupby([dates.year, dates.month]).last()
    starts = ends.shift(fill_value=unit_value.iloc[0])
    return (ends / starts.where(starts > 0) - 1).unstack()


def risk_section(result: ResultLike) -> Section:
    colours, summary = colours_of(result), table_of(result, "summary")
    legend = DOWNSIDE_LEGEND.format(rows=row_unit(result.provenance))
    volatility = partial(rolling_volatility, result)
    blocks: list[Block] = [
        table(summary, DOWNSIDE, legend, colours) if "sortino" in summary else "",
        picture("volatility", "Rolling volatility, as a yearly figure.", volatility, wide=True),
        table(by_year(result, "return"), each_as(colours, ".1%"), "Returns by calendar year."),
    ]
    return Section("Risk, and every year", blocks)
