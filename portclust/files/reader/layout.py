"""Whose numbers each column of a dated table holds: wide, long, or one stock's."""

import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from portclust._util.text import listed
from portclust.files.reader import cells, words
from portclust.files.reader.header import read_header
from portclust.files.reader.identifiers import read_ticker_codes, with_ticker_column
from portclust.files.reader.matrix import Matrix, from_long, from_wide
from portclust.files.reader.table import TOP, UNNAMED, Table


@dataclass(frozen=True)
class Layout:
    """Where each stock's numbers are in a table.

    In a wide table each ticker has a group of columns. In a long one a single group serves all, and
    `ticker_codes` gives each row's ticker.
    """

    table: Table
    tickers: list[str]  # sorted
    groups: list[dict[int, str]]  # the field that each column holds
    ticker_codes: np.ndarray | None = None  # each row's position among the tickers
    wide: bool = False  # The header names no fields, so its labels were taken for tickers.

    def matrix(self, values: np.ndarray) -> Matrix:
        """`values` has a row for each of the table's, and a column for each group."""
        if self.ticker_codes is None:
            return from_wide(self.table, self.tickers, values)
        return from_long(self.table, self.tickers, self.ticker_codes, values.ravel())


def read_layout(table: Table) -> Layout:
    table = with_ticker_column(table)
    labels, fields = read_header(table, _value_columns(table))
    if len(table.keys) > 1:
        ticker_codes, tickers = read_ticker_codes(table)
        return Layout(table, tickers, [fields], ticker_codes)
    if not fields and len(labels) == 1 and not table.alone and table.stem != UNNAMED:
        (label,) = labels.values()
        if not label.isupper() and not any(map(str.isdigit, label)):
            fields, labels = labels, {}  # One file of several is more likely named by its ticker.
    if not labels:
        return Layout(table, [words.ticker_text(table.stem)], [fields], np.zeros(len(table), int))

    groups: dict[str, dict[int, str]] = defaultdict(dict)
    for column, label in labels.items():
        groups[words.ticker_text(label)][column] = fields.get(column, label)
    for column in groups.get("", {}):
        raise table.error(
            "this column has numbers and no name. Name it, or if a number's comma has split it in "
            "two, put the numbers in quotes or separate the cells with semicolons.",
            int(cells.is_blank(table.columns[column]).argmin()),
            column,
        )
    if not fields and (repeated := [name for name, group in groups.items() if len(group) > 1]):
        raise table.error(f"tickers are repeated: {listed(repeated)}. Keep one column for each.")
    tickers = sorted(groups)
    return Layout(table, tickers, [groups[ticker] for ticker in tickers], wide=not fields)


def _value_columns(table: Table) -> list[int]:
    """The columns of numbers: not text, row numbers or padding."""
    columns, left_out = [], []
    for number in table.others():
        column, label = table.columns[number], table.label(number)
        is_text = cells.holds_words(column) and not cells.holds_decimals(column)
        if _is_counter(table, number) or (is_text and not words.is_field(label)):
            left_out += [label] if label else []
        elif label or not cells.is_blank(column).all():
            columns.append(number)
    if not columns:
        raise table.error(f"no column holds numbers. It has {listed(left_out) or 'only dates'}.")
    if left_out:
        table.notes.append(f"Columns without prices were left out: {listed(left_out)}.")
    return columns


def _is_counter(table: Table, column: int) -> bool:
    """Whole numbers that are named as bookkeeping, or that number the rows ahead of the dates."""
    label, ahead = table.label(column), column < table.keys[0]
    named = words.word(label) in words.BOOKKEEPING or re.match(r"Unnamed: \d", label)
    if not (named or ahead) or not cells.holds_whole_numbers(table.columns[column]):
        return False
    top = [float(cell) for cell in table.cells(column, TOP) if cell.isdigit()]
    rising = len(top) > 5 and not words.is_field(label) and (np.diff(top) > 0).all()
    return bool(named or not label or rising)
