"""The report of a backtest. It opens with the answer, and a section needs its tables to appear."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from portclust._util.formatting import EVIDENCE, LEGEND, RANGE_LEGEND, summary_formats, with_ranges
from portclust.report.capacity import capacity_section
from portclust.report.charts import colours_of, under_test
from portclust.report.diversification import diversification_section
from portclust.report.luck import luck_section
from portclust.report.page import (
    UNBROKEN,
    Block,
    Box,
    Section,
    alarmed,
    grouped_table,
    page,
    settings_section,
    table,
)
from portclust.report.performance import equity, performance_section
from portclust.report.pictures import picture
from portclust.report.skill import skill_section
from portclust.report.source import Traced, has, table_of
from portclust.report.stress import stress_section
from portclust.report.trading import costs_section, holdings_section
from portclust.report.yardsticks import yardstick_sections
from portclust.results.findings import WORDS
from portclust.studies.skill import Skill

TESTS = {
    "evidence": "{name} less each of the others, tested on halves of the history. An interval that "
    "spans 0 is no reliable difference. The p-values are not adjusted for their number.",
    "blend_evidence": "The same between the blends of trade days. A difference is called reliable "
    "only if it holds in both tables.",
}


def backtest_page(
    result: Traced,
    skill: Skill | None = None,
    capacity: pd.DataFrame | None = None,
    *,
    details: bool = False,
) -> str:
    record, colours = result.record, colours_of(result)
    notes = record["remarks"] or ["Nothing was dropped, delisted or flagged as suspect."]
    sections = [
        Section("The answer", list(_answer(result, record))),
        *yardstick_sections(result),
        performance_section(result),
        stress_section(result),
        diversification_section(result),
        holdings_section(result),
        costs_section(result),
        luck_section(result),
        *([] if capacity is None else [capacity_section(capacity)]),
        *([skill_section(skill, colours)] if skill else []),
        Section("Data notes", [notes, "run.json lists every exclusion and fallback."]),
        settings_section(result.provenance),
    ]
    return page(f"Backtest of {under_test(result)}", record["description"], sections)


def _answer(result: Traced, record: dict[str, Any]) -> Iterator[Block]:
    yield from alarmed(record["alarms"], record["verdict"])
    yield Box("caveats", "Before you trust it", record["caveats"])
    summary = table_of(result, "summary")
    formats = summary_formats(summary)
    if has(result, "offsets"):
        summary, formats = with_ranges(summary, table_of(result, "offsets"))
    legend = LEGEND
    if "range" in formats:
        formats["range"], legend = (formats["range"][0], UNBROKEN), f"{RANGE_LEGEND} {LEGEND}"
    yield table(summary, formats, legend, colours_of(result))
    yield picture("equity", "Equity after costs.", partial(equity, result), height=3, wide=True)
    if tests := list(_tests(result)):
        findings = [line for line in record["findings"] if line not in record["verdict"]]
        yield Section("The tests behind the answer", [findings, *tests])


def _tests(result: Traced) -> Iterator[Block]:
    colours = colours_of(result)
    for name, caption in TESTS.items():
        if has(result, name):
            tests = table_of(result, name).set_index("against").replace({"measure": WORDS})
            yield grouped_table(tests, EVIDENCE, caption.format(name=under_test(result)), colours)
