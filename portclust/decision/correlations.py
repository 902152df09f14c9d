"""Pearson's correlations for one trade day after another, on windows that mostly overlap."""

import numpy as np

from portclust._util.arrays import Ints
from portclust.clustering.matrices import Keys
from portclust.clustering.products import CrossProducts
from portclust.market.view import View, overlapping_log_returns

RESTART = 504  # rows after which the products are taken afresh, so that no rounding builds up
FEWEST_STOCKS = 24  # with fewer, fresh products take less time than an update's calls
MOST_STOCKS = 5000  # with more, keeping the products beside the trees takes too much memory
SMALLEST_SHARE = 0.35  # of the listed stocks; a smaller pool is quicker by itself


def fresh_keys(view: View, pool: Ints) -> Keys:
    """The distance keys between the stocks of a pool, from this view's window alone."""
    return _products(view, pool).keys(np.arange(len(pool)))


class RollingCorrelations:
    """Gives the same as `fresh_keys`, for views with one lookback in time order, on one thread."""

    def __init__(self) -> None:
        self._products: CrossProducts | None = None
        self._restart = 0  # the row on which the products were begun

    def keys(self, view: View, pool: Ints) -> Keys:
        if not FEWEST_STOCKS <= len(pool) <= MOST_STOCKS:
            return fresh_keys(view, pool)
        if (products := self._moved_to(view, pool)) is None:
            # Also the stocks that trade and are not eligible yet, so that they force no restart.
            listed = view.panel.trading(view.last)
            listed[pool] = True
            if len(pool) < SMALLEST_SHARE * np.count_nonzero(listed):
                return fresh_keys(view, pool)
            self._products = None  # Free the old matrix first.
            products = self._products = _products(view, listed.nonzero()[0])
            self._restart = view.last
        return products.keys(products.columns.searchsorted(pool))

    def _moved_to(self, view: View, pool: Ints) -> CrossProducts | None:
        """The products on the view's window, unless it is better to begin again."""
        products = self._products
        if products is None or view.last - self._restart > RESTART:
            return None
        rows = view.last + 1 - products.end
        if not 0 <= 2 * rows < view.lookback or not view.panel.among(pool, products.columns).all():
            return None
        if rows:
            products.move(rows)
        return products


def _products(view: View, columns: Ints) -> CrossProducts:
    first = view.last - view.lookback + view.panel.return_days
    return CrossProducts(overlapping_log_returns(view.panel), columns, first, view.last + 1)
