"""Skill or luck: the strategy among random picks, step by step, and on other trade days."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from portclust._util.formatting import SUMMARY
from portclust.errors import SettingsError, suggest
from portclust.report import style
from portclust.report.page import Margins, Section, picture, table
from portclust.studies.skill import FIGURES, Skill

NAMES = {
    "cagr": "Yearly return",
    "volatility": "Volatility",
    "sharpe": "Sharpe ratio",
    "max_drawdown": "Worst drawdown",
    "turnover": "Turnover",
    "pick_correlation": "Pick correlation",
}


def random_picks(skill: Skill, ax: Axes | None = None, *, figure: str = "sharpe") -> Axes:
    """A histogram of one figure over the random portfolios, with the strategy's marked."""
    if figure not in FIGURES:
        raise SettingsError(f"There is no figure '{figure}'. {suggest(figure, FIGURES)}")
    ax, values = style.styled(ax, height=2.8, width=4), skill.random[figure].dropna()
    ours, beaten = skill.ranks.loc[figure, ["strategy", "share_beaten"]]
    if values.empty or np.isnan(ours):
        return style.nothing(ax, f"{NAMES[figure]} is undefined.")
    bins = int(np.clip(2 * len(values) ** 0.5, 5, 40))
    ax.stairs(*np.histogram(values.round(10), bins), fill=True, color=style.PALE)
    line = ax.axvline(ours, color=style.BLUE, lw=2)
    style.legend(ax, {f"the strategy beats {beaten:.0%}": line})
    ax.set_xlabel(NAMES[figure])
    ax.xaxis.set_major_locator(MaxNLocator(4))
    ax.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    if SUMMARY[figure][1].endswith("%"):
        style.percent_axis(ax.xaxis)
    return ax


def offsets(skill: Skill, ax: Axes | None = None) -> Axes:
    """The Sharpe ratio of each linkage as the trade days are moved."""
    ax, runs = style.styled(ax, "Sharpe ratio"), skill.offsets.groupby("strategy", sort=False)
    colours = style.strategy_colours(skill.offsets["strategy"].unique())
    drawn = {
        name: ax.plot(rows["offset"], rows["sharpe"], "o-", color=colours[name], ms=4, lw=1.2)[0]
        for name, rows in runs
    }
    ax.set_xticks(skill.offsets["offset"].unique())
    ax.set_xlabel("Rows by which the trade days are moved")
    style.legend(ax, drawn)
    return ax


def skill_section(skill: Skill, colours: dict[str, str]) -> Section:
    count, margins = len(skill.random), Margins(left=0.5, bottom=0.55, between=0.5)
    histograms = [
        picture(
            f"random-{row + 1}",
            f"{count:,} portfolios of random picks, with "
            "the strategy's count, turnover, weights rule, gate and costs.",
            *(partial(random_picks, skill, figure=figure) for figure in figures),
            height=2.5,
            margins=margins,
        )
        for row, figures in enumerate((FIGURES[:3], FIGURES[3:]))
    ]
    added = {
        "cagr_added": ("CAGR added", "+.1%"),
        "volatility_added": ("Vol added", "+.1%"),
        "sharpe_added": ("Sharpe added", "+.2f"),
    }
    steps = table(
        skill.attribution,
        {figure: SUMMARY[figure] for figure in FIGURES} | added,
        "Each row adds one step to the row above.",
    )
    break_even = table(
        skill.break_even,
        {"cost_bps": ("Break-even cost, bps", ".0f")},
        "The cost at which the lead in Sharpe ratio is gone. 0: there is no lead even without "
        "costs. inf: no cost that was tried removes it.",
        colours,
    )
    moved = picture(
        "offsets",
        "The same strategies on other trade days. A gap between linkages that is smaller than "
        "the spread along one line may be luck.",
        partial(offsets, skill),
        margins=Margins(bottom=0.55),
    )
    tables = [steps, break_even] if break_even.rows else [steps]
    return Section("Skill or luck", [skill.findings, *histograms, *tables, moved])
