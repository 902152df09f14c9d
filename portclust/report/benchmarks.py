"""A backtest beside its benchmark, and beside factors."""

from collections.abc import Iterator
from functools import partial

from matplotlib.axes import Axes

from portclust._util.formatting import RELATIVE, cell
from portclust.report import style
from portclust.report.charts import bars_and_dots, by_strategy, colours_of, lines
from portclust.report.page import Section, each_as, table
from portclust.report.performance import drawdown_chart
from portclust.report.pictures import picture
from portclust.report.source import ResultLike, has_table, table_of

ALPHA = "alpha"


def relative_equity(result: ResultLike, ax: Axes | None = None) -> Axes:
    """Each strategy's equity divided by the benchmark's. It rises while the strategy leads."""
    curves = table_of(result, "relative_equity")
    ax = style.styled(ax, "Equity over the benchmark's")
    lines(ax, curves, colours_of(result), 0.7)
    ax.axhline(1, color=style.INK, lw=0.6)
    style.log_axis(ax, curves.to_numpy())
    return ax


def relative_drawdowns(result: ResultLike, ax: Axes | None = None) -> Axes:
    """How far each strategy has fallen behind the benchmark since its greatest lead."""
    curves = table_of(result, "relative_equity")
    return drawdown_chart(curves, colours_of(result), ax, "Relative drawdown")


def factor_loadings(result: ResultLike, ax: Axes | None = None) -> Axes:
    """The loading on each factor: a bar for the strategy, and a dot for each of the others."""
    loadings = by_strategy(table_of(result, "factors"), "factor", "loading").drop(ALPHA)
    ax = style.styled(ax, width=6)
    bars_and_dots(ax, loadings, colours_of(result), across=True)
    ax.set_xlabel("Loading")
    return ax


def benchmark_sections(result: ResultLike) -> Iterator[Section]:
    if has_table(result, "relative_equity"):
        yield _benchmark(result)
    if has_table(result, "factors"):
        yield _factors(result)


def _benchmark(result: ResultLike) -> Section:
    name, curves = result.record["benchmark"], table_of(result, "relative_equity")
    legend = (
        f"From {cell(curves.index[0])} to {cell(curves.index[-1])}. Tracking error, information "
        "ratio and alpha are yearly. Capture: the mean return as a share of the benchmark's, when "
        "that rose, or fell."
    )
    figures = table_of(result, "summary").dropna(how="all", subset=list(RELATIVE))
    drawn = picture(
        "relative",
        f"Equity divided by that of {name}, and the fall of this ratio from its peak.",
        partial(relative_equity, result),
        partial(relative_drawdowns, result),
    )
    return Section(f"Against {name}", [table(figures, RELATIVE, legend, colours_of(result)), drawn])


def _factors(result: ResultLike) -> Section:
    fitted = table_of(result, "factors")
    loadings, t_values = (by_strategy(fitted, "factor", name).T for name in ("loading", "t_value"))
    colours, names = colours_of(result), loadings.columns.drop(ALPHA)
    formats = {ALPHA: ("Alpha a year", "+.1%")} | each_as(names, "+.2f")
    caption = "Loadings, from one regression of the returns over cash on all the factors."
    t_caption = "Their t-values, with Newey-West errors. Between -2 and 2, a loading may be chance."
    t_formats = each_as(loadings, "+.1f") | {ALPHA: ("Alpha", "+.1f")}
    tables = (
        table(loadings, formats, caption, colours),
        table(t_values, t_formats, t_caption, colours),
    )
    return Section("Factors", tables)
