"""CRSP's conventions: prices follow from returns, and a negative quote is a midpoint."""

from dataclasses import replace

import numpy as np

from portclust.files.reader import words
from portclust.files.reader.dates import Dates
from portclust.files.reader.matrix import Matrix, from_long
from portclust.files.reader.numbers import read_numbers
from portclust.files.reader.table import Table, as_text, matches
from portclust.settings.reading import ReadOptions

_RETURNS = ["ret", "dlyret", "mthret"]
_QUOTES = ["prc", "dlyprc", "mthprc"]
_LETTER = r"^\s*[A-Za-z]\s*$"  # stands for a missing value, as these numbers do
_MISSING_CODES = [-44, -55, -66, -77, -88, -99]


def recognises(table: Table, options: ReadOptions) -> bool:
    """Whether a table holds CRSP's returns, and nothing else was asked for."""
    return (
        _column(table, _RETURNS) is not None
        and _column(table, ["permno", "lpermno", "dlret", *_QUOTES]) is not None
        and options.returns in (None, "simple")
        and words.word(options.price_column or "ret") in _RETURNS
    )


def read_matrix(
    table: Table, dates: Dates, tickers: list[str], owners: np.ndarray, options: ReadOptions
) -> Matrix:
    """Total returns, with each delisting return folded into its row."""

    def numbers(names: list[str]) -> np.ndarray:
        if (column := _column(table, names)) is None:
            return np.full(len(table), np.nan)
        values = read_numbers(table, [column], options.decimal, percent=0.01, codes=_LETTER)[:, 0]
        return np.where(np.isin(values, _MISSING_CODES) & (names != _QUOTES), np.nan, values)

    returns, exits = numbers(_RETURNS), numbers(["dlret"])
    # A stock's first quote has no return, and is the base of those that follow.
    days = dates.days[dates.codes].astype(int)
    quoted = np.abs(numbers(_QUOTES)) > 0
    if _column(table, _QUOTES) is None:
        quoted = matches(as_text(table.columns[_column(table, _RETURNS) or 0]), "C")
    first, known = np.full(len(tickers), days.max()), quoted | ~np.isnan(returns)
    np.minimum.at(first, owners[known], days[known])
    returns[quoted & np.isnan(returns) & (days == first[owners])] = 0

    left = ~np.isnan(exits)
    returns[left] = (1 + np.nan_to_num(returns[left])) * (1 + exits[left]) - 1
    if (flag := _column(table, ["dlydelflg"])) is not None:  # its return is already in DlyRet
        left |= matches(as_text(table.columns[flag]), "Y") & ~np.isnan(returns)
    table.notes.append("CRSP: prices were compounded from its returns and delisting returns.")
    matrix = from_long(table, replace(dates, instants=dates.days), tickers, owners, returns)
    matrix.holds_returns = True
    matrix.vendor_delistings = [tickers[owner] for owner in np.unique(owners[left])]
    return matrix


def quotes(table: Table, column: int, values: np.ndarray) -> np.ndarray:
    """The values of a column; if it is PRC, without the sign of a midpoint or the 0 of no quote."""
    if column != _column(table, _QUOTES):
        return values
    table.notes.append("CRSP's quotes leave out dividends, and splits too without CFACPR. Use RET.")
    return np.where(values == 0, np.nan, np.abs(values))


def _column(table: Table, names: list[str]) -> int | None:
    found = (words.find(row, names) for row in table.head)
    return next((column for column in found if column is not None), None)
