"""Columns of cells, whatever they came from, and the means to name a place in them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from portclust._util import sizes
from portclust._util.text import listed
from portclust.errors import DataError
from portclust.files.reader import words
from portclust.settings.reading import FileOptions

TOP = 60  # rows in which the header is looked for
MAX_COLUMNS = 200_000
UNNAMED = "price"  # the ticker of a series that has no name and no file
WESTERN = "Text was read as Windows-1252. If names are garbled, pass --encoding, such as gbk."

Column: TypeAlias = pa.ChunkedArray  # text with null for an empty cell, numbers, or timestamps


class Dates(NamedTuple):
    codes: np.ndarray = np.empty(0, int)  # each row's position in the other two
    days: np.ndarray = np.empty(0)  # of each distinct cell; NaT if it is no date
    instants: np.ndarray = np.empty(0)  # orders the rows of one day


@dataclass(frozen=True)
class Table:
    """Each step of a reading gives a copy that knows more: the header, the dates, the tickers."""

    name: str  # in messages
    columns: list[Column]
    lines: np.ndarray  # each row's number in its source
    notes: list[str] = field(default_factory=list)
    separator: str = ""  # of a text file
    widths: np.ndarray | None = None  # in a text file, each row's number of cells
    unended: int = 0  # the last line, if no line end follows it
    facts: dict[str, Any] = field(default_factory=dict)  # what an earlier reading recorded
    stem: str = UNNAMED  # the ticker, if the table names none
    file: str = ""  # the name that the user gave, unless the table came from memory
    alone: bool = True  # not one of several files
    options: FileOptions = field(default_factory=FileOptions)
    head: list[list[str]] = field(default_factory=list)  # the header rows
    keys: tuple[int, ...] = ()  # the columns that identify a row: the date, then any ticker
    dates: Dates = field(default_factory=Dates)
    ambiguities: dict[str, str] | None = None  # by flag, if they are gathered for one message

    def __len__(self) -> int:
        return len(self.lines)

    def cell(self, row: int, column: int) -> str:
        return _shown(self.columns[column][row].as_py())

    def row(self, row: int) -> list[str]:
        return [_shown(column[row].as_py()) for column in self.columns]

    def cells(self, column: int, count: int | None = None) -> list[str]:
        return [_shown(cell) for cell in self.columns[column][:count].to_pylist()]

    def days(self) -> np.ndarray:
        return self.dates.days[self.dates.codes]

    def label(self, column: int) -> str:
        """All that the header says about a column."""
        return " ".join(dict.fromkeys(row[column] for row in self.head if row[column]))

    def find(self, names: Sequence[str]) -> int | None:
        """The column that the header calls by one of these words."""
        found = (words.find(row, self.options.ranked(names)) for row in reversed(self.head))
        return next((column for column in found if column is not None), None)

    def others(self) -> list[int]:
        """The columns that are not keys."""
        return [column for column in range(len(self.columns)) if column not in self.keys]

    def keep(self, rows: slice | np.ndarray) -> Self:
        """Only a run of rows, or those that a mask selects."""
        columns = [c[rows] if isinstance(rows, slice) else c.filter(rows) for c in self.columns]
        widths = None if self.widths is None else self.widths[rows]
        return replace(self, columns=columns, lines=self.lines[rows], widths=widths)

    def joined(self, first: int, second: int, between: str, drop: str) -> Self:
        """With the second column's text moved after the first's, less what matches `drop`."""
        columns = list(self.columns)
        parts = [as_text(columns[first]), as_text(columns[second]).fill_null("")]
        text = pc.binary_join_element_wise(*parts, between)
        columns[first] = pc.replace_substring_regex(text, drop, "")
        columns[second] = pa.chunked_array([pa.nulls(len(self), pa.string())])
        head = [[*row[:second], "", *row[second + 1 :]] for row in self.head]
        return replace(self, columns=columns, head=head)

    def is_short(self, row: int, cells: int) -> bool:
        """Whether a row was written with fewer cells."""
        return self.widths is not None and bool(self.widths[row] < cells)

    def check_end(self, cells: int) -> None:
        """Refuse a file that stops in the middle of a row of so many cells."""
        if self.is_short(-1, cells) and self.lines[-1] == self.unended:
            raise self.cut_short(len(self) - 1)

    def cut_short(self, row: int) -> DataError:
        return self.error("the last line is cut short. Export or download the file again.", row)

    def ambiguous(self, flag: str, message: str) -> None:
        """Refuse for want of a flag: now, or once the reading has shown what others it needs."""
        if self.ambiguities is None:
            raise self.error(message)
        self.ambiguities.setdefault(flag, message)

    def how_to_name(self, *roles: str) -> str:
        """The sentence of a refusal that tells how to say which columns play these roles."""
        if not self.file:
            return f"Name {'the columns' if roles[1:] else 'the column'} {listed(roles)}."
        named = dict.fromkeys(roles, "COLUMN") | self.options.columns
        options = ",".join(f"{role}={heading}" for role, heading in named.items())
        return f"Name the columns after the file's name: '{self.file}:{options}'."

    def error(self, message: str, row: int | None = None, column: int | None = None) -> DataError:
        place = self.name
        if row is not None:
            known = [self.cell(row, key) for key in self.keys if key != column]
            place += f", row {self.lines[row]}" + (f" ({', '.join(known)})" if any(known) else "")
        if column is not None:
            place += f", column {self.label(column) or column + 1}"
        message = " Also, ".join(filter(None, [message, *(self.ambiguities or {}).values()]))
        return refusal(f"{place}: {message}", self.notes)


def refusal(message: str, notes: list[str]) -> DataError:
    """An error that names --encoding if the names in it may be garbled."""
    garbled = WESTERN in notes and not message.isascii()
    return DataError(f"{message} {WESTERN}" if garbled else message)


def text_column(cells: Iterable[str]) -> Column:
    return pa.chunked_array([[cell or None for cell in cells]], pa.string())


def as_text(column: Column) -> Column:
    return column.cast(pa.string())


def is_text(column: Column) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def matches(column: Column, pattern: str) -> np.ndarray:
    """Which cells of a text column hold a regular expression."""
    return np.asarray(pc.match_substring_regex(column, pattern).fill_null(False))


def distinct(column: Column) -> tuple[np.ndarray, pa.Array]:
    """Each cell's position among the column's distinct values, and those values."""
    encoded = column.dictionary_encode(null_encoding="encode").combine_chunks()
    return encoded.indices.to_numpy(), encoded.dictionary


def spellings(column: Column) -> tuple[np.ndarray, list[str]]:
    """As `distinct`, with each value as a ticker is written."""
    codes, cells = distinct(column)
    return codes, [words.ticker_text(cell or "") for cell in as_text(cells).to_pylist()]


def check_size(name: str, rows: int, columns: int, *, dated: bool = False) -> None:
    """Refuse a table that is too large, before it is built. If `dated`, each row is a date."""
    for size, limit, unit in (
        (rows if dated else 0, sizes.MAX_ROWS, "dates"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, sizes.MAX_CELLS, "cells"),
    ):
        if size > limit:
            raise DataError(
                f"{name}: {rows:,} rows by {columns:,} columns are more than the limit of "
                f"{limit:,} {unit}. Use fewer stocks or a shorter span."
            )


def _shown(cell: object) -> str:
    text = "" if cell is None else str(cell).strip().removesuffix(" 00:00:00")
    return text.removesuffix(".0") if isinstance(cell, float) else text
