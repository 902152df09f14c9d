"""Where the dated rows of a table are, among its titles, headers, blank lines and footers."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from portclust.data.reader import words
from portclust.data.reader.dates import Dates, is_date, may_be_date, read_dates
from portclust.data.reader.numbers import is_number
from portclust.data.reader.table import Table, as_text, listed, text_column
from portclust.errors import DataError
from portclust.settings.reading import ReadOptions

TOP = 60  # rows in which the header is looked for
_LEFT = 40  # columns in which the dates are looked for first


def dated_bodies(table: Table, options: ReadOptions) -> Iterator[tuple[Table, Dates]]:
    """The rows that have a date, under their header. Blocks side by side come one by one."""
    column = _date_column(table, options.date_column)
    if column is None:
        table = _turned(table)
        column = 0
    table = _split_head(replace(table, keys=(column,)))
    for block in _blocks(table):
        block = _with_times(block)
        yield _dated_rows(block, read_dates(block, block.columns[block.keys[0]], options))


def _date_column(table: Table, wanted: str | None) -> int | None:
    """None if the dates do not run down a column."""
    names = [words.word(wanted)] if wanted else words.DATES
    count = len(table.columns)
    across = None if wanted else _date_row(table, is_date)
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
            if certain or (across is None and (ranks or (column < 2 and _in_order(dates)))):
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


def _turned(table: Table) -> Table:
    """A table whose dates run across the top, with its rows as columns."""
    top = _date_row(table, is_date)
    top = _date_row(table, may_be_date) if top is None else top
    if top is None:
        raise _no_dates(table)
    height = len(table.head) + len(table)
    chunks = []
    for number, column in enumerate(table.columns):
        chunks += text_column(row[number] for row in table.head).chunks + as_text(column).chunks
    cells = pa.chunked_array(chunks, pa.string()).combine_chunks()
    starts = np.arange(len(table.columns)) * height
    columns = [pa.chunked_array([cells.take(starts + row)]) for row in range(top, height)]
    notes = [*table.notes, "The dates run across the top."]
    name = f"{table.name} (rows and columns exchanged)"
    lines = np.arange(1, len(starts) + 1)
    if table.unended in table.short:
        raise table.error("the last line is cut short. Export the file again.", len(table) - 1)
    return Table(name, table.stem, columns, lines, notes=notes, facts=table.facts)


def _no_dates(table: Table) -> DataError:
    rows = [row for row in _top_rows(table, _LEFT) if any(row)]
    if len(rows) < 2:
        return table.error("there are no rows of data. Export or download it again.")
    across, down = rows[0][1:], [row[0] for row in rows[1:_LEFT]]
    square = [row[-len(table) :] for row in rows[-len(table) :]]
    if across == down or square == [list(row) for row in zip(*square, strict=False)]:
        return table.error(
            "this looks like a covariance or correlation matrix. Give prices, a row for each date."
        )
    return table.error(
        f"no column holds dates. It begins: {listed([cell[:30] for cell in rows[0] if cell])}. "
        "Give it a column or an index of dates such as 2024-01-31."
    )


def _split_head(table: Table) -> Table:
    """The data begins at the first date that has a number beside it."""
    (key,) = table.keys
    dates = table.cells(key, TOP)

    def beside(row: int) -> list[str]:
        cells = (table.cell(row, column) for column in table.others())
        return list(islice(filter(None, cells), _LEFT))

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
        elif any(sum(map(bool, cells)) > 1 for cells in head):
            break  # a blank line parts the header from the titles
    if start and table.lines[start - 1] in table.short and key == 0:
        head = _with_corner(head)
    return replace(table.keep(slice(start, None)), head=table.head + head)


def _with_corner(head: list[list[str]]) -> list[list[str]]:
    """R leaves out the label of the first column, so that its header is one cell short."""
    labels = head[-1] if head else [""]
    if all(labels[:-1]) and not labels[-1] and words.rank(labels[0], words.DATES) is None:
        return [*head[:-1], ["", *labels[:-1]]]
    return head


def _blocks(table: Table) -> list[Table]:
    """Terminals export each stock beside its own dates."""
    (key,) = table.keys
    labels, count = table.head[-1] if table.head else [""] * (key + 1), len(table.columns)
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
        cells = table.row(row)
        cell, numbers = cells[key], any(map(is_number, cells))
        garbled = cell[:1].isdigit() and not re.search(r"[^\W\d]{4}", cell)
        if garbled and table.lines[row] == table.unended:
            raise table.error("the last line is cut short. Export the file again.", row)
        if garbled or (numbers and (row < last or not dated.any() or re.search(r"\d{4}", cell))):
            problem = f"{cell[:60]!r} is not a date like the others" if cell else "there is no date"
            raise table.error(f"{problem}. Correct it, or remove the row.", row, key)
        if cell and cell in (names[key] for names in table.head) and cells not in table.head:
            raise table.error("a different header begins here. Save each table on its own.", row)
        if numbers:
            table.notes.append(f"Row {table.lines[row]} has no date and was left out as a footer.")
    if not dated.any():
        raise _no_dates(table)
    if not dated.all():
        rows = slice(last + 1) if dated[: last + 1].all() else dated
        table, dates = table.keep(rows), dates.keep(rows)
    _check_whole(table)
    return table, dates


def _check_whole(table: Table) -> None:
    """Several short rows are a writer that omits empty cells at the end. One alone is damage."""
    short = np.flatnonzero(np.isin(table.lines, table.short))
    unended = table.lines[-1] == table.unended
    *above, last = as_text(table.columns[-1][-20:]).fill_null("").to_pylist()
    wholes = [re.match(r"\s*(\d+)[.,]\d", cell) for cell in above]
    lost_digits = (
        len(above) > 2
        and last.strip().isdigit()
        and all(whole and len(whole[1]) > len(last.strip()) for whole in wholes)
    )
    if unended and (lost_digits or (table.unended in table.short and len(short) < 3)):
        raise table.error("the last line is cut short. Export the file again.", len(table) - 1)
    if len(short) == 1:
        raise table.error(
            "this row has fewer cells than the others, as if it were cut short. Complete it, with "
            "an empty cell for each missing price, or remove it.",
            int(short[0]),
        )
    if unended and above and len(last) < min(map(len, above)):
        table.notes.append(f"The file stops at {last!r} without a line end: it may be cut short.")
