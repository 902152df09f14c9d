"""Which of a table's columns hold the prices."""

from dataclasses import replace

import numpy as np

from portclust._util.text import listed
from portclust.errors import DataError
from portclust.files.reader import compustat, crsp, words
from portclust.files.reader.adjustments import adjust
from portclust.files.reader.cells import decimal_mark, is_blank, read_numbers
from portclust.files.reader.layout import Layout
from portclust.files.reader.lookalikes import is_summary, looks_like_one_stock, may_be_fields
from portclust.files.reader.matrix import Matrix
from portclust.files.reader.table import Table


def read_closes(layout: Layout) -> Matrix:
    """The prices, or the returns if those were asked for or are CRSP's."""
    table, options = layout.table, layout.table.options
    if options.returns or crsp.recognises(layout):
        # Two returns in a day clash, where the later of two prices would win.
        table = replace(table, dates=table.dates._replace(instants=table.dates.days))
        layout = replace(layout, table=table)
    if layout.wide:
        return _wide(layout)
    if crsp.recognises(layout):
        return crsp.read_returns(layout)
    columns = [_price_column(table, fields) for fields in layout.groups]
    values = crsp.unsigned(table, columns[0], _numbers(table, columns))
    if layout.ticker_codes is not None:
        values = compustat.per_share(table, columns[0], values[:, 0])
    matrix = layout.matrix(values)
    matrix.currencies = compustat.currencies(layout)
    if layout.ticker_codes is not None and not (options.price_column or options.returns):
        adjust(layout, columns[0], matrix)
    return matrix


def _numbers(table: Table, columns: list[int]) -> np.ndarray:
    if not (kind := table.options.returns):
        return read_numbers(table, columns)
    return read_numbers(table, columns, {"%": 1 if "percent" in kind else 0.01}, crsp.LETTER)


def _price_column(table: Table, fields: dict[int, str]) -> int:
    """The column asked for, or else the adjusted close, or else the close."""
    asked, returns = table.options.price_column, table.options.returns
    ranks = {column: words.price_rank(field) for column, field in fields.items()}
    if asked or (returns and words.find(list(fields.values()), words.RETURNS) is not None):
        names = [words.word(asked)] if asked else words.RETURNS
        ranks = {column: words.rank(field, names) for column, field in fields.items()}
    claims = {column: rank for column, rank in ranks.items() if rank is not None}
    if not claims:
        (column, label), *more = fields.items()
        if asked or more or words.word(label) in words.OTHER_FIELDS:
            raise _which_column(table, fields, "none is known as a closing price")
        claims = {column: 0}
    if len(claims) > 1:
        filled = {c: rank for c, rank in claims.items() if not is_blank(table.columns[c]).all()}
        claims = filled or claims
    best, *equals = [column for column, rank in claims.items() if rank == min(claims.values())]
    if equals and fields[best] == fields[equals[0]]:
        raise table.error(f"the column {table.label(best)} is repeated. Keep one.")
    if equals:
        raise _which_column(table, fields, "several may be the closing price")
    strangers = [label for label in fields.values() if not words.is_field(label)]
    sure = list(filter(words.is_sure_field, fields.values()))
    may_be_wide = len(table.keys) == 1 and len(sure) < 2 and 2 * len(strangers) > len(fields) > 1
    if may_be_wide and not asked:
        raise _which_column(table, fields, "this may be one stock or several")
    kind = "Returns" if returns else "Prices"
    table.notes.append(f"{kind} are from the column {fields[best]!r}.")
    return best


def _which_column(table: Table, labels: dict[int, str], reason: str) -> DataError:
    if asked := table.options.price_column:
        reason = f"none is named {asked!r}"
    decimal_mark(table, list(labels))  # so that the message has that doubt
    return table.error(
        f"its columns of numbers are {listed(list(labels.values()), 20)}, and {reason}. "
        "Name the one that holds the prices with --price-column."
    )


def _wide(layout: Layout) -> Matrix:
    """The labels are only presumed to be tickers."""
    table, tickers, options = layout.table, list(layout.tickers), layout.table.options
    columns = [column for (column,) in layout.groups]
    labels = dict(sorted(item for group in layout.groups for item in group.items()))
    doubtful = may_be_fields(tickers) and not options.returns
    foreign = r"^\D*$|[%KMB]\s*$"  # its own words for a missing value, and its own "1.2M"
    one_stock = doubtful and looks_like_one_stock(read_numbers(table, columns, codes=foreign))
    if one_stock or options.price_column:
        raise _which_column(table, labels, "they look like one stock's prices and volume")
    if words.find(tickers, ["volume"]) is not None:
        raise _which_column(table, labels, "'Volume' is no stock (remove it if the others are)")
    values, last = _numbers(table, columns), columns.index(max(columns))
    if is_summary(tickers[last], values, last):
        table.notes.append(f"{tickers.pop(last)!r} sums up the others and was left out.")
        values = np.delete(values, last, axis=1)
    return replace(layout, tickers=tickers).matrix(values)
