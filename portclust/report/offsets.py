"""The same strategies on other trade days."""

from typing import Literal, get_args

from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from portclust._util.formatting import SUMMARY
from portclust.errors import require_known
from portclust.report import style
from portclust.report.charts import colours_of
from portclust.report.description import row_unit
from portclust.report.page import Section, grouped_table
from portclust.report.source import ResultLike, has_table, table_of
from portclust.results.scorecard import BLEND
from portclust.studies.skill import Skill

Figure = Literal["cagr", "volatility", "sharpe", "max_drawdown", "turnover", "pick_correlation"]
NAMES: dict[Figure, str] = {figure: SUMMARY[figure][0] for figure in get_args(Figure)}
MARKS: dict[str, style.Kwargs] = {
    "the day chosen": {"marker": "o", "ms": 7},
    "other days": {"marker": "o", "ms": 5, "mfc": "white"},
    "their blend": {"marker": "|", "ms": 13, "mew": 2},
}


def offsets(
    skill: Skill | ResultLike, ax: Axes | None = None, *, figure: Figure = "sharpe"
) -> Axes:
    """One figure of each strategy as its trade days are moved. It takes a result, or its skill."""
    require_known("figure", figure, NAMES)
    runs = table_of(skill, "offsets")
    names = runs["strategy"].unique()
    colours = colours_of(skill) if has_table(skill, "equity") else style.strategy_colours(names)
    ax, blend = style.styled(ax, width=6), runs["offset"] == BLEND
    for place, name in enumerate(names):
        own = runs["strategy"] == name
        days, blended = runs[figure][own & ~blend], runs[figure][own & blend]
        ax.plot([days.min(), days.max()], [place, place], color=colours[name], lw=1)
        for values, kwargs in zip((days[:1], days[1:], blended), MARKS.values(), strict=True):
            ax.plot(values.to_numpy(), [place] * len(values), ls="", color=colours[name], **kwargs)
    style.label_rows(ax, names)
    label_figure(ax, figure)
    key = {
        label: Line2D([], [], ls="", color=style.INK, **kwargs) for label, kwargs in MARKS.items()
    }
    style.legend(ax, dict(list(key.items())[: 2 + blend.any()]))
    return ax


def label_figure(ax: Axes, figure: Figure) -> None:
    ax.set_xlabel(NAMES[figure])
    if SUMMARY[figure][1].endswith("%"):
        style.percent_axis(ax.xaxis)


def has_other_days(result: ResultLike) -> bool:
    """Whether any strategy was run on more than one set of trade days."""
    if not has_table(result, "offsets"):
        return False
    runs = table_of(result, "offsets")
    return bool(runs["strategy"][runs["offset"] != BLEND].duplicated().any())


def offsets_section(result: ResultLike) -> Section:
    title = "Every trade day that was tried"
    if not has_other_days(result):
        return Section(title, [])
    runs = table_of(result, "offsets").set_index("strategy")
    formats = {"offset": (f"{row_unit(result.provenance).capitalize()} later", "")} | SUMMARY
    return Section(title, [grouped_table(runs, formats, colours=colours_of(result))])
