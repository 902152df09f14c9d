"""One fact for each ticker: its sector, its delisting return, or the shares held of it."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

from portclust.files.reader import words
from portclust.files.reader.numbers import is_blank, read_numbers
from portclust.files.reader.records import match, read_records
from portclust.files.reader.table import Table, listed
from portclust.files.reader.words import spaced
from portclust.settings.reading import ReadOptions

_SECTORS = spaced("sector gicssector sectorname gsector industry gicsindustry group category")
_EXITS = spaced("delistingreturn delistreturn dlret delret delisting return ret")
_SHARES = spaced("shares quantity qty units position sharesheld numberofshares holding holdings")
_CASH = ("cash", "cashcashinvestments", "cashandcashequivalents", "cashbalance")

Fact = TypeVar("Fact")


def read_sectors(source: Any, tickers: Sequence[str], **options: Any) -> dict[str, str]:
    """The sectors of those of `tickers` that a file, a mapping or a Series gives one."""
    table, given = read_records(source, "sectors", {"sector": _SECTORS}, ReadOptions(**options))
    spellings: dict[str, str] = {}  # the first of `Energy` and `energy` stands for both
    sectors = [" ".join(words.ticker_text(cell).split()) for cell in table.cells(1, len(table))]
    sectors = [spellings.setdefault(sector.casefold().rstrip("."), sector) for sector in sectors]
    return _one_each(table, match(given, tickers), sectors)


def read_delisting_returns(source: Any, tickers: Sequence[str], **options: Any) -> dict[str, float]:
    """Fractions from -1 up. A file may cover other stocks too; a mapping or a Series may not."""
    settings = ReadOptions(**options)
    fields = {"delisting_return": _EXITS}
    table, given = read_records(source, "delisting returns", fields, settings)
    returns = read_numbers(table, [1], settings.decimal, percent=0.01)[:, 0]
    for row in map(int, np.flatnonzero((returns < -1) | np.isinf(returns))[:1]):
        raise table.error(
            f"a delisting return must be a fraction of at least -1, not {returns[row]:g}. "
            "Write a loss of 30% as -0.3.",
            row,
        )
    found = match(given, tickers)
    if not isinstance(source, str | os.PathLike) or not any(found):
        _check_known(table, given, found)
    return _one_each(table, found, returns.tolist())


def read_holdings(
    source: Any, tickers: Sequence[str], **options: Any
) -> tuple[dict[str, float], float | None]:
    """The shares held of each ticker, with lots added up, and the amount in a row named CASH."""
    settings = ReadOptions(**options)
    table, given = read_records(source, "holdings", {"shares": _SHARES}, settings)
    amounts = read_numbers(table, [1], settings.decimal)[:, 0]
    shares: dict[str, float] = {}
    cash, unknown = None, []
    for row, (name, ticker) in enumerate(zip(given, match(given, tickers), strict=True)):
        amount = float(amounts[row])
        is_cash = ticker is None and words.word(name) in _CASH
        if not 0 <= amount < np.inf:
            raise table.error(
                f"{name} has {'no amount' if np.isnan(amount) else f'{amount:g}'}. Give the "
                f"{'cash' if is_cash else 'shares'} held, from 0 up: portfolios are long only.",
                row,
            )
        if is_cash:
            cash = (cash or 0.0) + amount
        elif amount and ticker is None:
            unknown.append(name)
        elif amount and ticker:
            shares[ticker] = shares.get(ticker, 0.0) + amount
    _check_known(table, unknown, [None] * len(unknown))
    return dict(sorted(shares.items())), cash


def _check_known(table: Table, given: list[str], found: Iterable[str | None]) -> None:
    if unknown := [name for name, ticker in zip(given, found, strict=True) if ticker is None]:
        raise table.error(
            f"there are no prices for {listed(list(dict.fromkeys(unknown)))}. "
            "Correct the spelling, add the prices, or remove the entry."
        )


def _one_each(table: Table, tickers: list[str | None], facts: list[Fact]) -> dict[str, Fact]:
    found: dict[str, Fact] = {}
    blank = is_blank(table.columns[1])
    for row, (ticker, fact) in enumerate(zip(tickers, facts, strict=True)):
        if ticker and not blank[row] and found.setdefault(ticker, fact) != fact:
            raise table.error(f"{ticker} has both {found[ticker]} and {fact}. Keep one.", row)
    return dict(sorted(found.items()))
