"""Columns that the user has named, as in `export.csv:ticker=Symbool,shares=Aantal`."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from portclust._util.text import listed
from portclust.files.reader import words
from portclust.files.reader.table import TOP, Table, is_text


def with_named_columns(table: Table) -> Table:
    """Head each named column by its role, as `shares (Aantal)`, so that any reader knows it."""
    named = table.options.columns
    if not named:
        return table
    header, places = _header(table)
    roles = set(map(words.word, named))
    labels = {c: f"other {old}" for c, old in enumerate(header) if words.word(old) in roles}
    for role, column in zip(named, places, strict=True):
        if places.count(column) > 1:
            raise table.error(f"the column {header[column]!r} is named twice. Give it one role.")
        both = f"{role} ({header[column]})"
        labels[column] = both if words.word(both) == words.word(role) else role

    # A text file's header is still among its rows, perhaps once for each page.
    head, columns = [list(row) for row in table.head], list(table.columns)
    for column, label in labels.items():
        for row in head:
            row[column] = label if row[column] == header[column] else row[column]
        if not head and is_text(cells := columns[column]):
            is_heading = pc.equal(pc.utf8_trim_whitespace(cells), header[column])
            columns[column] = pc.if_else(is_heading, pa.scalar(label, cells.type), cells)
    return replace(table, head=head, columns=columns)


def _header(table: Table) -> tuple[list[str], list[int]]:
    """The first row that has all the headings, and the column of each."""
    headings = list(table.options.columns.values())
    rows = table.head or [table.row(row) for row in range(min(TOP, len(table)))]
    candidates = [(row, [_position(row, heading) for heading in headings]) for row in rows]
    header, places = max(
        candidates,
        key=lambda found: (-found[1].count(None), sum(map(bool, found[0])) > 1),
        default=([], [None] * len(headings)),
    )
    for heading, place in zip(headings, places, strict=True):
        if place is None:
            found = listed([cell[:30] for cell in header if cell], 20) or "nothing"
            raise table.error(f"no column is headed {heading!r}. Found: {found}.")
    return header, [place for place in places if place is not None]


def _position(row: list[str], heading: str) -> int | None:
    """An exact match comes first, since `Value (EUR)` and `Value (USD)` are one word."""
    for spell in (str.casefold, words.word):
        if (wanted := spell(heading)) and wanted in (spelled := list(map(spell, row))):
            return spelled.index(wanted)
    return None
