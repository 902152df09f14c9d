"""Where the dated rows of a table are, among its titles, headers, blank lines and footers."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice, pairwise

import numpy as np

from portclust._util.text import listed
from portclust.files.reader import words
from portclust.files.reader.axis import no_dates, with_date_column
from portclust.files.reader.cells import is_number
from portclust.files.reader.dates import is_date, may_be_date, read_dates
from portclust.files.reader.table import TOP, Table, as_text, spellings

_ENOUGH = 40  # cells by which a row is judged
_MOST_REMARKS = 100_000


def dated(tables: Iterable[Table]) -> Iterator[Table]:
    """The rows that have a date, under their header. Blocks side by side come one by one."""
    for table in tables:
        table = rows_where(_split_head(with_date_column(table)))
        for block in _blocks(replace(table, ambiguities={})):
            (key,), clock = block.keys, block.find(["time"])
            if clock is not None and clock != key and re.match(r"\d\d?:", block.cell(0, clock)):
                block = block.joined(key, clock, " ", drop=r" 00:00:00(\.0+)?\b")
            yield _dated_rows(replace(block, dates=read_dates(block, block.columns[key])))


def rows_where(table: Table) -> Table:
    for name, wanted in (table.options.where or {}).items():
        if (column := table.find([words.word(name)])) is None:
            raise table.error(f"no column is named {name!r} (--where).")
        codes, found = spellings(table.columns[column])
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
    if head and key == 0 and table.is_short(start - 1, len(table.columns)):
        *labels, last = head[-1]
        if all(labels) and not last and words.rank(labels[0], words.DATES) is None:
            head[-1] = ["", *labels]  # R leaves out the label of the first column.
    return replace(table.keep(slice(start, None)), head=table.head + head)


def _blocks(table: Table) -> Iterator[Table]:
    """Terminals export each stock beside its own dates."""
    (key,) = table.keys
    labels, count = table.head[-1] if table.head else [], len(table.columns)
    test = is_date if is_date(table.cell(0, key)) else may_be_date
    # pandas renames a repeated Date to Date.1
    namesakes = [c for c in range(key, len(labels)) if labels[c].partition(".")[0] == labels[key]]
    starts = [column for column in namesakes if test(table.cell(0, column))]
    if len(starts) < 2 or min(np.diff([*starts, count])) < 2:
        yield table
        return
    for left, right in pairwise([*starts, count]):
        *above, own = [row[left:right] for row in table.head]
        # A block's ticker may stand over its dates.
        head = [row if any(row[1:]) else ["", row[0], *row[2:]] for row in above] + [own]
        widths = None if table.widths is None else table.widths - left
        yield replace(table, columns=table.columns[left:right], head=head, keys=(0,), widths=widths)


def _dated_rows(table: Table) -> Table:
    """Leave out blank lines, remarks, repeated headers and the footer. Refuse anything else."""
    (key,), dates = table.keys, table.dates
    dated = ~np.isnat(dates.days)[dates.codes]
    if dated.all():
        return _whole(table)
    last = len(table) - 1 - int(dated[::-1].argmax())
    filled = np.any([np.asarray(column.is_valid())[~dated] for column in table.columns], axis=0)
    if filled.sum() > _MOST_REMARKS:
        raise table.error(f"{filled.sum():,} rows have no date like the others. Remove them.")
    for row in map(int, np.flatnonzero(~dated)[filled]):
        cells = table.row(row)
        cell, numbers = cells[key], any(map(is_number, cells))
        if _begins_another(table, row):
            rest = f"{cell!r} and all that follows it, from row {table.lines[row]}"
            table.notes.append(f"Only the first of several tables was read, and not {rest}.")
            dated[row:] = False
            break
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
    rows = slice(dated.sum()) if dated[: dated.sum()].all() else dated
    return _whole(replace(table.keep(rows), dates=dates._replace(codes=dates.codes[rows])))


def _begins_another(table: Table, title: int) -> bool:
    """Whether a title and a header begin another table, rather than the next page or stock."""
    rows = [table.row(row) for row in range(title, min(title + 6, len(table)))]
    first = next((n for n, cells in enumerate(rows) if any(map(is_number, cells[1:]))), 0)
    header = rows[first - 1]
    if first < 2 or not any(header[1:]) or words.find(header, words.TICKERS) is not None:
        return False
    code = table.dates.codes[title + first]
    return bool(np.isnat(table.dates.days[code]) or code in table.dates.codes[:title])


def _whole(table: Table) -> Table:
    """Several short rows are a writer that omits empty cells at the end. One alone is damage."""
    count = len(table.columns)
    named = next((n + 1 for n in reversed(range(count)) if table.label(n)), count)
    short = np.flatnonzero([] if table.widths is None else table.widths < named)
    if len(short) < 3:
        table.check_end(named)
    if len(short) == len(table):
        raise table.error("the header has more cells than any row. Quote names that hold a comma.")
    if len(short) == 1:
        problem = "this row has fewer cells than the header, as if it were cut short"
        raise table.error(f"{problem}. Give it its empty cells, or remove it.", int(short[0]))
    if table.lines[-1] != table.unended:
        return table
    *above, last = as_text(table.columns[-1][-20:]).fill_null("").to_pylist()
    wholes = [re.match(r"\s*(\d+)[.,]\d", cell) for cell in above]
    if len(above) > 2 and last.isdigit() and all(w and len(w[1]) > len(last) for w in wholes):
        raise table.cut_short(len(table) - 1)
    if above and len(last) < min(map(len, above)):
        table.notes.append(f"The file stops at {last!r} without a line end: it may be cut short.")
    return table
