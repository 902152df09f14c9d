"""Whether the last prices are good enough to trade on. The panel's last row is the trade day."""

from typing import Any

import numpy as np
import pandas as pd

from portclust._util.arrays import Bools, Ints
from portclust._util.days import day_numbers
from portclust._util.text import listed
from portclust.live.memory import Memory
from portclust.market.calendar import MEMORY
from portclust.market.exchanges import any_open, open_on, sessions
from portclust.market.panel import Panel
from portclust.market.suspects import LARGE, suspect_moves

STALE_DAYS, STALE_SESSIONS = 7, 4
LOST_ROWS, HOLE_DAYS = 10, 14  # more than a vendor revises, or than holidays last
LACKING, FEWEST_LACKING = 0.2, 3  # the share and the number of stocks that a last row may not lack
IF_A_HOLIDAY = (
    " If that was a holiday, name the exchange with --exchange, or each stock's in --listings."
)


def doubtful_prices(panel: Panel) -> Bools:
    """Whether each stock's last move is so large that only the next price can confirm it."""
    moves = panel.local_closes[-2] / panel.local_closes[max(len(panel.dates) - 3, 0)]
    return (moves > LARGE) | (moves < 1 / LARGE)


def last_session_rows(panel: Panel) -> Ints:
    """For each stock, the last row with prices on which its exchange was open."""
    rows = np.full(len(panel.tickers), len(panel.dates) - 2)
    recent = np.arange(max(0, len(panel.dates) - 1 - MEMORY * 4), len(panel.dates) - 1)
    for exchange in np.unique(panel.exchanges).tolist() if panel.frequency.daily else ():
        is_open, known = sessions(exchange, panel.days[recent])
        rows[panel.exchanges == exchange] = recent[is_open | ~known].max(initial=recent[0])
    return rows


def recent_suspects(panel: Panel, stocks: Ints, lookback: int) -> pd.DataFrame:
    """The suspect moves of some stocks in the last window, latest first."""
    window = slice(max(0, len(panel.dates) - 2 - lookback), None)
    return suspect_moves(panel.local_prices(window, np.unique(stocks)))[::-1]


def suspects_among(panel: Panel, stocks: Ints, lookback: int) -> list[str]:
    """The `recent_suspects` as phrases, such as "AAPL -75% on 2020-08-31"."""
    return list(map(move_in_words, recent_suspects(panel, stocks, lookback).itertuples()))


def move_in_words(move: Any) -> str:
    return f"{move.ticker} {move.move:+.0%} on {move.date:%Y-%m-%d}"


def sessions_lacking(panel: Panel) -> list[str]:
    """The days between the last prices and the trade on which a market is, or may be, open."""
    between = np.arange(panel.days[-2] + 1, panel.days[-1])
    if not (panel.frequency.daily and len(between)):
        return []
    is_open = any_open(panel.exchanges.tolist(), panel.days[:-1], between)
    return list(map(str, between[is_open].astype("datetime64[D]")))


def why_stale(panel: Panel, table: pd.DataFrame, date_given: bool) -> str | None:
    """Why the last prices will not do, if they will not. `table` has the rows that were dropped.

    A day on which a stock's exchange is known to be shut is never the reason.
    """
    unknown = "" if open_on(panel.exchanges, int(panel.days[-2]))[1].all() else IF_A_HOLIDAY
    if date_given and _is_long(panel, -2, -1):
        age = panel.days[-1] - panel.days[-2]
        return f"The prices end on {panel.date(-2)}, {age} days before the trade date.{unknown}"
    fresh = len(panel.dates) - 2
    while fresh > 0 and _repeats(panel, fresh):
        fresh -= 1
    if _is_long(panel, fresh, -2):
        since = panel.date(fresh)
        return f"The prices repeat those of {since}, as if they were filled forward.{unknown}"

    dropped = [
        n.date for n in panel.notes if n.kind == "dropped_row" and str(n.date) > panel.date(-2)
    ]
    last = str(dropped[-1]) if dropped else panel.date(-2)
    is_open, known = open_on(panel.exchanges, int(day_numbers(last)))
    expected = panel.priced[-2 - MEMORY : -2].any(axis=0) & ~panel.excluded
    expected &= is_open | ~known | (not panel.frequency.daily)
    if panel.members is not None:
        expected &= panel.members[-2]
    lacking = expected & table.loc[last].isna().to_numpy()
    if lacking.sum() >= (1 if dropped else max(FEWEST_LACKING, LACKING * expected.sum())):
        return (
            f"The last row, {last}, lacks {lacking.sum()} of the {expected.sum()} stocks that were "
            f"priced just before: {listed(panel.tickers[lacking].tolist())}."
            + ("" if known[lacking].all() else IF_A_HOLIDAY)
        )
    return None


def why_incomplete(panel: Panel, last: Memory) -> str | None:
    """Which rows the prices have lost since the `last` run, or lack after it, if any."""
    known = panel.dates[:0] if last.market is None else last.market.index
    lost = known[(known > panel.dates[0]) & (known < panel.dates[-2])].difference(panel.dates)
    if len(lost) >= LOST_ROWS:
        span = f"from {lost[0]:%Y-%m-%d} to {lost[-1]:%Y-%m-%d}"
        return f"The prices lack {len(lost):,} days {span} that the last run had."
    for row in range(max(1, last.row(panel, "date")), len(panel.dates) - 1):
        if panel.days[row] - panel.days[row - 1] > HOLE_DAYS and _is_long(panel, row - 1, row):
            return f"The prices skip from {panel.date(row - 1)} to {panel.date(row)}."
    return None


def _is_long(panel: Panel, first: int, last: int) -> bool:
    """Whether a week of trading lies from one row to a later one."""
    since, until = panel.days[first], panel.days[last]
    if not panel.frequency.daily:
        return bool(until - since >= STALE_DAYS + 366 // panel.frequency.periods_per_year)
    if until - since < STALE_DAYS:
        return False
    is_open = any_open(panel.exchanges.tolist(), panel.days[:-1], np.arange(since + 1, until + 1))
    return bool(is_open.sum() >= STALE_SESSIONS)


def _repeats(panel: Panel, row: int) -> bool:
    priced = panel.priced[row]
    moved = panel.local_closes[row, priced] != panel.local_closes[row - 1, priced]
    return bool(moved.sum() < LACKING * len(moved))
