"""Picks that leave room for the limits on weights."""

from collections.abc import Iterator

import numpy as np

from portclust._util.arrays import Bools, Ints
from portclust.decision.feasibility import FeasibilityCheck
from portclust.decision.selection import Ranking
from portclust.weights.limits import Limits


def shaped_picks(ranking: Ranking, limits: Limits, n: int, count: int, fixed: bool) -> Ints | None:
    """The selection's own order, passing over each stock that would make the limits impossible.

    If no `count` stocks can meet them, it goes on picking until they can, unless that is `fixed`.
    `limits` are on the n stocks of the pool. It returns positions in it, or None if no picks do.
    """
    check = FeasibilityCheck.of(limits, n)
    if check.start(count) > (count if fixed else n):
        return None
    order = _in_rounds(ranking, check.barred)
    while (check.size < count or check.missing) and (stock := next(order, None)) is not None:
        if not check.taken[stock] and not check.offer(stock):
            order = _in_rounds(ranking, check.barred)
    return np.flatnonzero(check.taken) if check.size and check.holds() else None


def can_hold(limits: Limits, n: int, count: int) -> bool:
    """Whether at most `count` stocks of a pool of n can meet its limits."""
    return n > 0 and FeasibilityCheck.of(limits, n).start(count) <= count


def _in_rounds(ranking: Ranking, barred: Bools) -> Iterator[int]:
    """Once every cluster has given a stock, each gives another."""
    passed = barred.copy()
    while len(order := ranking(passed, len(passed))):
        yield from order.tolist()
        passed[order] = True
