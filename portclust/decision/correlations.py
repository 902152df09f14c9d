"""Pearson's correlations for one trade day after another, on windows that mostly overlap."""

from collections.abc import Sequence

import numpy as np

from portclust._util.arrays import Ints
from portclust.clustering.matrices import Keys
from portclust.clustering.products import RESTART, CrossProducts, Window, fresh_keys
from portclust.market.view import View, overlapping_log_returns

MOST_STOCKS = 5000  # with more, keeping the products beside the trees takes too much memory
SMALLEST_SHARE = 0.35  # of the listed stocks; a smaller pool is quicker by itself


class RollingCorrelations:
    """Keeps the cross-products from one call to the next. Each thread needs its own."""

    def __init__(self) -> None:
        self._products: CrossProducts | None = None
        self._listed_on = 0  # the row on which their stocks were chosen

    def keys(self, pools: Sequence[tuple[View, Ints]]) -> Keys:
        """A stack of matrices, with the distance keys of each pool in the top left corner."""
        view, widest = pools[0][0], max(len(pool) for _, pool in pools)
        days, returns = view.panel.return_days, overlapping_log_returns(view.panel)
        windows = [Window(on.last - on.lookback + days, on.last + 1, pool) for on, pool in pools]
        stack = np.empty((len(pools), widest, widest), np.int32)
        recent = self._products if view.last - self._listed_on <= RESTART else None
        if recent and recent.write_keys(windows, stack):
            return stack

        recent = self._products = None  # Free the old matrix first.
        # Also the stocks that trade and are not eligible yet, so that they force no restart.
        listed = view.panel.trading(view.last)
        listed[np.concatenate([pool for _, pool in pools])] = True
        if SMALLEST_SHARE * np.count_nonzero(listed) <= widest <= MOST_STOCKS:
            self._products = CrossProducts.of(returns, listed.nonzero()[0])
            self._products.write_keys(windows, stack)
            self._listed_on = view.last
        elif len(windows) == 1:
            return fresh_keys(returns, windows[0])[None]
        else:
            for square, window in zip(stack, windows, strict=True):
                square[: len(window.columns), : len(window.columns)] = fresh_keys(returns, window)
        return stack
