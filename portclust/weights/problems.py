"""Each optimisation problem, stated once in cvxpy. Its data are named parameters.

Ratios are optimised over weights times a free positive scale, so limits carry that scale too.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import cvxpy as cp

from portclust.weights.solving import CompiledProblem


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


@lru_cache(maxsize=256)
def compiled(shape: Shape) -> CompiledProblem:
    scaled = shape.kind in ("ratio", "parity")
    bounds = [0, None] if scaled else [shape.least, shape.most]
    weights = cp.Variable(shape.n, bounds=bounds, name="weights")
    objective, constraints, scale = STATEMENTS[shape.kind](weights, shape)

    if scaled and shape.least > 0:
        constraints.append(weights >= shape.least * scale)
    if scaled and shape.most < 1:
        constraints.append(weights <= shape.most * scale)
    if shape.sectors:
        # A row is +-(members - bound), so that it says "at most 0" whatever the scale.
        constraints.append(_data("sectors", 2 * shape.sectors, shape.n) @ weights <= 0)
    if shape.capped or shape.penalised:
        moves = cp.Variable(shape.n)
        constraints.append(cp.abs(weights - _data("held", shape.n)) <= moves)
        turnover = cp.sum(moves) / 2
        if shape.capped:
            constraints.append(turnover <= _data("budget"))
        if shape.penalised:
            objective += _data("penalty") * turnover

    plain = shape.kind in ("quadratic", "ratio") and not (shape.capped or shape.penalised)
    return CompiledProblem(cp.Problem(cp.Minimize(objective), constraints), weights, dense=plain)


Statement = tuple[Any, list[Any], Any]  # the objective, its constraints, the sum of the weights


def _quadratic(weights: cp.Variable, shape: Shape) -> Statement:
    """Minimum variance, mean-variance, and the nearest weights to a target."""
    return _variance(weights) - _data("gain", shape.n) @ weights, [cp.sum(weights) == 1], 1


def _ratio(weights: cp.Variable, shape: Shape) -> Statement:
    """The most gain for each unit of volatility: maximum Sharpe ratio or diversification."""
    return _variance(weights), [_data("gain", shape.n) @ weights == 1], cp.sum(weights)


def _parity(weights: cp.Variable, shape: Shape) -> Statement:
    """Equal contributions to risk, or as near as the limits allow."""
    scale = cp.Variable()
    return _variance(weights) / 2 - cp.sum(cp.log(weights)), [cp.sum(weights) == scale], scale


def _cvar(weights: cp.Variable, shape: Shape) -> Statement:
    """The mean loss in the worst scenarios (Rockafellar and Uryasev)."""
    threshold, beyond = cp.Variable(), cp.Variable(shape.scenarios, nonneg=True)
    losses = -_data("returns", shape.scenarios, shape.n) @ weights
    objective = threshold + _data("tail_share") * cp.sum(beyond)
    return objective, [beyond >= losses - threshold, cp.sum(weights) == 1], 1


def _variance(weights: cp.Variable) -> Any:
    return cp.quad_form(weights, _data("risk", weights.size, weights.size), assume_PSD=True)


def _data(name: str, *shape: int) -> cp.Parameter:
    return cp.Parameter(shape, name=name)


STATEMENTS = {"quadratic": _quadratic, "ratio": _ratio, "parity": _parity, "cvar": _cvar}
