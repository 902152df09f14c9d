"""The limits on the weights of a set of stocks, and whether they can all hold."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from portclust._util.arrays import Floats
from portclust.errors import LimitError
from portclust.weights import simplex
from portclust.weights.feasible_set import FeasibleSet, TurnoverConstraint
from portclust.weights.linear_limits import LinearLimits


class Limits(NamedTuple):
    """Limits on the weights of n stocks, which sum to 1.

    `lower` and `upper` bound each weight: one number for every stock, or an array of shape (n,).
    `rows` are the limits on groups, which may overlap. `max_short` bounds the sum of the shorts.
    """

    lower: Floats | float = 0.0
    upper: Floats | float = 1.0
    rows: LinearLimits | None = None
    max_short: float = 0.0

    @property
    def uniform(self) -> bool:
        """Whether the limits treat every stock alike."""
        return self.rows is None and isinstance(self.lower + self.upper, float)

    def require_possible(self, n: int) -> None:
        """Raise a LimitError that names the limits in conflict, unless n weights can meet them."""
        self.feasible_set(n)

    def feasible_set(self, n: int) -> FeasibleSet:
        """The weights that n stocks may have. If there are none, a LimitError says why."""
        return _cached_feasible_set(self, n) if self.uniform else _feasible_set(self, n)

    def bounds(self, n: int) -> tuple[Floats, Floats]:
        """Each stock's lower and upper bound, as finite arrays of shape (n,)."""
        lower = np.maximum(self.lower, -self.max_short, out=np.empty(n))
        return lower, np.minimum(self.upper, 1 + self.max_short, out=np.empty(n))

    def min_turnover(self, held: Floats) -> float:
        """The least that must be bought to go from `held` to weights within the bounds and rows."""
        n = len(held)
        lower, upper = self.bounds(n)
        kept = held.clip(lower, upper)
        forced = float((kept - held).clip(0).sum())
        if self.rows is None:
            return forced + max(1 - float(kept.sum()), 0.0)
        # The variables are each stock's purchase, and then each stock's sale.
        matrix, row_lower, row_upper = self.rows.with_total()
        cost, room = np.repeat([1.0, 0.0], n), np.concatenate((upper - kept, kept - lower))
        changes = np.hstack([matrix, -matrix]), row_lower - matrix @ kept, row_upper - matrix @ kept
        trades = simplex.solve(cost, np.zeros(2 * n), room, *changes).x
        return np.inf if trades is None else forced + float(cost @ trades)


def _feasible_set(limits: Limits, n: int) -> FeasibleSet:
    (lower, upper), max_short, rows = limits.bounds(n), limits.max_short, None
    _require_bounds(limits, lower, upper)
    if limits.rows is not None:
        if conflict := limits.rows.conflict(lower, upper):
            raise LimitError(conflict)
        rows = limits.rows.as_inequalities(long_only=not max_short)
    feasible = FeasibleSet(lower, upper, rows if rows is not None and len(rows) else None)
    if not max_short:
        return feasible
    needed = limits.min_turnover(np.zeros(n)) - 1  # From cash, all the longs are bought.
    if needed > max_short + simplex.FEASIBLE:
        raise LimitError(
            f"max_short {max_short:g} cannot hold: the limits on weights and groups need shorts "
            f"of {needed:.4g}."
        )
    return feasible.with_turnover(TurnoverConstraint(np.zeros(n), 1 + max_short))


_cached_feasible_set: Callable[..., FeasibleSet] = lru_cache(maxsize=256)(_feasible_set)


def _require_bounds(limits: Limits, lower: Floats, upper: Floats) -> None:
    n = len(lower)
    if (room := upper.sum()) < 1 - simplex.FEASIBLE:
        if np.ndim(limits.upper):
            raise LimitError(f"max_weight cannot hold: the {n} picks may have only {room:.1%}.")
        raise LimitError(f"max_weight {limits.upper:g} cannot hold: {n} picks need {1 / n:.4g}.")
    if (need := lower.sum()) > 1 + simplex.FEASIBLE:
        if np.ndim(limits.lower):
            raise LimitError(f"min_weight cannot hold: the {n} picks need {need:.1%}.")
        raise LimitError(f"min_weight {limits.lower:g} cannot hold: {n} picks allow {1 / n:.4g}.")
    if (lower > upper).any():
        i = (lower - upper).argmax()
        raise LimitError(
            f"min_weight and max_weight cannot both hold: a pick needs at least {lower[i]:.4g} "
            f"and may have at most {upper[i]:.4g}."
        )
