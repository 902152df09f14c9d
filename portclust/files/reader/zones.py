"""The local day of times that were saved in another zone.

Midnight in Tokyo is 15:00 UTC of the day before, and a close in London is about the same hour of
the same day. The weekdays tell them apart: only the first falls on Sundays and never on Fridays.
"""

import numpy as np
import pandas as pd

from portclust.files.reader.table import Table

_MONDAY, _FRIDAY, _SATURDAY, _SUNDAY = 0, 4, 5, 6
_FIRST_MIDNIGHT = 11  # New Zealand's, in UTC
_EVENING = 20
_AMERICAN_CLOSES = (20, 21)


def local_days(table: Table, wall: np.ndarray, utc: np.ndarray) -> np.ndarray:
    """`wall` is the time on the clock; `utc` is NaT where the zone was not given."""
    days = wall.astype("datetime64[D]")
    timed = wall > days
    if not timed.any():
        return days
    if zone := table.options.timezone:
        instants = pd.DatetimeIndex(np.where(np.isnat(utc), wall, utc), tz="UTC")
        table.notes.append(f"Times were dated by their day in {zone}.")
        return instants.tz_convert(zone).tz_localize(None).to_numpy().astype("datetime64[D]")

    known = ~np.isnat(wall)
    seconds = np.where(known, (wall - days).astype("timedelta64[s]").astype(int), 0)
    hours, voters = seconds // 3600, known & (seconds % 900 == 0)
    counts = np.zeros((24, 7), int)
    np.add.at(counts, (hours[voters], (days[voters].astype(int) + 3) % 7), 1)

    in_utc = (wall == utc)[known].all()
    naive = np.isnat(utc).all()
    shifts = _shifts(counts, _FIRST_MIDNIGHT if in_utc or naive else 1)
    daily = len(np.unique(days[known])) == known.sum()
    if daily and ((in_utc and _unsettled(counts, shifts)) or (naive and shifts.max() > 0)):
        problem = f"{pd.Timestamp(wall[timed][0])} may be midnight of the next day at the exchange"
        remedy = "Pass its zone, as in --timezone Asia/Tokyo, or --timezone UTC to keep the days"
        table.ambiguous("timezone", f"{problem}. {remedy} as they are written.")
    # Midnights beside other times are several exchanges, converted to the zone of one of them.
    converted = in_utc or (not naive and (known & ~timed).any())
    if not converted or not shifts[hours[known]].any():
        return days
    table.notes.append("Times were dated by the local day that their weekdays show (--timezone).")
    return days + shifts[hours]


def _unsettled(counts: np.ndarray, shifts: np.ndarray) -> bool:
    """Whether times that may be midnights fall on both Fridays and Sundays, or on neither."""
    hours = [hour for hour in range(_FIRST_MIDNIGHT, 24) if hour not in _AMERICAN_CLOSES]
    weekdays = counts[hours].sum(axis=0)
    fridays, sundays = weekdays[[_FRIDAY, _SUNDAY]]
    return bool(weekdays.any() and not shifts.any() and fridays <= 4 * sundays)


def _shifts(counts: np.ndarray, first: int) -> np.ndarray:
    """The days to add at each hour of the clock, given how often it falls on each weekday.

    `first` is the earliest hour that may be another zone's next midnight.
    """
    hours = np.arange(24)
    early = counts[:, _SUNDAY] > 4 * counts[:, _FRIDAY]
    trades_on_sundays = early[1:first].any()
    early &= hours >= (_EVENING if trades_on_sundays else first)
    # An hour with too few days to speak follows its neighbour: the clocks were changed.
    silent = ~counts[:, [_FRIDAY, _SUNDAY]].any(axis=1) & (hours >= first)
    early |= silent & (np.roll(early, 1) | np.roll(early, -1))
    late = (counts[:, _SATURDAY] > 4 * counts[:, _MONDAY]) & (hours < 3)  # American evenings
    return early.astype(int) - late
