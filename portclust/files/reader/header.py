"""What the header says of each column: whose it is, and which field."""

import re

from portclust.files.reader import words
from portclust.files.reader.table import Table

_FIELD = (
    r"(?P<field>adj(?:usted)?[ ._]?close|adjusted|close|open|high|low|volume|price|px_last"
    r"|dividends|stock splits|capital gains|tot return ind|market value|turnover by volume)"
)
_JOINED = [  # AAPL.Close, Close_AAPL, ('Close', 'AAPL')
    re.compile(rf"(?i)[(']*{first}[ ._:|,'-]+{second}[')]*")
    for first, second in [("(?P<ticker>.+?)", _FIELD), (_FIELD, "(?P<ticker>.+?)")]
]
_QUALIFIERS = {"adj", "adjusted", "prev", "previous"}
_BARS = {"o": "open", "h": "high", "l": "low", "c": "close", "v": "volume"}
_DATATYPES = {"RI": "total return index", "P": "price", "PI": "price", "UP": "last"}
_TYPED = re.compile(r"(\S+)\(([A-Z]{1,4})(?:#\w)?\)(?:~.+)?")  # U:IBM(RI)

Labels = dict[int, str]  # by column
Header = tuple[Labels, Labels]


def read_header(table: Table, columns: list[int]) -> Header:
    """Tickers and fields, picked from among titles, groups and units.

    Without fields the table is wide. Without tickers it is long, or one stock's.
    """
    price_column = table.options.price_column
    rows = [_unnumbered(row) for row in table.head if any(row[column] for column in columns)]
    if not rows:
        if len(columns) > 1:
            raise table.error("there is no header. Add a first row that names each column.")
        return {}, dict.fromkeys(columns, "price")

    ranked = sorted(rows, key=lambda row: _header_score(table, row, columns))[::-1]
    names = ranked[0]
    if set("ohlc") <= set(names) and not price_column:
        return {}, {column: _BARS.get(names[column], names[column]) for column in columns}
    if len(table.keys) == 1:
        typed = next(filter(None, (_typed(row, columns, price_column) for row in ranked)), None)
        if joined := typed or _unjoined(names, columns, price_column):
            return joined
    fields = [row for row in rows if _names_fields([row[c] for c in columns], price_column)]
    row = names if names in fields or not fields else fields[-1]
    labels = {column: row[column] for column in columns}
    if len(table.keys) > 1:
        return {}, labels
    if not fields:
        return labels, {}

    labels = labels if row is names else _spread(row, columns)
    others = [other for other in ranked if other is not row]
    ticker_rows = [
        _spread(other, columns) for other in others if _names_tickers(table, other, columns)
    ]
    repeated = len(set(labels.values())) < len(labels)
    for owner in ticker_rows:
        if all(owner.values()) and (len(set(owner.values())) > 1) == repeated:
            return owner, labels
    return {}, labels


def _unnumbered(row: list[str]) -> list[str]:
    """pandas renames the second `Close` of a header to `Close.1`."""
    fields = set(filter(words.is_field, row))
    stems = [re.sub(r"\.\d+$", "", label) for label in row] if fields else row
    return [stem if stem in fields else label for stem, label in zip(stems, row, strict=True)]


def _header_score(table: Table, row: list[str], columns: list[int]) -> tuple[bool, bool, int, bool]:
    """How good a row's claim is to be the one that tells the columns apart."""
    labels, corner = {row[column] for column in columns} - {""}, words.word(row[table.keys[0]])
    units = all(map(words.UNIT.fullmatch, labels))
    tickers = len(labels) == len(columns) and corner in words.TICKERS[: words.SURE_TICKERS]
    return not units, tickers, len(labels), corner in words.DATES


def _names_tickers(table: Table, row: list[str], columns: list[int]) -> bool:
    """Not a row of units, nor a remark such as `Source, Bloomberg`."""
    corner = words.word(row[table.keys[0]])
    labels = [row[column] for column in columns if row[column]]
    remark = corner not in ("", *words.TICKERS, *words.DATES) and len(set(labels)) < 2
    return not remark and not all(map(words.UNIT.fullmatch, labels))


def _spread(row: list[str], columns: list[int]) -> Labels:
    """A label over a group of columns is often written only over the first."""
    label = ""
    return {column: (label := row[column] or label) for column in columns}


def _names_fields(labels: list[str], price_column: str | None) -> bool:
    """LOW, OPEN and NAV are also tickers, so they count only beside a word that is not."""
    named = set(labels) - {""}
    spelled = set(map(words.word, named))
    if {"prc", "ret"} <= spelled or (price_column and words.word(price_column) in spelled):
        return True
    fields = [label for label in named if words.is_field(label)]
    closes = [label for label in fields if words.word(label) not in words.OTHER_FIELDS]
    if any(words.word(label) not in (*words.VAGUE_CLOSES, *words.RETURNS) for label in closes):
        return True
    if len(named) == 1:
        return bool(closes) or spelled == {"volume"}
    sure = list(filter(words.is_sure_field, fields))
    volume = "volume" in map(words.word, sure)
    return bool(sure) and 2 * len(fields) > len(named) and bool(closes or volume or fields[2:])


def _typed(row: list[str], columns: list[int], price_column: str | None) -> Header | None:
    """Tickers and fields from labels that all end in a datatype's code, as Datastream's do."""
    found = {column: match for column in columns if (match := _TYPED.fullmatch(row[column]))}
    if len(found) < len(columns) or _DATATYPES.keys().isdisjoint(m[2] for m in found.values()):
        return None
    meanings = {} if price_column else _DATATYPES
    tickers = {column: match[1] for column, match in found.items()}
    return tickers, {column: meanings.get(m[2], m[2]) for column, m in found.items()}


def _unjoined(row: list[str], columns: list[int], price_column: str | None) -> Header | None:
    """Tickers and fields from labels that each hold both."""
    closes = [words.word(price_column or "close"), *words.CLOSES]
    for pattern in _JOINED:
        found = {c: match for c in columns if (match := pattern.fullmatch(row[c]))}
        tickers = {column: match["ticker"] for column, match in found.items()}
        fields = {column: match["field"] for column, match in found.items()}
        known = set(tickers.values())
        if len(found) < min(2, len(columns)) or any(words.price_rank(row[c]) for c in found):
            continue  # `4. close` and `Last Price` are fields as a whole
        rest = set(columns) - set(found)
        if found and any(words.word(row[column]) in closes for column in rest):
            continue  # HIGH_1 and LOW_1, beside a close
        for column in rest:  # another field of one of them, or a plain ticker
            if row[column] in known or known.isdisjoint(re.split(r"[ ._:|]", row[column])):
                tickers[column], fields[column] = row[column], "price"
        qualified = _QUALIFIERS.intersection(map(words.word, tickers.values()))
        if not qualified and not any(map(words.is_sure_field, tickers.values())):  # Open Price
            return tickers, fields
    return None
