"""CRSP's conventions: prices follow from returns, and a negative quote is a midpoint."""

import numpy as np

from portclust._util.days import day_numbers, typical_gap
from portclust.files.reader import words
from portclust.files.reader.cells import read_numbers
from portclust.files.reader.dates import days_in
from portclust.files.reader.layout import Layout
from portclust.files.reader.matrix import Matrix
from portclust.files.reader.table import Table, as_text, matches

QUOTES = ["prc", "dlyprc", "mthprc"]
LETTER = r"^\s*[A-Za-z]\s*$"  # stands for a missing return, as these numbers do
_MISSING_CODES = [-44, -55, -66, -77, -88, -99]
_RETURNS = ["ret", "dlyret", "mthret"]


def recognises(layout: Layout) -> bool:
    """Whether a table holds CRSP's returns, and nothing else was asked for."""
    options, find = layout.table.options, layout.table.find
    found = None not in (find(_RETURNS), find(["permno", "lpermno", "dlret", *QUOTES]))
    wanted = words.word(options.price_column or "ret") in _RETURNS
    return (
        found and wanted and options.returns in (None, "simple") and layout.ticker_codes is not None
    )


def read_returns(layout: Layout) -> Matrix:
    """Total returns, with each delisting return folded into its row."""
    table, ticker_codes = layout.table, np.asarray(layout.ticker_codes)

    def numbers(names: list[str]) -> np.ndarray:
        if (column := table.find(names)) is None:
            return np.full(len(table), np.nan)
        values = read_numbers(table, [column], {"%": 0.01}, LETTER)[:, 0]
        return np.where(np.isin(values, _MISSING_CODES) & (names != QUOTES), np.nan, values)

    returns, exits = numbers(_RETURNS), numbers(["dlret"])
    # A stock's first quote has no return, and is the base of those that follow.
    days = table.days().astype(int)
    quoted = np.abs(numbers(QUOTES)) > 0
    if table.find(QUOTES) is None:
        quoted = matches(as_text(table.columns[table.find(_RETURNS) or 0]), "C")
    first, known = np.full(len(layout.tickers), days.max()), quoted | ~np.isnan(returns)
    np.minimum.at(first, ticker_codes[known], days[known])
    returns[quoted & np.isnan(returns) & (days == first[ticker_codes])] = 0

    left = ~np.isnan(exits)
    returns[left] = (1 + np.nan_to_num(returns[left])) * (1 + exits[left]) - 1
    left &= ~_is_partial_month(table, numbers(["dlstcd"]))
    # The newer format's returns include those of delistings, unless the flag says that there was
    # none (N), or that it is missing (M) or came after a gap (G).
    if (flag := table.find(["dlydelflg", "mthdelflg"])) is not None:
        left |= matches(as_text(table.columns[flag]), r"[^NMG\s]") & ~np.isnan(returns)
    elif table.find(["ret", "dlret"]) is None:
        left[:] = True
    table.notes.append("CRSP: prices were compounded from its returns and delisting returns.")
    matrix = layout.matrix(returns)
    matrix.holds_returns = True
    matrix.vendor_delistings = [layout.tickers[owner] for owner in np.unique(ticker_codes[left])]
    return matrix


def _is_partial_month(table: Table, codes: np.ndarray) -> np.ndarray:
    """The rows whose DLRET is only the month's return up to the last trade.

    Monthly files put that in place of an unknown delisting return. Its payment date, DLPDT, is then
    not after the delisting. Without DLSTDT the row's date stands in, except for mergers and
    exchanges (`codes` below 400), which are often paid within the month.
    """
    paid, delisted = table.find(["dlpdt"]), table.find(["dlstdt"])
    if paid is None or typical_gap(day_numbers(np.unique(table.days()))) < 20:
        return np.zeros(len(table), bool)
    if delisted is None:
        return (days_in(table, paid) <= table.days()) & ~(codes < 400)
    return days_in(table, paid) <= days_in(table, delisted)


def unsigned(table: Table, column: int, values: np.ndarray) -> np.ndarray:
    """The values of a column; if it is PRC, without the sign of a midpoint or the 0 of no quote."""
    if column != table.find(QUOTES):
        return values
    table.notes.append("CRSP's quotes leave out dividends, and splits too without CFACPR. Use RET.")
    return np.where(values == 0, np.nan, np.abs(values))
