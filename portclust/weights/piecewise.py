"""A problem with a variance in the form that `newton.py` takes, at any number of stocks.

The covariance is F'F + diag(d), so the variance is |Fw|^2 + sum(d w^2): a few squared rows, and a
cost for each variable. Turnover, sum(max(w - held, 0)), is piecewise linear, with a kink at `held`.
So each weight's range is cut into segments at its kinks, with a variable for each segment:

    w = lower + sum over its segments of (x - start),   start <= x <= end.

Along a segment turnover is linear, so every limit is a row. The costs are convex, so a weight's
segments fill in order.
"""

import numpy as np

from portclust._util.arrays import Floats
from portclust.weights.covariance import Risk
from portclust.weights.feasible_set import FeasibleSet
from portclust.weights.newton import SeparableProblem, minimise
from portclust.weights.objectives import Objective


class PiecewiseLinearQP:
    """The solver for one feasible set. Each solve starts from the last, which suits a search."""

    def __init__(self, feasible: FeasibleSet) -> None:
        lower, upper, turnover = feasible.lower, feasible.upper, feasible.turnover
        cuts = np.sort([lower, upper, *(each.held.clip(lower, upper) for each in turnover)], axis=0)
        order, self._stock = np.nonzero(cuts[1:] > cuts[:-1])
        self._start, self._end = cuts[order, self._stock], cuts[order + 1, self._stock]
        self._lower = lower

        # The first row is the sum of the weights, which must be 1. The others have a ceiling.
        linear = np.vstack([np.ones(len(lower)), *([] if feasible.rows is None else feasible.rows)])
        bought = [self._start >= each.held[self._stock] for each in turnover]
        self._rows = np.vstack([linear[:, self._stock], *bought])
        self._room = np.append(
            -linear @ lower, [each.cap - each.bought(lower) for each in turnover]
        )
        self._room[0] += 1
        self._penalties = np.array([each.penalty for each in turnover]) @ self._rows[len(linear) :]

        # After the segments comes a variable for each row's unused room, except the first row's.
        self._x = np.append(self._start, np.zeros(len(self._rows) - 1))
        self._duals = np.zeros(len(self._rows))
        self._weights = np.full(len(lower), 1 / len(lower))

    def solve(self, objective: Objective) -> Floats | None:
        factors, stock, count = _factors(objective.risk), self._stock, len(self._stock)
        squared, spare = len(factors), np.zeros(len(self._rows) - 1)
        columns = np.zeros((len(self._x), squared + len(self._rows)))
        columns[:count, :squared], columns[:count, squared:] = factors.T[stock], self._rows.T
        columns[count:, squared + 1 :] = np.eye(len(spare))

        linear_term, log_term = objective.linear_term[stock], np.zeros(count)
        if objective.kind == "logarithmic":  # Its coefficients multiply the logs of the weights.
            linear_term, log_term = log_term, linear_term
        problem = SeparableProblem(
            curvature=np.append(_curvature(objective.risk)[stock], spare),
            linear_term=np.append(linear_term - self._penalties, spare),
            log_term=np.append(log_term, spare),
            lower=np.append(self._start, spare),
            upper=np.append(self._end, spare + np.inf),
            columns=columns,
            targets=np.append(-factors @ self._lower, self._room) + self._start @ columns[:count],
            squared=squared,
        )
        duals = np.append(factors @ self._weights, self._duals)
        if not minimise(problem, self._x, duals):
            return None
        progress = np.bincount(stock, self._x[:count] - self._start, len(self._lower))
        self._weights, self._duals = self._lower + progress, duals[squared:]
        return self._weights.copy()


def unconstrained_parity(objective: Objective) -> Floats | None:
    """Risk parity where no limit binds, at its own scale."""
    factors, zeros = _factors(objective.risk), np.zeros(objective.risk.n)
    upper, columns = np.where(objective.linear_term > 0, np.inf, 0), np.ascontiguousarray(factors.T)
    targets, squared = np.zeros(len(factors)), len(factors)
    problem = SeparableProblem(
        _curvature(objective.risk),
        zeros,
        objective.linear_term,
        zeros,
        upper,
        columns,
        targets,
        squared,
    )
    x = objective.linear_term / np.sqrt(2 * objective.risk.variance(objective.linear_term) or 1.0)
    return x if minimise(problem, x, factors @ x) else None


def _factors(risk: Risk) -> Floats:
    """Newton's method halves its squares, so the variance is doubled."""
    return np.sqrt(2 * risk.weight) * risk.factors


def _curvature(risk: Risk) -> Floats:
    return np.full(risk.n, 2 * risk.diagonal)
