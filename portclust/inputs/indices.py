"""The market or the benchmark: one index, or a model portfolio that is rebalanced monthly."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from portclust._util.days import YEAR, day_numbers
from portclust.decision.schedule import period_starts
from portclust.errors import DataError, SettingsError, suggest
from portclust.files.prices import read_prices
from portclust.files.reader.words import match
from portclust.files.series import read_cash_rate, read_market
from portclust.files.side_files import read_beside
from portclust.inputs.conversion import Conversion
from portclust.market.notes import Note
from portclust.market.quotes import confirmed_levels
from portclust.settings.kinds import spelling
from portclust.settings.market import MarketSettings
from portclust.settings.models import is_model, model_name, model_weights
from portclust.settings.reading import ReadOptions
from portclust.settings.sources import FileSpec

DELISTED_AFTER = 35  # calendar days without a price; monthly prices are never so far apart


def index_levels(
    setting: str,
    settings: MarketSettings,
    reading: Mapping[str, Any],
    conversion: Conversion,
    own_prices: Callable[[], tuple[pd.DataFrame, pd.DataFrame]],
    notes: list[Note],
) -> pd.Series | None:
    """The levels, in the account's currency, of the index that a setting names.

    `own_prices` gives the stocks' converted closes, and which of them were quoted on their day. A
    model's tickers are sought there, unless they follow a file's name.
    """
    source = getattr(settings, setting)
    if source is None:
        return None
    if is_model(source):
        closes, quoted = own_prices()
        weights, holdings = source, _columns(setting, closes, list(source))
    elif weights := _weights_after_name(setting, source):
        others = tuple(option for option in source.options if option[0] not in weights)
        file = replace(source, options=others).at(source.path)
        table = _columns(setting, read_beside(reading, read_prices, file), list(weights))
        local = pd.concat([confirmed_levels(table[t]) for t in table], axis=1, sort=True)
        converted = (conversion.of_index(setting, local[t].ffill().dropna()) for t in local)
        holdings = pd.concat(converted, axis=1, sort=True).reindex(local.index)
        quoted = local.notna() & holdings.notna()
    else:
        levels = confirmed_levels(read_beside(reading, read_market, source))
        return conversion.of_index(setting, levels)

    quoted = quoted[holdings.columns].loc[lambda table: table.any(axis=1)]
    holdings, delisted = _while_held(setting, holdings.loc[quoted.index], quoted, notes)
    cash = _cash_levels(settings, reading, holdings.index)
    interest = np.where(delisted, np.append(1.0, cash[1:] / cash[:-1])[:, None], 1.0)
    levels = np.column_stack([holdings * interest.cumprod(axis=0), cash])
    shares = np.array([*weights.values(), 1 - sum(weights.values())])
    mixed = _rebalanced_monthly(levels, shares, holdings.index)
    return pd.Series(mixed, holdings.index, name=model_name(weights))


def _while_held(
    setting: str, holdings: pd.DataFrame, quoted: pd.DataFrame, notes: list[Note]
) -> tuple[pd.DataFrame, np.ndarray]:
    """A model's prices from when all have had one, and a mask of the cells that are delisted."""
    days = day_numbers(holdings.index)[:, None]
    age = days - pd.DataFrame(np.where(quoted, days, np.nan)).ffill().to_numpy()
    first = int(np.isnan(age).any(axis=1).sum())
    holdings, delisted = holdings.ffill().iloc[first:], age[first:] > DELISTED_AFTER
    if holdings.empty or delisted[0].any():
        raise DataError(f"The holdings of the {setting} never all have prices at once.")
    for column in np.flatnonzero(delisted.any(axis=0)):
        day = holdings.index[delisted[:, column].argmax()]
        message = (
            f"The {setting} holds cash in place of {holdings.columns[column]} from {day:%Y-%m-%d}, "
            "when it had gone five weeks without a price."
        )
        notes.append(Note("coverage", message))
    return holdings.mask(delisted).ffill(), delisted


def _weights_after_name(setting: str, source: Any) -> dict[str, float]:
    """Those in `funds.csv:SPY=0.6,AGG=0.4`."""
    given = {
        name: value
        for name, value in (source.options if isinstance(source, FileSpec) else ())
        if spelling(name) not in ReadOptions.model_fields and re.fullmatch(r"[-\d.]+ ?%?", value)
    }
    try:
        return model_weights(given) if given else {}
    except ValueError as error:
        raise SettingsError(f"{setting} cannot be {source}: {error}") from None


def _columns(setting: str, prices: pd.DataFrame, tickers: list[str]) -> pd.DataFrame:
    found = match(tickers, prices.columns)
    for ticker, column in zip(tickers, found, strict=True):
        if column is None or prices[column].isna().all():
            remedy = f"If it is in another file, name that first: FILE:{ticker}=WEIGHT."
            remedy = suggest(ticker, prices.dropna(axis=1, how="all").columns, remedy)
            raise DataError(f"The {setting} holds {ticker}, which has no prices. {remedy}")
    return prices[found]


def _cash_levels(
    settings: MarketSettings, reading: Mapping[str, Any], dates: pd.Index
) -> np.ndarray:
    """What 1 in cash grows to, at the rate that was known on each date before."""
    rates = settings.cash_rate
    if not isinstance(rates, float):
        known = read_beside(reading, read_cash_rate, rates).dropna()
        rates = known.reindex(dates[:-1], method="ffill").fillna(0.0).to_numpy()
    return np.append(1.0, (1 + rates) ** (np.diff(day_numbers(dates)) / YEAR)).cumprod()


def _rebalanced_monthly(prices: np.ndarray, weights: np.ndarray, dates: pd.Index) -> np.ndarray:
    """The value, from 100, of a mix that is restored at the close of each month's first row."""
    starts = np.append(0, period_starts(day_numbers(dates), "month"))
    month = starts.searchsorted(np.arange(len(prices))).clip(min=1) - 1
    growth = prices / prices[starts[month]] @ weights
    return 100 * growth[starts].cumprod()[month] * growth
