"""Returns where money comes and goes: time-weighted (the unit value) and money-weighted (IRR)."""

import numpy as np

from portclust._util.arrays import Floats, Ints
from portclust._util.days import YEAR

WIDEST = 50.0  # the search for an IRR covers these logarithms of a year's growth, either way


def growth_of(equity: Floats, flows: Floats) -> Floats:
    """(E[t] - F[t]) / E[t-1] for each row after the first, or NaN if the account was empty.

    E is equity at the close, and F the flow that arrived at that close.
    """
    before, unknown = equity[:-1], np.full(len(equity) - 1, np.nan)
    return np.divide((equity - flows)[1:], before, out=unknown, where=before > 0).clip(0)


def irr(days: Ints, equity: Floats, flows: Floats) -> float:
    """The yearly rate at which the first equity and the flows grow to the last equity.

    `days` are calendar days, of which a year has 365.25. Losing all that was paid in gives -1.
    """
    paid = np.append(equity[0], flows[1:])
    paid[-1] -= equity[-1]
    years, paid = (days - days[0])[paid != 0] / YEAR, paid[paid != 0]
    if (paid > 0).all():
        return -1.0

    def present_value(log_growth: float) -> float:
        """Up to a positive factor, which keeps it from overflowing."""
        exponents = -log_growth * years
        return float(paid @ np.exp(exponents - exponents.max()))

    if len(paid) == 2:  # Nothing came or went between the start and the end.
        return float((-paid[1] / paid[0]) ** (1 / years[1]) - 1)
    if present_value(-WIDEST) * present_value(WIDEST) > 0:
        return np.nan
    from scipy.optimize import brentq

    return float(np.expm1(brentq(present_value, -WIDEST, WIDEST, xtol=1e-15)))
