"""Problems that come down to a search for one number, with a simpler problem solved at each try."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import cache

from scipy.optimize import brentq

from portclust._util.arrays import Floats
from portclust.weights.covariance import Risk
from portclust.weights.objectives import Objective

Solve = Callable[[Objective], Floats | None]
WIDENINGS, PRECISION = 7, 1e-8


def at_best_scale(solve: Solve, objective: Objective, guess: float = 1.0) -> Floats | None:
    """A ratio or risk parity, for a solver that cannot leave the scale of the weights free.

    With y = s w, they minimise s^2 w'Sw - s c'w, or s^2 w'Sw - c' log(s w). For a fixed s, that is
    a quadratic or a logarithmic problem in w. Its minimum is convex in s, so the best scale is
    where the slope in s is 0.
    """
    ratio = objective.kind == "ratio"

    def at(scale: float) -> Floats | None:
        if ratio:
            return solve(
                objective._replace(kind="quadratic", linear_term=objective.linear_term / scale)
            )
        return solve(
            objective._replace(kind="logarithmic", linear_term=objective.linear_term / scale**2)
        )

    def slope(scale: float, weights: Floats) -> float:
        c = objective.linear_term
        reward = c @ weights if ratio else c.sum() / scale
        return float(2 * scale * objective.risk.variance(weights) - reward)

    return _where_zero(slope, at, guess)


def within_tracking(tracking: Risk, solve: Solve, objective: Objective) -> Floats | None:
    """Meet `tracking.variance(w) <= 1`, by a search for that constraint's Lagrange multiplier."""
    weights = solve(objective)
    if weights is None or tracking.variance(weights) <= 1:
        return weights

    def at(multiplier: float) -> Floats | None:
        return solve(
            objective._replace(risk=objective.risk.plus(tracking.relative().times(multiplier)))
        )

    return _where_zero(lambda _, weights: tracking.variance(weights) ** -0.5 - 1, at, 1.0)


class _Unsolved(Exception):
    pass


def _where_zero(
    rising: Callable[[float, Floats], float], at: Callable[[float], Floats | None], guess: float
) -> Floats | None:
    """The weights `at` the positive number where a function of it and of them crosses 0."""
    answer = cache(at)

    def value(number: float) -> float:
        weights = answer(number)
        if weights is None or math.isnan(found := rising(number, weights)):
            raise _Unsolved
        return found

    with suppress(_Unsolved):
        near, step = guess, 1.25 if value(guess) < 0 else 0.8
        for _ in range(WIDENINGS):
            far = near * step
            if value(near) * value(far) <= 0:
                root, search = brentq(
                    value, near, far, xtol=1e-20, rtol=PRECISION, full_output=True, disp=False
                )
                return answer(root) if search.converged else None
            near, step = far, step**2
    return None
