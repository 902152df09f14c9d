"""The returns of factors, from Ken French's files or any table of returns."""

from typing import Any

import numpy as np
import pandas as pd

from portclust._util.days import day_numbers, typical_gap
from portclust._util.text import listed
from portclust.errors import DataError
from portclust.files.periods import fridays, month_ends
from portclust.files.reader import words
from portclust.files.reader.body import dated
from portclust.files.reader.cells import read_numbers
from portclust.files.reader.layout import read_layout
from portclust.files.reader.matrix import Matrix, from_wide
from portclust.files.reader.sources import open_tables
from portclust.files.reader.table import Table
from portclust.files.returns import MISSING_CODES
from portclust.files.tables import read_values
from portclust.settings.reading import FileOptions

ROWS_A_YEAR = {"daily": 252, "weekly": 52, "monthly": 12}


def read_factors(sources: Any, *, risk_free: bool = False, **options: Any) -> pd.DataFrame:
    """Dates by factors, as fractions. With `risk_free`, any RF is a column too.

    Several sources are joined on the dates that all have, and a daily return on a date that another
    lacks is compounded into the next. Weekly rows are dated by their Friday, and monthly ones by
    the month's last day.
    """
    factors: dict[str, pd.Series] = {}
    frequencies: dict[str, str] = {}
    for table in dated(open_tables(sources, FileOptions(**options))):
        matrix = factor_returns(table)
        frequencies.setdefault(frequency(matrix), matrix.name)
        if len(frequencies) > 1:
            found = " and ".join(f"{name} is {kind}" for kind, name in frequencies.items())
            raise DataError(f"Factors must have one frequency, but {found}.")
        for name, returns in pd.DataFrame(matrix.values, matrix.index(), matrix.tickers).items():
            if words.word(str(name)) == "rf":
                if risk_free:
                    factors.setdefault("RF", returns)
            elif (factors.setdefault(str(name), returns) - returns).abs().max() > 0:
                raise matrix.error(f"{name} differs from that of another file. Rename or drop one.")
    if not factors.keys() - {"RF"}:
        raise DataError("There is no factor in the files given. RF is not one.")
    joined = pd.concat(factors, axis=1, join="inner").dropna()
    if joined.empty:
        raise DataError(f"There is no date on which all of {listed(list(factors))} have a return.")
    if "daily" not in frequencies:
        return joined
    for name, returns in factors.items():
        returns = returns.dropna().loc[joined.index[0] : joined.index[-1]]
        if len(returns) > len(joined):
            spans = joined.index.searchsorted(returns.index)
            joined[name] = (1 + returns).groupby(spans).prod().to_numpy() - 1
    return joined


def factor_returns(table: Table) -> Matrix:
    """A table's returns as fractions, in the order of its columns, dated by their period's end."""
    layout, given = read_layout(table), table.options.returns
    if len(layout.table.keys) > 1:
        matrix = read_values(layout)
    else:
        columns = sorted(column for fields in layout.groups for column in fields)
        header = max(table.head[::-1], key=lambda row: len({row[c] for c in columns}), default=[])
        names = [header[column] if header else layout.tickers[0] for column in columns]
        values = read_numbers(table, columns, {"%": 0.01})
        matrix = from_wide(table, names, values)
    values = np.where(np.isin(matrix.values, MISSING_CODES), np.nan, matrix.values)
    known = values[~np.isnan(values)]
    if not len(known) or np.isinf(known).any():
        raise matrix.error("a factor needs returns, all of them finite.")
    if known.min() > 0 and np.median(known) > 0.5 and len(values) > 20:
        raise matrix.error("no value is negative, so these look like levels. Give returns.")
    kind = frequency(matrix)
    matrix.values = values
    if (given or _kind_by_size(matrix)).endswith("percent"):
        matrix.values = values / 100
    if "log" in (given or ""):
        matrix.values = np.expm1(matrix.values)
    if kind != "daily":
        matrix.days = month_ends(matrix.days) if kind == "monthly" else fridays(matrix.days)
        if len(np.unique(matrix.days)) < len(matrix.days):
            raise matrix.error(f"its rows are {kind}, but one period has two. Keep one.")
    return matrix


def frequency(matrix: Matrix) -> str:
    gap = typical_gap(day_numbers(matrix.days))
    if gap <= 4:
        return "daily"
    if gap <= 9:
        return "weekly"
    if 26 <= gap <= 35:
        return "monthly"
    raise matrix.error(f"its rows are {gap:g} days apart. Give daily, weekly or monthly returns.")


def _kind_by_size(matrix: Matrix) -> str:
    """No factor moves by 100% a year, and none by less than 1%."""
    squares = pd.DataFrame(matrix.values**2, columns=matrix.tickers).mean().dropna()
    moves = np.sqrt(squares * ROWS_A_YEAR[frequency(matrix)])
    risky = moves[[words.word(name) != "rf" for name in moves.index]]
    if risky.min() < 1 <= risky.max() and risky.max() > 25 * risky.min() > 0:
        raise matrix.error(
            f"{risky.idxmax()} looks like percent and {risky.idxmin()} like fractions. Use one."
        )
    return "percent" if moves.max() >= 1 else "simple"
