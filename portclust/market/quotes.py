"""From a table's quotes to the prices that a run uses: confirmed, filled forward and delisted."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from portclust._util.arrays import Bools, Floats, Ints, read_only
from portclust._util.compiled import kernel

LEAP = 4.0  # a move by this factor must be confirmed by the next price


class Delistings(NamedTuple):
    """Delistings in time order, each with the stock's last price."""

    rows: Ints
    columns: Ints
    prices: Floats


def confirmed(quotes: Floats) -> Bools:
    """Rows by stocks: which quotes count as prices.

    A move by a factor of `LEAP` counts only once the next quote confirms it. So a bad tick acts
    like an empty cell, and a real leap counts one row late.
    """
    priced = np.empty(quotes.shape, bool)
    stocks = quotes.shape[1]
    accepted, doubted = np.full((2, stocks), np.nan)
    lone_row, doubted_row = np.full((2, stocks), -1)
    _confirm(quotes, priced, accepted, doubted, lone_row, doubted_row)
    return priced


def confirmed_levels(levels: pd.Series) -> pd.Series:
    """An index without its empty and unconfirmed values."""
    return levels[confirmed(read_only(levels.to_numpy()[:, None]))[:, 0]]


def forward_filled(
    quotes: Floats, priced: Bools, rows: Ints, delist_after: int, holiday: Bools | None = None
) -> tuple[Floats, Delistings]:
    """The last known price on each of `rows` (rows by stocks), and the delistings.

    A stock is delisted after `delist_after` rows without a quote. `holiday` marks the cells of
    those rows that do not count, since the exchange was shut.
    """
    closes = np.empty((len(rows), quotes.shape[1]))
    leaves = np.zeros(closes.shape, bool)
    shut = np.zeros(closes.shape, bool) if holiday is None else holiday
    silence = np.zeros(closes.shape[1], np.int64)
    _fill(quotes, priced, shut, rows, delist_after, closes, leaves, silence)
    when, columns = np.divmod(np.flatnonzero(leaves), closes.shape[1])
    quoted = when - delist_after
    while (unquoted := np.isnan(quotes[rows[quoted], columns])).any():  # Holidays came between.
        quoted -= unquoted
    # A collapse that no later price confirmed counts now. An unconfirmed rise never does.
    prices = np.minimum(closes[when, columns], quotes[rows[quoted], columns])
    return closes, Delistings(when, columns, prices)


@kernel
def _confirm(
    quotes: Floats,
    priced: Bools,
    accepted: Floats,
    doubted: Floats,
    lone_row: Ints,
    doubted_row: Ints,
) -> None:
    """`lone_row` is that of a stock's first price, until a second agrees with it."""
    for row in range(len(quotes)):
        for stock in range(quotes.shape[1]):
            quote, last = quotes[row, stock], accepted[stock]
            priced[row, stock] = quote > 0
            if not quote > 0:
                continue
            if quote >= LEAP * last or LEAP * quote <= last:
                if not doubted[stock] / LEAP < quote < doubted[stock] * LEAP:
                    priced[row, stock] = False
                    doubted[stock], doubted_row[stock] = quote, row
                    continue
                if lone_row[stock] >= 0:  # It was the first price that was wrong.
                    priced[lone_row[stock], stock] = False
                    priced[doubted_row[stock], stock] = True
            lone_row[stock] = -1 if last > 0 else row
            accepted[stock], doubted[stock] = quote, np.nan


@kernel
def _fill(
    quotes: Floats,
    priced: Bools,
    shut: Bools,
    rows: Ints,
    delist_after: int,
    closes: Floats,
    leaves: Bools,
    silence: Ints,
) -> None:
    for t in range(len(rows)):
        row = rows[t]
        for stock in range(quotes.shape[1]):
            if priced[row, stock]:
                closes[t, stock], silence[stock] = quotes[row, stock], 0
                continue
            closes[t, stock] = closes[t - 1, stock] if t else np.nan
            if shut[t, stock]:
                continue
            silence[stock] = 0 if quotes[row, stock] > 0 else silence[stock] + 1
            if silence[stock] == delist_after and closes[t, stock] > 0:
                leaves[t, stock] = True
