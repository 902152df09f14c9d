"""Who was in an index, and when."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from portclust.files.reader.dates import read_dates
from portclust.files.reader.numbers import is_blank
from portclust.files.reader.records import read_records
from portclust.files.reader.table import as_text, matches
from portclust.files.reader.words import spaced, ticker_key
from portclust.settings.reading import ReadOptions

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
_STILL_IN = r"(?i)^\s*(present|current|now|today|active|ongoing)\s*$"


def read_membership(source: Any, **options: Any) -> pd.DataFrame:
    """Spells of `ticker`, `start` and `end`, from a file or a DataFrame.

    The end is not part of a spell, and is NaT while the stock is still a member. A start of NaT
    means since before the records begin.
    """
    settings = ReadOptions(**options)
    table, tickers = read_records(source, "membership table", _FIELDS, settings)
    if not tickers:
        raise table.error("there are no spells of membership in it.")
    # Read as one column, so that either may settle the order of day and month.
    both = pa.chunked_array(as_text(table.columns[1]).chunks + as_text(table.columns[2]).chunks)
    dates = read_dates(table, both, settings)
    days = dates.days[dates.codes]
    for cell in np.flatnonzero(np.isnat(days) & ~is_blank(both) & ~matches(both, _STILL_IN))[:1]:
        column, row = divmod(int(cell), len(table))
        raise table.error(f"{both[cell].as_py()!r} is not a date like the others.", row, column + 1)
    start, end = days.astype("datetime64[us]").reshape(2, -1)
    for row in map(int, np.flatnonzero(end < start)[:1]):
        raise table.error("the spell ends before it starts. Correct its dates.", row)
    spells = pd.DataFrame({"ticker": tickers, "start": start, "end": end})
    return spells.drop_duplicates().sort_values(["ticker", "start"], ignore_index=True)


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
