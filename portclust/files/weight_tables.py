"""A portfolio that is given by its weights or its values, and not in shares."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from portclust._util.arrays import Floats
from portclust._util.text import listed
from portclust.errors import DataError
from portclust.files.reader import words
from portclust.files.reader.cells import read_numbers
from portclust.files.reader.records import open_records, read_records, sections
from portclust.files.reader.table import Table, as_text, matches
from portclust.files.statements import SHARES, VALUES, is_cash_label
from portclust.settings.reading import FileOptions

WEIGHTS = words.spaced("""
    weight weights weighting weightpct weightpercent portfolioweight targetweight allocation
    targetallocation percent percentage pct percentofportfolio percentofaccount ofportfolio
    ofaccount ofassets ofnetassets netassets gewicht gewichtung poids peso
""")
DATES, CURRENCIES = words.spaced("date asof asofdate"), words.spaced("currency ccy")
MOST_FRACTIONS = 3.0  # Weights whose sizes add up to more than this are not fractions.
PERCENT_SLACK = 2.0  # Nor are they percentages, unless their sum is this near to 100.
ROUNDING = 0.02  # Fractions that add up to 1 but for this much were rounded.


class WeightTable(NamedTuple):
    """A portfolio without shares. What its weights leave of 1 is cash."""

    weights: pd.Series
    """By the ticker of the prices, or for a holding without prices, by the name given."""
    equity: float | None
    """The sum of the values, if those were given."""


def read_weight_table(
    source: Any, tickers: Sequence[str], has_cash: bool, **options: Any
) -> WeightTable | None:
    """Read a file, a DataFrame, a Series, a mapping, or tickers alone. It returns None for shares.

    A table holds weights or values if a column is headed so, and none is headed as shares. Numbers
    without a heading are weights if they have a % sign, or are fractions of 1. Where they could be
    either, they are shares if the user gave an amount of cash (`has_cash`).
    """
    if isinstance(source, list | tuple | set | pd.Index) and all(map(_is_ticker, source)):
        source = pd.Series(1 / max(len(set(source)), 1), sorted(set(source)), name="weight")
    whole = open_records(source, _heading_in_memory(source), FileOptions(**options))
    if isinstance(source, Mapping | pd.Series):
        whole = replace(whole, name="the holdings")
    shares = _heading(whole, "shares", SHARES)
    if shares:
        return None
    if shares is None and _heading(whole, "weight", WEIGHTS) is None:
        if _heading(whole, "value", VALUES):
            return _of_values(whole, tickers)
        try:
            sections(whole, {"shares": SHARES})
        except DataError as error:
            raise DataError(f"{error} In place of shares, it may have weight or value.") from None
    table, names = read_records(whole, {"weight": WEIGHTS})
    if dates := _several(table, DATES):
        raise table.error(f"it has weights for several dates: {dates}. Keep those of one.")
    has_sign = matches(as_text(table.columns[1]), "%")
    try:
        numbers = read_numbers(table, [1], {"%": 0.01})[:, 0]
    except DataError:
        if table.label(1) or has_sign.any():
            raise
        return None
    is_all_in_one = numbers.tolist() == [1] and not has_cash
    if not (table.label(1) or has_sign.any() or _are_fractions(numbers) or is_all_in_one):
        if len(numbers) > 1 and abs(np.nansum(numbers) - 100) < 0.5 and not has_cash:
            raise table.error(
                "the numbers add up to 100, so they may be weights or shares. For weights, write "
                "60% or 0.6. For shares, give the cash too, even if it is 0."
            )
        return None
    if not has_sign.any():
        numbers = numbers * _unit(table, numbers)
    elif not has_sign[np.nan_to_num(numbers) != 0].all():
        raise table.error("some weights have a % sign and some have none. Write them all alike.")
    weights, cash = _by_holding(table, names, numbers, tickers)
    total = weights.sum() + (cash or 0.0)
    if cash is not None and abs(total - 1) > ROUNDING:
        raise table.error(f"with the cash, the weights add up to {total:.1%}, and not to 100%.")
    return WeightTable(weights, None)


def _of_values(whole: Table, tickers: Sequence[str]) -> WeightTable:
    table, names = read_records(whole, {"value": VALUES})
    if currencies := _several(table, CURRENCIES):
        raise table.error(
            f"the values may be in several currencies: {currencies}. Give shares or weights, or "
            "values in the account's currency without that column."
        )
    values, cash = _by_holding(table, names, read_numbers(table, [1])[:, 0], tickers)
    if not (equity := float(values.sum() + (cash or 0.0))) > 0:
        raise table.error("the values add up to nothing, or less.")
    return WeightTable(values / equity, equity)


def _several(table: Table, headings: list[str]) -> str:
    """The different entries in the column with one of these headings, if there are two or more."""
    column = words.find(table.head[-1], headings)
    entries = [] if column is None else sorted({*table.cells(column)} - {""})
    return listed(entries, 4) if len(entries) > 1 else ""


def _is_ticker(item: object) -> bool:
    return isinstance(item, str) and not Path(item).exists()


def _heading_in_memory(source: Any) -> str:
    """A Series is headed by its name. Otherwise "1", like any number, counts as no heading."""
    name = str(source.name) if isinstance(source, pd.Series) else ""
    known = words.word(name) in (*SHARES, *WEIGHTS, *VALUES)
    return name if known or not isinstance(source, Mapping | pd.Series) else "1"


def _heading(table: Table, field: str, names: list[str]) -> str | None:
    """That of the field's column: "" if the table has no header, and None if it lacks the field."""
    with suppress(DataError):
        return sections(table, {field: names})[0].label(1)
    return None


def _are_fractions(numbers: Floats) -> bool:
    """Whether they cannot sensibly be shares: some are not whole, and none or the sum is over 1."""
    small = np.nanmax(np.abs(numbers), initial=0) <= 1 or abs(np.nansum(numbers) - 1) <= ROUNDING
    return bool(small and (np.nan_to_num(numbers) % 1).any())


def _unit(table: Table, numbers: Floats) -> float:
    """What 1 stands for in a column without % signs."""
    total = np.nansum(numbers)
    if re.search(r"(?i)%|percent|pct", table.label(1)) and abs(total - 1) > ROUNDING:
        return 0.01
    if np.nansum(np.abs(numbers)) <= MOST_FRACTIONS or abs(total - 1) <= ROUNDING:
        return 1.0
    if abs(total - 100) > PERCENT_SLACK:
        raise table.error(
            f"the weights add up to {total:,.6g}, which is neither 1 nor 100. Give fractions "
            "such as 0.25, or percentages such as 25%."
        )
    return 0.01


def _by_holding(
    table: Table, names: list[str], numbers: Floats, tickers: Sequence[str]
) -> tuple[pd.Series, float | None]:
    """The numbers of the holdings, added up by ticker; and that of the cash, if it has a row."""
    for row in np.flatnonzero(~np.isfinite(numbers))[:1].tolist():
        raise table.error("it has no number. Fill it in, or remove the row.", row)
    found = words.match(names, tickers)
    is_cash = np.array([name in words.CURRENCIES or is_cash_label(name) for name in names], bool)
    is_cash &= np.array([ticker is None for ticker in found], bool)
    amounts = pd.Series(
        numbers, [ticker or name for ticker, name in zip(found, names, strict=True)]
    )
    held = amounts[~is_cash].groupby(level=0).sum()
    return held[held != 0], float(numbers[is_cash].sum()) if is_cash.any() else None
