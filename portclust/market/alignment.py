"""Lining prices up with a benchmark or factors of other holidays or another frequency."""

import numpy as np

from portclust._util.arrays import Floats, Ints, returns_of
from portclust._util.days import day_numbers, typical_gap
from portclust.errors import DataError
from portclust.market.panel import LONG_WEEKEND, Panel

COARSER = 2  # dates this many times as far apart as others are of another frequency
LONGEST_CLOSURE = 14  # days beyond a series' own spacing; exchanges close for up to ten
FEWEST_RETURNS = 3


def is_coarser(days: Ints, others: Ints) -> bool:
    """Whether `days` are of a lower frequency than `others`, as months are than weeks."""
    return typical_gap(days) > COARSER * typical_gap(others)


def shared_dates(days: Ints, others: Ints) -> tuple[Ints, Ints]:
    """The positions, in each of two rising arrays of day numbers, of the dates that both have.

    Two daily series share only equal dates. A weekly or monthly bar is often dated by a day on
    which nothing traded, so it takes the finer series' last date, up to a long weekend before.
    Bars of one frequency are paired with the nearest, up to a long weekend apart.
    """
    if not len(days) or not len(others):
        return days[:0], others[:0]
    if is_coarser(others, days):
        theirs, ours = shared_dates(others, days)
        return ours, theirs
    slack = LONG_WEEKEND if typical_gap(days) > LONG_WEEKEND else 0
    ahead = 0 if is_coarser(days, others) else slack
    latest = others.searchsorted(days + ahead, "right") - 1
    ours = np.flatnonzero((latest >= 0) & (days - others[latest] <= slack))
    return ours, latest[ours]


def spans_a_hole(days: Ints, positions: Ints) -> np.ndarray:
    """From each of `positions` to the next: whether `days` have a gap that no closure explains."""
    holes = np.diff(days, prepend=days[0]) > typical_gap(days) + LONGEST_CLOSURE
    return np.diff(holes.cumsum()[positions]) > 0


def active_returns(panel: Panel, last: int, lookback: int, columns: Ints) -> Floats:
    """Stocks' simple returns less the benchmark's: the `lookback` rows up to `last`, by `columns`.

    Both run from one date that they share to the next. Each span's difference stands on its last
    row, and the rows within it have 0, so a covariance of these rows is that of one row, whatever
    the benchmark's holidays and frequency. No level dated after row `last` is read.
    """
    assert panel.benchmark is not None
    first, own = last - lookback, day_numbers(panel.benchmark.index)
    days = panel.days[first : last + 1]
    since, until = own.searchsorted((days[0] - LONG_WEEKEND, days[-1] + 1))
    rows, positions = shared_dates(days, own[since:until])
    patience = typical_gap(own[since:until]) + LONGEST_CLOSURE
    waits = np.diff([days[0], *days[rows], days[-1]])
    if len(rows) <= min(FEWEST_RETURNS, lookback) or waits.max() > patience:
        raise DataError(
            f"To track the benchmark, it must cover {panel.date(first)} to {panel.date(last)}, "
            "the window of a decision. Give a fuller series, or set start and end."
        )
    index = returns_of(panel.benchmark.to_numpy()[since + positions])
    active = np.zeros((lookback, len(columns)))
    active[rows[1:] - 1] = returns_of(panel.closes[np.ix_(first + rows, columns)]) - index[:, None]
    return active * (lookback / (rows[-1] - rows[0])) ** 0.5  # for the rows outside all spans
