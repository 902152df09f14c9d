"""Each optimisation problem, stated once in cvxpy. Its data are named parameters.

Ratios are optimised over weights times a free positive scale, so limits carry that scale too.
"""

from functools import lru_cache
from threading import Lock
from typing import Any, NamedTuple

import cvxpy as cp

from portclust.weights.compiling import Program
from portclust.weights.solving import Clarabel, Daqp, Highs, Solvers

LARGE = 100  # stocks; a larger problem takes megabytes to keep, and as long to solve as to compile
_COMPILING = Lock()  # cvxpy keeps global state while it compiles


class Shape(NamedTuple):
    """All that tells one compiled problem from another."""

    kind: str
    n: int
    least: float
    most: float
    sectors: int
    scenarios: int = 0
    capped: bool = False
    penalised: bool = False


def compiled(shape: Shape) -> Solvers:
    return (_few if shape.n > LARGE else _many)(shape)


def _compile(shape: Shape) -> Solvers:
    with _COMPILING:
        program = Program(*stated(shape))
    if shape.kind == "cvar":
        return Solvers(program, (Highs, Clarabel))
    plain = shape.kind != "parity" and not (shape.capped or shape.penalised)
    return Solvers(program, (Daqp, Clarabel) if plain else (Clarabel,))


_few, _many = lru_cache(maxsize=6)(_compile), lru_cache(maxsize=256)(_compile)


def stated(shape: Shape) -> tuple[cp.Problem, cp.Variable]:
    """The problem, and its weights."""
    scaled = shape.kind in ("ratio", "parity")
    bounds = [0, None] if scaled else [shape.least, shape.most]
    weights = cp.Variable(shape.n, bounds=bounds, name="weights")
    variance, cost, constraints, scale = STATEMENTS[shape.kind](weights, shape)

    if scaled and shape.least > 0:
        constraints.append(weights >= shape.least * scale)
    if scaled and shape.most < 1:
        constraints.append(weights <= shape.most * scale)
    if shape.sectors:
        # A row is +-(members - bound), so that it says "at most 0" whatever the scale.
        constraints.append(_data("sectors", 2 * shape.sectors, shape.n) @ weights <= 0)
    if shape.capped or shape.penalised:
        # Sales pay for purchases, so the purchases alone are the one-way turnover.
        bought = cp.Variable(shape.n, nonneg=True)
        constraints.append(bought >= weights - _data("held", shape.n))
        if shape.capped:
            constraints.append(cp.sum(bought) <= _data("cap"))
        if shape.penalised:
            cost += _data("penalty") * cp.sum(bought)
    if shape.n > LARGE and isinstance(variance, cp.Expression) and isinstance(cost, cp.Expression):
        # cvxpy makes a dense table of a quadratic objective's variables by all the parameters.
        bound = cp.Variable()
        constraints.append(cost <= bound)
        cost = bound
    return cp.Problem(cp.Minimize(variance + cost), constraints), weights


# The objective's variance term and the rest of it, the constraints, and the sum of the weights.
Statement = tuple[Any, Any, list[Any], Any]


def _quadratic(weights: cp.Variable, shape: Shape) -> Statement:
    """Minimum variance, mean-variance, and the nearest weights to a target."""
    return _variance(weights), -_data("gain", shape.n) @ weights, [cp.sum(weights) == 1], 1


def _ratio(weights: cp.Variable, shape: Shape) -> Statement:
    """The most gain for each unit of volatility: maximum Sharpe ratio or diversification."""
    return _variance(weights), 0, [_data("gain", shape.n) @ weights == 1], cp.sum(weights)


def _parity(weights: cp.Variable, shape: Shape) -> Statement:
    """Equal contributions to risk, or as near as the limits allow."""
    scale = cp.Variable()
    spread = cp.sum(cp.log(weights + _data("barred", shape.n)))  # 1 where a weight must be 0
    return _variance(weights) / 2, -spread, [cp.sum(weights) == scale], scale


def _cvar(weights: cp.Variable, shape: Shape) -> Statement:
    """The mean loss in the worst scenarios (Rockafellar and Uryasev)."""
    threshold, beyond = cp.Variable(), cp.Variable(shape.scenarios, nonneg=True)
    losses = -_data("returns", shape.scenarios, shape.n) @ weights
    cvar = threshold + _data("tail_share") * cp.sum(beyond)
    return 0, cvar, [beyond >= losses - threshold, cp.sum(weights) == 1], 1


def _variance(weights: cp.Variable) -> Any:
    return cp.quad_form(weights, _data("risk", weights.size, weights.size), assume_PSD=True)


def _data(name: str, *shape: int) -> cp.Parameter:
    return cp.Parameter(shape, name=name)


STATEMENTS = {"quadratic": _quadratic, "ratio": _ratio, "parity": _parity, "cvar": _cvar}
