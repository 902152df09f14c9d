"""Where the dated rows of a table are, among its titles, headers, blank lines and footers."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, pairwise
from typing import Any

import numpy as np
import pyarrow.compute as pc

from portclust.files.reader import words
from portclust.files.reader.axis import TOP, no_dates, with_date_column
from portclust.files.reader.dates import Dates, is_date, may_be_date, read_dates
from portclust.files.reader.numbers import is_number
from portclust.files.reader.sources import open_tables
from portclust.files.reader.table import Table, as_text, distinct, listed
from portclust.settings.reading import FileOptions

_ENOUGH = 40  # cells by which a row is judged


def dated_tables(source: Any, options: FileOptions) -> Iterator[tuple[Table, Dates]]:
    for table in open_tables(source, options):
        yield from dated_bodies(table, options)


def dated_bodies(table: Table, options: FileOptions) -> Iterator[tuple[Table, Dates]]:
    """The rows that have a date, under their header. Blocks side by side come one by one."""
    table = _split_head(with_date_column(table, options.date_column))
    for block in _blocks(replace(rows_where(table, options), doubts={})):
        block = _with_times(block)
        yield _dated_rows(block, read_dates(block, block.columns[block.keys[0]], options))


def rows_where(table: Table, options: FileOptions) -> Table:
    for name, wanted in (options.where or {}).items():
        if (column := table.find([words.word(name)])) is None:
            labels = listed([label for row in table.head[-1:] for label in row])
            raise table.error(f"no column is named {name!r} (--where). It has {labels}.")
        codes, cells = distinct(as_text(table.columns[column]))
        found = [words.ticker_text(cell or "") for cell in cells.to_pylist()]
        chosen = np.isin([cell.casefold() for cell in found], wanted.casefold().split("|"))
        if not chosen.any():
            raise table.error(f"no row has {name}={wanted} (--where). It has {listed(found)}.")
        table = table.keep(chosen[codes])
    return table


def _split_head(table: Table) -> Table:
    """The data begins at the first date that has a number beside it."""
    (key,) = table.keys
    dates = table.cells(key, TOP)

    def beside(row: int) -> list[str]:
        cells = (table.cell(row, column) for column in table.others())
        return list(islice(filter(None, cells), _ENOUGH))

    def is_data(row: int) -> bool:
        """Also true of a row whose date is faulty, which must not pass for a header."""
        cells = beside(row)
        if may_be_date(dates[row]):
            return row > 0 or bool(table.head)
        if dates[row][:1].isdigit():
            return any(map(is_number, cells))
        fractions = sum(bool(re.fullmatch(r"-?\d+[.,]\d*[1-9]\d*", cell)) for cell in cells)
        return 2 * fractions > len(cells)

    dated = [row for row, cell in enumerate(dates) if may_be_date(cell)]
    start = next((row for row in dated if any(map(is_number, beside(row)))), dated[0])
    for row in reversed(range(start)):
        if is_data(row):
            start = row
        elif dates[row] or beside(row):
            break
    head: list[list[str]] = []
    for row in reversed(range(start)):
        if any(cells := table.row(row)):
            head.insert(0, cells)
        elif any(any(cells[:key] + cells[key + 1 :]) for cells in head):
            break  # a blank line parts the header from the titles
    if head and key == 0 and start - 1 in table.narrower_than(len(table.columns)):
        head = _with_corner(head)
    return replace(table.keep(slice(start, None)), head=table.head + head)


def _with_corner(head: list[list[str]]) -> list[list[str]]:
    """R leaves out the label of the first column, so that its header is one cell short."""
    labels = head[-1]
    if all(labels[:-1]) and not labels[-1] and words.rank(labels[0], words.DATES) is None:
        return [*head[:-1], ["", *labels[:-1]]]
    return head


def _blocks(table: Table) -> list[Table]:
    """Terminals export each stock beside its own dates."""
    (key,) = table.keys
    labels, count = table.head[-1] if table.head else [], len(table.columns)
    test = is_date if is_date(table.cell(0, key)) else may_be_date
    starts = [
        column
        for column in range(key, len(labels))
        # pandas renames a repeated Date to Date.1
        if labels[column].partition(".")[0] == labels[key] and test(table.cell(0, column))
    ]
    if len(starts) < 2 or min(np.diff([*starts, count])) < 2:
        return [table]
    return [
        replace(
            table,
            columns=table.columns[left:right],
            head=[_over_values(row[left:right]) for row in table.head[:-1]]
            + [table.head[-1][left:right]],
            keys=(0,),
            widths=None if table.widths is None else table.widths - left,
        )
        for left, right in pairwise([*starts, count])
    ]


def _over_values(row: list[str]) -> list[str]:
    """A block's ticker may stand over its dates."""
    return row if any(row[1:]) else ["", row[0], *row[2:]]


def _with_times(table: Table) -> Table:
    """Join a separate column of times to the dates."""
    (key,) = table.keys
    clock = words.find(table.head[-1], ["time"]) if table.head else None
    if clock is None or clock == key or not re.match(r"\d\d?:", table.cell(0, clock)):
        return table
    columns = list(table.columns)
    day, time = as_text(columns[key]), as_text(columns[clock]).fill_null("")
    day = pc.replace_substring_regex(day, r" 00:00:00(\.0+)?$", "")
    columns[key] = pc.binary_join_element_wise(day, time, " ")
    return replace(table, columns=columns)


def _dated_rows(table: Table, dates: Dates) -> tuple[Table, Dates]:
    """Leave out blank lines, remarks, repeated headers and the footer. Refuse anything else."""
    (key,) = table.keys
    dated = ~np.isnat(dates.days)[dates.codes]
    last = len(table) - 1 - int(dated[::-1].argmax())
    filled = np.zeros(len(table), bool)
    if not dated.all():
        filled[~dated] = np.any([np.asarray(c.is_valid())[~dated] for c in table.columns], axis=0)
    for row in map(int, np.flatnonzero(filled)):
        if _begins_another(table, dates, row):
            table.notes.append(
                f"Only the first of several tables was read, up to row {table.lines[row - 1]}; "
                f"not {table.cell(row, key)!r} and what follows."
            )
            dated[row:] = False
            break
        cells = table.row(row)
        cell, numbers = cells[key], any(map(is_number, cells))
        garbled = cell[:1].isdigit() and not re.search(r"[^\W\d]{4}", cell)
        if garbled and table.lines[row] == table.unended:
            raise table.cut_short(row)
        if garbled or (numbers and (row < last or not dated.any() or re.search(r"\d{4}", cell))):
            problem = f"{cell[:60]!r} is not a date like the others" if cell else "there is no date"
            raise table.error(f"{problem}. Correct it, or remove the row.", row, key)
        if cell and cell in (names[key] for names in table.head) and cells not in table.head:
            raise table.error("a different header begins here. Save each table on its own.", row)
        if numbers:
            table.notes.append(f"Row {table.lines[row]} has no date and was left out as a footer.")
    if not dated.any():
        raise no_dates(table)
    if not dated.all():
        rows = slice(count) if dated[: (count := dated.sum())].all() else dated
        table, dates = table.keep(rows), dates.keep(rows)
    _check_whole(table)
    return table, dates


def _begins_another(table: Table, dates: Dates, title: int) -> bool:
    """Whether a title and a header begin another table, rather than the next page or stock."""
    rows = range(title, min(title + 6, len(table)))
    first = next((row for row in rows if any(map(is_number, table.row(row)[1:]))), title)
    if sum(any(table.row(row)) for row in range(title, first)) < 2:
        return False
    header, earlier = table.row(first - 1), dates.codes[:title]
    if not any(header[1:]) or words.find(header, words.TICKERS) is not None:
        return False
    return bool(np.isnat(dates.days[dates.codes[first]]) or dates.codes[first] in earlier)


def _check_whole(table: Table) -> None:
    """Several short rows are a writer that omits empty cells at the end. One alone is damage."""
    count = len(table.columns)
    named = next((n + 1 for n in reversed(range(count)) if table.label(n)), count)
    short = table.narrower_than(named)
    if len(short) < 3:
        table.check_end(named)
    if len(short) == len(table):
        raise table.error(
            "the header has more cells than any row. Quote any name that holds the separator."
        )
    if len(short) == 1:
        raise table.error(
            "this row has fewer cells than the header, as if it were cut short. Complete it, with "
            "an empty cell for each missing price, or remove it.",
            int(short[0]),
        )
    if table.lines[-1] != table.unended:
        return
    *above, last = as_text(table.columns[-1][-20:]).fill_null("").to_pylist()
    wholes = [re.match(r"\s*(\d+)[.,]\d", cell) for cell in above]
    if len(above) > 2 and last.isdigit() and all(w and len(w[1]) > len(last) for w in wholes):
        raise table.cut_short(len(table) - 1)
    if above and len(last) < min(map(len, above)):
        table.notes.append(f"The file stops at {last!r} without a line end: it may be cut short.")
