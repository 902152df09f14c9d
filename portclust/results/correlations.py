"""How correlated a strategy's picks turned out to be.

It reads the future, to measure a result; no decision sees it.
"""

from collections.abc import Hashable, Sequence
from weakref import WeakKeyDictionary, WeakValueDictionary

import numpy as np

from portclust._util.arrays import Floats, Ints
from portclust._util.compiled import summing_kernel
from portclust._util.threads import cores, in_order
from portclust.market.panel import Panel
from portclust.trading.plan import Plan

ROUNDING = 1e-12  # of the sum of squares: a series that varies by less is constant
RETURNS_A_THREAD = 500_000
# Plans with the same picks share one answer, for as long as any of them lives.
_BY_PICKS: WeakValueDictionary[Hashable, Floats] = WeakValueDictionary()
_KEPT: WeakKeyDictionary[Plan, Floats] = WeakKeyDictionary()


def pick_correlations(plan: Plan) -> Floats:
    """For each rebalance, the picks' mean pairwise correlation over the quarter after it.

    It is NaN where under a quarter is left.
    """
    panel, choices = plan.panel, plan.choices.values()
    if (found := _BY_PICKS.get(key := (panel, plan.picks_key))) is None:
        quarter = max(3 * panel.return_days, round(panel.periods_per_year / 4))
        rows, picks = [choice.row for choice in choices], [choice.picks for choice in choices]
        found = _BY_PICKS[key] = mean_correlations(panel, rows, quarter, picks)
    return _KEPT.setdefault(plan, found)


def mean_correlations(
    panel: Panel, rows: Sequence[int], length: int, groups: Sequence[Ints]
) -> Floats:
    """For each group of stocks, its mean pairwise correlation over the `length` rows after its row.

    Log returns are summed over `panel.return_days` rows, and overlap. Stocks that do not move are
    left out.
    """
    sizes, means = np.array([0, *map(len, groups)]), np.full(len(groups), np.nan)
    stocks = np.concatenate([np.empty(0, np.int64), *groups]).astype(np.uint64)
    inputs = panel.log_returns, panel.return_days, np.array(rows, np.int64), sizes.cumsum(), stocks
    threads = min(cores(), 1 + length * len(stocks) // RETURNS_A_THREAD)

    def fill(share: int) -> None:
        window, (sums, scales) = np.empty((length, sizes.max())), np.empty((2, sizes.max()))
        _mean_correlations(*inputs, share, threads, window, sums, scales, means)

    list(in_order(fill, range(threads), threads))
    return means


@summing_kernel
def _mean_correlations(
    log_returns: Floats,
    days: int,
    rows: Ints,
    starts: Ints,
    stocks: np.ndarray,
    share: int,
    shares: int,
    window: Floats,
    sums: Floats,
    scales: Floats,
    means: Floats,
) -> None:
    """The sum of n standardised series has the sum of squares n + n (n - 1) x the mean."""
    count = len(window) - days + 1
    for group in range(share, len(rows), shares):
        if rows[group] + len(window) >= len(log_returns):
            continue
        own = stocks[starts[group] : starts[group + 1]]
        for i in range(len(own)):
            sums[i] = scales[i] = 0.0
        for t in range(count):
            longer = window[t]
            for day in range(days):
                returns = log_returns[rows[group] + 1 + t + day]
                for i in range(len(own)):
                    longer[i] = returns[own[i]] + (longer[i] if day else 0.0)
            for i in range(len(own)):
                sums[i] += longer[i]
                scales[i] += longer[i] * longer[i]
        moving, centre, squares = 0, 0.0, 0.0
        for i in range(len(own)):
            variation = scales[i] - sums[i] * sums[i] / count
            moves = variation > ROUNDING * scales[i]
            scales[i] = 1 / np.sqrt(variation) if moves else 0.0
            centre += scales[i] * sums[i] / count
            moving += moves
        for t in range(count):
            total = -centre
            for i in range(len(own)):
                total += window[t, i] * scales[i]
            squares += total * total
        if moving > 1:
            means[group] = (squares - moving) / (moving * (moving - 1))
