"""A problem with a variance in the form that `newton.py` takes, at any number of stocks.

Each weight's range is cut wherever a count of purchases starts. Along each stretch those counts
are linear, so every limit is a row. A weight is its least plus its progress along its stretches.
"""

import numpy as np

from portclust._util.arrays import Floats
from portclust.weights.covariance import Risk
from portclust.weights.goals import Goal
from portclust.weights.limits import Region
from portclust.weights.newton import Separable, minimise


class Stretches:
    """One region's solver. Each solve starts from the last, which suits a search."""

    def __init__(self, region: Region) -> None:
        least, most, purchases = region.least, region.most, region.purchases
        cuts = np.sort([least, most, *(each.held.clip(least, most) for each in purchases)], axis=0)
        order, self._stock = np.nonzero(cuts[1:] > cuts[:-1])
        self._start, self._end = cuts[order, self._stock], cuts[order + 1, self._stock]
        self._least = least

        # The first row is the sum of the weights, which must be 1. The others have a ceiling.
        linear = np.vstack([np.ones(len(least)), *([] if region.rows is None else region.rows)])
        bought = [self._start >= each.held[self._stock] for each in purchases]
        self._rows = np.vstack([linear[:, self._stock], *bought])
        self._room = np.append(-linear @ least, [each.cap - each.to(least) for each in purchases])
        self._room[0] += 1
        self._penalties = np.array([each.penalty for each in purchases]) @ self._rows[len(linear) :]

        # After the stretches comes a variable for each row's unused room, except the first row's.
        self._x = np.append(self._start, np.zeros(len(self._rows) - 1))
        self._prices = np.zeros(len(self._rows))
        self._weights = np.full(len(least), 1 / len(least))

    def solve(self, goal: Goal) -> Floats | None:
        factors, stock, count = _factors(goal.risk), self._stock, len(self._stock)
        squared, spare = len(factors), np.zeros(len(self._rows) - 1)
        columns = np.zeros((len(self._x), squared + len(self._rows)))
        columns[:count, :squared], columns[:count, squared:] = factors.T[stock], self._rows.T
        columns[count:, squared + 1 :] = np.eye(len(spare))

        gain, logs = goal.gain[stock], np.zeros(count)
        if goal.kind == "logarithmic":  # Its gain multiplies the logs of the weights.
            gain, logs = logs, gain
        problem = Separable(
            curvature=np.append(_curvature(goal.risk)[stock], spare),
            gain=np.append(gain - self._penalties, spare),
            logs=np.append(logs, spare),
            least=np.append(self._start, spare),
            most=np.append(self._end, spare + np.inf),
            columns=columns,
            targets=np.append(-factors @ self._least, self._room) + self._start @ columns[:count],
            squared=squared,
        )
        prices = np.append(factors @ self._weights, self._prices)
        if not minimise(problem, self._x, prices):
            return None
        progress = np.bincount(stock, self._x[:count] - self._start, len(self._least))
        self._weights, self._prices = self._least + progress, prices[squared:]
        return self._weights.copy()


def unlimited_parity(goal: Goal) -> Floats | None:
    """Risk parity where no limit binds, at its own scale."""
    factors, zeros = _factors(goal.risk), np.zeros(goal.risk.n)
    most, columns = np.where(goal.gain > 0, np.inf, 0), np.ascontiguousarray(factors.T)
    targets, squared = np.zeros(len(factors)), len(factors)
    problem = Separable(
        _curvature(goal.risk), zeros, goal.gain, zeros, most, columns, targets, squared
    )
    x = goal.gain / np.sqrt(2 * goal.risk.variance(goal.gain) or 1.0)
    return x if minimise(problem, x, factors @ x) else None


def _factors(risk: Risk) -> Floats:
    """Newton's method halves its squares, so the variance is doubled."""
    return np.sqrt(2 * risk.weight) * risk.factors


def _curvature(risk: Risk) -> Floats:
    return np.full(risk.n, 2 * risk.diagonal)
