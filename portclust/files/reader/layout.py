"""Which columns hold the prices, and whose they are: wide, long, or one stock's."""

import re
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np

from portclust.errors import DataError
from portclust.files.reader import crsp, factors, words
from portclust.files.reader.axis import TOP
from portclust.files.reader.dates import Dates
from portclust.files.reader.header import read_header
from portclust.files.reader.lookalikes import is_summary, looks_like_one_stock, may_be_fields
from portclust.files.reader.matrix import Matrix, from_long, from_wide
from portclust.files.reader.numbers import (
    holds_decimals,
    holds_whole_numbers,
    holds_words,
    is_blank,
    read_numbers,
)
from portclust.files.reader.owners import check_renamed, find_ticker_column, read_owners
from portclust.files.reader.table import UNNAMED, Table, listed
from portclust.settings.reading import ReadOptions


def read_matrix(table: Table, dates: Dates, options: ReadOptions, *, alone: bool = True) -> Matrix:
    """`alone` is False for one file of several, whose name is then more likely its ticker."""
    if options.returns:  # two returns in a day clash, where the later of two prices would win
        dates = replace(dates, instants=dates.days)
    if (ticker_column := find_ticker_column(table, dates, options.ticker_column)) is not None:
        table = replace(table, keys=(*table.keys, ticker_column))
    columns = _value_columns(table)
    header = read_header(table, columns, options.price_column)

    if header.fields is None:
        assert header.tickers is not None
        if options.price_column:
            raise _which_column(table, header.tickers, f"none is named {options.price_column!r}")
        label = header.tickers[columns[0]]
        in_words = not label.isupper() and not any(map(str.isdigit, label))
        if len(columns) == 1 and in_words and not alone and table.stem != UNNAMED:
            return _wide(table, dates, {columns[0]: table.stem}, options)
        return _wide(table, dates, header.tickers, options, doubt=True)

    if ticker_column is None and header.tickers is not None:
        groups: dict[str, dict[int, str]] = defaultdict(dict)
        for column, ticker in header.tickers.items():
            groups[ticker][column] = header.fields[column]
        chosen = {_price_column(table, fields, options, t): t for t, fields in groups.items()}
        return _wide(table, dates, chosen, options)

    if ticker_column is None:
        owners, tickers = np.zeros(len(table), np.int32), [words.ticker_text(table.stem)]
    else:
        owners, tickers = read_owners(table, dates, ticker_column)
        if not options.ticker_column:
            check_renamed(table, dates, owners, tickers)
        table.notes.append(f"A long table, with tickers in column {table.label(ticker_column)!r}.")
    if crsp.recognises(table, options):
        return crsp.read_matrix(table, dates, tickers, owners, options)
    return _long(table, dates, tickers, owners, header.fields, options)


def _long(
    table: Table,
    dates: Dates,
    tickers: list[str],
    owners: np.ndarray,
    fields: dict[int, str],
    options: ReadOptions,
) -> Matrix:
    """Rows that each hold the fields of one stock."""
    column = _price_column(table, fields, options)
    as_given = options.price_column or options.returns
    powers = {} if as_given else factors.find_factors(table, fields, column)
    values = crsp.quotes(table, column, _numbers(table, [column], options)[:, 0])
    matrix = from_long(table, dates, tickers, owners, values)
    for factor, power in powers.items():
        given = from_long(table, dates, tickers, owners, _numbers(table, [factor], options)[:, 0])
        matrix.values *= factors.filled(given.values) ** power
    return matrix


def _numbers(table: Table, columns: list[int], options: ReadOptions) -> np.ndarray:
    percent = None if not options.returns else 1.0 if "percent" in options.returns else 0.01
    return read_numbers(table, columns, options.decimal, percent=percent)


def _value_columns(table: Table) -> list[int]:
    """The columns that may be prices: not text, row numbers or padding."""
    columns: list[int] = []
    left_out: list[str] = []
    for column in table.others():
        cells, label = table.columns[column], table.label(column)
        if not label and is_blank(cells).all():
            continue
        if _is_counter(table, column):
            left_out += [label] if label else []
        elif holds_words(cells) and not words.is_field(label) and not holds_decimals(cells):
            left_out.append(label or f"column {column + 1}")
        else:
            columns.append(column)
    if not columns:
        raise table.error(
            f"no column holds numbers. Beside the dates: {listed(left_out) or 'none'}."
        )
    if left_out:
        table.notes.append(f"Columns without prices were left out: {listed(left_out)}.")
    return columns


def _is_counter(table: Table, column: int) -> bool:
    """Whole numbers that are named as bookkeeping, or that number the rows ahead of the dates."""
    label, ahead = table.label(column), column < table.keys[0]
    named = words.word(label) in words.BOOKKEEPING or re.match(r"Unnamed: \d", label)
    if not (named or ahead) or not holds_whole_numbers(table.columns[column]):
        return False
    if named or not label:
        return True
    top = [float(cell) for cell in table.cells(column, TOP) if cell]
    return len(top) > 5 and not words.is_field(label) and bool((np.diff(top) > 0).all())


def _price_column(table: Table, fields: dict[int, str], options: ReadOptions, of: str = "") -> int:
    """The column asked for, or else the adjusted close, or else the close."""
    if options.price_column:
        ranks = {c: words.rank(f, [words.word(options.price_column)]) for c, f in fields.items()}
    else:
        ranks = {column: words.rank(field, words.RETURNS) for column, field in fields.items()}
        if not options.returns or set(ranks.values()) == {None}:
            ranks = {column: words.price_rank(field) for column, field in fields.items()}
    claims = sorted((rank, column) for column, rank in ranks.items() if rank is not None)
    if not claims and options.price_column:
        raise _which_column(table, fields, f"none is named {options.price_column!r}")
    if not claims:
        label = next(iter(fields.values()))
        if len(fields) > 1 or words.word(label) in words.OTHER_FIELDS:
            raise _which_column(table, fields, "none is known as a closing price")
        claims = [(0, next(iter(fields)))]
    if len(claims) > 1:
        claims = [
            claim for claim in claims if not is_blank(table.columns[claim[1]]).all()
        ] or claims
    best = [column for rank, column in claims if rank == claims[0][0]]
    field = fields[best[0]]
    if len(best) > 1 and len({fields[column] for column in best}) == 1:
        raise table.error(f"the column {f'{of} {field}'.strip()} is repeated. Keep one.")
    if len(best) > 1:
        raise _which_column(table, fields, "several may be the closing price")
    strangers = [label for label in fields.values() if not words.is_field(label)]
    sure = [f for f in fields.values() if f not in strangers and not words.looks_like_ticker(f)]
    beside_tickers = len(table.keys) == 1 and len(sure) < 2 and 2 * len(strangers) > len(fields)
    if beside_tickers and not options.price_column:
        raise _which_column(table, fields, "this may be one stock or several")
    note = f"{'Returns' if options.returns else 'Prices'} are from the column {field!r}."
    if note not in table.notes:
        table.notes.append(note)
    return best[0]


def _which_column(table: Table, labels: dict[int, str], reason: str) -> DataError:
    return table.error(
        f"its columns of numbers are {listed(list(labels.values()), 20)}, and {reason}. "
        "Name the one that holds the prices with --price-column."
    )


def _wide(
    table: Table, dates: Dates, labels: dict[int, str], options: ReadOptions, *, doubt: bool = False
) -> Matrix:
    """With `doubt`, the labels are only presumed to be tickers."""
    names = {column: words.ticker_text(label) for column, label in labels.items()}
    for column in [column for column, name in names.items() if not name][:1]:
        row = int(is_blank(table.columns[column]).argmin())
        raise table.error(
            "this column has numbers and no name. Name it, or if a number's comma has split it in "
            "two, put the numbers in quotes or separate the cells with semicolons.",
            row,
            column,
        )
    if repeated := [name for name, count in Counter(names.values()).items() if count > 1]:
        raise table.error(f"tickers are repeated: {listed(repeated)}. Keep one column for each.")
    columns = sorted(names, key=names.__getitem__)
    tickers = [names[column] for column in columns]
    if doubt and not options.returns and may_be_fields(tickers):
        # A foreign file has its own words for a missing value, and its own "1.2M".
        plain = read_numbers(table, columns, options.decimal, codes=r"^\D*$|[%KMB]\s*$")
        if looks_like_one_stock(plain):
            raise _which_column(table, labels, "they look like one stock's prices and volume")
    values = _numbers(table, columns, options)
    if doubt:
        if (volume := words.find(tickers, ["volume"])) is not None:
            raise _which_column(
                table, labels, f"{tickers[volume]!r} is no stock (remove it if the others are)"
            )
        place = columns.index(max(columns))
        if is_summary(tickers[place], values, place):
            table.notes.append(f"{tickers.pop(place)!r} sums up the others and was left out.")
            values = np.delete(values, place, axis=1)
        table.notes.append("A wide table, with a column for each ticker.")
    return from_wide(table, dates, tickers, values)
