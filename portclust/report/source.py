"""What figures and pages read: tables by name, and a record. A result and its folder have both."""

from typing import Any, Protocol

import pandas as pd

from portclust.errors import DataError

REMEDIES = {
    "capacity": "Pass the table from result.capacity(), or a folder that was saved with it.",
    "factors": "Give the backtest factors.",
    "flows": "Give the backtest flows.",
    "random": "Pass result.skill(), or a folder that was saved with it.",
    "relative_equity": "Give the backtest a benchmark.",
}


class Source(Protocol):
    """A backtest, a sweep or a history, or its folder from `load`. Its tables are attributes."""

    @property
    def record(self) -> dict[str, Any]: ...


class ResultLike(Source, Protocol):
    """A figure reads only this part of the record, for the rest can take further backtests."""

    @property
    def provenance(self) -> dict[str, Any]: ...


def has_table(source: object, name: str) -> bool:
    """Whether there is such a table, with rows."""
    table = getattr(source, name, None)
    return isinstance(table, pd.DataFrame) and not table.empty


def table_of(source: object, name: str) -> pd.DataFrame:
    """A table, or an error that says what is missing. It may be empty, unless a remedy is known."""
    table = getattr(source, name, None)
    if not isinstance(table, pd.DataFrame) or (table.empty and name in REMEDIES):
        remedy = REMEDIES.get(name, "Pass a result that has it, or run the command again.")
        raise DataError(f"This needs the table '{name}', and {_named(source)} has none. {remedy}")
    return table


def in_memory_attribute(source: object, name: str, what: str) -> Any:
    """An attribute that only a result in memory has."""
    if not hasattr(source, name):
        raise DataError(
            f"{what} needs the prices, and {_named(source)} has none. Draw it from a new result."
        )
    return getattr(source, name)


def rows_of(table: pd.DataFrame, **values: object) -> pd.DataFrame:
    """The rows that have these values."""
    for column, value in values.items():
        table = table[table[column] == value]
    return table


def _named(source: object) -> str:
    run = getattr(source, "run", None)
    if isinstance(run, dict):
        return f"this {run['kind']} folder"
    return f"this {type(source).__name__}"
