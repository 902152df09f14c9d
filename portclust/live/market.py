"""The market on the eve of a live trade day: the prices so far, ending in the day's quotes."""

import datetime as dt
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from portclust._util.arrays import Bools
from portclust._util.days import day_numbers
from portclust._util.text import listed
from portclust.decision.risk_model import RiskModel
from portclust.errors import DataError, SettingsError
from portclust.files.price_files import PriceFiles
from portclust.files.prices import read_prices
from portclust.files.reader.words import match
from portclust.inputs.panels import next_trade_day, panel_of, up_to
from portclust.live.breaks import Break
from portclust.live.last_prices import doubtful_prices, sessions_lacking, why_stale
from portclust.live.memory import Memory
from portclust.market.calendar import SAMPLE, frequency_at
from portclust.market.panel import Panel
from portclust.settings.account import Account
from portclust.settings.kinds import parse_day
from portclust.settings.steps import is_user_step
from portclust.settings.strategy import Strategy


class PreTradeMarket(NamedTuple):
    """All that is known of the market before a trade."""

    panel: Panel
    """Its last row is the trade day, which has no prices of its own."""
    doubtful: Bools
    """The stocks whose last price has leapt, and was left out."""
    breaks: list[Break]
    notes: list[str]


def price_table(prices: Any, first_row: int = 0) -> pd.DataFrame:
    """Read `prices` from a row on. Stocks that left earlier stay, since settings may name them."""
    if isinstance(prices, PriceFiles):
        return prices.read()
    if not first_row or prices.ndim != 2 or prices.columns.nlevels > 1:
        return read_prices(prices)
    recent = prices.iloc[first_row:]
    gone = recent.isna().all().to_numpy()
    table = read_prices(recent.loc[:, ~gone] if gone.any() else recent)
    return table.reindex(columns=table.columns.union(prices.columns[gone].astype(str)))


def first_needed_row(
    prices: Any, memory: Memory | None, strategy: Strategy, account: Account
) -> int:
    """The first row of a DataFrame of prices that a live run needs, to save reading all.

    It is 0 unless the run has a `memory` of the last, and the frame is already in order.
    """
    dates = getattr(prices, "index", None)
    remembers_market = memory and (memory.market is not None or account.market is not None)
    if not (memory and remembers_market and isinstance(dates, pd.DatetimeIndex)):
        return 0
    if dates.tz or not dates.is_monotonic_increasing or is_user_step(strategy.gate):
        return 0
    if RiskModel.of(strategy).floors_pegs:  # That rule reads years of history.
        return 0
    if memory.earliest <= dates[0] or not dates.is_normalized or dates.has_duplicates:
        return 0
    known = int(dates.searchsorted(memory.earliest))
    window = strategy.lookback or frequency_at(day_numbers(dates), known).lookback
    return max(0, known - 2 * (window + strategy.lag) - SAMPLE)


def trade_day(table: pd.DataFrame, account: Account, wanted: Any) -> pd.Timestamp:
    """The day that the user asks for, or else the next on which a market opens."""
    if wanted is None:
        return next_trade_day(table, account)
    try:
        day = pd.Timestamp(parse_day(wanted))
    except ValueError as error:
        raise SettingsError(f"trade_date cannot be '{wanted}': {error}.") from None
    if day <= table.index[0]:
        raise DataError(f"There are no prices before the trade date, {day:%Y-%m-%d}.")
    return day


def scaled_to_quotes(table: pd.DataFrame, prices: Any) -> tuple[pd.DataFrame, list[str]]:
    """Adjusted prices, each series scaled to end in its unadjusted close. No return changes."""
    if not (where := table.attrs["portclust"].get("quotes")):
        return table, []
    is_read = "quotes" in getattr(prices, "attrs", {}).get("portclust", {})
    if is_read and not where["files"]:
        return table, [
            "Orders are sized on adjusted closes. For the quotes, give the prices unread."
        ]
    source = PriceFiles(where["files"], {}).source if where["files"] else prices
    quotes = read_prices(source, **where["options"]).reindex_like(table)
    factors = (quotes / table).ffill().iloc[-1].fillna(1.0)
    if is_read:  # The user may have converted or rescaled what was read.
        options = where["options"] | {"price_column": None}
        as_read = (read_prices(source, **options).reindex_like(table) / table).ffill().iloc[-1]
        factors = factors.where(np.isclose(as_read, 1), 1.0)
    scaled = table * factors
    scaled.attrs = table.attrs
    return scaled, []


def pre_trade_market(
    table: pd.DataFrame,
    account: Account,
    day: pd.Timestamp,
    *,
    date_given: bool,
    for_orders: bool,
    accept: Collection[str],
    accept_prices: bool,
) -> PreTradeMarket:
    """The market for a trade on `day`, from a `table` of prices that ends before it.

    For orders, a last price that has leapt is left out. The tickers in `accept` keep theirs, as all
    do with `accept_prices`.
    """
    panel, breaks, notes = panel_of(table, account, next_day=day), [], []
    if stale := why_stale(panel, table, date_given):
        if accept_prices:
            notes.append(stale)
        else:
            remedy = (
                "Bring the prices up to date, or go on with --accept prices (or --accept-prices)."
            )
            breaks.append(Break("prices", f"{stale} {remedy}"))
    elif lacking := sessions_lacking(panel):
        notes.append(f"The prices lack {listed(lacking)}. Update them, unless the market was shut.")
    doubtful = doubtful_prices(panel) & (not accept_prices)
    accepted = doubtful & panel.tickers.isin(match(accept, panel.tickers))
    breaks += [Break(ticker, "Its last price has leapt.") for ticker in panel.tickers[accepted]]
    doubtful &= ~accepted
    if for_orders and doubtful.any():  # No other order may rest on them either.
        table = table.copy()
        table.loc[panel.dates[-2], doubtful] = np.nan
        panel = panel_of(table, account, next_day=day)
    return PreTradeMarket(panel, doubtful, breaks, notes)


def prices_before(
    table: pd.DataFrame, day: pd.Timestamp, end: dt.date | None
) -> tuple[pd.DataFrame, list[str]]:
    """The rows before the trade day and up to `end`, with a note if that hides some."""
    eve = (day - pd.Timedelta(days=1)).date()
    hides = end and end < min(eve, table.index[-1].date())
    return up_to(table, min(end or eve, eve)), [
        f"end hides the prices after {end}."
    ] if hides else []
