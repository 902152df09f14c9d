"""Ratios and risk parity by a search for their scale, for routes that cannot leave it free.

At the scale s they minimise s^2 variance - s gain, or s^2 variance - gain @ log(s weights). The
least value is convex in s, so the best scale is where its slope is 0.
"""

from collections.abc import Callable

from scipy.optimize import brentq

from portclust._util.arrays import Floats
from portclust.weights.problems import Goal

WIDENINGS = 12


class _Unsolved(Exception):
    pass


def at_best_scale(goal: Goal, solve: Callable[[Goal], Floats | None]) -> Floats | None:
    risk, gain, answers = goal.risk, goal.gain, {}
    assert risk is not None and gain is not None

    def slope(scale: float) -> float:
        if scale not in answers:
            if goal.kind == "ratio":
                answers[scale] = solve(Goal("quadratic", risk, gain / scale))
            else:
                answers[scale] = solve(Goal("logarithmic", risk, gain / scale**2))
        if (weights := answers[scale]) is None:
            raise _Unsolved
        pull = gain @ weights if goal.kind == "ratio" else gain.sum() / scale
        return 2 * scale * risk.variance(weights) - pull

    try:
        scale = 1.0
        step = 4.0 if slope(scale) < 0 else 0.25
        for _ in range(WIDENINGS):
            if slope(scale) * slope(scale * step) <= 0:
                return answers[brentq(slope, scale, scale * step, xtol=1e-20, rtol=1e-9)]
            scale *= step
    except _Unsolved:
        pass
    return None
