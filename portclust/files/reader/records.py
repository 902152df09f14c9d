"""Tables with a row for each ticker: memberships, sectors, holdings and the like."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from portclust.files.reader import words
from portclust.files.reader.axis import TOP
from portclust.files.reader.body import rows_where
from portclust.files.reader.frames import from_pandas
from portclust.files.reader.numbers import holds_whole_numbers, is_blank, is_number
from portclust.files.reader.owners import with_whole_ids
from portclust.files.reader.sources import open_table
from portclust.files.reader.table import Table, as_text, is_text, listed, matches
from portclust.settings.reading import FileOptions

Fields = Mapping[str, Sequence[str]]  # each field's name, and the words that may head it

_HEADING = r"(?i)^\s*(header|symbol|ticker|description|(trade )?date)\s*$"


def open_records(source: Any, what: str, fields: Fields, options: FileOptions) -> Table:
    """A file or a DataFrame, or the first field by ticker in a mapping or a Series."""
    if isinstance(source, Mapping):
        source = pd.Series(list(source.values()), list(map(str, source)), dtype=object)
    if not isinstance(source, pd.Series):
        return open_table(source, options)
    frame = pd.DataFrame({"ticker": source.index, next(iter(fields.values()))[0]: source.array})
    return from_pandas(frame, f"the {what}", what)


def sections(table: Table, what: str, fields: Fields, options: FileOptions) -> list[Table]:
    """The rows under each header that names the fields, with the ticker's column and theirs first.

    A table with no other columns than these may have no header.
    """
    asked = [words.word(name) for name in (options.ticker_column or "").split(",") if name]
    wanted = [asked[:1] or words.TICKERS, *fields.values()]
    marked = [np.flatnonzero(matches(c, _HEADING)) for c in table.columns if is_text(c)]
    headings = set(np.concatenate([[], *marked]).astype(int).tolist())
    rows = [(0, labels) for labels in table.head]
    rows += [(row + 1, table.row(row)) for row in sorted({*range(len(table))[:TOP], *headings})]
    found: list[tuple[int, list[str], list[int] | None]] = []
    for start, labels in rows:
        columns = words.find_all(labels, wanted)
        if columns or (start - 1 in headings and not any(map(is_number, labels))):
            found.append((start, labels, columns))
    if not any(columns for *_, columns in found):
        found = [_by_position(table, wanted, what, fields)]

    parts = []
    stops = [max(0, start - 1) for start, *_ in found[1:]] + [len(table)]
    for (start, labels, columns), stop in zip(found, stops, strict=True):
        if columns:
            order = columns + [column for column in range(len(labels)) if column not in columns]
            cells, head = [table.columns[c] for c in order], [[labels[c] for c in order]]
            part = replace(table, columns=cells, head=head, keys=(0,)).keep(slice(start, stop))
            parts.append(rows_where(with_whole_ids(part, 0, asked[1:]), options))
    return parts


def stacked(parts: list[Table]) -> Table:
    """Sections as one table, if their header is the same."""
    for other in [part for part in parts if part.head != parts[0].head][:1]:
        line = other.lines[0] - 1 if len(other) else "the last"
        raise other.error(f"a different header begins in row {line}. Save each table on its own.")
    pieces = zip(*(part.columns for part in parts), strict=True)
    columns = [
        pa.chunked_array([c for p in piece for c in p.chunks], piece[0].type) for piece in pieces
    ]
    widths = None if parts[0].widths is None else np.concatenate([part.widths for part in parts])
    lines = np.concatenate([part.lines for part in parts])
    return replace(parts[0], columns=columns, lines=lines, widths=widths)


def tickers_of(table: Table, fields: int) -> tuple[Table, list[str]]:
    """A section without its blank lines, remarks and totals, and each row's ticker."""
    tickers = [words.ticker_text(cell or "") for cell in as_text(table.columns[0]).to_pylist()]
    valued = ~np.all([is_blank(column) for column in table.columns[1 : fields + 1]], axis=0)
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
