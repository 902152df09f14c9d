"""Picks that leave room for the limits on weights."""

from collections.abc import Callable, Iterator

import numpy as np

from portclust._util.arrays import Bools, Ints
from portclust.decision.feasibility import FeasibilityCheck
from portclust.weights.limits import Limits

Ranking = Callable[[Bools], Ints]  # the selection's next choices, in order, from those not barred


class Room:
    """The limits on a pool of stocks."""

    def __init__(self, limits: Limits, stocks: int) -> None:
        self.check = FeasibilityCheck.of(limits, stocks)

    def lacking(self, taken: Bools, barred: Bools) -> float:
        return self.check.start(0)


def shaped_picks(ranking: Ranking, room: Room, count: int, fixed: bool) -> Ints | None:
    """The selection's own order, passing over each stock that would make the limits impossible.

    If no `count` stocks can meet them, it goes on picking until they can, unless that is `fixed`.
    It returns positions in the pool, or None if there are no such picks.
    """
    check = room.check
    if check.start(count) > (count if fixed else len(check.taken)):
        return None
    order = _in_rounds(ranking, check.barred)
    while (check.size < count or check.missing) and (stock := next(order, None)) is not None:
        if not check.taken[stock] and not check.offer(stock):
            order = _in_rounds(ranking, check.barred)
    return np.flatnonzero(check.taken) if check.size and check.holds() else None


def _in_rounds(ranking: Ranking, barred: Bools) -> Iterator[int]:
    """Once every cluster has given a stock, each gives another."""
    passed = barred.copy()
    while len(order := ranking(passed)):
        yield from order.tolist()
        passed[order] = True
