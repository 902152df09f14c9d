"""Which solver a problem goes to. Whatever no fast route takes or solves goes to the plain one."""

from collections.abc import Callable
from functools import partial

from portclust._util.arrays import Floats
from portclust.weights import solvers, statements
from portclust.weights.goals import SCALED, Goal
from portclust.weights.limits import EXACT, Region
from portclust.weights.searches import Solve, at_best_scale, within_tracking
from portclust.weights.stretches import Stretches, unlimited_parity

SMALL = 100  # stocks; up to here, it pays to compile a problem for each size
LINEAR = ("cvar", "penalties")
WITH_VARIANCE = ("quadratic", "ratio", "parity")


def solve(region: Region, goal: Goal, on_stall: Callable[[], None]) -> Floats | None:
    """An answer that passes every check. `on_stall` is called if a fast route's did not."""
    uncurved = region if region.curved is None else region._replace(curved=None)
    route = _fast_route(uncurved, goal.kind)
    stalled = False
    if route is not None:
        weights = route(goal)
        if weights is None or not uncurved.admits(weights):
            stalled = True
        elif region.curved is None or region.curved.admit(weights, EXACT):
            return weights
    weights = plain(region, goal)
    if weights is None or not region.admits(weights):
        return None
    if stalled:
        on_stall()
    return weights


def plain(region: Region, goal: Goal) -> Floats | None:
    """Through cvxpy's `problem.solve()`. The user's curved constraints cannot carry a scale."""
    if region.curved is not None and goal.kind in SCALED:
        return at_best_scale(partial(statements.solve, region), goal)
    return statements.solve(region, goal)


def _fast_route(region: Region, kind: str) -> Solve | None:
    small, tracking = len(region.least) <= SMALL, region.tracking
    if kind in LINEAR and tracking is None:
        if small:
            return partial(solvers.solve, solvers.Highs, region)
        return partial(statements.solve_linear, region)
    if kind not in WITH_VARIANCE:
        return None

    route: Solve
    if small and kind != "parity" and not region.purchases:
        route = partial(solvers.solve, solvers.Daqp, region)
        if tracking is None:
            return route
    else:
        route = Stretches(region).solve
    if tracking is not None:
        route = partial(within_tracking, tracking, route)
    if kind == "parity":
        return partial(_parity, region, route)
    return partial(at_best_scale, route) if kind == "ratio" else route


def _parity(region: Region, route: Solve, goal: Goal) -> Floats | None:
    weights = unlimited_parity(goal)
    if weights is None:
        return at_best_scale(route, goal)
    scale = weights.sum()
    return weights if region.admits(weights, EXACT) else at_best_scale(route, goal, scale)
