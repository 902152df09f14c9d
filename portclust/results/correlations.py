"""How correlated a strategy's picks turned out to be.

It reads the future, to measure a result; no decision sees it.
"""

from weakref import WeakKeyDictionary

import numpy as np

from portclust._util.arrays import Floats
from portclust.clustering.distances import standardise
from portclust.trading.plan import Plan

_CORRELATIONS: WeakKeyDictionary[Plan, Floats] = WeakKeyDictionary()


def pick_correlations(plan: Plan) -> Floats:
    """For each rebalance, the picks' mean pairwise correlation over the quarter after it."""
    if plan not in _CORRELATIONS:
        panel = plan.panel
        quarter = max(3 * panel.return_days, round(panel.periods_per_year / 4))
        means = np.full(len(plan.choices), np.nan)
        for i, choice in enumerate(plan.choices.values()):
            later = panel.log_returns[choice.row + 1 : choice.row + 1 + quarter]
            if len(later) == quarter:
                means[i] = mean_correlation(later.take(choice.picks, axis=1), panel.return_days)
        _CORRELATIONS[plan] = means
    return _CORRELATIONS[plan]


def standardised(log_returns: Floats, return_days: int) -> tuple[Floats, Floats]:
    """Overlapping sums of rows by stocks, scaled so that `x.T @ x` is their correlation matrix.

    The second array has each stock's deviation. `log_returns` may be overwritten.
    """
    count = len(log_returns) - return_days + 1
    longer = log_returns[:count]
    for shift in range(1, return_days):
        longer = longer + log_returns[shift : shift + count]
    return longer, standardise(longer)


def mean_correlation(log_returns: Floats, return_days: int) -> float:
    """Over all pairs of the columns that move. `log_returns` may be overwritten."""
    scaled, deviations = standardised(log_returns, return_days)
    n, sums = np.count_nonzero(deviations), scaled.sum(axis=1)
    return float(sums @ sums - n) / (n * (n - 1)) if n > 1 else np.nan
