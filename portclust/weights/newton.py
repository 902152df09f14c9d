"""Newton's method for many bounded variables, each with its own cost, tied by a few rows.

With A = [F; E] for the rows, and targets b = [f; e], the problem is

    minimise    sum(d x^2 / 2 - c x - g log(x)) + |Fx - f|^2 / 2
    subject to  Ex = e,   lower <= x <= upper.

Given the rows' duals y, each variable has its own best value x(y), in closed form. Without a log
term it is clip((c - A'y) / d, lower, upper). So the search is for the y at which

    A x(y) - b - Sy = 0,

where the diagonal S is 1 for the rows of F, and 0 for those of E. A Newton step solves

    (A D A' + S) step = A x(y) - b - Sy,

where D is each variable's sensitivity to its linear term, which is 0 at a bound. With m rows and k
variables off their bounds, that takes O(m k min(m, k)), and no n x n matrix.

A variable without curvature, or a redundant row, would make the step undefined. So each round adds
proximal terms that keep x and y near the last round's, and the rounds end when those terms no
longer matter, which is the condition for an optimum. This is the proximal method of multipliers.

References
----------
R. T. Rockafellar (1976), "Augmented Lagrangians and applications of the proximal point algorithm in
convex programming", Mathematics of Operations Research 1(2), 97-116.

B. Hermans, A. Themelis and P. Patrinos (2019), "QPALM: A Newton-type proximal augmented Lagrangian
method for quadratic programs", 58th IEEE Conference on Decision and Control. It also takes Newton
steps within that method, though in x, where these are in y.
"""

from typing import NamedTuple

import numpy as np

from portclust._util.arrays import Floats
from portclust._util.compiled import helper, kernel

PRECISION = 1e-10
FIRST_PROX_WEIGHT, EASING = 0.1, 0.1
LAST_PROX_WEIGHT = 1e-5  # With less, rounding errors dominate.
ROW_SLACK = 0.1  # times the prox weight: how far a row may miss for each unit that its dual moves
MAX_STEPS = 300


class SeparableProblem(NamedTuple):
    """The problem above: d is `curvature`, c is `linear_term` and g is `log_term`, of shape (n,).

    `columns` is A transposed, of shape (n, m), and `targets` is b. Its first `squared` rows are F.
    """

    curvature: Floats
    linear_term: Floats
    log_term: Floats
    lower: Floats
    upper: Floats
    columns: Floats
    targets: Floats
    squared: int


def minimise(problem: SeparableProblem, x: Floats, duals: Floats) -> bool:
    """Move a guess at `x` and the `duals` to the optimum, in place. False if it stalls."""
    own_curvature, linear_term, log_term, lower, upper, columns, targets, squared = problem
    sensitivity, prox_weight, steps = np.empty(len(x)), FIRST_PROX_WEIGHT, 0
    while steps < MAX_STEPS:
        anchor, curvature = x.copy(), np.maximum(own_curvature, prox_weight)
        prox_weights = curvature - own_curvature
        net_term = linear_term + prox_weights * anchor - columns @ duals
        costs = curvature, log_term, lower, upper
        slack, residuals = np.full(len(duals), ROW_SLACK * prox_weight), np.zeros(len(duals))
        slack[:squared], residuals[:squared] = 1.0, duals[:squared]  # Such a dual is Fx - f.
        while (steps := steps + 1) < MAX_STEPS:
            _best_values(net_term, *costs, x, sensitivity)
            errors = x @ columns - targets - residuals
            error = np.abs(errors).max()
            bias = max(
                np.abs(prox_weights * (x - anchor)).max(),
                np.abs(residuals[squared:]).max(initial=0),
            )
            if max(error, bias) < PRECISION:
                return True
            if error < 0.1 * bias:
                break
            step = _newton_step(columns, sensitivity, slack, errors)
            term_step = columns @ step
            slope, dual_curvature = float(step @ errors), float(step**2 @ slack)
            length = _best_length(net_term, *costs, x, term_step, slope, dual_curvature)
            duals += length * step
            residuals += length * slack * step
            net_term -= length * term_step
        prox_weight = max(prox_weight * EASING, LAST_PROX_WEIGHT)
    return False


def _newton_step(columns: Floats, sensitivity: Floats, slack: Floats, errors: Floats) -> Floats:
    """Solve (A D A' + S) step = errors, by its smaller side. `slack` is the diagonal of S."""
    (free,), root = sensitivity.nonzero(), np.sqrt(slack)
    scaled, errors = columns[free], errors / root
    scaled *= np.sqrt(sensitivity[free])[:, None]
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
    linear_term: float, curvature: float, log: float, lower: float, upper: float
) -> tuple[float, float]:
    """One variable's best value, and its sensitivity: how fast that rises with the linear term."""
    value, sensitivity = linear_term / curvature, 1 / curvature
    if log > 0:
        root = np.sqrt(linear_term * linear_term + 4 * curvature * log)
        value = (
            (root + linear_term) / (2 * curvature)
            if linear_term > 0
            else 2 * log / (root - linear_term)
        )
        sensitivity = value / root
    return min(max(value, lower), upper), sensitivity if lower < value < upper else 0.0


@kernel
def _best_values(
    linear_term: Floats,
    curvature: Floats,
    log_term: Floats,
    lower: Floats,
    upper: Floats,
    x: Floats,
    sensitivity: Floats,
) -> None:
    for i in range(len(x)):
        x[i], sensitivity[i] = _best(linear_term[i], curvature[i], log_term[i], lower[i], upper[i])


@kernel
def _best_length(
    linear_term: Floats,
    curvature: Floats,
    log_term: Floats,
    lower: Floats,
    upper: Floats,
    x: Floats,
    term_step: Floats,
    first_slope: float,
    first_curvature: float,
) -> float:
    """How far along a step the dual function, which is concave, stops rising."""
    short, long, length = 0.0, np.inf, 1.0
    for _ in range(60):
        slope, dual_curvature = first_slope - length * first_curvature, first_curvature
        for i in range(len(x)):
            net_term = linear_term[i] - length * term_step[i]
            value, sensitivity = _best(net_term, curvature[i], log_term[i], lower[i], upper[i])
            slope += term_step[i] * (value - x[i])
            dual_curvature += term_step[i] ** 2 * sensitivity
        if abs(slope) <= 0.01 * first_slope:
            break
        short, long = (length, long) if slope > 0 else (short, length)
        length += slope / dual_curvature
        if not short < length < long:
            length = (short + long) / 2
    return length
