"""Which solver a problem goes to. Whatever no fast route takes or solves goes to the plain one."""

from collections.abc import Callable
from functools import partial

from portclust._util.arrays import Floats
from portclust.weights import solvers, statements
from portclust.weights.feasible_set import EXACT, FeasibleSet
from portclust.weights.objectives import SCALED, Objective
from portclust.weights.piecewise import PiecewiseLinearQP, unconstrained_parity
from portclust.weights.searches import Solve, at_best_scale, within_tracking

SMALL = 100  # stocks; up to here, it pays to compile a problem for each size
LINEAR = ("cvar", "penalties")
WITH_VARIANCE = ("quadratic", "ratio", "parity")


def solve(
    feasible: FeasibleSet, objective: Objective, on_stall: Callable[[], None]
) -> Floats | None:
    """An answer that passes every check. `on_stall` is called if a fast route's did not."""
    relaxed = feasible if feasible.nonlinear is None else feasible._replace(nonlinear=None)
    route = _fast_route(relaxed, objective.kind)
    stalled = False
    if route is not None:
        weights = route(objective)
        if weights is None or not relaxed.admits(weights):
            stalled = True
        elif feasible.nonlinear is None or feasible.nonlinear.admit(weights, EXACT):
            return weights
    weights = plain(feasible, objective)
    if weights is None or not feasible.admits(weights):
        return None
    if stalled:
        on_stall()
    return weights


def plain(feasible: FeasibleSet, objective: Objective) -> Floats | None:
    """Through cvxpy's `problem.solve()`. The user's nonlinear constraints cannot carry a scale."""
    if feasible.nonlinear is not None and objective.kind in SCALED:
        return at_best_scale(partial(statements.solve, feasible), objective)
    return statements.solve(feasible, objective)


def _fast_route(feasible: FeasibleSet, kind: str) -> Solve | None:
    small, tracking = len(feasible.lower) <= SMALL, feasible.tracking
    if kind in LINEAR and tracking is None:
        if small:
            return partial(solvers.solve, solvers.Highs, feasible)
        return partial(statements.solve_linear, feasible)
    if kind not in WITH_VARIANCE:
        return None

    route: Solve
    if small and kind != "parity" and not feasible.turnover:
        route = partial(solvers.solve, solvers.Daqp, feasible)
        if tracking is None:
            return route
    else:
        route = PiecewiseLinearQP(feasible).solve
    if tracking is not None:
        route = partial(within_tracking, tracking, route)
    if kind == "parity":
        return partial(_parity, feasible, route)
    return partial(at_best_scale, route) if kind == "ratio" else route


def _parity(feasible: FeasibleSet, route: Solve, objective: Objective) -> Floats | None:
    weights = unconstrained_parity(objective)
    if weights is None:
        return at_best_scale(route, objective)
    scale = weights.sum()
    return weights if feasible.admits(weights, EXACT) else at_best_scale(route, objective, scale)
