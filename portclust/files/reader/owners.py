"""The tickers of a long table."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from portclust.files.reader import words
from portclust.files.reader.dates import Dates
from portclust.files.reader.numbers import (
    holds_decimals,
    holds_whole_numbers,
    holds_words,
    is_blank,
)
from portclust.files.reader.table import Table, as_text, distinct, listed


def with_ticker_column(table: Table, dates: Dates, asked: str | None) -> Table:
    """A long table, with its tickers as its second key. `asked` may name several columns."""
    names = [words.word(name) for name in asked.split(",")] if asked else []
    column = _named_column(table, dates, names[:1] or words.TICKERS)
    if asked and (column is None or any(table.find([name]) is None for name in names)):
        raise table.error(f"no column is named {asked!r} (--ticker-column).")
    if column is None and (column := _unnamed_column(table, dates)) is None:
        return table
    table.notes.append(f"A long table, with tickers in column {table.label(column)!r}.")
    return replace(with_whole_ids(table, column, names[1:]), keys=(*table.keys, column))


def with_whole_ids(table: Table, key: int, more: list[str]) -> Table:
    """Join ids of several columns. Compustat's gvkey is a firm, and stands for its issue 01."""
    columns = list(table.columns)
    joins = [(key, table.find([name]), "-$") for name in more]
    if not more and (firm := table.find(["gvkey"])) is not None:
        joins = [(firm, table.find(["iid", "liid"]), "-(0?1)?$")]
    for first, second, implied in joins:
        if second is not None:
            parts = [as_text(columns[first]), as_text(columns[second]).fill_null("")]
            joined = pc.binary_join_element_wise(*parts, "-")
            columns[first] = pc.replace_substring_regex(joined, implied, "")
            columns[second] = pc.binary_join_element_wise("of", parts[1], " ")  # not a number
    return replace(table, columns=columns)


def _named_column(table: Table, dates: Dates, names: list[str]) -> int | None:
    """In a wide table ID or RIC is a ticker, so the cells must agree with the label."""
    claims = sorted(
        (rank, column)
        for row in table.head
        for column in table.others()
        if (rank := words.rank(row[column], names)) is not None
    )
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
    return None


def _unnamed_column(table: Table, dates: Dates) -> int | None:
    """Where dates repeat, the column of words or of codes that tells their rows apart."""
    if 3 * len(dates.days) > 2 * len(table):
        return None
    kinds = {column: len(table.columns[column].unique()) for column in table.others()}
    repeating = [column for column, count in kinds.items() if 1 < count < len(table)]
    texts = [column for column in repeating if holds_words(table.columns[column])]
    codes = [column for column in repeating if holds_whole_numbers(table.columns[column])]
    if len(found := texts or [column for column in codes if not table.label(column)]) == 1:
        return found[0]
    for column in texts + [column for column in codes if 2 * kinds[column] <= len(table)]:
        pairs = distinct(table.columns[column])[0] * np.int64(len(dates.days)) + dates.codes
        if len(np.unique(pairs)) == len(table):
            problem = f"the rows may be of several stocks, told apart by {table.label(column)!r}"
            table.doubt("ticker_column", f"{problem}. Name their column with --ticker-column.")
            return column
    return None


def read_owners(table: Table, dates: Dates, *, named: bool) -> tuple[np.ndarray, list[str]]:
    """Each row's position among the sorted tickers. `named`: the user chose their column."""
    column = table.keys[1]
    codes, cells = distinct(table.columns[column])
    spelled = [words.ticker_text(cell or "") for cell in as_text(cells).to_pylist()]
    if "" in spelled:
        row = int(np.argmax(codes == spelled.index("")))
        raise table.error("there is no ticker. Fill it in, or remove the row.", row, column)
    fields = [
        name for name in spelled if words.is_field(name) and not words.looks_like_ticker(name)
    ]
    if len(fields) > 1 and 2 * len(fields) > len(spelled):
        remedy = f"Keep the rows of one with --where '{table.label(column)}={fields[0]}'"
        raise table.error(f"{listed(fields)} are fields, not stocks. {remedy}.")
    usual = _usual_spellings(spelled, codes, dates)
    if merged := sorted(set(spelled) - set(usual)):
        table.notes.append(f"Taken as other spellings of a ticker: {listed(merged)}.")
    tickers, positions = np.unique(usual, return_inverse=True)
    owners = positions.astype(np.int32)[codes]
    if not named:
        _check_renamed(table, dates, owners, tickers.tolist())
    return owners, tickers.tolist()


def _check_renamed(table: Table, dates: Dates, owners: np.ndarray, tickers: list[str]) -> None:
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
