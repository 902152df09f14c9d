"""What a broker's statement says apart from its positions: the cash, and its date."""

import datetime as dt
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from portclust.files.reader import words
from portclust.files.reader.cells import is_number, read_numbers
from portclust.files.reader.spellings import read_day
from portclust.files.reader.table import Table, as_text, matches

# The earlier a label stands, the better its claim to be all of the cash.
_BALANCES = words.spaced("""
    endingcash endingcashbalance closingcash closingcashbalance totalcashvalue totalcashbalance
    totalcash netcash cashbalance cashandcashequivalents cash
""")
_DATED = r"\bas ?(of|at)|period|download|(\bto|report|statement|valuation) ?date"
_DAY = re.compile(
    r"\b(\d{1,4}[-/.]\d\d?[-/.]\d{2,4}|(?:19|20)\d{6}|[A-Za-z]{3,9}[-. ]+\d\d?[-, ]+\d{4}"
    r"|\d\d?[-. ]+[A-Za-z]{3,9}[-., ]+\d{4})\b"
)


class _Balance(NamedTuple):
    row: int
    column: int
    currency: str
    in_base: bool
    """Whether it is the sum of all currencies, converted to the account's base currency."""


def currency_code(text: str) -> str:
    """The ISO code that a cell holds, with GBP for pence and the like; or ""."""
    code = text.strip().upper()
    code = {"GBX": "GBP", "ZAC": "ZAR", "ILA": "ILS", "RMB": "CNY", "CNH": "CNY"}.get(code, code)
    return code if code in words.CURRENCIES else ""


def cash_outside(table: Table, position_lines: np.ndarray) -> dict[str, float]:
    """The balance in each currency ("" if unnamed), beside a label or in a column under one."""
    is_position = np.isin(table.lines, position_lines)
    headers = [(-1, labels) for labels in table.head]
    headers += [(row, table.row(row)) for row in _rows_with(table, "cash") if not is_position[row]]
    for label in _BALANCES:
        found = [
            balance
            for row, cells in headers
            if (column := words.find(cells, [label])) is not None
            for balance in _labelled(table, row, cells, column, is_position)
        ]
        if found:
            break
    by_currency = [balance for balance in found if not balance.in_base]
    cash: dict[str, float] = {}
    seen = set()
    for row, column, currency, in_base in by_currency or found:
        amount = float(read_numbers(table.keep(slice(row, row + 1)), [column])[0, 0])
        currency = _base_currency(table) if in_base else currency
        if amount and (currency, amount) in seen:
            raise table.error("this cash is stated twice. Keep one row, or add them up.", row)
        seen.add((currency, amount))
        cash[currency] = cash.get(currency, 0.0) + amount
    return cash


def _labelled(
    table: Table, row: int, cells: list[str], label: int, is_position: np.ndarray
) -> Iterator[_Balance]:
    """The amounts that the label in a row's cell stands for."""
    amounts = [column for column in range(label, len(cells)) if is_number(cells[column])]
    # A row of several amounts that is only called cash may be last month's beside this month's.
    if row >= 0 and amounts and (len(amounts) == 1 or words.word(cells[label]) != "cash"):
        yield _balance(table, row, amounts[0])
    elif not any(map(is_number, cells)):
        below = row + 1
        while below < len(table) and is_number(table.cell(below, label)):
            yield _balance(table, below, label)
            if is_position[below]:  # A column of the positions repeats it on each row.
                break
            below += 1


def _balance(table: Table, row: int, column: int) -> _Balance:
    cells = table.row(row)
    named = [currency_code(part) for cell in cells for part in re.findall(r"\b[A-Z]{3}\b", cell)]
    in_base = any(re.match(r"base($|currency|summary)", words.word(cell)) for cell in cells)
    return _Balance(row, column, next(filter(None, named), ""), in_base)


def _base_currency(table: Table) -> str:
    """That which the statement names in a row such as `Base Currency, SEK`, or ""."""
    rows = map(table.row, _rows_with(table, r"^\s*base ?currency\W*$"))
    return next((code for cells in rows for cell in cells if (code := currency_code(cell))), "")


def statement_date(
    table: Table, position_lines: np.ndarray, near: dt.date | None
) -> dt.date | None:
    """The latest day in a title such as `as of`, or in a column such as `Report Date`.

    A spelling that leaves the day and the month in doubt is read as the one nearer to `near`.
    """
    texts = []
    rows = [(-1, labels) for labels in table.head]
    rows += [(row, table.row(row)) for row in _rows_with(table, _DATED)]
    for row, cells in rows:
        if row < 0 or table.lines[row] not in position_lines:
            texts += cells
            labels = [n for n, cell in enumerate(cells) if re.search(_DATED, cell, re.I)]
            texts += [table.cell(row + 1, column) for column in labels if row + 1 < len(table)]
    orders = [order] if (order := table.options.date_order) else ["dmy", "mdy"]
    days = []
    for text in _DAY.findall(" | ".join(texts)):
        readings = [day for order in orders if (day := read_day(text, order))]
        days += sorted(readings, key=lambda day: abs(day - (near or dt.date.max)))[:1]
    return max(days, default=None)


def _rows_with(table: Table, pattern: str) -> list[int]:
    marks = [matches(as_text(column), f"(?i){pattern}") for column in table.columns]
    return np.flatnonzero(np.any(marks, axis=0)).tolist()
