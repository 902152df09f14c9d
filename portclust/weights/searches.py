"""Problems that come down to a search for one number, with a simpler problem solved at each try."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache

from scipy.optimize import brentq

from portclust._util.arrays import Floats
from portclust.weights.covariance import Risk
from portclust.weights.goals import Goal

Solve = Callable[[Goal], Floats | None]
WIDENINGS, PRECISION = 7, 1e-8


def at_best_scale(solve: Solve, goal: Goal, guess: float = 1.0) -> Floats | None:
    """A ratio or risk parity, for a solver that cannot leave the scale of the weights free.

    At the scale s they minimise s^2 variance - s gain, or s^2 variance - gain @ log(s weights).
    The least value is convex in s, so the best scale is where its slope is 0.
    """
    ratio = goal.kind == "ratio"

    def at(scale: float) -> Floats | None:
        if ratio:
            return solve(goal._replace(kind="quadratic", gain=goal.gain / scale))
        return solve(goal._replace(kind="logarithmic", gain=goal.gain / scale**2))

    def slope(scale: float, weights: Floats) -> float:
        gain = goal.gain @ weights if ratio else goal.gain.sum() / scale
        return float(2 * scale * goal.risk.variance(weights) - gain)

    return _where_zero(slope, at, guess)


def within_tracking(tracking: Risk, solve: Solve, goal: Goal) -> Floats | None:
    """Charge for the variance under `tracking`, just enough to bring it down to 1."""
    weights = solve(goal)
    if weights is None or tracking.variance(weights) <= 1:
        return weights

    def at(charge: float) -> Floats | None:
        return solve(goal._replace(risk=goal.risk.plus(tracking.relative().times(charge))))

    return _where_zero(lambda _, weights: tracking.variance(weights) ** -0.5 - 1, at, 1.0)


class _Unsolved(Exception):
    pass


def _where_zero(
    rising: Callable[[float, Floats], float], at: Callable[[float], Floats | None], guess: float
) -> Floats | None:
    """The weights `at` the positive number where a function of it and of them crosses 0."""
    answer = cache(at)

    def value(number: float) -> float:
        if (weights := answer(number)) is None:
            raise _Unsolved
        return rising(number, weights)

    with suppress(_Unsolved):
        near, step = guess, 1.25 if value(guess) < 0 else 0.8
        for _ in range(WIDENINGS):
            far = near * step
            if value(near) * value(far) <= 0:
                return answer(brentq(value, near, far, xtol=1e-20, rtol=PRECISION))
            near, step = far, step**2
    return None
