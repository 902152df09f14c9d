"""Weekly closes, and the points that describe each week. A point reads no later week."""

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from portclust._util.arrays import Floats, Ints
from portclust._util.days import week_numbers

HALFLIVES = (2, 8)  # in weeks: of the risk measures, and of the mean return


def week_ends(days: Ints) -> Ints:
    """The last row of each week."""
    return np.flatnonzero(np.diff(week_numbers(days), append=np.iinfo(np.int32).max))


def return_points(closes: Floats, weeks: int) -> Floats:
    """(This week's return, the previous week's, ...) for each close from the `weeks`-th on."""
    returns = closes[1:] / closes[:-1] - 1
    if len(returns) < weeks:
        return np.empty((0, weeks))
    return sliding_window_view(returns, weeks)[:, ::-1]


def risk_points(levels: Floats, ends: Ints, rows_per_week: float) -> Floats:
    """(Mean return, volatility, downside deviation) at each week's end from the third on.

    Each is exponentially weighted over the rows so far.
    """
    returns = pd.Series(np.diff(np.log(levels), prepend=np.nan))
    fast, slow = (weeks * rows_per_week for weeks in HALFLIVES)
    squares = (returns**2, returns.clip(upper=0) ** 2)
    risks = [np.sqrt(square.ewm(halflife=fast).mean()) for square in squares]
    return np.column_stack([returns.ewm(halflife=slow).mean(), *risks])[ends[2:]]
