"""The same strategies on other trade days."""

from functools import partial
from typing import Literal

from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from portclust._util.formatting import SUMMARY
from portclust.errors import require_known
from portclust.report import style
from portclust.report.charts import colours_of, rows_height
from portclust.report.page import Section, grouped_table
from portclust.report.pictures import NAMES_LEFT, picture
from portclust.report.source import Traced, has, table_of
from portclust.results.findings import BLEND
from portclust.studies.skill import Skill

Figure = Literal["cagr", "volatility", "sharpe", "max_drawdown", "turnover", "pick_correlation"]
NAMES: dict[Figure, str] = {
    "cagr": "Yearly return",
    "volatility": "Volatility",
    "sharpe": "Sharpe ratio",
    "max_drawdown": "Worst drawdown",
    "turnover": "Turnover",
    "pick_correlation": "Pick correlation",
}
MARKS: dict[str, style.Look] = {
    "the day chosen": {"marker": "o", "ms": 7},
    "other days": {"marker": "o", "ms": 5, "mfc": "white"},
    "their blend": {"marker": "|", "ms": 13, "mew": 2},
}


def offsets(skill: Skill | Traced, ax: Axes | None = None, *, figure: Figure = "sharpe") -> Axes:
    """One figure of each strategy as its trade days are moved. It takes a result, or its skill."""
    require_known("figure", figure, NAMES)
    runs = table_of(skill, "offsets")
    names = runs["strategy"].unique()
    colours = colours_of(skill) if has(skill, "equity") else style.strategy_colours(names)
    ax, blend = style.styled(ax, width=6), runs["offset"] == BLEND
    for place, name in enumerate(names):
        own = runs["strategy"] == name
        days, blended = runs[figure][own & ~blend], runs[figure][own & blend]
        ax.plot([days.min(), days.max()], [place, place], color=colours[name], lw=1)
        for values, look in zip((days[:1], days[1:], blended), MARKS.values(), strict=True):
            ax.plot(values.to_numpy(), [place] * len(values), ls="", color=colours[name], **look)
    style.label_rows(ax, names)
    label_figure(ax, figure)
    key = {label: Line2D([], [], ls="", color=style.INK, **look) for label, look in MARKS.items()}
    style.legend(ax, dict(list(key.items())[: 2 + blend.any()]))
    return ax


def label_figure(ax: Axes, figure: Figure) -> None:
    ax.set_xlabel(NAMES[figure])
    if SUMMARY[figure][1].endswith("%"):
        style.percent_axis(ax.xaxis)


def luck_section(result: Traced) -> Section:
    title = "Trade-day luck"
    if not has(result, "offsets"):
        return Section(title, [])
    runs = table_of(result, "offsets")
    if not runs["strategy"][runs["offset"] != BLEND].duplicated().any():
        return Section(title, [])
    drawn = picture(
        "offsets",
        "The same strategies with their trade days moved. A gap between two strategies that is "
        "smaller than the spread along one line may be luck.",
        *(partial(offsets, result, figure=figure) for figure in ("sharpe", "cagr")),
        height=rows_height(runs["strategy"].nunique(), 0.3),
        margins=NAMES_LEFT,
    )
    formats = {"offset": ("Rows later", "")} | SUMMARY
    figures = grouped_table(runs.set_index("strategy"), formats, colours=colours_of(result))
    return Section(title, [drawn, Section("Each trade day, as a table", [figures])])
