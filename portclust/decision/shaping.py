"""Picks that leave room for the limits on weights."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from portclust._util.arrays import Bools, Floats, Ints
from portclust.weights.limits import Limits

SLACK = 1e-9
Ranking = Callable[[Bools], Ints]  # the selection's next choices, in order, from those not barred


class Room:
    """How much weight each stock of a pool must and may take, and each sector."""

    def __init__(self, limits: Limits, stocks: int) -> None:
        self.least = np.broadcast_to(np.maximum(limits.least, 0.0), stocks)
        self.most = np.broadcast_to(limits.most, stocks)
        self.sector, self.floors, self.ceilings = (
            np.zeros(stocks, np.int64),
            np.zeros(1),
            np.ones(1),
        )
        if limits.sectors:
            self.sector = limits.sectors.members.argmax(axis=0)
            self.floors, self.ceilings = limits.sectors.least.clip(0), limits.sectors.most
        self._roomiest_first = np.lexsort((self.least, -self.most, self.sector))

    def capacity(self, taken: Bools) -> Floats:
        """The most that these stocks can hold in each sector."""
        return np.minimum(self._sums(self.most, taken), self.ceilings)

    def lacking(self, taken: Bools, barred: Bools) -> float:
        """The fewest more stocks with which the limits can hold: infinite if none would do."""
        room, need = self.capacity(taken), self._sums(self.least, taken)
        if (need > self.ceilings + SLACK).any() or np.maximum(need, self.floors).sum() > 1 + SLACK:
            return math.inf
        if (self.least > self.most + SLACK)[taken].any():
            return math.inf
        rest = self._roomiest_first[~(taken | barred)[self._roomiest_first]]
        sector, most = self.sector[rest], self.most[rest]
        before = room[sector] + _running(most, sector) - most
        fits = need[sector] + _running(self.least[rest], sector) <= self.ceilings[sector] + SLACK
        gains = fits * (self.ceilings[sector] - before).clip(0, most)
        if (room + np.bincount(sector, gains, len(room)) < self.floors - SLACK).any():
            return math.inf
        for_floors = fits & (before < self.floors[sector] - SLACK)
        missing = 1 - room.sum() - gains[for_floors].sum()
        totals = np.append(0.0, np.sort(gains[~for_floors])[::-1].cumsum())
        more = int(totals.searchsorted(missing - SLACK))
        return int(for_floors.sum()) + more if more < len(totals) else math.inf

    def no_better_than(self, stock: int) -> Bools:
        alike = self.sector == self.sector[stock]
        return alike & (self.most <= self.most[stock]) & (self.least >= self.least[stock])

    def _sums(self, values: Floats, taken: Bools) -> Floats:
        return np.bincount(self.sector[taken], values[taken], len(self.floors)).astype(float)


def shaped_picks(ranking: Ranking, room: Room, count: int, fixed: bool) -> Ints | None:
    """The selection's own order, passing over each stock that would make the limits impossible.

    If no `count` stocks can meet them, it goes on picking until they can, unless that is `fixed`.
    None means that there are no such picks.
    """
    taken, barred = np.zeros((2, len(room.most)), bool)
    lacking = room.lacking(taken, barred)
    budget = count if lacking <= count or fixed else len(taken)
    if lacking > budget:
        return None
    size, order = 0, _in_rounds(ranking, barred)
    while (size < count or lacking) and (stock := next(order, None)) is not None:
        if taken[stock]:
            continue
        before = room.capacity(taken)
        taken[stock] = True
        then = room.lacking(taken, barred)
        helps = then < lacking or before.sum() < min(1, room.capacity(taken).sum()) - SLACK
        if size + 1 + then <= budget and (size < count or helps):
            size, lacking = size + 1, then
        else:
            taken[stock] = False
            barred |= room.no_better_than(stock) & ~taken
            order = _in_rounds(ranking, barred)
    return None if lacking or not size else np.flatnonzero(taken)


def _in_rounds(ranking: Ranking, barred: Bools) -> Iterator[int]:
    """Once every cluster has given a stock, each gives another."""
    passed = barred.copy()
    while len(order := ranking(passed)):
        yield from order.tolist()
        passed[order] = True


def _running(values: Floats, sector: Ints) -> Floats:
    """Cumulative sums that start again with each sector. `sector` is sorted."""
    totals = values.cumsum()
    return totals - (totals - values)[sector.searchsorted(sector)]
