"""What a broker's statement says apart from its positions: the cash, and its date."""

import datetime as dt
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from portclust._util.currencies import MINOR_UNITS, spelled
from portclust.files.reader import words
from portclust.files.reader.cells import is_number, read_numbers
from portclust.files.reader.spellings import read_day
from portclust.files.reader.table import Table, as_text, matches

LABEL = 50  # characters; a longer cell is a remark

# The earlier a label stands, the better its claim to be all of the cash.
_BALANCES = words.spaced("""
    endingcash endingcashbalance closingcash closingcashbalance totalcashvalue totalcashbalance
    totalcash netcash cashbalance cashandcashequivalents cash uninvestedcash freecash availablecash
    cashavailable settledcash
""")
_LOANS = words.spaced("marginbalance debitbalance margindebit margindebitbalance marginloan")
_MONEY = r"cash|money market|settlement fund|sweep|^\s*(margin )?loan"
_SIGNS = {
    "€": "EUR", "£": "GBP", "¥": "JPY", "円": "JPY", "元": "CNY", "₹": "INR", "₩": "KRW",
    "US$": "USD", "C$": "CAD", "CA$": "CAD", "A$": "AUD", "AU$": "AUD", "HK$": "HKD", "R$": "BRL",
}  # fmt: skip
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
    code = MINOR_UNITS[code][0] if code in MINOR_UNITS else code
    code = "CNY" if code in ("RMB", "CNH") else code
    return code if code in words.CURRENCIES else ""


def unit_of_cash(cells: list[str]) -> float:
    """0.01 if a row of cash says that it is in pence, or as much for another minor unit; or 1."""
    codes = (code for code in map(spelled, cells) if code in MINOR_UNITS)
    return next((MINOR_UNITS[code][1] for code in codes), 1.0)


def currency_of_amount(cell: str, listed_in: Collection[str] = ()) -> str:
    """That of `€5`, `HK$5` or `5 CHF`; or "", as for `$5`. `listed_in` tells yuan from yen."""
    sign = re.sub(r"[-\u2212+()\d.,'\s]", "", cell)
    if sign == "¥" and "CNY" in listed_in and "JPY" not in listed_in:
        return "CNY"
    return _SIGNS.get(sign) or currency_code(sign)


def is_in_base(cells: list[str]) -> bool:
    """Whether a row says that it is converted to the account's base currency."""
    return any(re.search(r"(?i)^base($|_summary)|\bbase (currency|ccy)", cell) for cell in cells)


def cash_outside(table: Table, position_lines: np.ndarray, held_in: set[str]) -> dict[str, float]:
    """The balance in each currency ("" if unnamed), beside a label or in a column under one.

    `held_in` are the currencies of the positions.
    """
    is_position = np.isin(table.lines, position_lines)
    cash, loans = (_amounts(table, labels, is_position, held_in) for labels in (_BALANCES, _LOANS))
    for currency, loan in loans.items():
        if loan > 0:
            raise table.error("its margin balance may be a loan. If so, make it negative.")
        if loan and cash.get(currency, 0.0) >= 0:  # A negative balance is the loan itself.
            cash[currency] = cash.get(currency, 0.0) + loan
    return cash


def mention_of_cash(table: Table, position_lines: np.ndarray) -> str:
    """A heading, or a cell apart from the positions, that speaks of cash or a loan; or ""."""
    rows = [row for row in _rows_with(table, _MONEY) if table.lines[row] not in position_lines]
    cells = (cell.strip() for row in (*table.head, *map(table.row, rows)) for cell in row)
    return next((cell for cell in cells if re.search(_MONEY, cell, re.I) and len(cell) < LABEL), "")


def _amounts(
    table: Table, labels: list[str], is_position: np.ndarray, held_in: set[str]
) -> dict[str, float]:
    """By currency, those of the first of `labels` that has any."""
    headers = [(-1, cells) for cells in table.head]
    rows = _rows_with(table, "cash|margin|debit")
    headers += [(row, table.row(row)) for row in rows if not is_position[row]]
    for label in labels:
        found = [
            balance
            for row, cells in headers
            if (column := words.find(cells, [label])) is not None
            for balance in _labelled(table, row, cells, column, is_position, held_in)
        ]
        if found:
            break
    by_currency = [balance for balance in found if not balance.in_base]
    amounts, seen = dict[str, float](), set()
    for row, column, currency, in_base in by_currency or found:
        amount = float(read_numbers(table.keep(slice(row, row + 1)), [column])[0, 0])
        amount *= 1.0 if is_position[row] else unit_of_cash(table.row(row))
        currency = currency or (_base_currency(table, held_in) if in_base else "")
        if amount and (currency, amount) in seen:
            raise table.error("this cash is stated twice. Keep one row, or add them up.", row)
        seen.add((currency, amount))
        amounts[currency] = amounts.get(currency, 0.0) + amount
    return amounts


def _labelled(
    table: Table, row: int, cells: list[str], label: int, is_position: np.ndarray, held_in: set[str]
) -> Iterator[_Balance]:
    """The amounts that the label in a row's cell stands for."""
    amounts = [column for column in range(label, len(cells)) if is_number(cells[column])]
    # A row of several amounts that is only called cash may be last month's beside this month's.
    if row >= 0 and amounts and (len(amounts) == 1 or words.word(cells[label]) != "cash"):
        yield _balance(table, row, amounts[0], held_in)
    elif not any(map(is_number, cells)):
        for below in (n for n in range(row + 1, len(table)) if any(table.row(n))):
            if not is_number(table.cell(below, label)):
                break
            yield _balance(table, below, label, held_in)
            if is_position[below]:  # A column of the positions repeats it on each row.
                break


def _balance(table: Table, row: int, column: int, held_in: set[str]) -> _Balance:
    cells = table.row(row)
    codes = re.findall(r"\b(?:[A-Z]{3}|GBp|ZAc)\b", " ".join(cells))
    named = list(map(currency_code, codes))
    named.append(currency_of_amount(cells[column], held_in))
    return _Balance(row, column, next(filter(None, named), ""), is_in_base(cells))


def _base_currency(table: Table, held_in: set[str]) -> str:
    """That in a row such as `Base Currency, SEK`, or else the one that only totals are in.

    It is "" in a statement of one currency, and BASE if nothing tells it among several.
    """

    def codes_in(pattern: str) -> set[str]:
        cells = (cell for row in _rows_with(table, pattern) for cell in table.row(row))
        return set(map(currency_code, cells)) - {""}

    if len(named := codes_in(r"^\s*base ?currency\W*$") or codes_in("^total") - held_in) == 1:
        return named.pop()
    return "BASE" if len((held_in | named) - {""}) > 1 else ""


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
