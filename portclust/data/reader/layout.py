"""Which columns hold the prices, and whose they are: wide, long, or one stock's."""

from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np

from portclust.data.reader import crsp, words
from portclust.data.reader.dates import Dates
from portclust.data.reader.header import read_header
from portclust.data.reader.lookalikes import is_summary, looks_like_one_stock, may_be_fields
from portclust.data.reader.numbers import holds_whole_numbers, holds_words, is_blank, read_numbers
from portclust.data.reader.panel import Panel, from_long, from_wide
from portclust.data.reader.table import Table, as_text, distinct, listed, matches
from portclust.errors import DataError
from portclust.settings.reading import ReadOptions


def read_panel(table: Table, dates: Dates, options: ReadOptions, *, alone: bool = True) -> Panel:
    """`alone` is False for one file of several, whose name is then more likely its ticker."""
    if options.returns:  # two returns in a day clash, where the later of two prices would win
        dates = replace(dates, instants=dates.days)
    if (ticker_column := _ticker_column(table, dates, options.ticker_column)) is not None:
        table = replace(table, keys=(*table.keys, ticker_column))
    columns = _value_columns(table)
    header = read_header(table, columns, options.price_column)

    if header.fields is None:
        assert header.tickers is not None
        if options.price_column:
            raise _which_column(table, header.tickers, f"none is named {options.price_column!r}")
        label = header.tickers[columns[0]]
        if len(columns) == 1 and not alone and not label.isupper() and label.isalpha():
            return _wide(table, dates, {columns[0]: table.stem}, options)
        return _wide(table, dates, header.tickers, options, doubt=True)

    if ticker_column is None and header.tickers is not None:
        groups: dict[str, dict[int, str]] = defaultdict(dict)
        for column, ticker in header.tickers.items():
            groups[ticker][column] = header.fields[column]
        chosen = {_price_column(table, fields, options, t): t for t, fields in groups.items()}
        return _wide(table, dates, chosen, options)
    if ticker_column is None:
        column = _price_column(table, header.fields, options)
        return _wide(table, dates, {column: table.stem}, options)

    owners, tickers = _owners(table, ticker_column)
    table.notes.append(f"A long table, with tickers in column {table.label(ticker_column)!r}.")
    if crsp.recognises(table, options):
        return crsp.read_panel(table, dates, tickers, owners, options)
    column = _price_column(table, header.fields, options)
    values = crsp.quotes(table, column, _numbers(table, [column], options)[:, 0])
    return from_long(table, dates, tickers, owners, values)


def _numbers(table: Table, columns: list[int], options: ReadOptions) -> np.ndarray:
    percent = None if not options.returns else 1.0 if "percent" in options.returns else 0.01
    return read_numbers(table, columns, options.decimal, percent=percent)


def _ticker_column(table: Table, dates: Dates, wanted: str | None) -> int | None:
    """In a wide table ID or RIC is a ticker, so the cells must agree with the label."""
    others = table.others()
    names = [words.word(wanted)] if wanted else words.TICKERS
    claims = sorted(
        (rank, column)
        for row in table.head
        for column in others
        if (rank := words.rank(row[column], names)) is not None
    )
    if wanted and not claims:
        raise table.error(f"no column is named {wanted!r} (--ticker-column).")
    repeats = len(dates.days) < len(table)
    for _, column in claims:
        cells = table.columns[column]
        if wanted or not words.looks_like_ticker(table.label(column)) or holds_words(cells):
            return column
        if holds_whole_numbers(cells) and (repeats or len(cells.unique()) == 1):
            return column
    if 3 * len(dates.days) > 2 * len(table):
        return None
    unnamed = [c for c in others if not table.label(c) and holds_whole_numbers(table.columns[c])]
    texts = [column for column in others if holds_words(table.columns[column])]
    found = [c for c in texts or unnamed if 1 < len(table.columns[c].unique()) < len(table)]
    return found[0] if len(found) == 1 else None


def _owners(table: Table, column: int) -> tuple[np.ndarray, list[str]]:
    """Each row's position among the sorted tickers. A ticker's commonest spelling stands."""
    codes, cells = distinct(table.columns[column])
    spelled = [words.ticker_text(cell or "") for cell in as_text(cells).to_pylist()]
    if "" in spelled:
        row = int(np.argmax(codes == spelled.index("")))
        raise table.error("there is no ticker. Fill it in, or remove the row.", row, column)
    keys = [words.ticker_key(ticker) for ticker in spelled]
    usual = dict(zip(keys, spelled, strict=True))
    if len(usual) < len(set(spelled)):
        usual = {keys[code]: spelled[code] for code in np.argsort(np.bincount(codes))}
        merged = sorted(set(spelled) - set(usual.values()))
        table.notes.append(f"Taken as other spellings of a ticker: {listed(merged)}.")
    tickers = sorted(usual.values())
    position = {ticker: place for place, ticker in enumerate(tickers)}
    return np.array([position[usual[key]] for key in keys], np.int32)[codes], tickers


def _value_columns(table: Table) -> list[int]:
    """The columns that may be prices: not text, row numbers or padding."""
    columns, texts = [], []
    for column in table.others():
        cells, label = table.columns[column], table.label(column)
        if not label and is_blank(cells).all():
            continue
        counter = words.word(label) in words.BOOKKEEPING or (not label and column < table.keys[0])
        if counter and holds_whole_numbers(cells) and not words.looks_like_ticker(label):
            continue
        # Text where prices belong is kept, to be refused by its first cell.
        if holds_words(cells) and not words.is_field(label):
            priced = matches(as_text(cells[:100]), r"^\D{0,4}\d+([.,]\d+)?[^\d:/.-]*$").mean() > 0.5
            if not (priced and words.looks_like_ticker(label)):
                texts.append(label or f"column {column + 1}")
                continue
        columns.append(column)
    if not columns:
        raise table.error(f"no column holds numbers. Beside the dates: {listed(texts) or 'none'}.")
    if texts:
        table.notes.append(f"Columns without numbers were left out: {listed(texts)}.")
    return columns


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
    beside_tickers = len(fields) - 1 == len(strangers) > 1 and len(table.keys) == 1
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
) -> Panel:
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
        place = columns.index(max(columns))
        if is_summary(tickers[place], values, place):
            table.notes.append(f"{tickers.pop(place)!r} sums up the others and was left out.")
            values = np.delete(values, place, axis=1)
        table.notes.append("A wide table, with a column for each ticker.")
    return from_wide(table, dates, tickers, values)
