"""Tables with a row for each ticker: memberships, sectors, holdings and the like."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from portclust._util.text import in_words, listed
from portclust.files.reader import words
from portclust.files.reader.body import rows_where
from portclust.files.reader.cells import holds_whole_numbers, is_blank, is_number
from portclust.files.reader.identifiers import with_whole_ids
from portclust.files.reader.sources import open_table
from portclust.files.reader.table import TOP, Table, is_text, matches
from portclust.settings.reading import FileOptions

Header = tuple[tuple[str, ...], tuple[int, ...]]  # its labels, and the columns that are wanted

# A cell that only a header has. DATE is a stock.
_HEADING = (
    r"^\s*((?i:header|symbol|ticker|description|trade date|ending ?cash)|[Dd]ate|Market Value"
    r"|ClientAccountID|CurrencyPrimary)\s*$"
)


def open_records(source: Any, field: str, options: FileOptions) -> Table:
    """A file or a DataFrame, or a field by ticker in a mapping or a Series."""
    if not isinstance(source, Mapping | pd.Series):
        return open_table(source, options)
    frame = pd.DataFrame(list(source.items()), columns=["ticker", field]).convert_dtypes()
    return replace(open_table(frame, options), name=f"the {field.replace('_', ' ')} by ticker")


def sections(table: Table, fields: Mapping[str, Sequence[str]]) -> list[Table]:
    """A table for each different header that names the fields, each by one of its words.

    The ticker's column and the fields' come first. With no others, there need be no header.
    """
    wanted = [words.each(table.options.ticker_column)[:1] or words.TICKERS, *fields.values()]
    marks = [matches(column, _HEADING) for column in table.columns if is_text(column)]
    headings = set(np.flatnonzero(np.any(marks, axis=0)).tolist())
    rows = [(-1, labels) for labels in table.head]
    rows += [(row, table.row(row)) for row in sorted({*range(len(table))[:TOP], *headings})]
    headers: dict[Header, int] = {}
    section = np.full(len(table) + 1, -1)  # of each row; the spare last one serves as row -1
    for row, labels in rows:
        if headers and any(map(is_number, labels)):
            continue
        columns = [words.find(labels, table.options.ranked(names)) for names in wanted]
        if columns[0] is None and not labels[0]:
            columns[0] = 0  # an index without a name
        found = tuple(column for column in columns if column is not None)
        if len(found) == len(wanted):
            section[row + 1 :] = headers.setdefault((tuple(labels), found), len(headers))
            section[row] = -1
        elif row in headings:
            section[row:] = -1  # the header of some other table
    if not headers:
        top, header = _by_position(table, wanted[0], list(fields))
        headers[header] = section[top:] = 0

    parts = []
    for (names, found), number in headers.items():
        order = [*found, *(column for column in range(len(names)) if column not in found)]
        cells, head = [table.columns[c] for c in order], [[names[c] for c in order]]
        part = replace(table, columns=cells, head=head, keys=(0,)).keep(section[:-1] == number)
        parts.append(rows_where(with_whole_ids(part)))
    return list(filter(len, parts)) or parts[:1]


def read_records(table: Table, fields: Mapping[str, Sequence[str]]) -> tuple[Table, list[str]]:
    """The only section, without its blank lines, remarks and totals, and each row's ticker."""
    table, *more = sections(table, fields)
    if more:
        raise table.error("it holds tables with different headers. Save each on its own.")
    tickers = [words.ticker_text(cell) for cell in table.cells(0)]
    valued = ~np.all([is_blank(column) for column in table.columns[1 : len(fields) + 1]], axis=0)
    last = max((row for row, ticker in enumerate(tickers) if ticker), default=-1)
    if tickers and not valued[-1] and words.looks_like_ticker(tickers[-1]):
        table.check_end(2)
    keep = np.zeros(len(table), bool)
    for row, ticker in enumerate(tickers):
        if not ticker and valued[row] and row < last:
            raise table.error("there is no ticker. Fill it in, or remove the row.", row)
        remark = not valued[row] and (" " in ticker or not any(map(str.isalnum, ticker)))
        keep[row] = bool(ticker) and not remark and words.word(ticker) not in words.TOTALS
    return table.keep(keep), [tickers[row] for row in np.flatnonzero(keep)]


def _by_position(table: Table, tickers: Sequence[str], fields: list[str]) -> tuple[int, Header]:
    """The first row of a table that has no header, and a blank one for it."""
    columns = [n for n, column in enumerate(table.columns) if column.null_count < len(column)]
    if len(columns) == len(fields) + 2 and holds_whole_numbers(table.columns[columns[0]][1:]):
        columns = columns[1:]  # row numbers
    rows = table.head[-1:] or [table.row(row) for row in range(min(TOP, len(table)))]
    top = next((n for n, row in enumerate(rows) if sum(map(bool, row)) > 1), 0)
    if len(columns) == len(fields) + 1:
        columns.sort(key=lambda column: column != words.find(rows[top], tickers))
        ticker, *values = [rows[top][column] for column in columns]
        has_data = any(cell[:1].isdigit() or is_number(cell) for cell in values)
        # Any other name may be another quantity, such as a weight in place of shares.
        numbered = all(label.isdigit() for label in values)
        if numbered if table.head else has_data or words.looks_like_ticker(ticker):
            return top, (("",) * len(rows[top]), tuple(columns))
    # Titles and summaries may stand above the header, which has the most words.
    rows = [*table.head, *map(table.row, range(min(TOP, len(table))))]
    header = max(rows, key=lambda row: sum(not is_number(c) for c in row if c), default=[])
    names, found = ["ticker", *fields], listed([cell[:30] for cell in header if cell])
    problem = f"it must have columns named {in_words(names)}. Found: {found or 'nothing'}."
    raise table.error(f"{problem} {table.how_to_name(*names)}" if table.file else problem)
