"""Where a table's dates are: down one of its columns, or across the top."""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import takewhile

import numpy as np
import pyarrow as pa

from portclust._util.text import listed
from portclust.errors import DataError
from portclust.files.reader import words
from portclust.files.reader.cells import is_number
from portclust.files.reader.dates import is_date, may_be_date
from portclust.files.reader.table import TOP, Table, as_text, text_column

_LEFT = 40  # columns in which the dates are looked for first
_WHOLE_MINUTE = re.compile(r"1\d{8}0{4}(000){0,2}")  # Unix time, in milliseconds or finer


def with_date_column(table: Table) -> Table:
    """The table with its column of dates as its key, turned over if need be."""
    column = _date_column(table, table.options.date_column)
    return _transposed(table) if column is None else replace(table, keys=(column,))


def _date_column(table: Table, wanted: str | None) -> int | None:
    """None if the dates do not run down a column."""
    names = [words.word(wanted)] if wanted else words.DATES
    count = len(table.columns)
    across = None if wanted else _date_row(table, is_date)
    if across is not None:
        rows = _top_rows(table, 10)
        dates_down = sum(is_date(row[0]) for row in rows[across + 1 :]) > 1
        if sum(map(is_date, rows[across])) > 5 and not dates_down:
            return None
    for columns in (range(min(count, _LEFT)), range(_LEFT, count)):
        claims = []
        for column in columns:
            cells = [cell for cell in table.cells(column, TOP) if cell]
            dates = _run_of(cells, may_be_date)
            if not dates or (across is not None and len(dates) < 2):
                continue
            above = [row[column] for row in table.head] + cells[: cells.index(dates[0])]
            ranks = [rank for cell in above if (rank := words.rank(cell, names)) is not None]
            certain = 2 * sum(map(is_date, dates[:5])) > len(dates[:5])
            if certain and column == 0 and not wanted:
                ranks.append(len(names) - 4)  # as good as a vague name, such as DAY
            first_block = list(takewhile(may_be_date, cells[cells.index(dates[0]) :]))
            in_order = _in_order(dates) or _in_order(first_block)
            likely = (column < 2 and in_order) or all(map(_WHOLE_MINUTE.fullmatch, dates))
            if certain or (across is None and (ranks or likely)):
                claims.append((min(ranks, default=len(names)), not certain, column))
        if claims and (not wanted or min(claims)[0] == 0):
            return min(claims)[2]
    if wanted:
        raise table.error(f"no column of dates is named {wanted!r} (--date-column).")
    return None


def _run_of(cells: list[str], test: Callable[[str], bool]) -> list[str]:
    """The cells that pass a test, if from the first of them on they are at least half."""
    if len(cells) > 20 and not any(map(test, cells[-1::-5])):
        return []
    passed = [cell for cell in cells if test(cell)]
    return passed if passed and 2 * len(passed) >= len(cells) - cells.index(passed[0]) else []


def _in_order(cells: list[str]) -> bool:
    return len(set(cells)) > 2 and cells in (sorted(cells), sorted(cells, reverse=True))


def _top_rows(table: Table, count: int) -> list[list[str]]:
    """The left end of the header and of the first rows."""
    columns = [table.cells(column, count) for column in range(len(table.columns))[:_LEFT]]
    return [row[:_LEFT] for row in table.head] + [list(row) for row in zip(*columns, strict=True)]


def _date_row(table: Table, test: Callable[[str], bool]) -> int | None:
    """The first row that is mostly dates, counting the header's rows."""
    for number, row in enumerate(_top_rows(table, 10)):
        dates = _run_of([cell for cell in row if cell], test)
        if len(set(dates)) > 1 and test(next(cell for cell in reversed(row) if cell)):
            return number if test is is_date or _in_order(dates) else None
    return None


def _transposed(table: Table) -> Table:
    """A table whose dates run across the top, with its rows as columns."""
    top = _date_row(table, is_date)
    if top is None and (top := _date_row(table, may_be_date)) is None:
        raise no_dates(table)
    height = len(table.head) + len(table)
    chunks = []
    for number, column in enumerate(table.columns):
        chunks += text_column(row[number] for row in table.head).chunks + as_text(column).chunks
    cells = pa.chunked_array(chunks, pa.string()).combine_chunks()
    starts = np.arange(len(table.columns)) * height
    columns = [pa.chunked_array([cells.take(starts + row)]) for row in range(top, height)]
    if any(map(is_number, table.row(len(table) - 1))):
        table.check_end(len(table.columns))
    name, lines = f"{table.name} (rows and columns exchanged)", np.arange(1, len(starts) + 1)
    return replace(table, name=name, columns=columns, lines=lines, widths=None, head=[], keys=(0,))


def no_dates(table: Table) -> DataError:
    rows = [row for row in _top_rows(table, _LEFT) if any(row)]
    if len(rows) < 2:
        return table.error("there are no rows of data. Export or download it again.")
    across, down = rows[0][1:], [row[0] for row in rows[1:_LEFT]]
    square = [row[-len(table) :] for row in rows[-len(table) :]]
    if across == down or square == [list(row) for row in zip(*square, strict=False)]:
        return table.error("this looks like a covariance or correlation matrix. Give dated prices.")
    found = listed([cell[:30] for cell in rows[0] if cell])
    remedy = "If one does, name it with --date-column."
    return table.error(f"no column holds dates such as 2024-01-31. It begins: {found}. {remedy}")
