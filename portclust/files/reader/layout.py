"""Whose numbers each column of a dated table holds: wide, long, or one stock's."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from portclust.files.reader import words
from portclust.files.reader.axis import TOP
from portclust.files.reader.dates import Dates
from portclust.files.reader.header import read_header
from portclust.files.reader.matrix import Matrix, from_long, from_wide
from portclust.files.reader.numbers import (
    holds_decimals,
    holds_whole_numbers,
    holds_words,
    is_blank,
    read_numbers,
)
from portclust.files.reader.owners import read_owners, with_ticker_column
from portclust.files.reader.table import UNNAMED, Table, listed
from portclust.settings.reading import FileOptions


@dataclass(frozen=True)
class Layout:
    """Each ticker has a group of columns, or else one group serves all and `owners` tells whose."""

    table: Table
    dates: Dates
    options: FileOptions
    tickers: list[str]  # sorted
    groups: list[dict[int, str]]  # the field that each column holds
    owners: np.ndarray | None = None  # each row's position among the tickers
    wide: bool = False  # The header names no fields, so its labels were taken for tickers.

    def numbers(
        self, columns: list[int], units: Mapping[str, float] | None = None, codes: str = ""
    ) -> np.ndarray:
        return read_numbers(self.table, columns, self.options, units, codes)

    def matrix(self, values: np.ndarray) -> Matrix:
        """`values` has a row for each of the table's, and a column for each group."""
        if self.owners is None:
            return from_wide(self.table, self.dates, self.tickers, values)
        return from_long(self.table, self.dates, self.tickers, self.owners, values.ravel())

    def once_a_day(self) -> "Layout":
        """Two returns in a day clash, where the later of two prices would win."""
        return replace(self, dates=replace(self.dates, instants=self.dates.days))


def read_layout(table: Table, dates: Dates, options: FileOptions) -> Layout:
    table = with_ticker_column(table, dates, options.ticker_column)
    header = read_header(table, _value_columns(table), options.price_column)
    if len(table.keys) > 1:
        owners, tickers = read_owners(table, dates, named=bool(options.ticker_column))
        return Layout(table, dates, options, tickers, [header.fields or {}], owners)
    fields, labels = header.fields, header.tickers or {}
    if not fields and len(labels) == 1 and not table.alone and table.stem != UNNAMED:
        (label,) = labels.values()
        if not label.isupper() and not any(map(str.isdigit, label)):
            fields, labels = labels, {}  # One file of several is more likely named by its ticker.
    if fields and not labels:
        owners = np.zeros(len(table), np.int32)
        return Layout(table, dates, options, [words.ticker_text(table.stem)], [fields], owners)

    groups: dict[str, dict[int, str]] = defaultdict(dict)
    for column, label in labels.items():
        groups[words.ticker_text(label)][column] = fields[column] if fields else label
    for column in groups.get("", {}):
        raise table.error(
            "this column has numbers and no name. Name it, or if a number's comma has split it in "
            "two, put the numbers in quotes or separate the cells with semicolons.",
            int(is_blank(table.columns[column]).argmin()),
            column,
        )
    if not fields and (repeated := [name for name, group in groups.items() if len(group) > 1]):
        raise table.error(f"tickers are repeated: {listed(repeated)}. Keep one column for each.")
    tickers = sorted(groups)
    return Layout(table, dates, options, tickers, [groups[t] for t in tickers], wide=not fields)


def _value_columns(table: Table) -> list[int]:
    """The columns that may be prices: not text, row numbers or padding."""
    columns: list[int] = []
    left_out: list[str] = []
    for column in table.others():
        cells, label = table.columns[column], table.label(column)
        if not label and is_blank(cells).all():
            continue
        if _is_counter(table, column):
            left_out += [label] if label else []
        elif holds_words(cells) and not words.is_field(label) and not holds_decimals(cells):
            left_out.append(label or f"column {column + 1}")
        else:
            columns.append(column)
    if not columns:
        raise table.error(
            f"no column holds numbers. Beside the dates: {listed(left_out) or 'none'}."
        )
    if left_out:
        table.notes.append(f"Columns without prices were left out: {listed(left_out)}.")
    return columns


def _is_counter(table: Table, column: int) -> bool:
    """Whole numbers that are named as bookkeeping, or that number the rows ahead of the dates."""
    label, ahead = table.label(column), column < table.keys[0]
    named = words.word(label) in words.BOOKKEEPING or re.match(r"Unnamed: \d", label)
    if not (named or ahead) or not holds_whole_numbers(table.columns[column]):
        return False
    if named or not label:
        return True
    top = [float(cell) for cell in table.cells(column, TOP) if cell]
    return len(top) > 5 and not words.is_field(label) and bool((np.diff(top) > 0).all())
