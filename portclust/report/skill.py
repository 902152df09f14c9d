"""Skill or luck: the strategy among random picks, step by step, and on other costs."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from portclust.errors import require_known
from portclust.report import style
from portclust.report.offsets import NAMES, Figure, label_figure
from portclust.report.page import Section
from portclust.report.pictures import picture
from portclust.report.source import Source, table_of
from portclust.report.tables import skill_tables
from portclust.studies.skill import Skill


def random_picks(
    skill: Skill | Source, ax: Axes | None = None, *, figure: Figure = "sharpe"
) -> Axes:
    """A histogram of one figure over the random portfolios, with the strategy's marked."""
    require_known("figure", figure, NAMES)
    values = table_of(skill, "random")[figure].dropna()
    ours, beaten = table_of(skill, "ranks").loc[figure, ["strategy", "share_beaten"]]
    ax = style.styled(ax, "Portfolios", 2.8, 4)
    if values.empty or np.isnan(ours):
        return style.placeholder(ax, f"{NAMES[figure]} is undefined.")
    bins = int(np.clip(2 * len(values) ** 0.5, 5, 40))
    ax.stairs(*np.histogram(values.round(10), bins), fill=True, color=style.PALE)
    line = ax.axvline(ours, color=style.BLUE, lw=2)
    style.legend(ax, {f"the strategy beats {beaten:.0%}": line})
    ax.xaxis.set_major_locator(MaxNLocator(4))
    ax.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    label_figure(ax, figure)
    return ax


def skill_section(skill: Skill, colours: Mapping[str, str]) -> Section:
    histograms = picture(
        "random",
        f"{len(skill.random):,} portfolios of random picks, with the strategy's count, turnover, "
        "weights rule, gate and costs.",
        *(partial(random_picks, skill, figure=figure) for figure in NAMES),
        height=1.2,
    )
    return Section("Skill or luck", [skill.findings, histograms, *skill_tables(skill, colours)])
