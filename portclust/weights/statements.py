"""Each problem, stated once in cvxpy. Its numbers may be arrays, or parameters in their place."""

import warnings
from contextlib import suppress
from threading import RLock
from typing import Any

import cvxpy as cp
import numpy as np

from portclust._util.arrays import Floats
from portclust.weights.covariance import Risk
from portclust.weights.feasible_set import FeasibleSet
from portclust.weights.objectives import SCALED, Objective

CVXPY = RLock()  # cvxpy keeps global state while it compiles

# Shorter steps keep Clarabel off the edge of a nonlinear limit, which gains two digits.
CLARABEL = {"solver": cp.CLARABEL, "max_step_fraction": 0.8, "max_threads": 1}
TOLERANCES = ("tol_gap_abs", "tol_gap_rel", "tol_feas")
# Badly scaled constraints can break down on the way to the first.
PRECISIONS = (1e-12, 1e-10, 1e-8)
# The numbers are near 1 already, and HiGHS's own scaling makes it take several times the steps.
HIGHS = {"presolve": "off", "simplex_scale_strategy": 0, "primal_feasibility_tolerance": 1e-9}


def solve(feasible: FeasibleSet, objective: Objective) -> Floats | None:
    """The plain route, which takes every problem."""
    for precision in PRECISIONS:
        status, weights = _solved(
            feasible, objective, **CLARABEL, **dict.fromkeys(TOLERANCES, precision)
        )
        if weights is not None or status == cp.INFEASIBLE:
            break
    return weights


def solve_linear(feasible: FeasibleSet, objective: Objective) -> Floats | None:
    """The simplex method starts each weight at its lower bound, which is far off with shorts."""
    method = "ipm" if feasible.lower.min() < 0 else "simplex"
    options = HIGHS | {"solver": method}
    return _solved(feasible, objective, solver=cp.HIGHS, highs_options=options)[1]


def is_empty(feasible: FeasibleSet) -> bool:
    """Whether a solver proves that no weights are allowed."""
    status, _ = _solved(feasible, Objective("penalties"), **CLARABEL)
    return status in (cp.INFEASIBLE, cp.INFEASIBLE_INACCURATE)


def _solved(
    feasible: FeasibleSet, objective: Objective, **settings: Any
) -> tuple[str, Floats | None]:
    with CVXPY, warnings.catch_warnings(action="ignore"):  # The caller checks every answer.
        problem, weights = stated(feasible, objective)
        # cvxpy raises a ValueError for a status that it has no name for, such as HiGHS's unknown.
        with suppress(cp.SolverError, ValueError):
            problem.solve(**settings)
        found = problem.status in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE)
        return problem.status, np.array(weights.value) if found else None


def stated(feasible: FeasibleSet, objective: Objective) -> tuple[cp.Problem, cp.Variable]:
    """The problem, and its weights."""
    weights, scale, limits = _weights(feasible, objective.kind in SCALED)
    cost, constraints = STATEMENTS[objective.kind](weights, objective)
    if feasible.rows is not None:
        limits.append(feasible.rows @ weights <= 0)
    for held, cap, penalty in feasible.turnover:
        bought = cp.Variable(weights.size, nonneg=True)
        limits += [bought >= weights - held * scale, cp.sum(bought) <= cap * scale]
        cost += penalty * cp.sum(bought)
    if feasible.tracking is not None:
        limits.append(cp.norm(cp.hstack(_deviations(weights, feasible.tracking))) <= scale)
    if feasible.nonlinear is not None:
        limits += [feasible.nonlinear.weights == weights, *feasible.nonlinear.constraints]
    return cp.Problem(cp.Minimize(cost), limits + constraints), weights


def _weights(feasible: FeasibleSet, scaled: bool) -> tuple[cp.Variable, Any, list[Any]]:
    """The weights, their sum, and the constraints that tie the two and keep the bounds."""
    lower, upper = feasible.lower, feasible.upper
    compiled = isinstance(lower, cp.Parameter)
    if not scaled and not compiled:  # Only constant bounds can be the variable's own.
        weights = cp.Variable(lower.size, bounds=[lower, upper])
        return weights, 1, [cp.sum(weights) == 1]
    weights = cp.Variable(lower.size)
    scale: Any = cp.Variable(nonneg=True) if scaled else 1
    tie = cp.sum(weights) == scale
    if scaled and compiled:  # DAQP is slow with a variable that has no variance.
        scale = cp.sum(weights)
        tie = scale >= 0
    return weights, scale, [tie, weights >= lower * scale, weights <= upper * scale]


Statement = tuple[Any, list[Any]]  # what is minimised, and the constraints that it needs


def _quadratic(weights: cp.Variable, objective: Objective) -> Statement:
    """Minimum variance or tracking error, mean-variance, and the nearest weights to a target."""
    return _variance(weights, objective.risk) - objective.linear_term @ weights, []


def _ratio(weights: cp.Variable, objective: Objective) -> Statement:
    """Maximum Sharpe ratio or diversification: the greatest c'w for each unit of volatility.

    The ratio does not depend on the scale of the weights, so fix c'y = 1 and minimise y'Sy.
    """
    return _variance(weights, objective.risk), [objective.linear_term @ weights == 1]


def _logarithmic(weights: cp.Variable, objective: Objective) -> Statement:
    """Risk parity, as near as the limits allow. At a free scale, 2 y_i (Sy)_i = c_i if none binds.

    J.-C. Richard and T. Roncalli (2019), "Constrained risk budgeting portfolios: theory,
    algorithms, applications and puzzles", arXiv:1902.05710, discuss this form under limits.
    """
    (holding,) = np.nonzero(objective.linear_term)
    logs = objective.linear_term[holding] @ cp.log(weights[holding])
    return _variance(weights, objective.risk) - logs, []


def _cvar(weights: cp.Variable, objective: Objective) -> Statement:
    """The mean loss in the worst scenarios. At the optimum, `threshold` is the value at risk.

    R. T. Rockafellar and S. Uryasev (2000), "Optimization of conditional value-at-risk", Journal of
    Risk 2(3), 21-41.
    """
    threshold, beyond = cp.Variable(), cp.Variable(objective.scenarios.shape[0], nonneg=True)
    losses = -objective.scenarios @ weights
    return threshold + objective.tail_share * cp.sum(beyond), [beyond >= losses - threshold]


def _penalties(weights: cp.Variable, objective: Objective) -> Statement:
    """Nothing but the penalties on turnover."""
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
