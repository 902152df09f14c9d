"""k-means with a penalty for each switch of label: the statistical jump model."""

import numpy as np

from portclust.arrays import Floats, Ints
from portclust.compiled import kernel

MAX_ROUNDS = 1000


def fit_states(points: Floats, seeds: Floats, penalty: float = 0.0) -> tuple[Ints, Floats]:
    """Labels and centres for points in time order, refined from `seeds` until no label changes.

    Minimises half the squared distances to the centres, plus `penalty` for each switch.
    With no penalty this is Lloyd's k-means. An empty state keeps its centre.
    """
    labels, centres = _run(points, seeds, penalty, MAX_ROUNDS)
    return labels[0], centres


def online_states(points: Floats, centres: Floats, penalty: float = 0.0) -> Ints:
    """For fixed centres, the label of each point when it is the last: no later point counts."""
    return _run(points, centres, penalty, 1)[0][1]


def _run(points: Floats, seeds: Floats, penalty: float, rounds: int) -> tuple[Ints, Floats]:
    columns, centres = (np.array(given, np.float64, order="C") for given in (points.T, seeds))
    labels = np.full((2, len(points)), -1)
    cost, sums = np.empty((len(seeds), len(points))), np.empty((len(seeds), len(columns) + 1))
    _refine(columns, centres, float(penalty), rounds, labels, cost, sums)
    return labels, centres


@kernel
def _refine(
    columns: Floats,
    centres: Floats,
    penalty: float,
    rounds: int,
    both: Ints,
    cost: Floats,
    sums: Floats,
) -> None:
    (width, n), states = columns.shape, len(centres)
    labels, cheapest = both[0], both[1]
    for _ in range(rounds):
        for k in range(states):
            for t in range(n):
                cost[k, t] = 0.0
            for d in range(width):
                centre = centres[k, d]
                for t in range(n):
                    cost[k, t] += 0.5 * (columns[d, t] - centre) * (columns[d, t] - centre)

        least = 0.0
        for t in range(n):  # Make cost[k, t] that of the best path that is in state k at t.
            switch, least, state = least + penalty, np.inf, 0
            for k in range(states):
                if penalty > 0 and t > 0:
                    cost[k, t] += cost[k, t - 1] if cost[k, t - 1] < switch else switch
                state = k if cost[k, t] < least else state
                least = cost[k, t] if cost[k, t] < least else least
            cheapest[t] = state

        changed, state = False, cheapest[n - 1]
        for t in range(n - 1, -1, -1):
            if penalty == 0 or cost[state, t] >= cost[cheapest[t], t] + penalty:
                state = cheapest[t]
            changed |= labels[t] != state
            labels[t] = state
        if not changed:
            return

        for k in range(states):
            for d in range(width + 1):
                sums[k, d] = 0.0
        for t in range(n):
            sums[np.uint64(labels[t]), width] += 1
            for d in range(width):
                sums[np.uint64(labels[t]), d] += columns[d, t]
        for k in range(states):
            for d in range(width if sums[k, width] else 0):
                centres[k, d] = sums[k, d] / sums[k, width]
