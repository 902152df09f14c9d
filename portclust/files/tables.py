"""A user's own numbers by date and ticker: a signal, market values, a score."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from portclust._util.text import listed
from portclust.errors import DataError, SettingsError, suggest
from portclust.files.clean_frames import already_clean
from portclust.files.periods import dated_at_ends
from portclust.files.reader import words
from portclust.files.reader.body import dated
from portclust.files.reader.cells import is_blank, read_numbers
from portclust.files.reader.layout import Layout
from portclust.files.reader.matrix import Matrix, join
from portclust.files.reader.publication import UNPUBLISHED, point_in_time_layout
from portclust.files.reader.sources import open_tables
from portclust.files.reader.table import Table, distinct, is_text
from portclust.settings.reading import FileOptions

MULTIPLES = {"k": 1e3, "m": 1e6, "b": 1e9, "t": 1e12}

_ROLES = ("date", "published", "ticker", "value")
_BOOLEANS = {
    **dict.fromkeys(words.spaced("true t yes y x 1 1.0 wahr vrai verdadero vero waar"), 1.0),
    **dict.fromkeys(words.spaced("false f no n 0 0.0 falsch faux falso onwaar"), 0.0),
}


def read_table(source: Any, tickers: Sequence[str], **options: Any) -> pd.DataFrame:
    """A point-in-time table of `data`: dates by those of `tickers` that it has, NaN for no value.

    The source is wide or long, at any frequency. True and false are 1 and 0. Dates stay as they are
    written, unless `dated` is "start" or the table has a later publication date. The rows that
    were left out for want of one are noted in `attrs["notes"]`.
    """
    settings = FileOptions(**options).of(source)
    if matrix := already_clean(source, settings):
        return by_ticker(matrix, tickers)
    for role in settings.columns.keys() - set(_ROLES):
        raise SettingsError(f"{source}: a column cannot be '{role}'. {suggest(role, _ROLES)}")
    matrices = []
    for table in dated(open_tables(source, settings)):
        layout = point_in_time_layout(with_booleans(table))
        owner, stem = words.match([layout.tickers[0], table.stem], tickers)
        if len(layout.tickers) == 1 and stem and not owner:  # AAPL.csv, with a column PE
            layout = replace(layout, tickers=[stem])
        try:
            matrices.append(read_values(layout))
        except DataError as error:
            if not (layout.wide and table.file) or any(words.match(layout.tickers, tickers)):
                raise
            remedy = table.how_to_name("date", "ticker", "value")  # It is long, not wide.
            raise DataError(f"{error} Or does a column hold the tickers? {remedy}") from None
    matrix = join(matrices)
    values = by_ticker(dated_at_ends(matrix, settings.dated or "end"), tickers)
    values.attrs["notes"] = [note for note in matrix.notes if UNPUBLISHED in note]
    return values


def read_values(layout: Layout) -> Matrix:
    """The one number that a table has for each date and ticker."""
    asked, columns = layout.table.options.price_column, []
    for fields in layout.groups:
        chosen = [c for c, name in fields.items() if words.word(name) == words.word(asked or name)]
        if len(chosen) != 1:
            raise layout.table.error(
                f"its columns of numbers are {listed(list(fields.values()))}. Keep only the one "
                f"that is wanted, or say which it is. "
                + layout.table.how_to_name("date", "ticker", "value")
            )
        columns += chosen
    return layout.matrix(read_numbers(layout.table, columns, {"%": 0.01, **MULTIPLES}))


def with_booleans(table: Table) -> Table:
    """Columns of true and false, or yes and no, as 1 and 0."""
    columns = list(table.columns)
    for number in table.others():
        column, label = columns[number], table.label(number)
        if not is_text(column) or words.word(label) in words.TICKERS[: words.SURE_TICKERS]:
            continue
        if _spelled(column[:100].unique()).issubset(_BOOLEANS):
            codes, cells = distinct(column)
            if (spelled := _spelled(cells)) and spelled.issubset(_BOOLEANS):
                booleans = [_BOOLEANS.get(str(cell).strip().lower()) for cell in cells.to_pylist()]
                columns[number] = pa.chunked_array([pa.array(booleans, pa.float64()).take(codes)])
    return replace(table, columns=columns)


def _spelled(cells: pa.Array) -> set[str]:
    return {cell.strip().lower() for cell in cells.filter(~is_blank(cells)).to_pylist()}


def by_ticker(matrix: Matrix, tickers: Sequence[str]) -> pd.DataFrame:
    """The columns that stand for one of `tickers`, in their order and spelling."""
    columns: dict[str, int] = {}
    tickers = list(tickers)
    for column, ticker in enumerate(words.match(matrix.tickers, tickers)):
        if ticker is None or (ticker != matrix.tickers[column] and ticker in matrix.tickers):
            continue
        if columns.setdefault(ticker, column) != column:
            both = f"{matrix.tickers[columns[ticker]]} and {matrix.tickers[column]}"
            raise matrix.error(f"both {both} may stand for {ticker}. Keep one.")
    if not columns:
        raise matrix.error(
            f"it has {listed(matrix.tickers, 6)}, and none is a ticker of the prices "
            f"({listed(tickers, 6)}). Spell them alike, or name the tickers' column after "
            "the file's name: 'FILE:date=COLUMN,ticker=COLUMN,value=COLUMN'."
        )
    found = [ticker for ticker in tickers if ticker in columns]
    values = matrix.values.take([columns[ticker] for ticker in found], axis=1)
    if (infinite := np.isinf(values)).any():
        row, column = np.argwhere(infinite)[0]
        raise matrix.error(
            f"{found[column]} is infinite on {matrix.days[row]}. Correct it, or leave it empty."
        )
    return pd.DataFrame(values, matrix.index(), found, copy=False)
