"""One fact for each ticker: its sector, its cost or a limit."""

import os
import re
from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np

from portclust._util.text import listed
from portclust.files.reader import words
from portclust.files.reader.cells import is_blank, read_numbers
from portclust.files.reader.records import open_records, read_records
from portclust.files.reader.table import Table, as_text, matches
from portclust.files.reader.words import spaced
from portclust.settings.reading import FileOptions

Fact = TypeVar("Fact")


class _Quantity(NamedTuple):
    names: list[str]
    lowest: float
    highest: float
    rule: str
    percent: float = 0.01  # what 1% is


SECTORS = spaced("sector gicssector sectorname gsector industry gicsindustry group category")
_NAMES = spaced("name companyname company securityname security longname conm comnam")
_QUANTITIES = {
    "delisting_return": _Quantity(
        spaced("delistingreturn delistreturn dlret delret delisting return ret"),
        -1,
        np.finfo(float).max,
        "Give a fraction of at least -1: a loss of 30% is -0.3 or -30%.",
    ),
    "cost_bps": _Quantity(
        spaced("""
            costbps costsbps costbp bps bp basispoints halfspreadbps cost costs tradingcost
            transactioncost halfspread costpct costpercent
        """),
        0,
        1000,
        "Give basis points from 0 to 1,000: 0.1% is 10.",
        percent=100,
    ),
    "min_weight": _Quantity(
        spaced("minweight minimumweight weightmin min minimum lowerbound lower floor weight limit"),
        -1,
        1,
        "Give a fraction from -1 to 1: 0.05 or 5%.",
    ),
    "max_weight": _Quantity(
        spaced("maxweight maximumweight weightmax max maximum upperbound upper cap weight limit"),
        0,
        1,
        "Give a fraction from 0 to 1: 0.05 or 5%.",
    ),
}


def read_sectors(source: Any, tickers: Sequence[str], **options: Any) -> dict[str, dict[str, str]]:
    """`sector` by ticker, for those of `tickers` that have one, and any companies' `name` too."""
    table, given = _records(source, "sector", SECTORS, FileOptions(**options))
    found = _matched(table, given, tickers)
    labels = {"sector": _one_each(table, found, labels_of(table, 1))}
    names = (table.find([heading]) for heading in _NAMES)
    if column := next((column for column in names if column and column > 1), None):
        labels["name"] = {t: n for t, n in zip(found, labels_of(table, column), strict=True) if t}
    return labels


def labels_of(table: Table, column: int) -> list[str]:
    """A column's cells as names of groups. The first of `Energy` and `energy` stands for both."""
    spellings: dict[str, str] = {}
    labels = [" ".join(words.ticker_text(cell).split()) for cell in table.cells(column)]
    return [spellings.setdefault(label.casefold().rstrip("."), label) for label in labels]


def read_delisting_returns(source: Any, tickers: Sequence[str], **options: Any) -> dict[str, float]:
    """Each stock's return on delisting, as a fraction of at least -1.

    A file may cover stocks that are not among `tickers`. A mapping or a Series may not.
    """
    table, given, returns = _numbers(source, "delisting_return", FileOptions(**options))
    found = _matched(table, given, tickers)
    if not isinstance(source, str | os.PathLike) and None in found:
        unknown = [name for name, ticker in zip(given, found, strict=True) if not ticker]
        raise table.error(
            f"there are no prices for {listed(unknown)}. Correct the spelling, or remove the entry."
        )
    return _one_each(table, found, returns)


def read_by_ticker(
    source: Any,
    what: Literal["cost_bps", "min_weight", "max_weight"],
    tickers: Sequence[str],
    **options: Any,
) -> dict[str, float]:
    """A setting's value for each of `tickers` that a file, a mapping or a Series gives one."""
    table, given, values = _numbers(source, what, FileOptions(**options))
    found = _matched(table, given, tickers)
    unknown = [name for name, ticker in zip(given, found, strict=True) if not ticker]
    # Many strangers are a wider universe. A few may be slips for tickers that have no entry.
    if not isinstance(source, str | os.PathLike) and len(unknown) <= 3:
        without = sorted(set(tickers) - set(found))
        for name in unknown:
            for meant in get_close_matches(name.upper(), without, n=1, cutoff=0.75):
                raise table.error(f"there are no prices for {name}. Did you mean {meant}?")
    return _one_each(table, found, values)


def _records(
    source: Any, field: str, names: list[str], options: FileOptions
) -> tuple[Table, list[str]]:
    """The tickers, and a table with the field as its second column."""
    table = open_records(source, field, options)
    table, tickers = read_records(
        table, {field: ["value"] if "value" in table.options.columns else names}
    )
    if tickers and is_blank(table.columns[1]).all():
        raise table.error(f"it is empty, so no stock has a {field}. Fill it in.", column=1)
    if not tickers and isinstance(source, str | os.PathLike) and field != "delisting_return":
        raise table.error(f"it names no ticker, so no stock has a {field}. Fill it in.")
    return table, tickers


def _numbers(source: Any, what: str, options: FileOptions) -> tuple[Table, list[str], list[float]]:
    quantity = _QUANTITIES[what]
    table, tickers = _records(source, what, quantity.names, options)
    label = table.label(1)
    basis_point = quantity.percent / 100
    units = {"%": quantity.percent, "bps": basis_point, "bp": basis_point}
    values = read_numbers(table, [1], units)[:, 0]
    plain = ~matches(as_text(table.columns[1]), "(?i)%|bp")
    if re.search(r"(?i)%|percent|pct", label):
        values = np.where(plain, values * quantity.percent, values)
    in_doubt = (
        what == "cost_bps" and plain.all() and not re.search("(?i)bp|basis|%|pct|perc", label)
    )
    if in_doubt and 0 < np.nanmax(values, initial=0) < 1:
        raise table.error("these may be fractions. Name it cost_bps or 'cost %'.", column=1)
    for row in map(int, np.flatnonzero((values < quantity.lowest) | (values > quantity.highest))):
        raise table.error(f"{what} cannot be {values[row]:g}. {quantity.rule}", row)
    return table, tickers, values.tolist()


def _matched(table: Table, given: list[str], tickers: Sequence[str]) -> list[str | None]:
    found = words.match(given, tickers)
    if given and not any(found):
        raise table.error(
            f"there are no prices for {listed(list(dict.fromkeys(given)), 6)}. Spell the tickers "
            f"as the prices do: {listed(list(tickers), 6)}."
            + (
                f" Or are they in another column? {table.how_to_name('ticker')}"
                if table.file
                else ""
            )
        )
    return found


def _one_each(table: Table, tickers: list[str | None], facts: list[Fact]) -> dict[str, Fact]:
    found: dict[str, Fact] = {}
    blank = is_blank(table.columns[1])
    for row, (ticker, fact) in enumerate(zip(tickers, facts, strict=True)):
        if ticker and not blank[row] and found.setdefault(ticker, fact) != fact:
            raise table.error(f"{ticker} has both {found[ticker]} and {fact}. Keep one.", row)
    return dict(sorted(found.items()))
