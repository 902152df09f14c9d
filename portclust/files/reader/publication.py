"""Point-in-time dates: a figure is known from its publication, not from the end of its period."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from portclust.files.reader import words
from portclust.files.reader.dates import days_in, is_date, read_dates
from portclust.files.reader.layout import Layout, read_layout
from portclust.files.reader.table import TOP, Dates, Table, as_text, distinct

UNPUBLISHED = "Rows without a publication date were left out"
_PUBLISHED = words.spaced("""
    published publisheddate publishdate publicationdate publicdate rdq filed filingdate fillingdate
    datefiled accepteddate datekey anndate fanndate anndats announcementdate releasedate
    reporteddate availabledate
""")


def point_in_time_layout(table: Table) -> Layout:
    """The table's layout, with each row dated by the later of its own date and its publication.

    A row without a publication date is never known. Nor is one that comes out with or after a
    later period's, since it would replace a newer figure.
    """
    names = ["published"] if "published" in table.options.columns else _PUBLISHED
    columns = [c for c in table.others() if words.word(table.label(c)) in names]
    if not columns:
        _refuse_later_dates(table)
        return read_layout(table)

    period = table.days()
    known = np.fmax.reduce([days_in(table, column) for column in columns])
    if (unpublished := np.isnat(known)).all():
        raise table.error("it holds no date. Fill it in, or remove it.", column=columns[0])
    if unpublished.any():
        table.notes.append(f"{UNPUBLISHED}: {unpublished.sum():,}.")
    known = np.maximum(known, period)
    layout = read_layout(_without(table, columns))

    ticker_codes = np.zeros(len(table), int) if layout.ticker_codes is None else layout.ticker_codes
    rows = pd.DataFrame({"owner": ticker_codes, "known": known, "period": period})[~unpublished]
    rows = rows.sort_values(["known", "period"], ascending=[True, False])
    keep = np.zeros(len(table), bool)
    keep[rows.index[rows["period"] == rows.groupby("owner")["period"].cummax()]] = True
    days, codes = np.unique(known[keep], return_inverse=True)
    table = replace(layout.table.keep(keep), dates=Dates(codes, days, days))
    return replace(
        layout,
        table=table,
        ticker_codes=None if layout.ticker_codes is None else ticker_codes[keep],
    )


def _without(table: Table, columns: list[int]) -> Table:
    """With these columns emptied, since a date such as 20240131 would pass for a value."""
    empty = pa.chunked_array([pa.nulls(len(table), pa.string())])
    cells = [empty if n in columns else column for n, column in enumerate(table.columns)]
    head = [["" if n in columns else label for n, label in enumerate(row)] for row in table.head]
    return replace(table, columns=cells, head=head)


def _refuse_later_dates(table: Table) -> None:
    """A second date of unknown meaning may be the publication, unless the user chose the first."""
    for column in [] if table.options.date_column else table.others():
        cells = table.columns[column]
        if pa.types.is_floating(cells.type) or not len(top := cells[:TOP].drop_null()):
            continue
        if is_date(str(top[0])) and all(map(is_date, distinct(as_text(top))[1].to_pylist())):
            dates = read_dates(replace(table, ambiguities={}), cells)
            if (dates.days[dates.codes] > table.days()).any():
                naming = f", or name only the date. {table.how_to_name('date', 'published')}"
                raise table.error(
                    "these dates are later than the rows' own. If they tell when the values came "
                    "out, name the column 'published'. If not, remove it"
                    + (naming if table.file else "."),
                    column=column,
                )
