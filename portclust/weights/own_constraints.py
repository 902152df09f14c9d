"""A user's own cvxpy constraints. The linear ones become rows, which the fast routes take."""

from collections.abc import Callable
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from scipy import sparse

from portclust._util.arrays import Floats
from portclust.weights.feasible_set import FeasibleSet
from portclust.weights.statements import CVXPY

MAX_ROWS = 100  # from one constraint; rows are dense, so cvxpy does better with more


class NonlinearConstraints(NamedTuple):
    """Constraints that only cvxpy can read, and the variable that they are written in."""

    weights: cp.Variable
    constraints: list[cp.Constraint]

    def admit(self, weights: Floats, tolerance: float) -> bool:
        """Whether they hold. The user's other variables keep their values from the last solve."""
        self.weights.value = weights
        with np.errstate(all="ignore"):
            return all(_holds(constraint, tolerance) for constraint in self.constraints)


class OwnConstraints:
    """What `function` asks of n weights, as `checked_constraints`. It is called once, here."""

    def __init__(self, function: Callable[[cp.Variable], list[cp.Constraint]], n: int) -> None:
        with CVXPY:
            weights = cp.Variable(n, name="weights")
            self._rows, self._nonlinear = [], NonlinearConstraints(weights, [])
            for constraint in function(weights):
                if _is_linear(constraint, weights):
                    self._rows.append(_rows(constraint, weights))
                else:
                    self._nonlinear.constraints.append(constraint)

    def narrow(self, feasible: FeasibleSet) -> FeasibleSet:
        """The part of a feasible set that also meets these constraints."""
        if self._rows:
            feasible = feasible.with_rows(np.vstack(self._rows))
        return (
            feasible._replace(nonlinear=self._nonlinear)
            if self._nonlinear.constraints
            else feasible
        )


def checked_constraints(answer: Any) -> list[cp.Constraint]:
    """What a user's function returned, as a list of convex constraints. Else a ValueError."""
    constraints = [answer] if isinstance(answer, cp.Constraint) else list(answer or ())
    for number, constraint in enumerate(constraints, 1):
        if fault := _fault(constraint):
            raise ValueError(f"Constraint {number} of {len(constraints)} {fault}.")
    return constraints


def _fault(constraint: Any) -> str | None:
    if not isinstance(constraint, cp.Constraint):
        return f"is of type {type(constraint).__name__}, not a cvxpy constraint"
    if not constraint.is_dcp():
        return "is not convex by cvxpy's rules (DCP)"
    if cp.Problem(cp.Minimize(0), [constraint]).is_mixed_integer():
        return "is not convex: it has an integer or boolean variable"
    for leaf in (*constraint.constants(), *constraint.parameters()):
        numbers = leaf.value.data if sparse.issparse(leaf.value) else leaf.value
        if numbers is None or np.isnan(numbers).any():
            return "has a missing value"
    return None


def _is_linear(constraint: cp.Constraint, weights: cp.Variable) -> bool:
    return (
        isinstance(constraint, cp.constraints.Inequality | cp.constraints.Equality)
        and 0 < constraint.size <= MAX_ROWS
        and [variable.id for variable in constraint.variables()] == [weights.id]
        and constraint.expr.is_affine()
    )


def _rows(constraint: Any, weights: cp.Variable) -> Floats:
    """As the weights sum to 1, slopes @ weights + level is (slopes + level) @ weights."""
    weights.value = np.zeros(weights.size)
    levels = np.nan_to_num(constraint.expr.value).reshape(-1, 1, order="F")
    gradient = constraint.expr.grad[weights]
    slopes = gradient.toarray().T if sparse.issparse(gradient) else np.atleast_2d(gradient)
    sizes = np.maximum(np.abs(slopes).max(axis=1, keepdims=True), np.abs(levels))
    rows = (slopes + levels) / np.where(sizes > 0, sizes, 1)
    return np.vstack([rows, -rows]) if isinstance(constraint, cp.constraints.Equality) else rows


def _holds(constraint: cp.Constraint, tolerance: float) -> bool:
    sides = [side.value for side in constraint.args]
    if any(side is None for side in sides):
        return False
    size = max(np.abs(side).max(initial=1.0, where=np.isfinite(side)) for side in sides)
    return bool(np.all(constraint.violation() <= tolerance * size))
