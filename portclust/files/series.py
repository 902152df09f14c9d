"""Single series: a market index, and the interest on cash."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from portclust._util.days import YEAR
from portclust._util.text import listed
from portclust.errors import DataError
from portclust.files.factors import ROWS_A_YEAR, factor_returns, frequency
from portclust.files.periods import dated_at_ends, month_ends
from portclust.files.prices import read_prices
from portclust.files.reader import words
from portclust.files.reader.body import dated
from portclust.files.reader.cells import holds_words, is_blank, read_numbers
from portclust.files.reader.matrix import Matrix, from_wide
from portclust.files.reader.sources import open_table
from portclust.files.reader.table import UNNAMED, Table, as_text, matches
from portclust.settings.kinds import file_and_column
from portclust.settings.reading import FileOptions
from portclust.settings.sources import FileSpec, is_file

_FRED_SERIES = re.compile(r"([dw]?gs|[dw]?tb|ir3tib|irstci)\d.*|dff|fedfunds|sofr.*|effr|obfr|irx")
_FRED_AVERAGES = re.compile(r"(gs|tb|ir3tib|irstci)\d.*|fedfunds")  # of a month, dated its 1st
# How FRED's series are quoted: the days to maturity, the days of its year, and whether the rate is
# a discount from the face value rather than interest on the price.
_QUOTATIONS = {
    r"[dw]?tb4wk": (28, 360, True),
    r"[dw]?tb3(ms)?|irx": (91, 360, True),
    r"[dw]?tb6(ms)?": (182, 360, True),
    r"[dw]?tb1yr": (364, 360, True),
    r"[dw]?gs1mo?": (28, 365, False),
    r"[dw]?gs3mo?": (91, 365, False),
    r"[dw]?gs\d+(mo?)?": (182.5, 365, False),
    r"dff|fedfunds|sofr|effr|obfr": (1, 360, False),
}
_INDEX = re.compile("index$")  # of compounded interest, such as SOFRINDEX
_LARGEST_PLAIN_RATE = 0.25


def read_market(source: Any, **options: Any) -> pd.Series:
    """The levels of one index, read like any prices, and named by its ticker or its file."""
    ticker = None
    if is_file(source):
        given = FileSpec.of(source)
        path, ticker = file_and_column(given.path)
        source = given.at(path)
    prices = read_prices(source, **options)
    if ticker:
        (found,) = words.match([ticker], prices.columns)
        if found is None:
            raise DataError(f"{source} has no {ticker}, only {listed(list(prices.columns))}.")
        prices = prices[[found]].dropna()
    if prices.shape[1] > 1:
        name = "The index" if isinstance(source, pd.DataFrame | pd.Series) else source
        raise DataError(
            f"{name}: a market is one series, and this has {listed(list(prices.columns))}. "
            "Keep only the index, or name it after a colon: FILE:TICKER."
        )
    levels = prices.iloc[:, 0]
    return levels.rename("market") if levels.name == UNNAMED else levels


def read_cash_rate(source: Any, **options: Any) -> pd.Series:
    """Effective yearly rates as fractions, each dated by the day from which it was known.

    A FRED download is in percent a year, and a table of factors has its RF by the row. A Series
    holds fractions. Any other file says which, by % signs or by `percent` or `fraction` in its
    header. A series whose name ends in `index` holds levels, and the rates follow from them.
    """
    settings = FileOptions(**options).of(source)
    table = next(dated([open_table(source, settings)]))
    if table.find(["rf"]) is not None and table.find(["mktrf", "smb", "hml"]) is not None:
        matrix = _from_factors(factor_returns(table))
    else:
        column = _rate_column(table)
        if series := settings.columns.get("value"):  # Its own name tells how it is quoted.
            table = replace(
                table, head=[[*r[:column], series, *r[column + 1 :]] for r in table.head]
            )
        given = read_numbers(table, [column], {"%": 1})
        matrix = _known(from_wide(table, ["the rate"], given))
        from_python = isinstance(source, pd.Series | pd.DataFrame)
        if _INDEX.search(words.word(table.label(column))):
            matrix = _from_index(matrix)
        else:
            _refuse_levels(table, column, matrix.values)
            if _in_percent(table, column, matrix.values, from_python):
                matrix.values = matrix.values / 100
            matrix.values = _effective(matrix.values, [row[column] for row in table.head])
        averaged = _FRED_AVERAGES.fullmatch(words.word(table.label(column)))
        by_month = "start" if averaged and (matrix.index().day == 1).all() else None
        matrix = dated_at_ends(matrix, settings.dated or by_month)
    rates, days = matrix.values[:, 0], matrix.days
    for row in np.flatnonzero(~((rates >= -0.1) & (rates <= 2)))[:1]:
        raise table.error(f"{rates[row]:.0%} a year on {days[row]} cannot be a rate of interest.")
    return pd.Series(rates, matrix.index(), name="cash_rate")


def _known(rates: Matrix) -> Matrix:
    known = ~np.isnan(rates.values[:, 0])
    if not known.any():
        raise rates.error("there is no rate in it. Download it again.")
    return Matrix(rates.name, rates.days[known], rates.tickers, rates.values[known])


def _from_index(index: Matrix) -> Matrix:
    """The rate that an index of compounded interest earned up to each of its dates."""
    if len(index.days) < 2 or (index.values <= 0).any():
        raise index.error("an index needs two or more levels, all above zero.")
    years = np.diff(index.days).astype(float)[:, None] / YEAR
    with np.errstate(over="ignore"):  # It is refused later, by its date.
        rates = (index.values[1:] / index.values[:-1]) ** (1 / years) - 1
    return replace(index, days=index.days[1:], values=rates)


def _refuse_levels(table: Table, column: int, values: np.ndarray) -> None:
    steps = np.diff(values[:, 0])
    if len(steps) >= 60 and (steps > 0).all() and values[0, 0] >= 1:
        problem = "it rises on every row, so it looks like an index of interest and not a rate"
        raise table.error(f"{problem}. If it is one, end its name in 'index'.", column=column)


def _from_factors(factors: Matrix) -> Matrix:
    """RF is what a bill earned since the row before, and was fixed by then, when it was bought."""
    ends, kind = factors.days, frequency(factors)
    if kind == "monthly":
        starts = month_ends(ends, -1)
    elif kind == "weekly":
        starts = ends - 7
    else:
        starts = np.append(ends[0] - 1, ends[:-1])
    lengths = (ends - starts).astype(float)
    if kind == "daily":  # RF is spread evenly over trading days, so a weekend earns no more.
        rows = ROWS_A_YEAR[kind]
        usual = pd.Series(lengths.clip(max=5)).rolling(rows).mean()
        lengths = usual.fillna(YEAR / rows).to_numpy()
    earned = factors.values[:, words.find(factors.tickers, ["rf"])]
    rates = (1 + earned.clip(-1, 1)) ** (YEAR / lengths) - 1
    return _known(Matrix(factors.name, starts, ["RF"], rates[:, None]))


def _effective(rates: np.ndarray, labels: list[str]) -> np.ndarray:
    """What a year earns at the quoted rates, if the series' name tells how they are quoted."""
    for name, (days, year, discount) in _QUOTATIONS.items():
        if any(re.fullmatch(name, words.word(label)) for label in labels):
            accrued = rates.clip(-0.5, 0.9 * year / days) * days / year
            growth = 1 / (1 - accrued) if discount else 1 + accrued
            return growth ** (YEAR / days) - 1
    return rates


def _rate_column(table: Table) -> int:
    if "value" in table.options.columns and (named := table.find(["value"])) is not None:
        return named
    columns = [
        column
        for column in table.others()
        if not holds_words(table.columns[column])
        and not is_blank(table.columns[column]).all()
        and (table.label(column) or column > table.keys[0])
    ]
    if len(columns) != 1:
        found = listed([table.label(column) for column in columns]) or "none"
        raise table.error(
            f"a cash rate needs one column of rates beside the dates. Found: {found}. "
            + table.how_to_name("date", "value")
        )
    return columns[0]


def _in_percent(table: Table, column: int, rates: np.ndarray, from_python: bool) -> bool:
    label = table.label(column)
    cells = as_text(table.columns[column])
    signed = matches(cells, "%")
    if signed.any():
        for row in map(int, np.flatnonzero(~signed & ~is_blank(cells))[:1]):
            raise table.error("this rate has no % sign, and others do. Add it.", row, column)
        return True
    if re.search(r"(?i)%|percent|pct", label) or "fraction" in label.lower():
        return "fraction" not in label.lower()
    fred = any(_FRED_SERIES.fullmatch(words.word(row[column])) for row in table.head)
    if not from_python:
        if fred or words.word(table.label(table.keys[0])) == "observationdate":
            return True
        if np.abs(rates).max() > (2 if words.word(label) == "rf" else 1):  # RF may be monthly
            return True
        raise table.error(
            "nothing tells whether these rates are percent or fractions. "
            "Give yearly rates, and name the column 'percent' or 'fraction'.",
            column=column,
        )
    # Quoted percentages have few decimals. The same numbers divided by 100 have two more.
    quoted = np.array_equal(rates, rates.round(3 if label == "RF" else 2))
    if np.abs(rates).max() > _LARGEST_PLAIN_RATE or (
        quoted and (fred or label == "RF" or len(np.unique(rates)) > 12) and rates.any()
    ):
        raise table.error(
            f"rates of up to {rates.max():g} look like percent. Give yearly fractions (0.04 for "
            "4%), or say which these are by naming the series 'percent' or 'fraction'."
        )
    return False
