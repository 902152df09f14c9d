"""The report of a backtest: the memo, any study that was asked for, and on request the appendix."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from portclust._util.formatting import CURRENCIES, EVIDENCE, legend_for, summary_formats
from portclust.report.benchmarks import benchmark_sections
from portclust.report.capacity import capacity_section
from portclust.report.charts import colours_of
from portclust.report.diversification import diversification_section
from portclust.report.memo import Memo, informative_groupings, monthly_table, print_size
from portclust.report.offsets import offsets_section
from portclust.report.page import Block, Section, grouped_table, page, settings_section, table
from portclust.report.performance import by_year, equity, risk_section
from portclust.report.pictures import picture
from portclust.report.skill import skill_section
from portclust.report.source import ResultLike, has_table, rows_of, table_of
from portclust.report.stress import stress_section
from portclust.report.tables import holdings_table, limits_table
from portclust.report.trading import costs_section, holdings_section
from portclust.results.findings import WORDS
from portclust.studies.skill import Skill

PAIRS = {
    "second": ("Second", ""),
    "correlation": ("Correlation", ".2f"),
    "weight": ("Mean weight together", ".0%"),
    "peak_weight": ("Most weight", ".0%"),
    "share_of_time": ("Share of the time", ".0%"),
}
TESTS = {
    "evidence": "{name} less each of the others, tested on halves of the history. An interval that "
    "spans 0 is no reliable difference. The p-values are not adjusted for their number.",
    "blend_evidence": "The same between the blends of trade days. A difference is called reliable "
    "only if it holds in both tables.",
}


def backtest_page(
    result: ResultLike,
    skill: Skill | None = None,
    capacity: pd.DataFrame | None = None,
    *,
    details: bool = False,
) -> str:
    """The HTML report of a backtest, or of its folder. `details` adds the appendix."""
    memo = Memo(result)
    sections = memo.sections()
    points = print_size(sections)
    if capacity is not None:
        sections.append(capacity_section(capacity))
    if skill:
        sections.append(skill_section(skill, colours_of(result)))
    if details:
        sections += _appendix(memo)
    return page(f"Backtest of {memo.name}", memo.record["description"], sections, points)


def _appendix(memo: Memo) -> Iterator[Section]:
    """A section needs its tables to appear."""
    result = memo.result
    yield Section("Appendix: every strategy", list(_every_strategy(memo)), new_page=True)
    yield Section("The tests behind the answer", list(_tests(memo)))
    yield from benchmark_sections(result)
    yield risk_section(result)
    years = by_year(result, "return")[[memo.name]]
    months = monthly_table(memo.curves.iloc[:, 0], years, f"The returns of {memo.name}.")
    yield Section("Every month", [months])
    yield stress_section(result)
    yield diversification_section(result)
    yield holdings_section(result)
    if len(held := memo.holdings()):
        yield Section("Every holding", [holdings_table(held, informative_groupings(held))])
    if has_table(result, "cancelling_pairs"):
        pairs = table_of(result, "cancelling_pairs").set_index("first")
        yield Section("Holdings that nearly cancel", [table(pairs, PAIRS)])
    if has_table(result, "currencies"):
        yield Section("Every currency", [table(table_of(result, "currencies"), CURRENCIES)])
    yield costs_section(result)
    if has_table(result, "limits"):
        own = rows_of(table_of(result, "limits"), strategy=memo.name)
        yield Section("Every limit", [limits_table(own)] if len(own) else [])
    yield offsets_section(result)
    notes = memo.record["remarks"] or ["Nothing was dropped, delisted or flagged as suspect."]
    yield Section("Data notes", [notes, "run.json lists every exclusion and fallback."])
    yield settings_section(result.provenance)


def _every_strategy(memo: Memo) -> Iterator[Block]:
    formats = summary_formats(memo.summary)
    yield table(memo.summary, formats, legend_for(formats), colours_of(memo.result))
    yield picture(
        "equity", "Equity after costs.", partial(equity, memo.result), height=3, wide=True
    )


def _tests(memo: Memo) -> Iterator[Block]:
    result, record = memo.result, memo.record
    yield [line for line in record["findings"] if line not in record["verdict"]]
    for name, caption in TESTS.items():
        if has_table(result, name):
            tests = table_of(result, name).set_index("against").replace({"measure": WORDS})
            yield grouped_table(tests, EVIDENCE, caption.format(name=memo.name), colours_of(result))
