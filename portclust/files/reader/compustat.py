"""Compustat Global's conventions: a quote is for `qunit` shares, in the currency `curcdd`."""

import numpy as np
import pandas as pd

from portclust._util.text import listed
from portclust.files.reader import words
from portclust.files.reader.cells import read_numbers
from portclust.files.reader.layout import Layout
from portclust.files.reader.table import Table, spellings

_QUOTES = words.spaced("prccd prccm")
_CURRENCY = words.spaced("curcdd curcdm")
# The irrevocable conversion rates of the currencies that the euro replaced.
_PER_EURO = {
    "ATS": 13.7603, "BEF": 40.3399, "BGN": 1.95583, "CYP": 0.585274, "DEM": 1.95583,
    "EEK": 15.6466, "ESP": 166.386, "FIM": 5.94573, "FRF": 6.55957, "GRD": 340.75,
    "HRK": 7.5345, "IEP": 0.787564, "ITL": 1936.27, "LTL": 3.4528, "LUF": 40.3399,
    "LVL": 0.702804, "MTL": 0.4293, "NLG": 2.20371, "PTE": 200.482, "SIT": 239.64,
    "SKK": 30.126,
}  # fmt: skip


def per_share(table: Table, column: int, quotes: np.ndarray) -> np.ndarray:
    """A column's values; if it is Compustat's close, for one share, and not in a currency that
    the euro replaced within the table.

    `quotes` has one value for each row of the table.
    """
    if words.word(table.label(column)) not in _QUOTES:
        return quotes
    if (unit := table.find(["qunit"])) is not None:
        shares = read_numbers(table, [unit])[:, 0]
        quotes = quotes / np.where(shares > 0, shares, 1)
    if (currency := table.find(_CURRENCY)) is not None:
        codes, names = spellings(table.columns[currency])
        if "EUR" in names and (replaced := sorted(_PER_EURO.keys() & names)):
            table.notes.append(f"Quotes in {listed(replaced)} were converted to euros.")
            quotes = quotes / np.array([_PER_EURO.get(name, 1) for name in names])[codes]
    return quotes


def currencies(layout: Layout) -> dict[str, str]:
    """The currency of each stock's prices after `per_share`. A stock that has two is refused."""
    table, column = layout.table, layout.table.find(_CURRENCY)
    if column is None or layout.ticker_codes is None or table.find(_QUOTES) is None:
        return {}
    codes, names = spellings(table.columns[column])
    if "EUR" in names:
        names = ["EUR" if name in _PER_EURO else name for name in names]
    pairs = pd.DataFrame({"owner": layout.ticker_codes, "code": codes}).drop_duplicates()
    found: dict[str, str] = {}
    for row, owner, code in pairs.itertuples():
        ticker, currency = layout.tickers[owner], names[code]
        if currency and found.setdefault(ticker, currency) != currency:
            raise table.error(
                f"{ticker} is quoted in both {found[ticker]} and {currency}, which would pass for "
                f"a return. Convert it, or pass --where '{table.label(column)}={currency}'.",
                row,
            )
    return found
