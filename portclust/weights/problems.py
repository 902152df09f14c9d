"""An optimisation problem as plain numbers, and the check of an answer to it."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from portclust._util.arrays import Floats
from portclust._util.compiled import kernel
from portclust.weights.covariance import Risk
from portclust.weights.limits import DUST, TOLERANCE

if TYPE_CHECKING:
    from portclust.weights.own_constraints import Curved


class Goal(NamedTuple):
    """What is minimised. `kind` names the statement that says how, in `statements.py`.

    Solvers need numbers near 1, so the objective is divided by its usual size, `unit`.
    """

    kind: str
    risk: Risk | None = None
    gain: Floats | None = None
    scenarios: Floats | None = None
    tail_share: float | None = None
    unit: float = 1.0


class Purchases(NamedTuple):
    """The sum of what the weights have above `held` is at most `cap`, and costs `penalty` each.

    From the holdings that is the one-way turnover, and from nothing it is 1 plus the shorts.
    """

    held: Floats
    cap: float
    penalty: float = 0.0

    def to(self, weights: Floats) -> float:
        return float(np.maximum(weights - self.held, 0).sum())


class Region(NamedTuple):
    """The allowed weights.

    They sum to 1 and lie from `least` to `most`. `rows @ weights` is at most 0, and the variance
    under `tracking` at most 1. `curved` are those of the user's constraints that make no rows.
    """

    least: Floats
    most: Floats
    rows: Floats | None = None
    purchases: tuple[Purchases, ...] = ()
    tracking: Risk | None = None
    curved: "Curved | None" = None

    def counting(self, purchases: Purchases) -> "Region":
        return self._replace(purchases=(*self.purchases, purchases))

    def admits(self, weights: Floats, tolerance: float = TOLERANCE) -> bool:
        """Scale weights to sum to 1 and clear their dust, in place. Are they allowed?"""
        return (
            _tidy(weights, self.least, self.most, tolerance)
            and (self.rows is None or (self.rows @ weights).max() <= tolerance)
            and all(bought.to(weights) <= bought.cap + tolerance for bought in self.purchases)
            and (self.tracking is None or self.tracking.variance(weights) <= (1 + tolerance) ** 2)
            and (self.curved is None or self.curved.admit(weights, tolerance))
        )


@kernel
def _tidy(weights: Floats, least: Floats, most: Floats, tolerance: float) -> bool:
    total = kept = 0.0
    for i in range(len(weights)):
        total += weights[i]
    met = total > 0
    for i in range(len(weights)):
        met &= least[i] - tolerance <= weights[i] / total <= most[i] + tolerance
        weights[i] = weights[i] if abs(weights[i]) > DUST * total else 0.0
        kept += weights[i]
    for i in range(len(weights)):
        weights[i] /= kept
    return met
