"""Which rows of a price table are trading days, and how often they come."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from portclust._util.arrays import Bools
from portclust._util.days import day_numbers, typical_gap, week_numbers

MEMORY = 10  # a row is judged against the stocks priced in this many rows before it
DAILY = 4  # rows at most this many days apart are counted by the week


class Frequency(NamedTuple):
    name: str
    periods_per_year: int
    lookback: int


EXCHANGE_DAYS = Frequency("exchange days", 252, 252)
SEVEN_DAYS = Frequency("seven-day", 365, 365)
WEEKS = Frequency("weekly", 52, 104)
MONTHS = Frequency("monthly", 12, 60)


class Calendar(NamedTuple):
    frequency: Frequency
    kept: Bools
    """For each row, whether it is a trading day."""
    dropped: pd.DatetimeIndex
    """The rows left out because too few stocks have a price."""
    mixed: bool
    """Whether seven-day series stand beside exchange-day ones, so that weekends are left out."""


def trading_days(prices: pd.DataFrame) -> Calendar:
    """Drop each row on which under half of the recently priced stocks have a price.

    Beside exchange-day series, seven-day series have no vote.
    """
    dates = pd.DatetimeIndex(prices.index)
    days = day_numbers(dates)
    priced = ~np.isnan(prices.to_numpy())
    kept = _well_attended(priced)
    weekday = (days + 3) % 7
    weekend, mixed = weekday >= 5, False
    if weekend.any() and typical_gap(days[kept]) <= DAILY:
        count = priced.sum(axis=0)
        both = np.minimum(priced[weekday == 5].sum(axis=0), priced[weekday == 6].sum(axis=0))
        always_open = both > 0.07 * count
        life = days[len(days) - 1 - priced[::-1].argmax(axis=0)] - days[priced.argmax(axis=0)]
        on_exchange = ~always_open & (count > 2 * MEMORY) & (count > life / 2)
        if mixed := bool(always_open.any() and on_exchange.any()):
            listed = _recently_priced(priced[:, on_exchange]).any(axis=1)
            kept = np.where(listed, _well_attended(priced[:, on_exchange]), kept & ~weekend)
    return Calendar(_frequency(days[kept]), kept, dates[~kept & ~(weekend & mixed)], mixed)


def last_change_of_spacing(days: np.ndarray, frequency: Frequency) -> int | None:
    """The last row of the last stretch whose rows come at quite another rate than `frequency`."""
    gaps = np.diff(days) * (frequency.periods_per_year / 365)
    unusual = np.concatenate([[0], np.cumsum((gaps > 3) | (gaps < 1 / 2))])
    stretches = np.flatnonzero(unusual[MEMORY:] - unusual[:-MEMORY] >= MEMORY - 2)
    return int(stretches[-1]) + MEMORY if len(stretches) else None


def _recently_priced(priced: Bools) -> Bools:
    recent = np.zeros_like(priced)
    for back in range(1, MEMORY + 1):
        recent[back:] |= priced[:-back]
    return recent


def _well_attended(priced: Bools) -> Bools:
    if priced.all():
        return np.ones(len(priced), bool)
    recent = _recently_priced(priced)
    present = np.count_nonzero(recent & priced, axis=1)
    return (2 * present >= np.count_nonzero(recent, axis=1)) & priced.any(axis=1)


def _frequency(days: np.ndarray) -> Frequency:
    gap = typical_gap(days)
    if gap <= DAILY:
        weeks = np.unique(week_numbers(days), return_counts=True)[1][1:-1]
        rows = round(np.quantile(weeks, 0.6)) if len(weeks) else 5  # Holidays only take rows away.
        unusual = Frequency(f"{rows} days a week", 52 * rows, 52 * rows)
        return {5: EXCHANGE_DAYS, 7: SEVEN_DAYS}.get(rows, unusual)
    if gap <= 9:
        return WEEKS
    if 26 <= gap <= 35:
        return MONTHS
    per_year = max(1, round(365.25 / gap))
    return Frequency(f"every {gap:g} days", per_year, max(5 * per_year, 20))
