"""Each problem, stated once in cvxpy. Its numbers may be arrays, or parameters in their place."""

import warnings
from threading import RLock
from typing import Any

import cvxpy as cp
import numpy as np

from portclust._util.arrays import Floats
from portclust.weights.covariance import Risk
from portclust.weights.problems import Goal, Region

CVXPY = RLock()  # cvxpy keeps global state while it compiles
SCALED = ("ratio", "parity")  # Their variable is the weights times a free positive scale.
TIGHT = {"tol_gap_abs": 1e-12, "tol_gap_rel": 1e-12, "tol_feas": 1e-12, "max_threads": 1}


def solve(goal: Goal, region: Region) -> Floats | None:
    """The plain route, which takes every problem."""
    with CVXPY:
        problem, weights = stated(goal, region)
        _run(problem)
        return np.array(weights.value) if problem.status in cp.settings.SOLUTION_PRESENT else None


def is_empty(region: Region) -> bool:
    """Whether the solver proves that no weights are allowed."""
    with CVXPY:
        problem, _ = stated(Goal("purchases"), region)
        _run(problem)
        return problem.status in (cp.INFEASIBLE, cp.INFEASIBLE_INACCURATE)


def _run(problem: cp.Problem) -> None:
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        try:
            problem.solve(cp.CLARABEL, **TIGHT)
        except cp.SolverError:
            return


def stated(goal: Goal, region: Region) -> tuple[cp.Problem, cp.Variable]:
    """The problem, and its weights."""
    n = region.least.size
    weights, scale = cp.Variable(n), cp.Variable(nonneg=True) if goal.kind in SCALED else 1
    cost, constraints = STATEMENTS[goal.kind](weights, goal)

    limits = [weights >= region.least * scale, weights <= region.most * scale]
    limits.append(cp.sum(weights) == scale)
    if region.rows is not None:
        limits.append(region.rows @ weights <= 0)
    for held, cap, penalty in region.purchases:
        bought = cp.Variable(n, nonneg=True)
        limits += [bought >= weights - held * scale, cp.sum(bought) <= cap * scale]
        cost += penalty * cp.sum(bought)
    if region.tracking is not None:
        limits.append(cp.norm(cp.hstack(_deviations(weights, region.tracking))) <= scale)
    if region.curved is not None:
        limits += [region.curved.weights == weights, *region.curved.constraints]
    return cp.Problem(cp.Minimize(cost), limits + constraints), weights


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


def _purchases(weights: cp.Variable, goal: Goal) -> Statement:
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
    "purchases": _purchases,
}
