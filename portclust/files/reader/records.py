"""Tables with a row for each ticker: memberships, sectors, holdings and the like."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from portclust.files.reader import words
from portclust.files.reader.axis import TOP
from portclust.files.reader.frames import from_pandas
from portclust.files.reader.numbers import holds_whole_numbers, is_blank, is_number
from portclust.files.reader.sources import open_table
from portclust.files.reader.table import Table, as_text, listed
from portclust.settings.reading import ReadOptions


def read_records(
    source: Any, what: str, fields: Mapping[str, Sequence[str]], options: ReadOptions
) -> tuple[Table, list[str]]:
    """A table of the ticker's column and then each field's, and its tickers.

    `fields` gives the words that may head each field. A table with no other columns than these
    may call them anything, or have no header.
    """
    if isinstance(source, Mapping):
        source = pd.Series(list(source.values()), list(map(str, source)), dtype=object)
    if isinstance(source, pd.Series):
        frame = pd.DataFrame({"ticker": source.index, next(iter(fields.values()))[0]: source.array})
        table = from_pandas(frame, f"the {what}", what)
    else:
        table = open_table(source, options.sheet)
    names = [words.word(options.ticker_column)] if options.ticker_column else words.TICKERS
    wanted = [names, *fields.values()]
    start, labels, columns = _by_name(table, wanted) or _by_position(table, wanted, what, fields)
    table = replace(
        table,
        columns=[table.columns[column] for column in columns],
        head=[[labels[column] for column in columns]],
        keys=(0,),
    ).keep(slice(start, None))
    return _filled_rows(table)


def match(given: Iterable[str], tickers: Iterable[str]) -> list[str | None]:
    """Each given ticker as `tickers` spells it, or None. An exact match comes first."""
    exact = set(tickers)
    loose = {words.ticker_key(ticker): ticker for ticker in sorted(exact)}
    return [ticker if ticker in exact else loose.get(words.ticker_key(ticker)) for ticker in given]


def _by_name(table: Table, wanted: list[Sequence[str]]) -> tuple[int, list[str], list[int]] | None:
    """The first row of data, the header, and the wanted columns."""
    headers = [(0, row) for row in table.head]
    headers += [(row + 1, table.row(row)) for row in range(min(TOP, len(table)))]
    for start, labels in headers:
        columns = [words.find(labels, names) for names in wanted]
        if columns[0] is None and not labels[0]:
            columns[0] = 0  # an index without a name
        if None not in columns:
            return start, labels, [column for column in columns if column is not None]
    return None


def _by_position(
    table: Table, wanted: list[Sequence[str]], what: str, fields: Iterable[str]
) -> tuple[int, list[str], list[int]]:
    columns = [n for n, column in enumerate(table.columns) if column.null_count < len(column)]
    if len(columns) == len(wanted) + 1 and holds_whole_numbers(table.columns[columns[0]][1:]):
        columns = columns[1:]  # row numbers
    rows = [table.row(row) for row in range(min(TOP, len(table)))]
    top = next((n for n, row in enumerate(rows) if sum(map(bool, row)) > 1), 0)
    first = table.head[-1] if table.head else rows[top] if rows else []
    if len(columns) == len(wanted):
        ticker = words.find(first, wanted[0])
        columns.sort(key=lambda column: column != ticker)
        values = [first[column] for column in columns[1:]]
        has_data = any(cell[:1].isdigit() or is_number(cell) for cell in values)
        if not table.head and (has_data or words.looks_like_ticker(first[columns[0]])):
            return top, [""] * len(first), columns
        # Any other name may be another quantity, such as a weight in place of shares.
        if table.head and all(label.isdigit() for label in values):
            return 0, [""] * len(first), columns
    names = ["ticker", *fields]
    raise table.error(
        f"the {what} must have columns named {', '.join(names[:-1])} and {names[-1]}. "
        f"Found: {listed([cell[:30] for cell in first if cell]) or 'nothing'}."
    )


def _filled_rows(table: Table) -> tuple[Table, list[str]]:
    """Without blank lines, repeated headers, remarks and totals."""
    tickers = [words.ticker_text(cell or "") for cell in as_text(table.columns[0]).to_pylist()]
    valued = ~np.all([is_blank(column) for column in table.columns[1:]], axis=0)
    last = max((row for row, ticker in enumerate(tickers) if ticker), default=-1)
    if tickers and not valued[-1] and words.looks_like_ticker(tickers[-1]):
        table.check_end(2)
    keep = np.zeros(len(table), bool)
    for row, ticker in enumerate(tickers):
        if not ticker and valued[row] and row < last:
            raise table.error("there is no ticker. Fill it in, or remove the row.", row)
        header = ticker == table.head[0][0] and table.row(row) == table.head[0]
        total = words.word(ticker) in ("total", "totals", "grandtotal", "accounttotal")
        remark = not valued[row] and (" " in ticker or not any(map(str.isalnum, ticker)))
        keep[row] = bool(ticker) and not (header or total or remark)
    return table.keep(keep), [tickers[row] for row in np.flatnonzero(keep)]
