"""The tickers of a long table."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd

from portclust._util.text import listed
from portclust.files.reader import cells, words
from portclust.files.reader.table import Table, distinct, spellings


def with_ticker_column(table: Table) -> Table:
    """A long table, with its tickers as its second key."""
    asked = words.each(table.options.ticker_column)
    column = _named_column(table, asked[:1] or words.TICKERS)
    if asked and column is None:
        raise table.error(f"no column is named {asked[0]!r} (--ticker-column).")
    if column is None and (column := _unnamed_column(table)) is None:
        return table
    if words.rank(table.label(column), asked or words.TICKERS[: words.SURE_TICKERS]) is None:
        table.notes.append(f"Tickers were read from the column {table.label(column)!r}.")
    return with_whole_ids(replace(table, keys=(*table.keys, column)))


def with_whole_ids(table: Table) -> Table:
    """Join ids of several columns. Compustat's gvkey is a firm, and stands for its issue 01."""
    firm, issue = table.find(["gvkey"]), table.find(["iid", "liid"])
    more = words.each(table.options.ticker_column)[1:]
    if firm is not None and issue is not None and not more:
        return table.joined(firm, issue, "-", drop="-(0?1)?$")
    for name in more:
        if (column := table.find([name])) is None:
            raise table.error(f"no column is named {name!r} (--ticker-column).")
        table = table.joined(table.keys[-1], column, "-", drop="-$")
    return table


def _named_column(table: Table, names: list[str]) -> int | None:
    """In a wide table ID or RIC is a ticker, so the cells must agree with the label."""
    ranks = ((words.rank(row[c], names), c) for row in table.head for c in table.others())
    repeats = len(table.dates.days) < len(table)
    for rank, number in sorted((rank, c) for rank, c in ranks if rank is not None):
        column = table.columns[number]
        if len(table.head) > 1 and table.cells(number, 3) == ["0", "1", "2"]:
            continue  # row numbers, under the names of the header's levels
        if rank < words.SURE_TICKERS or cells.holds_words(column):
            return number
        if cells.holds_whole_numbers(column) and (repeats or len(column.unique()) == 1):
            return number
        if repeats and not cells.holds_decimals(column):
            return number  # some tickers are numbers, and some are not
    return None


def _unnamed_column(table: Table) -> int | None:
    """Where dates repeat, the column of words or of codes that tells their rows apart."""
    if 3 * len(table.dates.days) > 2 * len(table):
        return None
    kinds = {column: len(table.columns[column].unique()) for column in table.others()}
    repeating = [column for column, count in kinds.items() if 1 < count < len(table)]
    texts = [column for column in repeating if cells.holds_words(table.columns[column])]
    codes = [column for column in repeating if cells.holds_whole_numbers(table.columns[column])]
    if len(found := texts or [column for column in codes if not table.label(column)]) == 1:
        return found[0]
    for column in texts + [column for column in codes if 2 * kinds[column] <= len(table)]:
        if pd.MultiIndex.from_arrays([distinct(table.columns[column])[0], table.days()]).is_unique:
            problem = f"the rows may be of several stocks, told apart by {table.label(column)!r}"
            table.ambiguous("ticker_column", f"{problem}. Name their column with --ticker-column.")
            return column
    return None


def read_ticker_codes(table: Table) -> tuple[np.ndarray, list[str]]:
    """Each row's position among the sorted tickers."""
    column = table.keys[1]
    codes, spelled = spellings(table.columns[column])
    if "" in spelled:
        row = int(np.argmax(codes == spelled.index("")))
        raise table.error("there is no ticker. Fill it in, or remove the row.", row, column)
    fields = list(filter(words.is_sure_field, spelled))
    if len(fields) > 1 and 2 * len(fields) > len(spelled):
        remedy = f"Keep the rows of one with --where '{table.label(column)}={fields[0]}'"
        raise table.error(f"{listed(fields)} are fields, not stocks. {remedy}.")
    usual = _usual_spellings(spelled, codes, table.dates.codes)
    if merged := sorted(set(spelled) - set(usual)):
        table.notes.append(f"Taken as other spellings of a ticker: {listed(merged)}.")
    tickers, positions = np.unique(usual, return_inverse=True)
    ticker_codes = positions.astype(np.int32)[codes]
    if not table.options.ticker_column and "permno" not in words.word(table.label(column)):
        _check_renamed(table, ticker_codes, tickers)
    return ticker_codes, tickers.tolist()


def _check_renamed(table: Table, ticker_codes: np.ndarray, tickers: np.ndarray) -> None:
    """Refuse to take a change of ticker, which a lasting id reveals, for a delisting."""
    ids = [c for c in table.others() if words.word(table.label(c)) in words.LASTING_IDS]
    if not ids:
        return
    column, label = table.columns[ids[0]], table.label(ids[0])
    rows = pd.DataFrame({"id": distinct(column)[0], "owner": ticker_codes, "day": table.days()})
    spans = rows[~cells.is_blank(column)].groupby(["id", "owner"])["day"].agg(["min", "max"])
    spans = spans.sort_values(["id", "min"]).reset_index()
    before = spans.groupby("id").shift()
    for at in np.flatnonzero(spans["min"] > before["max"])[:1]:  # share classes overlap in time
        old, new = tickers[spans["owner"][[at - 1, at]]]
        raise table.error(
            f"{old} becomes {new} under one {label}. Pass --ticker-column {label} to follow each "
            f"stock, or --ticker-column {table.label(table.keys[1])} to keep them apart."
        )


def _usual_spellings(spelled: list[str], codes: np.ndarray, dates: np.ndarray) -> list[str]:
    """`brk.b` is a slip for a commoner `BRK-B`, unless the two have rows on the same date."""
    groups = defaultdict(list)
    for code, ticker in enumerate(spelled):
        groups[words.ticker_key(ticker)].append(code)
    usual = np.array(spelled, object)
    for group in [group for group in groups.values() if len(group) > 1]:
        days = [np.unique(dates[codes == code]) for code in group]
        if len(np.unique(np.concatenate(days))) == sum(map(len, days)):
            usual[group] = spelled[group[np.argmax([len(own) for own in days])]]
    return list(usual)
