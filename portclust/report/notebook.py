"""What results look like in a notebook: a few sentences and their main tables, escaped."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import pandas as pd

from portclust._util.formatting import ORDERS, RELATIVE, legend_for, summary_formats
from portclust.report.page import Block, fragment, table
from portclust.report.source import Source, has_table, rows_of, table_of
from portclust.report.tables import best_trials, by_account, skill_tables
from portclust.studies.histories.formats import NEXT_WEEK, PERIODS, PERIODS_LEGEND
from portclust.studies.skill import Skill

MOST_PERIODS, MOST_ACCOUNTS = 12, 4


class Backtest(Protocol):
    """The parts of a result that take no further backtests."""

    @property
    def description(self) -> str: ...
    @property
    def alarms(self) -> list[str]: ...
    @property
    def remarks(self) -> list[str]: ...


def result_html(result: Backtest) -> str:
    """A backtest as HTML for a notebook: its description, alarms, summary and remarks."""
    return fragment([result.description, result.alarms, *_summary(result), result.remarks])


def weights_html(
    heading: Sequence[str], weights: pd.Series, orders: pd.DataFrame | None, notes: Sequence[str]
) -> str:
    """A day's weights and orders as HTML for a notebook."""
    return fragment([" ".join(heading), *_weights(weights, orders), list(notes)])


def sweep_html(
    description: str, findings: Sequence[str], trials: pd.DataFrame, varied: list[str]
) -> str:
    """A sweep's findings and best trials as HTML for a notebook."""
    return fragment([description, list(findings), *_trials(trials, varied)])


def skill_html(skill: Skill) -> str:
    """A test of skill as HTML for a notebook."""
    return fragment([skill.findings, *skill_tables(skill)])


def source_html(source: Source, footer: str = "") -> str:
    """A history, or a folder of any kind, as HTML for a notebook."""
    record = source.record
    answer, caveats = record.get("verdict") or record.get("findings", []), record.get("caveats", [])
    return fragment([record["description"], answer, caveats, *_main_tables(source, record), footer])


def _main_tables(source: Source, record: dict[str, Any]) -> Iterator[Block]:
    if has_table(source, "summary"):
        yield from _summary(source)
    elif has_table(source, "trials"):
        yield from _trials(table_of(source, "trials"), record["varied"])
    elif has_table(source, "overview"):
        yield table(table_of(source, "overview").tail(MOST_PERIODS), PERIODS, PERIODS_LEGEND)
    elif has_table(source, "next_week"):
        regimes = rows_of(table_of(source, "next_week"), level="regime")
        yield table(regimes.set_index("labels"), NEXT_WEEK)
    elif has_table(source, "weights"):
        weights = table_of(source, "weights").set_index("ticker")["weight"]
        orders = (
            table_of(source, "orders").set_index("ticker") if has_table(source, "orders") else None
        )
        yield from _weights(weights, orders)


def _weights(weights: pd.Series, orders: pd.DataFrame | None) -> Iterator[Block]:
    held = weights.sort_values(ascending=False, kind="stable").to_frame("weight")
    yield table(held, {"weight": ("Weight", ".2%")})
    if orders is not None:
        yield table(orders, ORDERS) if len(orders) else "There is nothing to trade."


def _summary(result: object) -> Iterator[Block]:
    summary = table_of(result, "summary")
    formats = summary_formats(summary)
    yield table(summary, formats, legend_for(formats))
    if "beta" in summary:
        yield table(summary.dropna(subset="beta"), RELATIVE)


def _trials(trials: pd.DataFrame, varied: list[str]) -> Iterator[Block]:
    accounts = list(by_account(trials).items())
    for account, own in accounts[:MOST_ACCOUNTS]:
        yield account and f"With {account}:"
        yield best_trials(own, varied)
    if left_out := accounts[MOST_ACCOUNTS:]:
        yield f"The table trials has {len(left_out)} more accounts."
