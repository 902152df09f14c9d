"""Newton's method for many bounded variables, each with its own cost, tied by a few rows.

Given a price for each row, every variable's best value has a closed form. So the search is for
the prices at which the rows hold, and a step needs only the variables that are off their bounds.
A pull towards the last round's answer keeps each step well defined; the rounds end when it no
longer matters, which is the condition for an optimum (the proximal method of multipliers).
"""

from typing import NamedTuple

import numpy as np

from portclust._util.arrays import Floats
from portclust._util.compiled import helper, kernel

PRECISION = 1e-10
FIRST_PULL, LAST_PULL, EASING = 0.1, 1e-5, 0.1  # With less pull than the last, rounding wins.
ROW_SLACK = 0.1  # times the pull: how far a row may miss for each unit that its price moves
MOST_STEPS = 300


class Separable(NamedTuple):
    """Minimise the sum of curvature x^2 / 2 - gain x - logs log(x), for x from least to most.

    `columns` has a line for each variable. The rows are `x @ columns - targets`. Half the squares
    of the first `squared` of them add to the cost, and the others must be 0.
    """

    curvature: Floats
    gain: Floats
    logs: Floats
    least: Floats
    most: Floats
    columns: Floats
    targets: Floats
    squared: int


def minimise(problem: Separable, x: Floats, prices: Floats) -> bool:
    """Move a guess at the variables and at the rows' prices to the optimum, in place, or fail."""
    own_curvature, gain, logs, least, most, columns, targets, squared = problem
    give, pull, steps = np.empty(len(x)), FIRST_PULL, 0
    while steps < MOST_STEPS:
        anchor, curvature = x.copy(), np.maximum(own_curvature, pull)
        pulls = curvature - own_curvature
        net_gain = gain + pulls * anchor - columns @ prices
        costs = curvature, logs, least, most
        slack, misses = np.full(len(prices), ROW_SLACK * pull), np.zeros(len(prices))
        slack[:squared], misses[:squared] = 1.0, prices[:squared]  # Their price is their value.
        while (steps := steps + 1) < MOST_STEPS:
            _respond(net_gain, *costs, x, give)
            errors = x @ columns - targets - misses
            error = np.abs(errors).max()
            bias = max(np.abs(pulls * (x - anchor)).max(), np.abs(misses[squared:]).max(initial=0))
            if max(error, bias) < PRECISION:
                return True
            if error < 0.1 * bias:
                break
            step = _newton_step(columns, give, slack, errors)
            charges = columns @ step
            slope, bend = float(step @ errors), float(step**2 @ slack)
            length = _best_length(net_gain, *costs, x, charges, slope, bend)
            prices += length * step
            misses += length * slack * step
            net_gain -= length * charges
        pull = max(pull * EASING, LAST_PULL)
    return False


def _newton_step(columns: Floats, give: Floats, slack: Floats, errors: Floats) -> Floats:
    """Solve (columns' diag(give) columns + diag(slack)) step = errors, by its smaller side."""
    (free,), root = give.nonzero(), np.sqrt(slack)
    scaled, errors = columns[free], errors / root
    scaled *= np.sqrt(give[free])[:, None]
    scaled /= root
    if len(free) >= len(errors):
        return _solve_plus_identity(scaled.T @ scaled, errors) / root
    if len(free):  # Woodbury's identity
        errors -= _solve_plus_identity(scaled @ scaled.T, scaled @ errors) @ scaled
    return errors / root


def _solve_plus_identity(gram: Floats, vector: Floats) -> Floats:
    gram.ravel()[:: len(gram) + 1] += 1
    return np.asarray(np.linalg.solve(gram.T, vector), np.float64)


@helper
def _best(
    gain: float, curvature: float, log: float, least: float, most: float
) -> tuple[float, float]:
    """One variable's best value, and its give: how fast that rises with the gain."""
    value, give = gain / curvature, 1 / curvature
    if log > 0:
        root = np.sqrt(gain * gain + 4 * curvature * log)
        value = (root + gain) / (2 * curvature) if gain > 0 else 2 * log / (root - gain)
        give = value / root
    return min(max(value, least), most), give if least < value < most else 0.0


@kernel
def _respond(
    gain: Floats,
    curvature: Floats,
    logs: Floats,
    least: Floats,
    most: Floats,
    x: Floats,
    give: Floats,
) -> None:
    for i in range(len(x)):
        x[i], give[i] = _best(gain[i], curvature[i], logs[i], least[i], most[i])


@kernel
def _best_length(
    gain: Floats,
    curvature: Floats,
    logs: Floats,
    least: Floats,
    most: Floats,
    x: Floats,
    charges: Floats,
    first_slope: float,
    first_bend: float,
) -> float:
    """How far along a step the dual function, which is concave, stops rising."""
    short, long, length = 0.0, np.inf, 1.0
    for _ in range(60):
        slope, bend = first_slope - length * first_bend, first_bend
        for i in range(len(x)):
            net_gain = gain[i] - length * charges[i]
            value, give = _best(net_gain, curvature[i], logs[i], least[i], most[i])
            slope += charges[i] * (value - x[i])
            bend += charges[i] ** 2 * give
        if abs(slope) <= 0.01 * first_slope:
            break
        short, long = (length, long) if slope > 0 else (short, length)
        length += slope / bend
        if not short < length < long:
            length = (short + long) / 2
    return length
