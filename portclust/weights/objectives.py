"""What a problem minimises, as plain numbers."""

from typing import Any, NamedTuple

import numpy as np

from portclust._util.arrays import Floats
from portclust.weights.covariance import Risk

SCALED = ("ratio", "parity")  # Their variable is the weights times a free positive scale.


class Objective(NamedTuple):
    """A function of the weights w to minimise. `statements.py` states each `kind` in cvxpy.

    With S for `risk`, c for `linear_term`, shape (n,), and y for w times a free positive scale:

        quadratic     w'Sw - c'w
        ratio         y'Sy subject to c'y = 1, which maximises c'w / sqrt(w'Sw)
        logarithmic   w'Sw - c' log(w)
        parity        y'Sy - c' log(y), which makes the contributions to risk proportional to c
        cvar          t + `tail_share` x sum(max(-Rw - t, 0)), over w and t. R is `scenarios`,
                      with a row of returns for each
        penalties     0, which leaves only the penalties on turnover

    Solvers need numbers near 1, so the function has been divided by its usual size, `unit`. While
    a problem is compiled, cvxpy parameters stand in for the numbers.
    """

    kind: str
    unit: float = 1.0
    risk: Any = None
    linear_term: Any = None
    scenarios: Any = None
    tail_share: Any = None


def quadratic(risk: Risk, aversion: float = 1.0, linear_term: Floats | None = None) -> Objective:
    """`aversion` x variance - `linear_term` @ weights."""
    unit = aversion * (risk.average_variance or 1.0)
    scaled = np.zeros(risk.n) if linear_term is None else linear_term / unit
    return Objective("quadratic", unit, risk.relative(), scaled)


def cvar(returns: Floats, level: float) -> Objective:
    """The mean loss beyond the `level` quantile of these returns, of shape (rows, n)."""
    unit = float(np.abs(returns).mean()) or 1.0
    tail_share = 1 / ((1 - level) * len(returns))
    return Objective("cvar", unit, scenarios=returns / unit, tail_share=tail_share)
