"""Who was in an index, and when."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from portclust.files.reader import words
from portclust.files.reader.body import dated
from portclust.files.reader.cells import holds_words, is_blank
from portclust.files.reader.dates import is_date, may_be_date, read_dates
from portclust.files.reader.identifiers import with_ticker_column
from portclust.files.reader.layout import read_layout
from portclust.files.reader.matrix import Matrix, from_long, join
from portclust.files.reader.records import read_records
from portclust.files.reader.sources import open_table
from portclust.files.reader.table import TOP, Column, Table, as_text, is_text, matches
from portclust.files.reader.words import spaced, ticker_key
from portclust.files.tables import read_values, with_booleans
from portclust.settings.reading import FileOptions

_FIELDS = {
    "start": spaced("""
        start startdate from fromdate datefrom begin begindate added dateadded addeddate entry
        entrydate joined mbrstartdt in
    """),
    "end": spaced("""
        end enddate ending to todate dateto thru until removed dateremoved removeddate exit
        exitdate left mbrenddt out
    """),
}
_LAST_DAYS = spaced("mbrenddt ending thru")  # CRSP's and Compustat's ends are part of the spell.
_STILL_IN = r"(?i)^\s*(present|current|now|today|active|ongoing)\s*$"
_LISTS = spaced("tickers symbols members constituents components")
_FLAGS = re.compile(r"(is)?(member(ship)?|constituent|included|active)|in(index|universe|sp\d+)?")
_FORMS = (
    "Give spells (ticker, start, end), all the members on each date (date, ticker), or true and "
    "false by date and ticker."
)


def read_membership(source: Any, **options: Any) -> pd.DataFrame:
    """Point-in-time index membership: a row of `ticker`, `start` and `end` for each spell.

    The source holds such spells, or all the members on each of some dates, or true and false by
    date and ticker. What is said on a date holds until the next.

    The end is not part of a spell, and is NaT while the stock is still a member. A start of NaT
    means since before the records begin.
    """
    settings = FileOptions(**options).of(source)
    if isinstance(source, Mapping):  # of dates to lists of tickers
        source = pd.DataFrame({"date": list(source), "tickers": list(source.values())})
    table = open_table(source, settings)
    if _holds_spells(table):
        spells = _written_spells(*read_records(table, _FIELDS))
    else:
        spells = _spells_of(join([_members(body) for body in dated([table])]))
    if spells.empty:
        raise table.error("there are no spells of membership in it.")
    return spells.drop_duplicates().sort_values(["ticker", "start"], ignore_index=True)


def _holds_spells(table: Table) -> bool:
    """Also true of a table without any date, so that it is asked for spells' columns."""
    rows = table.head + [table.row(row)[:TOP] for row in range(min(TOP, len(table)))]
    for row in rows:
        named = all(words.find(row, names) is not None for names in _FIELDS.values())
        if named and len(row) < TOP:  # IN and OUT may be stocks of a wide table.
            return True
    filled = [cells for row in rows if len(cells := list(filter(None, row))) > 1]
    if not any(may_be_date(cell) for cells in filled for cell in cells):
        return True
    # Without a header, a spell is a ticker and one or two dates.
    shapes = {tuple(map(may_be_date, cells)) for cells in filled[len(table.head) :]}
    return (False, True, True) in shapes and (False, False, False) not in shapes


def _written_spells(table: Table, tickers: list[str]) -> pd.DataFrame:
    if not tickers:
        return pd.DataFrame()
    # Read as one column, so that either may settle the order of day and month.
    both = pa.chunked_array(as_text(table.columns[1]).chunks + as_text(table.columns[2]).chunks)
    dates = read_dates(table, both)
    days = dates.days[dates.codes]
    for cell in np.flatnonzero(np.isnat(days) & ~is_blank(both) & ~matches(both, _STILL_IN))[:1]:
        column, row = divmod(int(cell), len(table))
        raise table.error(f"{both[cell].as_py()!r} is not a date like the others.", row, column + 1)
    start, end = days.astype("datetime64[us]").reshape(2, -1)
    for row in map(int, np.flatnonzero(end < start)[:1]):
        raise table.error("the spell ends before it starts. Correct its dates.", row)
    if words.word(table.options.columns.get("end") or table.label(2)) in _LAST_DAYS:
        end = end + np.timedelta64(1, "D")
    return pd.DataFrame({"ticker": tickers, "start": start, "end": end})


def _members(table: Table) -> Matrix:
    """Above 0 for a member, 0 for a stock that is not, and NaN where nothing is said."""
    lists = table.find(_LISTS)
    if lists is not None and matches(as_text(table.columns[lists]), r"\w\W*[,;| ]\W*\w").any():
        return _snapshots(table, [table.columns[lists]], lists=True)
    written, table = table, with_booleans(table)
    keyed = with_ticker_column(replace(table, ambiguities={}))
    filled = [column for column in keyed.others() if not is_blank(table.columns[column]).all()]
    if len(keyed.keys) > 1:
        if (flag := _flag_column(keyed, filled)) is None:
            return _snapshots(keyed, [keyed.columns[keyed.keys[1]]])
        label = table.head[-1][flag] if table.head else None
        table = replace(table, options=table.options.replace(price_column=label))
    elif 2 * sum(holds_words(table.columns[column]) for column in filled) > len(filled):
        columns = [written.columns[column] for column in filled]
        return _snapshots(table, columns, lists=len(filled) == 1)

    matrix = read_values(read_layout(table))
    for row, column in np.argwhere((matrix.values < 0) | (matrix.values > 1))[:1]:
        found = f"{matrix.tickers[column]} is {matrix.values[row, column]:g} on {matrix.days[row]}"
        raise matrix.error(f"{found}, which is neither true nor false. {_FORMS}")
    return matrix


def _flag_column(table: Table, columns: list[int]) -> int | None:
    """The column of a long table that says who is a member. Without one, every row does."""
    for column in columns:
        if _FLAGS.fullmatch(words.word(table.label(column))):
            return column
    labelled = [column for column in columns if table.label(column)] or columns
    for column in labelled:
        values = set(as_text(table.columns[column]).drop_null().unique().to_pylist())
        if "0" in values and values <= {"0", "1"}:
            if len(labelled) == 1:
                return column
            problem = "this may tell who is a member. Name it 'member' if so, or else remove it."
            raise table.error(problem, column=column)
    return None


def _snapshots(table: Table, columns: list[Column], *, lists: bool = False) -> Matrix:
    """Rows that name members, in cells of one ticker or of a list of them."""
    cells = pd.concat(as_text(column).to_pandas() for column in columns).dropna()
    if lists and all(map(is_text, columns)):
        between = r"[,;|]" if cells.str.contains(r"[,;|]").any() else r"\s+"
        cells = cells.str.split(between, regex=True).explode()
    codes, spelled = pd.factorize(cells)
    usual: dict[str, str] = {}  # the first of `BRK.B` and `brk-b` stands for both
    written = [words.ticker_text(name.strip("[]{}'\" ")) for name in spelled]
    names = np.array([usual.setdefault(ticker_key(name), name) for name in written])
    tickers, positions = np.unique(names, return_inverse=True)
    named = names[codes] != ""
    ticker_codes, rows = positions[codes][named], cells.index.to_numpy()[named]
    matrix = from_long(table, tickers.tolist(), ticker_codes, np.ones(len(rows)), rows)
    members = ~np.isnan(matrix.values)
    stayed = (members[1:] & members[:-1]).sum()
    if len(members) > 1 and 3 * stayed < members[:-1].sum():
        raise table.error(
            f"few tickers stay from date to date, as in a list of changes. {_FORMS} "
            + table.how_to_name("ticker", "start", "end")
        )
    if len(members) == 1 and any(is_date(c) for n in table.others() for c in table.cells(n, TOP)):
        raise table.error(
            f"its second column of dates has no known meaning. {_FORMS} "
            + table.how_to_name("ticker", "start", "end")
        )
    return matrix


def _spells_of(matrix: Matrix) -> pd.DataFrame:
    """A table that never says false leaves out who is no member; any other, what is unchanged."""
    said = pd.DataFrame(matrix.values)
    members = (said.ffill() if (matrix.values == 0).any() else said).to_numpy() > 0
    columns, edges = np.nonzero(np.diff(members.T, prepend=False, append=False))
    days = np.append(matrix.days, np.datetime64("NaT")).astype("datetime64[us]")
    tickers = [matrix.tickers[column] for column in columns[::2]]
    return pd.DataFrame({"ticker": tickers, "start": days[edges[::2]], "end": days[edges[1::2]]})


def membership_mask(
    spells: pd.DataFrame, dates: pd.DatetimeIndex | np.ndarray, tickers: Sequence[str]
) -> tuple[np.ndarray, list[str]]:
    """Who is a member on each of the sorted dates, and which of those members `tickers` lacks."""
    days = np.asarray(dates, dtype="datetime64[D]")
    start = spells["start"].to_numpy("datetime64[D]")
    first = np.where(np.isnat(start), 0, np.searchsorted(days, start))
    stop = np.searchsorted(days, spells["end"].to_numpy("datetime64[D]"))  # NaT sorts last
    columns = defaultdict(list)
    for column, ticker in enumerate(tickers):
        columns[ticker_key(ticker)].append(column)
    mask = np.zeros((len(days), len(tickers)), bool)
    unpriced: dict[str, str] = {}
    for ticker, begin, end in zip(spells["ticker"], first, stop, strict=True):
        if (key := ticker_key(ticker)) in columns:
            mask[begin:end, columns[key]] = True
        elif begin < end:
            unpriced.setdefault(key, ticker)
    return mask, sorted(unpriced.values())
