"""The clusters of each period, read back from the tables of a history or of its folder."""

import pandas as pd

from portclust.errors import require_known
from portclust.report.source import ResultLike, rows_of, table_of


def period_names(history: ResultLike) -> list[str]:
    return [str(name) for name in table_of(history, "overview").index]


def period_name(history: ResultLike, period: object) -> str:
    """By default the latest."""
    names = period_names(history)
    name = names[-1] if period is None else str(period)
    require_known("period", name, names)
    return name


def in_period(history: ResultLike, table: str, name: str) -> pd.DataFrame:
    return rows_of(table_of(history, table), period=name)


def numbers_in(history: ResultLike, name: str) -> pd.Series:
    """Each ticker's cluster."""
    return in_period(history, "members", name).set_index("ticker")["cluster"]


def sectors_of(history: ResultLike) -> dict[str, str]:
    members = table_of(history, "members")
    if "sector" not in members:
        return {}
    return members.drop_duplicates("ticker").set_index("ticker")["sector"].dropna().to_dict()
