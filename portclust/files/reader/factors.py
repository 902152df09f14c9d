"""Unadjusted quotes that come with the means to adjust them."""

import re

import numpy as np
import pandas as pd

from portclust.files.reader import words
from portclust.files.reader.table import Table

# Cumulative factors, and the power of each in the adjusted price.
_POWERS = {"ajexdi": -1, "ajexm": -1, "cfacpr": -1, "dlycumfacpr": -1, "trfd": 1, "trfm": 1}
_ADJUSTING = re.compile(r"(?!.*(unadj|nonadj|notadj|vol|open|high|low)).*adj.*")


def find_factors(table: Table, fields: dict[int, str], price: int) -> dict[int, int]:
    """The columns that adjust a close, with their powers. One of unknown meaning is refused."""
    if words.price_rank(fields[price]) == 0:
        return {}
    spelled = {column: words.word(field) for column, field in fields.items() if column != price}
    for column, word in spelled.items():
        # Vendors differ in whether it multiplies or divides, and whether it is already applied.
        if _ADJUSTING.fullmatch(word) and len(table.columns[column].drop_null().unique()) > 1:
            raise table.error(
                f"{fields[column]!r} suggests that {fields[price]!r} is not adjusted for splits "
                "and dividends. Add a column 'Adj Close' with the adjusted prices, or name the "
                "column to take as it is with --price-column."
            )
    factors = {column: _POWERS[word] for column, word in spelled.items() if word in _POWERS}
    for column, power in factors.items():
        table.notes.append(
            f"Prices were {'multiplied' if power > 0 else 'divided'} by {fields[column]!r}."
        )
    return factors


def filled(factors: np.ndarray) -> np.ndarray:
    """Days by tickers. A cumulative factor holds until the next, and is 1 if there is none."""
    return pd.DataFrame(np.where(factors > 0, factors, np.nan)).ffill().bfill().fillna(1).to_numpy()
