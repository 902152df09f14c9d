"""The report of a backtest."""

from collections.abc import Callable
from functools import partial
from typing import Any

from portclust._util.formatting import EVIDENCE, LEGEND, summary_formats
from portclust.report import performance, trading
from portclust.report.page import (
    Block,
    Margins,
    Picture,
    Section,
    page,
    picture,
    settings_section,
    table,
)
from portclust.report.skill import skill_section
from portclust.report.style import strategy_colours
from portclust.report.trees import MOST_NAMES, dendrogram
from portclust.results.comparison import Comparison
from portclust.results.findings import WORDS
from portclust.studies.skill import Skill


def backtest_page(result: Comparison, skill: Skill | None = None) -> str:
    colours = strategy_colours(result.runs)
    comparison = table(result.summary, summary_formats(result.summary), LEGEND, colours)
    notes = result.remarks or ["Nothing was dropped, delisted or flagged as suspect."]
    sections = [
        Section("Comparison", [comparison, result.findings]),
        Section("Evidence", _evidence(result, colours)),
        Section("Return and risk", _return_and_risk(result, colours)),
        Section("Exposure and trading", _trading(result)),
        Section("Diversification", _diversification(result)),
        *([skill_section(skill, colours)] if skill else []),
        Section("Data notes", [notes, "run.json lists every exclusion and fallback."]),
        settings_section(result.provenance),
    ]
    return page(f"Backtest of {result.name}", result.description, sections)


def _evidence(result: Comparison, colours: dict[str, str]) -> list[Block]:
    if result.evidence.empty:
        return []
    caption = (
        f"{result.name} less each of the others, by a paired block bootstrap. An interval that "
        "spans 0 is no reliable difference. The p-values are not adjusted for their number."
    )
    tests = result.evidence.set_index("against").replace({"measure": WORDS})
    return [table(tests, EVIDENCE, caption, colours)]


def _return_and_risk(result: Comparison, colours: dict[str, str]) -> list[Block]:
    years = table(performance.returns_by_year(result), {name: (name, ".1%") for name in colours})
    return [
        _drawn(performance.equity, result, "Equity after costs.", height=4.2),
        _drawn(performance.drawdowns, result, "The fall from the highest equity so far."),
        _drawn(performance.rolling_volatility, result, "Rolling volatility, as a yearly figure."),
        _drawn(
            performance.yearly_returns,
            result,
            "Returns by calendar year. The first and the last year may be partial.",
        ),
        Section("Returns by year, as a table", [years]),
    ]


def _trading(result: Comparison) -> list[Block]:
    largest, share = trading.largest_holdings(result)
    exposure = "The share of equity in stocks."
    if result.strategy.gate is True:
        exposure += " The strip is the regime that the gate read, from earlier weeks alone."
    return [
        _drawn(trading.exposure, result, exposure, height=2.6),
        _drawn(
            trading.holdings,
            result,
            f"Target weights, after the gate, of the {largest.shape[1]} largest holdings. "
            f"They make up {share:.0%} of all the weight held.",
            height=max(2.2, 0.7 + 0.15 * largest.shape[1]),
            margins=Margins(right=0.95, top=0.15),
        ),
        _drawn(trading.turnover, result, "Half the value traded, over equity.", height=2.6),
        _drawn(
            trading.costs, result, "Costs, added up as shares of each day's equity.", height=2.6
        ),
    ]


def _diversification(result: Comparison) -> list[Block]:
    later = _drawn(
        trading.pick_correlation,
        result,
        "The mean pairwise correlation of the picks over the quarter after each trade day, beside "
        "that of all eligible stocks. It measures the result, and no decision reads it.",
    )
    tree = result.tree()
    if tree is None:
        return [later]
    latest = picture(
        "tree",
        f"The {result.strategy.linkage} tree of {len(tree.tickers):,} stocks on "
        f"{tree.date:%Y-%m-%d}, cut into {tree.labels.max() + 1} clusters that give "
        f"{len(tree.picks)} picks. Merges above the cut are grey. A backstep is a merge that is "
        "lower than a cluster it joins, so the cut goes by merge order and not by height.",
        partial(dendrogram, tree.linkage, tree.tickers, labels=tree.labels, picks=tree.picks),
        height=4.6,
        margins=Margins(bottom=0.8 if len(tree.tickers) <= MOST_NAMES else 1.05),
    )
    return [later, latest]


def _drawn(draw: Callable[..., Any], result: Comparison, caption: str, **size: Any) -> Picture:
    return picture(draw.__name__.replace("_", "-"), caption, partial(draw, result), **size)
