"""What a problem minimises, as plain numbers."""

from typing import Any, NamedTuple

import numpy as np

from portclust._util.arrays import Floats
from portclust.weights.covariance import Risk

SCALED = ("ratio", "parity")  # Their variable is the weights times a free positive scale.


class Goal(NamedTuple):
    """`kind` names a function of `statements.py`, which says what the numbers mean.

    Solvers need numbers near 1, so the objective has been divided by its usual size, `unit`.
    """

    kind: str
    unit: float = 1.0
    risk: Any = None
    gain: Any = None
    scenarios: Any = None
    tail_share: Any = None


def quadratic(risk: Risk, aversion: float = 1.0, gain: Floats | None = None) -> Goal:
    """aversion x variance - gain @ weights."""
    unit = aversion * (risk.average_variance or 1.0)
    return Goal(
        "quadratic", unit, risk.relative(), np.zeros(risk.n) if gain is None else gain / unit
    )


def cvar(returns: Floats, level: float) -> Goal:
    unit = float(np.abs(returns).mean()) or 1.0
    return Goal("cvar", unit, scenarios=returns / unit, tail_share=1 / ((1 - level) * len(returns)))
