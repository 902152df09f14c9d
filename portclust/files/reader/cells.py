"""Cells as numbers, however they are punctuated."""

import re
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from portclust.files.reader.table import Column, Table, as_text, is_text, matches
from portclust.files.reader.words import CURRENCIES

_SPACES = "[\\s\u00a0\u202f]*"  # A table from a web page has no-break spaces in its empty cells.
_MISSING = (
    rf"(?i)^{_SPACES}(|[-–—.?]+|n\.?/?a\.?|<na>|nan|nat|nd|n/d|null|none|nil|missing|no data|\\N"  # noqa: RUF001
    rf"|#n/?[avd].*){_SPACES}$"
)
_CURRENCY = rf"[A-Z]{{0,2}}[$€£¥₹₩₽₺₪฿円元원]|{'|'.join(CURRENCIES)}|kr\.?|zł|Kč|Rs\.?"
_NUMBER = (
    rf"^[\s'(+\-−]*({_CURRENCY})?[\s\-]*[.,]?\d[\d.,'’\s  ]*([eE][+\-]?\d+)?({_CURRENCY})?[\s%)-]*$"  # noqa: RUF001
)
_AMOUNT = r"^\D{0,4}[\d,]+[.,]\d+\D*$|^\W{0,2}\d+ ?[KMB]$"
_NEGATIVE = r"^\( *(.*?) *\)$|^(.*\d)-$"  # as accountants write it
_MARKS = {"point": (r"\.", ","), "comma": (",", r"\.")}  # the decimal mark, the thousands mark
_SAMPLE = 2_000
_BATCH = 32  # the most columns that a thread converts at a time


def is_number(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    return bool(re.match(_NUMBER, cell))


def holds_words(column: Column) -> bool:
    """Whether a column has something in it, and no number at all."""
    if not is_text(column):
        return pa.types.is_temporal(column.type) and column.null_count < len(column)
    cells = column.drop_null()
    if not len(cells) or any(map(is_number, _ends(cells))):
        return False
    cells = cells.unique()
    return not matches(cells, _NUMBER).any() and not matches(cells, _MISSING).all()


def holds_whole_numbers(column: Column) -> bool:
    cells = as_text(column.drop_null()[:_SAMPLE])
    return len(cells) > 0 and bool(matches(cells, r"^\s*\d+(\.0)?\s*$").all())


def holds_decimals(cells: Column) -> bool:
    """Whether a column holds amounts, even if a unit beside them keeps them from being read."""
    text = as_text(cells.drop_null()[:100])
    return not len(text) or bool(matches(text, _AMOUNT).mean() > 0.5)


def is_blank(column: Column) -> np.ndarray:
    """Which cells are empty, or hold a word for a missing value."""
    empty = np.asarray(column.is_null())
    return empty | matches(column, _MISSING) if is_text(column) else empty


def read_numbers(
    table: Table, columns: Sequence[int], units: Mapping[str, float] | None = None, codes: str = ""
) -> np.ndarray:
    """Rows by the given columns, with NaN for a missing value or a match of the pattern `codes`.

    `units` gives the worth of each sign that may follow a number, such as %.
    """
    convert = partial(_convert, table, decimal_mark(table, columns), units or {}, codes)
    if len(columns) == 1:
        return convert(columns[0])[:, None]
    values = np.empty((len(table), len(columns)))
    width = min(_BATCH, len(columns) // pa.cpu_count() + 1)

    def fill(left: int) -> None:
        batch = slice(left, left + width)
        values[:, batch] = np.array([convert(column) for column in columns[batch]]).T

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        list(pool.map(fill, range(0, len(columns), width)))
    return values


def _convert(
    table: Table, decimal: str, units: Mapping[str, float], codes: str, column: int
) -> np.ndarray:
    cells = table.columns[column]
    if not pa.types.is_temporal(cells.type) and (decimal == "point" or not is_text(cells)):
        with suppress(pa.ArrowInvalid):
            return _floats(_without_padding(cells))
    text = as_text(cells)
    text = pc.if_else(matches(text, f"{_MISSING}|{codes}" if codes else _MISSING), None, text)
    if decimal == "point":
        with suppress(pa.ArrowInvalid):
            return _floats(pc.utf8_trim_whitespace(text))

    if not pc.all(pc.string_is_ascii(text), min_count=0).as_py():
        text = pc.replace_substring(pc.utf8_normalize(text, "NFKC"), "\u2212", "-")
    text, scale = pc.replace_substring_regex(text, _CURRENCY, ""), np.ones(len(text))
    for unit, worth in units.items():
        suffix = rf"(?i) *{unit}([ )]*)$"
        scale[matches(text, suffix)] = worth
        text = pc.replace_substring_regex(text, suffix, r"\1")
    text = pc.replace_substring_regex(pc.utf8_trim(text, " \t'"), _NEGATIVE, r"-\1\2")

    mark, group = _MARKS[decimal]
    group = f"[{group} '\u2019]"
    whole = rf"\d+|[1-9]\d{{0,2}}({group}\d{{2,3}})*{group}\d{{3}}"
    valid = matches(text, rf"^[+-]? *(({whole})({mark}\d*)?|{mark}\d+)([eE][+-]?\d+)?$")
    for row in map(int, np.flatnonzero(np.asarray(text.is_valid()) & ~valid)[:1]):
        cell, problem = table.cell(row, column), "not a number. Correct it, or leave it empty"
        if is_number(cell) and "%" in cell and "%" not in units:
            problem = "a percentage. Give a plain number, or for a table of returns, pass --returns"
        elif is_number(cell):
            problem = f"not a number with a decimal {decimal}. Correct it, or pass --decimal"
        raise table.error(f"{cell[:60]!r} is {problem}.", row, column)
    text = pc.replace_substring(pc.replace_substring_regex(text, group, ""), ",", ".")
    return _floats(text) * scale


def _ends(cells: Column) -> list[str]:
    """A text column's first and last cell, unless they are empty."""
    return [cell for end in (0, -1) if len(cells) and (cell := cells[end].as_py())]


def _without_padding(cells: Column) -> Column:
    """Empty the cells that repeat a word such as NA at either end: before a listing, or after it.

    This only saves time, since a cast that fails is twenty times slower than one that works.
    """
    ends = _ends(cells) if is_text(cells) else []
    if words := [cell for cell in ends if re.match(_MISSING, cell, re.ASCII)]:
        return pc.if_else(pc.is_in(cells, pa.array(words)), None, cells)
    return cells


def _floats(cells: Column) -> np.ndarray:
    return cells.cast(pa.float64(), safe=False).to_numpy()


def _proofs(cells: Column, decimal: str) -> int:
    """How many cells can only be read with this decimal mark."""
    mark, group = _MARKS[decimal]
    not_thousands = rf"{mark}(\d{{1,2}}|\d{{4,}})([^\d.,]|$)|{mark}\d+[eE][+\-\d]"
    no_group_before = rf"(^|[^\d.,a-z])0?{mark}\d|(\d{{4}}|\d[{group} ']\d{{3}}){mark}\d"
    two_groups = rf"\d{group}\d{{2,3}}{group}\d{{3}}(\D|$)"
    return int(matches(cells, f"{not_thousands}|{no_group_before}|{two_groups}").sum())


def decimal_mark(table: Table, columns: Sequence[int], *, counts: bool = False) -> str:
    """The mark that the numbers prove, or else the other columns. `counts` are often whole."""
    texts = [column for column in columns if is_text(table.columns[column])]
    if table.options.decimal or not texts:
        return table.options.decimal or "point"
    witnesses = [*texts, *sorted(set(table.others()) - set(columns))]
    for count in (_SAMPLE, len(table)):
        for column in witnesses:
            cells = table.columns[column][:count]
            if is_text(cells) and not holds_words(cells):
                points, commas = _proofs(cells, "point"), _proofs(cells, "comma")
                if points or commas:
                    return "point" if points >= commas else "comma"
    if usual := table.options.inherited.get("decimal"):
        return usual

    # Every mark has three digits after it. A point is decimal unless 987 stands beside 1.002.
    wary = counts or any(matches(table.columns[c], r"^\D*\d{3}\D*$").any() for c in texts)
    for column in texts:
        doubtful = matches(table.columns[column], r"\d[.,]\d{3}" if wary else r"\d,\d{3}")
        for row in map(int, np.flatnonzero(doubtful)[:1]):
            table.ambiguous(
                "decimal",
                f"nothing tells whether {table.cell(row, column)!r} in row {table.lines[row]} has "
                "a decimal mark or a thousands mark. Pass --decimal point (1,234.5) or --decimal "
                "comma (1.234,5).",
            )
    return "point"
