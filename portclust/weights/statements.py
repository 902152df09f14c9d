"""Each problem, stated once in cvxpy. Its numbers may be arrays, or parameters in their place."""

import warnings
from contextlib import suppress
from threading import RLock
from typing import Any

import cvxpy as cp
import numpy as np

from portclust._util.arrays import Floats
from portclust.weights.covariance import Risk
from portclust.weights.goals import SCALED, Goal
from portclust.weights.limits import Region

CVXPY = RLock()  # cvxpy keeps global state while it compiles

# Shorter steps keep Clarabel off the edge of a curved limit, which gains two digits in the weights.
CLARABEL = {"solver": cp.CLARABEL, "max_step_fraction": 0.8, "max_threads": 1}
TOLERANCES = ("tol_gap_abs", "tol_gap_rel", "tol_feas")
# Badly scaled constraints can break down on the way to the first.
PRECISIONS = (1e-12, 1e-10, 1e-8)
# The numbers are near 1 already, and HiGHS's own scaling makes it take several times the steps.
HIGHS = {"presolve": "off", "simplex_scale_strategy": 0, "primal_feasibility_tolerance": 1e-9}


def solve(region: Region, goal: Goal) -> Floats | None:
    """The plain route, which takes every problem."""
    for precision in PRECISIONS:
        status, weights = _solved(region, goal, **CLARABEL, **dict.fromkeys(TOLERANCES, precision))
        if weights is not None or status == cp.INFEASIBLE:
            break
    return weights


def solve_linear(region: Region, goal: Goal) -> Floats | None:
    """The simplex method starts each weight at its least, which is far off with shorts."""
    method = "ipm" if region.least.min() < 0 else "simplex"
    return _solved(region, goal, solver=cp.HIGHS, highs_options=HIGHS | {"solver": method})[1]


def is_empty(region: Region) -> bool:
    """Whether a solver proves that no weights are allowed."""
    status, _ = _solved(region, Goal("penalties"), **CLARABEL)
    return status in (cp.INFEASIBLE, cp.INFEASIBLE_INACCURATE)


def _solved(region: Region, goal: Goal, **settings: Any) -> tuple[str, Floats | None]:
    with CVXPY, warnings.catch_warnings(action="ignore"):  # The caller checks every answer.
        problem, weights = stated(region, goal)
        with suppress(cp.SolverError):
            problem.solve(**settings)
        found = problem.status in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE)
        return problem.status, np.array(weights.value) if found else None


def stated(region: Region, goal: Goal) -> tuple[cp.Problem, cp.Variable]:
    """The problem, and its weights."""
    weights, scale, limits = _weights(region, goal.kind in SCALED)
    cost, constraints = STATEMENTS[goal.kind](weights, goal)
    if region.rows is not None:
        limits.append(region.rows @ weights <= 0)
    for held, cap, penalty in region.purchases:
        bought = cp.Variable(weights.size, nonneg=True)
        limits += [bought >= weights - held * scale, cp.sum(bought) <= cap * scale]
        cost += penalty * cp.sum(bought)
    if region.tracking is not None:
        limits.append(cp.norm(cp.hstack(_deviations(weights, region.tracking))) <= scale)
    if region.curved is not None:
        limits += [region.curved.weights == weights, *region.curved.constraints]
    return cp.Problem(cp.Minimize(cost), limits + constraints), weights


def _weights(region: Region, scaled: bool) -> tuple[cp.Variable, Any, list[Any]]:
    """The weights, their sum, and the constraints that tie the two and keep the bounds."""
    least, most, compiled = region.least, region.most, isinstance(region.least, cp.Parameter)
    if not scaled and not compiled:  # Only constant bounds can be the variable's own.
        weights = cp.Variable(least.size, bounds=[least, most])
        return weights, 1, [cp.sum(weights) == 1]
    weights = cp.Variable(least.size)
    scale: Any = cp.Variable(nonneg=True) if scaled else 1
    tie = cp.sum(weights) == scale
    if scaled and compiled:  # DAQP is slow with a variable that has no variance.
        scale = cp.sum(weights)
        tie = scale >= 0
    return weights, scale, [tie, weights >= least * scale, weights <= most * scale]


Statement = tuple[Any, list[Any]]  # what is minimised, and the constraints that it needs


def _quadratic(weights: cp.Variable, goal: Goal) -> Statement:
    """Minimum variance or tracking error, mean-variance, and the nearest weights to a target."""
    return _variance(weights, goal.risk) - goal.gain @ weights, []


def _ratio(weights: cp.Variable, goal: Goal) -> Statement:
    """The most gain for each unit of volatility: maximum Sharpe ratio or diversification."""
    return _variance(weights, goal.risk), [goal.gain @ weights == 1]


def _logarithmic(weights: cp.Variable, goal: Goal) -> Statement:
    """At a free scale, contributions to risk in proportion to `gain`, as near as limits allow."""
    (holding,) = np.nonzero(goal.gain)
    return _variance(weights, goal.risk) - goal.gain[holding] @ cp.log(weights[holding]), []


def _cvar(weights: cp.Variable, goal: Goal) -> Statement:
    """The mean loss in the worst scenarios (Rockafellar and Uryasev)."""
    threshold, beyond = cp.Variable(), cp.Variable(goal.scenarios.shape[0], nonneg=True)
    losses = -goal.scenarios @ weights
    return threshold + goal.tail_share * cp.sum(beyond), [beyond >= losses - threshold]


def _penalties(weights: cp.Variable, goal: Goal) -> Statement:
    """Nothing but the penalties on purchases."""
    return 0, []


def _variance(weights: cp.Variable, risk: Any) -> Any:
    if isinstance(risk, Risk):
        return sum(cp.sum_squares(part) for part in _deviations(weights, risk))
    return cp.quad_form(weights, risk, assume_PSD=True)


def _deviations(weights: cp.Variable, risk: Risk) -> list[Any]:
    """Vectors whose squares sum to the variance."""
    parts = [cp.multiply(np.sqrt(risk.diagonal), weights)]
    if len(risk.factors):
        parts.append(np.sqrt(risk.weight) * risk.factors @ weights)
    return parts


STATEMENTS = {
    "quadratic": _quadratic,
    "ratio": _ratio,
    "logarithmic": _logarithmic,
    "parity": _logarithmic,
    "cvar": _cvar,
    "penalties": _penalties,
}
