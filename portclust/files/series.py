"""Single series: a market index, and the interest on cash."""

import re
from typing import Any

import numpy as np
import pandas as pd

from portclust._util.days import day_numbers, typical_gap
from portclust.errors import DataError
from portclust.files.prices import read_prices
from portclust.files.reader import words
from portclust.files.reader.body import dated_bodies
from portclust.files.reader.matrix import from_wide
from portclust.files.reader.numbers import holds_words, is_blank, read_numbers
from portclust.files.reader.sources import open_table
from portclust.files.reader.table import UNNAMED, Table, as_text, listed, matches
from portclust.settings.reading import ReadOptions

_FRED_SERIES = re.compile(r"([dw]?gs|[dw]?tb|ir3tib|irstci)\d.*|dff|fedfunds|sofr.*|effr|obfr")
_LARGEST_PLAIN_RATE = 0.25


def read_market(source: Any, **options: Any) -> pd.Series:
    """The levels of one index, read like any prices, and named by its ticker or its file."""
    prices = read_prices(source, **options)
    if prices.shape[1] > 1:
        name = "The market" if isinstance(source, pd.DataFrame | pd.Series) else source
        raise DataError(
            f"{name}: a market is one series, and this has {listed(list(prices.columns))}. "
            "Keep only the index."
        )
    levels = prices.iloc[:, 0]
    return levels.rename("market") if levels.name == UNNAMED else levels


def read_cash_rate(source: Any, **options: Any) -> pd.Series:
    """Yearly rates as fractions, by date.

    A FRED download is in percent a year, and Ken French's RF in percent a row. A Series holds
    fractions. Any other file says which, by % signs or by `percent` or `fraction` in its header.
    """
    settings = ReadOptions(**options)
    table, dates = next(dated_bodies(open_table(source, settings.sheet), settings))
    column, french = _rate_column(table)
    given = read_numbers(table, [column], settings.decimal, percent=1.0)
    matrix = from_wide(table, dates, ["the rate"], given)
    known = ~np.isnan(matrix.values[:, 0])
    days, rates = matrix.days[known], matrix.values[known, 0]
    if not len(rates):
        raise table.error("there is no rate in it. Download it again.")

    if french:
        gap = typical_gap(day_numbers(days))
        rates = (1 + rates.clip(-100, 100) / 100) ** (
            252 if gap < 5 else 52 if gap < 10 else 12
        ) - 1
    elif _in_percent(table, column, rates, isinstance(source, pd.Series | pd.DataFrame)):
        rates = rates / 100
    for row in np.flatnonzero((rates < -0.1) | (rates > 2))[:1]:
        raise table.error(f"{rates[row]:.0%} a year on {days[row]} cannot be a rate of interest.")
    index = pd.DatetimeIndex(days.astype("datetime64[us]"), name="date")
    return pd.Series(rates, index, name="cash_rate")


def _rate_column(table: Table) -> tuple[int, bool]:
    """The column of rates, and whether it is the RF of a file of Ken French's factors."""
    header = table.head[-1] if table.head else []
    column = words.find(header, ["rf"])
    if column is not None and words.find(header, ["mktrf"]) is not None:
        return column, True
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
            f"a cash rate needs one column of rates beside the dates. Found: {found}."
        )
    return columns[0], False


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
        if np.abs(rates).max() > 1:
            return True
        raise table.error(
            "nothing tells whether these rates are percent or fractions. "
            "Name the column 'percent' or 'fraction'.",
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
