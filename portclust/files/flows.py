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
from portclust.files.reader.table import Table
from portclust.files.reader.words import CURRENCIES, spaced, word
from portclust.settings.kinds import parse_day
from portclust.settings.reading import FileOptions

AMOUNTS = spaced("amount flow flows cashflow")
# As the heading of a column of amounts, or as a cell beside an amount that has no sign.
DEPOSITS = spaced("deposit deposits contribution contributions credit paidin moneyin inflow in")
WITHDRAWALS = spaced("""
    withdrawal withdrawals withdraw debit dr paidout moneyout outflow out removal redemption
    auszahlung entnahme soll retrait débit af opname prelievo retiro uttag 出金
""")
LARGEST = 1e15


def read_flows(source: Any, currency: str | None = None, **options: Any) -> pd.Series:
    """Amounts by rising date, positive for a deposit and negative for a withdrawal.

    The source is a file, a DataFrame, a Series or a mapping. Amounts on one date add up.
    `currency` is the account's, if it is known.
    """
    if isinstance(source, Mapping):
        source = pd.Series(list(source.values()), [_day(date) for date in source], name="amount")
    if isinstance(source, pd.Series | pd.DataFrame) and source.empty:
        return pd.Series([], pd.DatetimeIndex([]), float, "flow")
    table = next(dated([open_table(source, FileOptions(**options).of(source))]))
    _require_only_cash(table, currency)
    paid_in, paid_out = table.find(DEPOSITS), table.find(WITHDRAWALS)
    if paid_in is None or paid_out is None or table.find(AMOUNTS) is not None:
        amounts = _signed(table, _amount_column(table))
    else:
        amounts = _amounts(table, paid_in) - np.abs(_amounts(table, paid_out))
    return pd.Series(amounts, pd.DatetimeIndex(table.days()), name="flow").groupby(level=0).sum()


def _day(date: Any) -> str:
    try:
        return str(parse_day(date))
    except ValueError as error:
        raise DataError(f"flows cannot be dated '{date}': {error}.") from None


def _require_only_cash(table: Table, currency: str | None) -> None:
    """A broker's list of transactions also has trades, and may have other currencies."""
    if (column := table.find(spaced("quantity qty shares"))) is not None:
        for row in np.flatnonzero(_amounts(table, column))[:1].tolist():
            remedy = "Remove such rows, or choose the others: FILE:where=COLUMN=VALUE."
            raise table.error(f"a trade is no deposit or withdrawal. {remedy}", row, column)
    if (column := table.find(spaced("currency ccy währung devise"))) is not None:
        for row, code in enumerate(map(str.upper, table.cells(column))):
            if code in CURRENCIES and code != (currency := currency or code):
                problem = f"flows must all be in the account's currency, {currency}, and not {code}"
                raise table.error(f"{problem}. Convert them.", row, column)


def _amounts(table: Table, column: int) -> np.ndarray:
    amounts = np.nan_to_num(read_numbers(table, [column])[:, 0])
    for row in np.flatnonzero(np.abs(amounts) > LARGEST)[:1].tolist():
        raise table.error(f"a flow is at most {LARGEST:g}.", row, column)
    return amounts


def _signed(table: Table, column: int) -> np.ndarray:
    """Where no amount has a minus sign, a heading or a cell such as Debit gives it one."""
    amounts = _amounts(table, column)
    texts = [table.cells(other) for other in table.others() if holds_words(table.columns[other])]
    labels = np.vectorize(word)([[table.label(column)] * len(table), *texts])
    if amounts.min() >= 0:
        amounts = np.where(np.isin(labels, WITHDRAWALS).any(axis=0), -amounts, amounts)
    doubtful = np.char.startswith(labels, "withdraw").any(axis=0) & (amounts > 0)
    for row in np.flatnonzero(doubtful)[:1].tolist():
        problem = "a positive amount is a deposit. Give withdrawals a minus sign."
        raise table.error(problem, row, column)
    return amounts


def _amount_column(table: Table) -> int:
    # A column that is only headed `Value` may be the account's.
    if (named := table.find(AMOUNTS + ["value"] * ("value" in table.options.columns))) is not None:
        return named
    columns = [
        column
        for column in table.others()
        if not holds_words(table.columns[column]) and not is_blank(table.columns[column]).all()
    ]
    if len(columns) != 1 or word(table.label(columns[0])) in ("balance", "saldo", "equity"):
        found = listed([table.label(column) for column in columns]) or "none"
        raise table.error(
            "flows need one column of amounts beside the dates, negative for withdrawals, or one "
            f"for each of deposit and withdrawal. Found: {found}. "
            f"{table.how_to_name('date', 'amount')}"
        )
    return columns[0]
