"""The weights that a problem allows, in the form that the solvers take."""

from typing import Any, NamedTuple

import numpy as np

from portclust._util.arrays import Floats
from portclust._util.compiled import kernel
from portclust.weights.covariance import Risk

DUST = 1e-7  # A smaller weight is a solver's way of saying 0.
TOLERANCE = 1e-6  # A solver's answer may pass a limit by this much.
EXACT = 1e-12  # Weights that no solver has fitted to a limit may pass it by this much.


class TurnoverConstraint(NamedTuple):
    """sum(max(weights - held, 0)) <= `cap`, and each unit of that sum costs `penalty`.

    With the current weights as `held`, shape (n,), the sum is the one-way turnover. With zeros it
    is the sum of the longs, which is 1 plus the shorts.
    """

    held: Floats
    cap: float
    penalty: float = 0.0

    def bought(self, weights: Floats) -> float:
        """The sum of the purchases that lead from `held` to these weights."""
        return float(np.maximum(weights - self.held, 0).sum())


class FeasibleSet(NamedTuple):
    """The weights w of n stocks that meet all of these:

        sum(w) = 1,   lower <= w <= upper,   rows @ w <= 0,   tracking.variance(w) <= 1,

    each of the `turnover` constraints, and the user's `nonlinear` ones. `rows` has shape (m, n).
    It needs no right-hand side: as the weights sum to 1, a @ w <= b is (a - b) @ w <= 0, which
    also holds for any positive multiple of w.
    """

    lower: Floats
    upper: Floats
    rows: Floats | None = None
    turnover: tuple[TurnoverConstraint, ...] = ()
    tracking: Risk | None = None
    nonlinear: Any = None  # an own_constraints.NonlinearConstraints, which needs cvxpy

    def with_rows(self, rows: Floats) -> "FeasibleSet":
        return self._replace(rows=rows if self.rows is None else np.vstack([self.rows, rows]))

    def with_turnover(self, constraint: TurnoverConstraint) -> "FeasibleSet":
        return self._replace(turnover=(*self.turnover, constraint))

    def with_penalty(self, held: Floats, penalty: float) -> "FeasibleSet":
        """With a cost for each unit of weight above `held`, under a cap that is out of reach."""
        cap = 1 + float(np.maximum(self.upper - held, 0).sum())
        return self.with_turnover(TurnoverConstraint(held, cap, penalty))

    def admits(self, weights: Floats, tolerance: float = TOLERANCE) -> bool:
        """Scale weights to sum to 1 and clear their dust, in place. Are they then in the set?"""
        if not _tidy(weights, self.lower, self.upper, tolerance):
            return False
        if self.rows is not None and not (self.rows @ weights).max() <= tolerance:
            return False
        for constraint in self.turnover:
            if constraint.bought(weights) > constraint.cap + tolerance:
                return False
        if self.tracking is not None and self.tracking.variance(weights) > (1 + tolerance) ** 2:
            return False
        return self.nonlinear is None or self.nonlinear.admit(weights, tolerance)


@kernel
def _tidy(weights: Floats, lower: Floats, upper: Floats, tolerance: float) -> bool:
    total = kept = 0.0
    for i in range(len(weights)):
        total += weights[i]
    met = total > 0
    for i in range(len(weights)):
        met &= lower[i] - tolerance <= weights[i] / total <= upper[i] + tolerance
        weights[i] = weights[i] if abs(weights[i]) > DUST * total else 0.0
        kept += weights[i]
    for i in range(len(weights)):
        weights[i] /= kept
    return met
