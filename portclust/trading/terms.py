"""An account's terms, lined up with a panel's rows and columns."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from portclust._util.arrays import Floats, Ints
from portclust._util.days import day_numbers, typical_gap
from portclust.errors import DataError
from portclust.files.lookups import read_delisting_returns
from portclust.files.series import read_cash_rate
from portclust.files.side_files import read_beside
from portclust.market.panel import Panel
from portclust.settings.account import Account

STALE_INDEX_DAYS = 14  # beyond its own spacing; exchanges close for up to ten
STALE_RATE_DAYS = 100  # rates are published late, so the last one stands for this long


class Terms(NamedTuple):
    capital: float
    cost: float
    """A fraction of the value traded."""
    recovery: Floats
    """For each column, the share of its last price that a delisting pays."""
    cash_rates: Floats
    """The yearly rate known on each row, which cash earns until the next."""
    cash_index: Floats
    """What a unit of cash on the first row has grown to."""


def account_terms(panel: Panel, account: Account, first_trade: int) -> Terms:
    if account.market is not None:
        patience = STALE_INDEX_DAYS + int(typical_gap(day_numbers(panel.market.index)))
        _latest("market index", panel.market, panel, first_trade, patience)
    rates = _cash_rates(panel, account, first_trade)
    growth = np.ones(len(rates))
    if rates.any():
        growth[1:] = (1 + rates[:-1]) ** (1 / panel.periods_per_year)
    if isinstance(account.delisting_return, float):
        recovery = np.full(len(panel.tickers), 1 + account.delisting_return)
    else:
        given = read_beside(
            panel.reading, read_delisting_returns, account.delisting_return, panel.tickers
        )
        recovery = np.array([1.0 + given.get(ticker, 0.0) for ticker in panel.tickers])
    if included := panel.reading["vendor_delistings"]:
        recovery[panel.tickers.isin(included)] = 1.0
    cost = account.cost_bps / 10_000
    return Terms(account.capital, cost, recovery, rates, growth.cumprod(dtype=float))


def _cash_rates(panel: Panel, account: Account, first_trade: int) -> Floats:
    if isinstance(account.cash_rate, float):
        return np.full(len(panel.dates), account.cash_rate)
    series = read_beside(panel.reading, read_cash_rate, account.cash_rate).dropna()
    latest = _latest("cash rate", series, panel, first_trade, STALE_RATE_DAYS)
    return np.where(latest >= 0, series.to_numpy()[latest], 0.0)


def _latest(name: str, series: pd.Series, panel: Panel, first_trade: int, patience: int) -> Ints:
    """For each row, the series' last entry up to it. No row of the run may wait too long."""
    days = day_numbers(series.index)
    latest = np.searchsorted(days, panel.days, side="right") - 1
    uncovered = ((latest < 0) | (panel.days - days[latest] > patience))[first_trade:]
    if uncovered.any():
        first, last = np.flatnonzero(uncovered)[[0, -1]] + first_trade
        raise DataError(
            f"The {name} covers {series.index[0]:%Y-%m-%d} to {series.index[-1]:%Y-%m-%d}, but "
            f"lacks values that the run needs between {panel.date(first)} and {panel.date(last)}. "
            "Give a fuller series, or set start and end."
        )
    return latest
