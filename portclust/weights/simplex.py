"""Linear programs with a few rows and bounded variables, in microseconds.

    minimise  cost @ x   subject to   row_lower <= rows @ x <= row_upper,   lower <= x <= upper

Shaping one day's picks asks a dozen times whether limits can hold, and a general solver's cost for
each call would be most of a backtest's time. This is the dual simplex method on a dense tableau.
Every variable starts at its cheaper bound. Each step takes the most violated row or bound, and
mends it with the variables that cost least for that, flipping to its other bound each one that is
not enough. The tests hold it to HiGHS.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from portclust._util.arrays import Floats, Ints
from portclust._util.compiled import helper, kernel
from portclust.errors import SolverError

FEASIBLE = 1e-9  # A row or a bound may be missed by this much.
SMALLEST_PIVOT = 1e-9
TIE_BREAK = 1e-10  # Costs differ by up to this much, since equal ones could make the steps cycle.
OPTIMAL, INFEASIBLE, STALLED = range(3)


class Solution(NamedTuple):
    """`x` is the optimum, or None if nothing meets the constraints.

    `duals` (one for each variable) and `row_duals` are positive where a lower bound binds and
    negative where an upper one does. Without an optimum, they mark bounds that conflict.
    """

    x: Floats | None
    duals: Floats
    row_duals: Floats


def solve(
    cost: Floats, lower: Floats, upper: Floats, rows: Floats, row_lower: Floats, row_upper: Floats
) -> Solution:
    """`rows` has shape (m, n). The rows' bounds may be infinite, and the variables' may not."""
    m, n = rows.shape
    low, high = np.concatenate((lower, row_lower)), np.concatenate((upper, row_upper))
    values, duals = np.zeros(n + m), np.zeros(n + m)
    tableau = np.empty((m + 1, n))
    tableau[:m], tableau[m] = rows, cost + _tie_breaks(n)
    status = _dual_simplex(tableau, low, high, values, duals, np.arange(n + m), np.empty(n))
    if status == STALLED:
        raise SolverError("The check of whether the limits can hold did not converge.")
    return Solution(values[:n] if status == OPTIMAL else None, duals[:n], duals[n:])


@lru_cache(maxsize=64)
def _tie_breaks(n: int) -> Floats:
    return TIE_BREAK * (1 + np.sin(np.arange(n))) / 2


@kernel
def _dual_simplex(
    tableau: Floats,
    lower: Floats,
    upper: Floats,
    values: Floats,
    duals: Floats,
    variables: Ints,
    directions: Floats,
) -> int:
    """The n variables are followed by the m rows' values, which start as the basis.

    Column j of the tableau stands for `variables[j]`, which is at a bound and can move in
    `directions[j]`. Row i gives the basic `variables[n + i]` in terms of those, and the last row
    is the reduced costs.
    """
    m, n = len(tableau) - 1, len(directions)
    for k in range(n + m):
        if lower[k] > upper[k] + FEASIBLE:
            duals[k] = 1.0
            return INFEASIBLE
    for j in range(n):
        directions[j] = 1.0 if tableau[m, j] >= 0 else -1.0
        _move(tableau, values, variables, j, lower[j] if directions[j] > 0 else upper[j])

    for _ in range(100 * (n + m)):
        row, worst, sign = -1, FEASIBLE, 0.0
        for i in range(m):
            k = variables[n + i]
            if lower[k] - values[k] > worst:
                row, worst, sign = i, lower[k] - values[k], 1.0
            if values[k] - upper[k] > worst:
                row, worst, sign = i, values[k] - upper[k], -1.0
        if row < 0:
            for j in range(n):
                duals[variables[j]] = tableau[m, j]
            return OPTIMAL

        while True:
            column, cheapest = -1, np.inf
            for j in range(n):
                effect = sign * directions[j] * tableau[row, j]
                if effect > SMALLEST_PIVOT and abs(tableau[m, j]) < cheapest * effect:
                    column, cheapest = j, abs(tableau[m, j]) / effect
            if column < 0:  # Nothing can mend this row: it is a Farkas certificate.
                duals[variables[n + row]] = sign
                for j in range(n):
                    duals[variables[j]] = -sign * tableau[row, j]
                return INFEASIBLE
            k, effect = variables[column], abs(tableau[row, column])
            if effect * (upper[k] - lower[k]) >= worst - FEASIBLE:
                break
            _move(tableau, values, variables, column, directions[column] * (upper[k] - lower[k]))
            worst -= effect * (upper[k] - lower[k])
            directions[column] *= -1

        _move(tableau, values, variables, column, directions[column] * worst / effect)
        _pivot(tableau, row, column)
        variables[column], variables[n + row] = variables[n + row], variables[column]
        directions[column] = sign
    return STALLED


@helper
def _move(tableau: Floats, values: Floats, variables: Ints, column: int, step: float) -> None:
    """Move one variable that is not basic. The basic ones follow."""
    if step != 0:
        values[variables[column]] += step
        for i in range(len(tableau) - 1):
            values[variables[tableau.shape[1] + i]] += step * tableau[i, column]


@helper
def _pivot(tableau: Floats, row: int, column: int) -> None:
    """Exchange a row's basic variable with a column's."""
    inverse, pivot_row = 1 / tableau[row, column], tableau[row]
    pivot_row[column] = -1.0
    for j in range(len(pivot_row)):
        pivot_row[j] *= -inverse
    for i in range(len(tableau)):
        other, factor = tableau[i], tableau[i, column]
        if i != row and factor != 0:
            other[column] = 0.0
            for j in range(len(other)):
                other[j] += factor * pivot_row[j]
