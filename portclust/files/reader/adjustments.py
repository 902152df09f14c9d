"""Unadjusted quotes that come with the means to adjust them."""

import re

import numpy as np
import pandas as pd

from portclust.files.reader import words
from portclust.files.reader.cells import read_numbers
from portclust.files.reader.layout import Layout
from portclust.files.reader.matrix import Matrix

_DIVISORS = words.spaced("ajexdi ajexm cfacpr dlycumfacpr mthcumfacpr")
_MULTIPLIERS = words.spaced("trfd trfm")
_ADJUSTING = re.compile(r"(?!.*(unadj|nonadj|notadj|vol|open|high|low)).*adj.*")


def adjust(layout: Layout, close: int, prices: Matrix) -> None:
    """Apply the cumulative factors beside a close. One of unknown meaning is refused."""
    table, (fields,) = layout.table, layout.groups
    if words.price_rank(fields[close]) == 0:
        return
    if table.find(["closeunadj"]) is not None:  # Sharadar's close is adjusted for splits alone.
        _reinvest_dividends(layout, prices)
    elif words.word(fields[close]) in ("prccd", "prccm") and table.find(_MULTIPLIERS) is None:
        table.notes.append("Compustat's close leaves out dividends. Add its column trfd or trfm.")
    elif table.find(["dividends"]) is not None and table.find(["stocksplits"]) is None:
        # yfinance's close has them already, and a cut of Sharadar's has not.
        table.notes.append(f"Dividends were not added: {fields[close]!r} is taken to include them.")
    for column, field in fields.items():
        word = words.word(field)
        if word in _DIVISORS + _MULTIPLIERS:
            given = pd.DataFrame(layout.matrix(read_numbers(table, [column])).values)
            factors = given[given > 0].ffill().bfill().fillna(1).to_numpy()
            power, verb = (-1, "divided") if word in _DIVISORS else (1, "multiplied")
            prices.values *= factors**power
            table.notes.append(f"Prices were {verb} by {field!r}.")
        elif _ADJUSTING.fullmatch(word) and len(table.columns[column].drop_null().unique()) > 1:
            # Vendors differ in whether it multiplies or divides, and whether it is already applied.
            problem = f"{field!r} suggests that {fields[close]!r} is not adjusted for splits"
            remedy = "Add a column 'Adj Close', or name one to take as it is with --price-column"
            raise table.error(f"{problem} and dividends. {remedy}.")


def _reinvest_dividends(layout: Layout, prices: Matrix) -> None:
    """Adjust backwards, as vendors do, so that each stock's last price stays its quote."""
    table = layout.table
    if (column := table.find(["dividends"])) is None:
        table.notes.append("Sharadar's close leaves out dividends. Add its column closeadj.")
        return
    paid = layout.matrix(read_numbers(table, [column])).values
    growth = np.cumprod(
        1 + np.nan_to_num(paid / np.where(prices.values > 0, prices.values, np.nan)), axis=0
    )
    prices.values *= growth / growth[-1]
    table.notes.append("Sharadar's close leaves out dividends, so they were reinvested.")
