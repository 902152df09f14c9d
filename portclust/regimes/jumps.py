"""k-means with a penalty for each switch of label: the statistical jump model."""

import numpy as np
from numba import uint64

from portclust._util.arrays import Floats, Ints
from portclust._util.compiled import kernel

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
    cost = np.empty((len(seeds) + 1, len(points)))
    sums = np.zeros((len(seeds) + 1, len(columns) + 1))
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
    labels, cheapest, least = both[0], both[1], cost[states]
    for _ in range(rounds):
        for k in range(states):
            for d in range(width):
                centre = centres[k, d]
                for t in range(n):
                    gap = columns[d, t] - centre
                    cost[k, t] = 0.5 * gap * gap + (cost[k, t] if d else 0.0)

        if penalty == 0:  # Points are independent, so this order vectorises.
            for k in range(states):
                for t in range(n):
                    ours, best, state = cost[k, t], least[t], cheapest[t]
                    closer = (k == 0) | (ours < best)
                    cheapest[t], least[t] = state + closer * (k - state), ours if closer else best
        for t in range(n if penalty else 0):  # cost[k, t] becomes that of the best path to k at t.
            state, lowest = 0, np.inf
            for k in range(states):
                if t > 0:
                    switch = least[t - 1] + penalty
                    cost[k, t] += cost[k, t - 1] if cost[k, t - 1] < switch else switch
                if cost[k, t] < lowest:
                    state, lowest = k, cost[k, t]
            cheapest[t], least[t] = state, lowest

        changed, state = False, cheapest[n - 1]
        for back in range(n):
            t = uint64(n - 1 - back)
            if penalty == 0 or cost[state, t] >= least[t] + penalty:
                state = cheapest[t]
            if labels[t] != state:  # Move the point's sums; the last row takes those of no state.
                for d in range(width + 1):
                    share = columns[d, t] if d < width else 1.0
                    sums[labels[t], d] -= share
                    sums[state, d] += share
                labels[t], changed = state, True
        if not changed:
            return
        for k in range(states):
            for d in range(width if sums[k, width] else 0):
                centres[k, d] = sums[k, d] / sums[k, width]
