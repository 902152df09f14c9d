"""A table with a row for each ticker: its currency, exchange, lot, broker's symbol and groups."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from portclust._util.currencies import spelled
from portclust._util.text import listed
from portclust.files.lookups import SECTORS, labels_of
from portclust.files.reader import words
from portclust.files.reader.cells import is_blank, read_numbers
from portclust.files.reader.records import read_records
from portclust.files.reader.sources import open_table
from portclust.files.reader.table import TOP, Table
from portclust.settings.kinds import spelling
from portclust.settings.reading import FileOptions

# The columns that are not just groups, and the headings that stand for each.
FACTS = {
    "currency": words.spaced("currency ccy curr currencycode quotecurrency tradingcurrency curcdd"),
    "exchange": words.spaced("exchange mic exchangemic exchangecode primaryexchange"),
    "lot_size": words.spaced("lotsize lot lots boardlot roundlot"),
    "broker_symbol": words.spaced("brokersymbol brokerticker"),
}
_HEADINGS = FACTS | {"sector": [word for word in SECTORS if "sector" in word]}


def read_listings(source: Any, tickers: Sequence[str], **options: Any) -> pd.DataFrame:
    """Text by ticker, with "" for an empty cell. Columns are named as in `FACTS`, or in lower case.

    It keeps every row, since some may be for indices, but one must be among `tickers`.
    """
    if isinstance(source, Mapping):
        by_ticker = any(words.match(map(str, source), tickers))
        source = pd.DataFrame.from_dict(dict(source), orient="index" if by_ticker else "columns")
    table, given = _records(open_table(source, FileOptions(**options).of(source)))
    if not any(words.match(given, tickers)):
        raise table.error(
            f"it has {listed(given, 6) or 'no ticker'}, and none is a ticker of the prices "
            f"({listed(tickers, 6)}). Spell them alike."
        )
    roles = {table.find(headings): name for name, headings in _HEADINGS.items()}
    columns: dict[str, list[str]] = {}
    for column in table.others():
        if name := roles.get(column) or spelling(table.label(column)):
            if name in columns:
                raise table.error(f"two columns stand for {name}. Keep one.")
            columns[name] = _cells(table, column, name)
    if not columns:
        raise table.error("it has no column beside the tickers. Add currency, exchange or a group.")
    frame = pd.DataFrame(columns, pd.Index(given, dtype=object), dtype=object)
    distinct = ~frame.reset_index(names="").duplicated().to_numpy()
    for row in np.flatnonzero(distinct & frame.index.duplicated())[:1].tolist():
        raise table.error(f"{given[row]} has two rows that differ. Keep one.", row)
    return frame[distinct]


def rows_for(listings: pd.DataFrame, tickers: Sequence[str]) -> dict[str, np.ndarray]:
    """Each column of a table from `read_listings`, in the order of `tickers`, or "" for none."""
    if listings.empty:
        return {}
    own = listings.reindex(words.match(tickers, listings.index), fill_value="")
    return {name: own[name].to_numpy(str) for name in own}


def _records(table: Table) -> tuple[Table, list[str]]:
    """A second known heading tells the header from a row that has a cell such as ID or Name."""
    known = [heading for headings in _HEADINGS.values() for heading in headings] + ["country"]
    top = [*table.head, *map(table.row, range(min(TOP, len(table))))]
    has_known = any(words.find(row, known) is not None for row in top)
    return read_records(table, {"currency": known} if has_known else {})


def _cells(table: Table, column: int, name: str) -> list[str]:
    if name == "lot_size":
        lots = read_numbers(table, [column])[:, 0]
        for row in np.flatnonzero((lots < 0) | np.isinf(lots))[:1].tolist():
            raise table.error("a lot is a number of shares, or 0 for fractions.", row, column)
        return ["" if np.isnan(lot) else repr(lot) for lot in lots.tolist()]
    if name not in FACTS:  # NA is a region, so only an empty cell is no label.
        return [label if any(map(str.isalnum, label)) else "" for label in labels_of(table, column)]
    blank = is_blank(table.columns[column])
    cells = [
        "" if empty else words.ticker_text(cell)
        for cell, empty in zip(table.cells(column), blank, strict=True)
    ]
    if name == "currency":
        return [cell and _currency(cell, table, row, column) for row, cell in enumerate(cells)]
    return [cell.upper() for cell in cells] if name == "exchange" else cells


def _currency(code: str, table: Table, row: int, column: int) -> str:
    if code in ("gbp", "Gbp"):
        raise table.error(f"{code} may be pounds or pence. Write GBP or GBX.", row, column)
    if not re.fullmatch("[A-Za-z]{3}", code):
        problem = f"{code!r} is no currency. Give its code, such as USD, or GBX for pence."
        raise table.error(problem, row, column)
    return "CNY" if code == "RMB" else spelled(code)
