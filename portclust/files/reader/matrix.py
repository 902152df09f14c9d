"""Numbers by day and ticker: built from rows, and joined across files."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from portclust._util.text import listed
from portclust.errors import DataError
from portclust.files.reader.cells import holds_words
from portclust.files.reader.table import Table, check_size, refusal

_EQUAL = 1e-9  # relative difference below which two prices for one date are the same
_MOST_NOTES = 20


@dataclass
class Matrix:
    name: str
    days: np.ndarray  # sorted and distinct
    tickers: list[str]  # sorted and distinct
    values: np.ndarray
    notes: list[str] = field(default_factory=list)
    holds_returns: bool = False  # a vendor's simple returns, recognised without being asked for
    vendor_delistings: list[str] = field(default_factory=list)
    currencies: dict[str, str] = field(default_factory=dict)  # by ticker, if the vendor states them

    def index(self) -> pd.DatetimeIndex:
        return pd.DatetimeIndex(self.days.astype("datetime64[us]"), name="date")

    def error(self, message: str) -> DataError:
        return refusal(f"{self.name}: {message}", self.notes)


def from_wide(table: Table, tickers: list[str], values: np.ndarray) -> Matrix:
    """`values` has a row for each of the table's, and a column for each of the sorted tickers."""
    days = table.days()
    if len(np.unique(days)) < len(days):
        rows, ticker_codes = np.nonzero(~np.isnan(values))
        return from_long(table, tickers, ticker_codes, values[rows, ticker_codes], rows)
    _check(table, *values.shape)
    if (days[1:] < days[:-1]).any():
        values = values[np.argsort(days)]
    return Matrix(table.name, np.sort(days), tickers, values, table.notes)


def from_long(
    table: Table, tickers: list[str], ticker_codes: np.ndarray, values: np.ndarray, rows: Any = None
) -> Matrix:
    """Value i is that of ticker `ticker_codes[i]`, in row `rows[i]` (by default, row i)."""
    dates = table.dates
    days = np.unique(dates.days[~np.isnat(dates.days)])
    _check(table, len(days), len(tickers))
    if rows is None:
        missing = np.isnan(values)
        rows = ~missing if missing.any() else slice(None)
        ticker_codes, values = ticker_codes[rows], values[rows]
    codes = dates.codes[rows]
    cells = (np.searchsorted(days, dates.days) * len(tickers))[codes]
    cells += ticker_codes
    grid = np.full((len(days), len(tickers)), np.nan)
    grid.ravel()[cells] = values
    matrix = Matrix(table.name, days, tickers, grid, table.notes)
    if grid.size - np.count_nonzero(np.isnan(grid)) == len(values):
        return matrix

    instants = dates.instants[codes]
    order = np.lexsort((instants, cells))
    cells, instants, values = cells[order], instants[order], values[order]
    same_day = cells[1:] == cells[:-1]
    same_time = same_day & (instants[1:] == instants[:-1])
    for at in np.flatnonzero(same_time & _differ(values[1:], values[:-1]))[:1]:
        day, ticker = divmod(cells[at], len(tickers))
        pair = np.arange(len(table))[rows][order[at : at + 2]]
        first, second = table.lines[pair]
        raise table.error(
            f"{tickers[ticker]} has two values for {days[day]}: {values[at]:.10g} in row {first} "
            f"and {values[at + 1]:.10g} in row {second}. {_remedy(table, *pair)}"
        )
    last = np.append(~same_day, True)
    grid.ravel()[cells[last]] = values[last]
    if same_time.any():
        table.notes.append("Rows that repeat a date with equal values were merged.")
    if (same_day & ~same_time).any():
        table.notes.append("Intraday rows were reduced to each local day's last price.")
    return matrix


def _check(table: Table, days: int, tickers: int) -> None:
    if table.ambiguities:
        raise table.error("")
    check_size(table.name, days, tickers, dated=True)


def _remedy(table: Table, first: int, second: int) -> str:
    """What to do about two rows that clash."""
    for column in table.others() if len(table.keys) > 1 else []:
        one, other = table.cell(first, column), table.cell(second, column)
        label = table.label(column)
        if one != other and holds_words(table.columns[column]):
            return (
                f"Their {label} is {one!r} and {other!r}. Keep one with --where '{label}={one}', "
                f"or both with --ticker-column '{table.label(table.keys[1])},{label}'."
            )
    return "Remove one, or name the column that tells the stocks apart with --ticker-column."


def join(matrices: list[Matrix]) -> Matrix:
    """One matrix from many. A ticker may be in several, as long as they agree."""
    if not matrices:
        raise DataError("No file was given. Name at least one.")
    notes = _summarised(matrices)
    if len(matrices) == 1:
        return replace(matrices[0], notes=notes)
    name = listed(list(dict.fromkeys(matrix.name for matrix in matrices)), 2)
    if len({matrix.holds_returns for matrix in matrices}) > 1:
        raise DataError(f"{name}: some files hold returns and others prices. Give one kind.")
    days = np.unique(np.concatenate([matrix.days for matrix in matrices]))
    tickers = sorted({ticker for matrix in matrices for ticker in matrix.tickers})
    check_size(name, len(days), len(tickers), dated=True)
    position = {ticker: column for column, ticker in enumerate(tickers)}
    values = np.full((len(tickers), len(days)), np.nan).T
    for matrix in matrices:
        columns = np.array([position[ticker] for ticker in matrix.tickers])
        block = np.ix_(np.searchsorted(days, matrix.days), columns)
        earlier = values[block]
        for row, column in np.argwhere(_differ(earlier, matrix.values))[:1]:
            ticker, day = matrix.tickers[column], matrix.days[row]
            other = next(p.name for p in matrices if ticker in p.tickers and day in p.days)
            raise matrix.error(
                f"{ticker} is {matrix.values[row, column]:.10g} on {day}, but "
                f"{earlier[row, column]:.10g} in {other}. Leave one out, or rename the stock."
            )
        values[block] = np.where(np.isnan(earlier), matrix.values, earlier)
    left = sorted({ticker for matrix in matrices for ticker in matrix.vendor_delistings})
    currencies: dict[str, str] = {}
    for matrix in matrices:
        for ticker, currency in matrix.currencies.items():
            if currencies.setdefault(ticker, currency) != currency:
                both = f"{currency} here, and in {currencies[ticker]} in another file"
                raise matrix.error(f"{ticker} is quoted in {both}. Join the files, or convert one.")
    return Matrix(name, days, tickers, values, notes, matrices[0].holds_returns, left, currencies)


def _differ(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return np.abs(first - second) > _EQUAL * np.abs(first)


def _summarised(matrices: list[Matrix]) -> list[str]:
    """Each note once, with the files that it is true of unless that is all of them."""
    files = defaultdict(set)
    for matrix in matrices:
        for note in matrix.notes:
            files[note].add(matrix.name)
    count = len({matrix.name for matrix in matrices})
    some = {note: f"{listed(sorted(names), 3)}: {note}" for note, names in files.items()}
    notes = [note if len(files[note]) == count else some[note] for note in files]
    return ([f"{count:,} tables were joined."] if count > 1 else []) + notes[:_MOST_NOTES]
