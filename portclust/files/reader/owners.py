"""The tickers of a long table."""

from collections import defaultdict

import numpy as np
import pandas as pd

from portclust.files.reader import words
from portclust.files.reader.dates import Dates
from portclust.files.reader.numbers import (
    holds_decimals,
    holds_whole_numbers,
    holds_words,
    is_blank,
)
from portclust.files.reader.table import Table, as_text, distinct, listed


def find_ticker_column(table: Table, dates: Dates, wanted: str | None) -> int | None:
    """In a wide table ID or RIC is a ticker, so the cells must agree with the label."""
    others = table.others()
    names = [words.word(wanted)] if wanted else words.TICKERS
    claims = sorted(
        (rank, column)
        for row in table.head
        for column in others
        if (rank := words.rank(row[column], names)) is not None
    )
    if wanted and not claims:
        raise table.error(f"no column is named {wanted!r} (--ticker-column).")
    repeats = len(dates.days) < len(table)
    for rank, column in claims:
        cells = table.columns[column]
        if len(table.head) > 1 and table.cells(column, 3) == ["0", "1", "2"]:
            continue  # row numbers, under the names of the header's levels
        if rank < words.SURE_TICKERS or holds_words(cells):
            return column
        if holds_whole_numbers(cells):
            if repeats or len(cells.unique()) == 1:
                return column
        elif repeats and not holds_decimals(cells):
            return column  # some tickers are numbers, and some are not
    if 3 * len(dates.days) > 2 * len(table):
        return None
    unnamed = [c for c in others if not table.label(c) and holds_whole_numbers(table.columns[c])]
    texts = [column for column in others if holds_words(table.columns[column])]
    found = [c for c in texts or unnamed if 1 < len(table.columns[c].unique()) < len(table)]
    return found[0] if len(found) == 1 else None


def read_owners(table: Table, dates: Dates, column: int) -> tuple[np.ndarray, list[str]]:
    """Each row's position among the sorted tickers."""
    codes, cells = distinct(table.columns[column])
    spelled = [words.ticker_text(cell or "") for cell in as_text(cells).to_pylist()]
    if "" in spelled:
        row = int(np.argmax(codes == spelled.index("")))
        raise table.error("there is no ticker. Fill it in, or remove the row.", row, column)
    fields = [
        name for name in spelled if words.is_field(name) and not words.looks_like_ticker(name)
    ]
    if len(fields) > 1 and 2 * len(fields) > len(spelled):
        raise table.error(
            f"{listed(fields)} are fields, not stocks. Keep only the rows of closing prices, or "
            "give each field a column.",
            column=column,
        )
    usual = _usual_spellings(spelled, codes, dates)
    if merged := sorted(set(spelled) - set(usual)):
        table.notes.append(f"Taken as other spellings of a ticker: {listed(merged)}.")
    tickers, positions = np.unique(usual, return_inverse=True)
    return positions.astype(np.int32)[codes], tickers.tolist()


def check_renamed(table: Table, dates: Dates, owners: np.ndarray, tickers: list[str]) -> None:
    """Refuse to take a change of ticker, which a lasting id reveals, for a delisting."""
    key = table.keys[1]
    ids = [c for c in table.others() if words.word(table.label(c)) in words.LASTING_IDS]
    if not ids or "permno" in words.word(table.label(key)):
        return
    cells = table.columns[ids[0]]
    rows = pd.DataFrame({"id": distinct(cells)[0], "owner": owners, "day": dates.days[dates.codes]})
    spans = rows[~is_blank(cells)].groupby(["id", "owner"])["day"].agg(["min", "max"])
    spans = spans.sort_values(["id", "min"]).reset_index()
    before = spans.groupby("id").shift()
    for at in np.flatnonzero(spans["min"] > before["max"])[:1]:  # share classes overlap in time
        old, new = (tickers[owner] for owner in spans["owner"][[at - 1, at]])
        label = table.label(ids[0])
        raise table.error(
            f"{old} becomes {new} under one {label}. Pass --ticker-column {label} to follow each "
            f"stock through such changes, or --ticker-column {table.label(key)} to keep them apart."
        )


def _usual_spellings(spelled: list[str], codes: np.ndarray, dates: Dates) -> list[str]:
    """`brk.b` is a slip for a commoner `BRK-B`, unless the two have rows on the same date."""
    groups = defaultdict(list)
    for code, ticker in enumerate(spelled):
        groups[words.ticker_key(ticker)].append(code)
    usual = list(spelled)
    for group in [group for group in groups.values() if len(group) > 1]:
        days = {code: np.unique(dates.codes[codes == code]) for code in group}
        if len(np.unique(np.concatenate(list(days.values())))) == sum(map(len, days.values())):
            commonest = max(group, key=lambda code: len(days[code]))
            for code in group:
                usual[code] = spelled[commonest]
    return usual
