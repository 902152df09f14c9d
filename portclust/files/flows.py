"""Dated deposits and withdrawals."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from portclust._util.text import listed
from portclust.errors import DataError
from portclust.files.reader.body import dated
from portclust.files.reader.cells import holds_words, is_blank, read_numbers
from portclust.files.reader.sources import open_table
from portclust.files.reader.table import Table, as_text, matches
from portclust.settings.kinds import parse_day
from portclust.settings.reading import FileOptions

AMOUNTS = ("amount", "flow", "flows", "cashflow")
LARGEST = 1e15
_WITHDRAWAL = r"(?i)^\s*withdraw"


def read_flows(source: Any, **options: Any) -> pd.Series:
    """Amounts by rising date, positive for a deposit and negative for a withdrawal.

    The source is a file, a DataFrame, a Series or a mapping. Amounts on one date add up.
    """
    if isinstance(source, Mapping):
        source = pd.Series(list(source.values()), [_day(date) for date in source], name="amount")
    if isinstance(source, pd.Series | pd.DataFrame) and source.empty:
        raise DataError("flows is empty. Give amounts by date, or leave it out.")
    table = next(dated([open_table(source, FileOptions(**options).of(source))]))
    column = _amount_column(table)
    amounts = np.nan_to_num(read_numbers(table, [column])[:, 0])
    for row in np.flatnonzero(np.abs(amounts) > LARGEST)[:1]:
        raise table.error(f"a flow is at most {LARGEST:g}.", int(row), column)

    withdrawals = np.full(len(table), table.label(column).lower().startswith("withdraw"))
    for other in table.others():
        withdrawals |= matches(as_text(table.columns[other]), _WITHDRAWAL)
    for row in np.flatnonzero(withdrawals & (amounts > 0))[:1]:
        problem = "a positive amount is a deposit. Give withdrawals a minus sign."
        raise table.error(problem, int(row), column)
    return pd.Series(amounts, pd.DatetimeIndex(table.days()), name="flow").groupby(level=0).sum()


def _day(date: Any) -> str:
    try:
        return str(parse_day(date))
    except ValueError as error:
        raise DataError(f"flows cannot be dated '{date}': {error}.") from None


def _amount_column(table: Table) -> int:
    if (named := table.find(AMOUNTS)) is not None:
        return named
    columns = [
        column
        for column in table.others()
        if not holds_words(table.columns[column]) and not is_blank(table.columns[column]).all()
    ]
    if len(columns) != 1:
        found = listed([table.label(column) for column in columns]) or "none"
        raise table.error(
            "flows need one column of amounts beside the dates, negative for withdrawals. "
            f"Found: {found}. {table.how_to_name('date', 'amount')}"
        )
    return columns[0]
