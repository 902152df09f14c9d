"""Pearson distances for windows that share most of their rows, whose products are taken once."""

from collections.abc import Iterator, Sequence

import numpy as np

from portclust._util.arrays import Floats, Ints
from portclust.clustering.distances import distance_from_products
from portclust.market.view import View

SPREAD = 0.2  # Windows share their work if they end within this share of their length.


def overlapping(views: Sequence[View]) -> Iterator[list[View]]:
    """Views of one length, in time order, in the groups that can share."""
    group: list[View] = []
    for view in views:
        if group and view.last - group[0].last > SPREAD * view.lookback:
            yield group
            group = []
        group.append(view)
    yield group


class Overlap:
    """The rows that all of some windows have. None of them is later than any of the windows."""

    def __init__(self, views: Sequence[View]) -> None:
        self._views, self._returns = views, views[0].panel.log_returns
        self._first, self._end = views[-1].last - views[-1].lookback + 1, views[0].last + 1
        self._shared: tuple[Ints, Floats, Floats] | None = None

    def distances(self, view: View, stocks: Ints) -> Floats:
        columns, centres, products = self._shared = self._shared or self._multiplied()
        before = self._returns[view.last - view.lookback + 1 : self._first]
        after = self._returns[self._end : view.last + 1]
        places = columns.searchsorted(stocks)
        own = np.concatenate([before, after]).take(stocks, axis=1) - centres[places]
        return distance_from_products(own, products, places, centres[places], view.lookback)

    def _multiplied(self) -> tuple[Ints, Floats, Floats]:
        """The stocks of any of the windows, their means, and the products of their deviations."""
        columns = np.bincount(np.concatenate([view.eligible for view in self._views])).nonzero()[0]
        deviations = self._returns[self._first : self._end].take(columns, axis=1)
        centres = deviations.mean(axis=0)
        deviations -= centres
        return columns, centres, deviations.T @ deviations
