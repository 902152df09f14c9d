"""Pearson's correlations for one trade day after another, on windows that mostly overlap."""

from collections.abc import Sequence

import numpy as np

from portclust._util.arrays import Ints
from portclust.clustering.matrices import Keys
from portclust.clustering.products import RESTART, CrossProducts, Slice, fresh_keys
from portclust.market.view import View, overlapping_log_returns

MOST_STOCKS = 5000  # with more, keeping the products beside the trees takes too much memory
SMALLEST_SHARE = 0.35  # of the listed stocks; a smaller pool is quicker by itself
Pools = Sequence[tuple[View, Ints]]


def separate_keys(pools: Pools) -> Keys:
    """A stack of matrices, with the distance keys of each pool in the top left corner."""
    returns, windows = overlapping_log_returns(pools[0][0].panel), _slices(pools)
    if len(windows) == 1:
        return fresh_keys(returns, windows[0])[None]
    stack = _empty_stack(pools)
    for square, window in zip(stack, windows, strict=True):
        square[: len(window.columns), : len(window.columns)] = fresh_keys(returns, window)
    return stack


class RollingCorrelations:
    """Keeps the cross-products from one call to the next. Each thread needs its own."""

    def __init__(self) -> None:
        self._products: CrossProducts | None = None
        self._listed_on = 0  # the row on which their stocks were chosen

    def keys(self, pools: Pools) -> Keys:
        """The same as `separate_keys`, and sooner for days in time order."""
        view, windows, stack = pools[0][0], _slices(pools), _empty_stack(pools)
        if view.last - self._listed_on > RESTART:  # Drop the stocks that have left since.
            self._products = None
        if self._products and self._products.write_keys(windows, stack):
            return stack

        self._products = None  # Free the old matrix first.
        # Also the stocks that trade and are not eligible yet, so that they force no restart.
        listed = view.panel.trading(view.last)
        listed[np.concatenate([pool for _, pool in pools])] = True
        if not SMALLEST_SHARE * np.count_nonzero(listed) <= stack.shape[1] <= MOST_STOCKS:
            return separate_keys(pools)
        self._products = CrossProducts.of(overlapping_log_returns(view.panel), listed.nonzero()[0])
        self._products.write_keys(windows, stack)
        self._listed_on = view.last
        return stack


def _slices(pools: Pools) -> list[Slice]:
    days = pools[0][0].panel.return_days
    return [Slice(view.last - view.lookback + days, view.last + 1, pool) for view, pool in pools]


def _empty_stack(pools: Pools) -> Keys:
    widest = max(len(pool) for _, pool in pools)
    return np.empty((len(pools), widest, widest), np.int32)
