"""Figures of the bad times alone: losses, the worst rows, and spells below an earlier peak."""

import math

import numpy as np

from portclust._util.arrays import Floats, Ints, returns_of
from portclust.results.performance import CONSTANT, drawdowns, excess_returns

TAIL = 0.05
ROUNDING = 1e-6  # Prices that were kept in single precision give returns an error below this.


def ratio(value: float, scale: float) -> float:
    """A return over a return or a spread. It is NaN where that is no more than rounding."""
    return float(value / scale) if abs(scale) > ROUNDING else math.nan


def downside(
    unit_value: Floats,
    cash_returns: Floats,
    days: Ints,
    periods_per_year: float,
    return_days: int = 1,
) -> dict[str, float]:
    """`sortino`, `cvar` and `under_water`. `days` are the day numbers of the unit value's rows.

    `sortino` is yearly: the mean return over cash, over the root mean square of the shortfalls
    from cash, in overlapping returns of `return_days` rows.
    `cvar` is the mean return of the worst 5% of single rows, so a loss is negative.
    `under_water` is the most calendar days from a peak until it is regained, or until the end.
    """
    returns = returns_of(unit_value)
    if not len(returns):
        return {"sortino": math.nan, "cvar": math.nan, "under_water": 0.0}
    excess = excess_returns(returns, cash_returns, min(return_days, len(returns)))
    shortfall = math.sqrt(np.mean(np.minimum(excess, 0) ** 2))
    # The row on the edge of the tail counts in part.
    in_tail = np.clip(TAIL * len(returns) - np.arange(len(returns)), 0, 1)
    peaks, ends = _spells(drawdowns(unit_value))
    return {
        "sortino": ratio(excess.mean(), shortfall) * (periods_per_year / return_days) ** 0.5,
        "cvar": float(np.average(np.sort(returns), weights=in_tail)),
        "under_water": float((days[ends] - days[peaks]).max(initial=0)),
    }


def worst_drawdowns(levels: Floats, count: int) -> list[tuple[int, int]]:
    """The rows of the peak and the trough of up to `count` spells under water, deepest first."""
    depths = drawdowns(levels)
    falls = [
        (int(peak), int(peak + depths[peak : end + 1].argmin()))
        for peak, end in zip(*_spells(depths), strict=True)
    ]
    return sorted(falls, key=lambda fall: depths[fall[1]])[:count]


def _spells(depths: Floats) -> tuple[Ints, Ints]:
    """Each spell's last row at the peak, and its first back there, or else the last of all."""
    changes = np.diff((depths < -CONSTANT).astype(int), append=0)
    peaks, last_under = np.flatnonzero(changes == 1), np.flatnonzero(changes == -1)
    return peaks, np.minimum(last_under + 1, len(depths) - 1)
