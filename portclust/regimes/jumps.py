"""k-means with a penalty for each switch of label: the statistical jump model."""

from typing import NamedTuple

import numpy as np
from numba import uint64

from portclust._util.arrays import Floats, Ints
from portclust._util.compiled import helper, kernel

MAX_ROUNDS = 1000


class Starts(NamedTuple):
    """Fits to the first so many points, each of which has a row in every array."""

    counts: Ints
    seeds: Floats
    """Fits by states by features, in the fit's own units."""
    penalties: Floats
    origins: Floats
    """With `units`, fits by features: a fit sees (point - origin) / unit."""
    units: Floats


def fit_states(points: Floats, seeds: Floats, penalty: float = 0.0) -> tuple[Ints, Floats]:
    """Labels and centres for points in time order, refined from `seeds` until no label changes.

    Minimises half the squared distances to the centres, plus `penalty` for each switch.
    With no penalty this is Lloyd's k-means. An empty state keeps its centre.
    """
    (labels,), (centres,) = fit_many(points, _one_start(points, seeds, penalty))
    return labels, centres


def fit_many(points: Floats, starts: Starts) -> tuple[Ints, Floats]:
    """`fit_states` from each start, in one call without the GIL. Unused points are in state -1."""
    return _run(points, starts, MAX_ROUNDS)[:2]


def online_states(points: Floats, centres: Floats, penalty: float = 0.0) -> Ints:
    """For fixed centres, the label of each point when it is the last: no later point counts."""
    return _run(points, _one_start(points, centres, penalty), 1)[2]


def _one_start(points: Floats, seeds: Floats, penalty: float) -> Starts:
    origin = np.zeros((1, points.shape[1]))
    return Starts(
        np.array([len(points)]), seeds[None], np.array([penalty], float), origin, origin + 1
    )


def _run(points: Floats, starts: Starts, rounds: int) -> tuple[Ints, Floats, Ints]:
    """The fits' labels and centres, and the last fit's cheapest state for each point."""
    columns, centres = (np.array(given, float, order="C") for given in (points.T, starts.seeds))
    (fits, states, width), n = centres.shape, len(points)
    labels, cheapest = np.full((fits, n), -1), np.empty(n, np.int64)
    work = np.empty((width, n)), np.empty((states + 1, n)), np.zeros((fits, states + 1, width + 1))
    _fit(columns, starts._replace(seeds=centres), rounds, labels, cheapest, *work)
    return labels, centres, cheapest


@kernel
def _fit(
    columns: Floats,
    starts: Starts,
    rounds: int,
    labels: Ints,
    cheapest: Ints,
    scaled: Floats,
    cost: Floats,
    sums: Floats,
) -> None:
    """The seeds become the centres."""
    for fit in range(len(labels)):
        n, centres, penalty = starts.counts[fit], starts.seeds[fit], starts.penalties[fit]
        for d in range(len(columns)):
            origin, unit = starts.origins[fit, d], starts.units[fit, d]
            for t in range(n):
                scaled[d, t] = (columns[d, t] - origin) / unit
        for _ in range(rounds):
            _find_cheapest(scaled, centres, penalty, cheapest[:n], cost)
            if not _relabel(scaled, penalty, cheapest, cost, labels[fit, :n], sums[fit]):
                break
            for k in range(len(centres)):
                for d in range(len(columns) if sums[fit, k, -1] else 0):
                    centres[k, d] = sums[fit, k, d] / sums[fit, k, -1]


@helper
def _find_cheapest(
    columns: Floats, centres: Floats, penalty: float, cheapest: Ints, cost: Floats
) -> None:
    """`cost[k, t]` becomes that of the best path to state k at t, and its last row the least."""
    (states, width), n, least = centres.shape, len(cheapest), cost[len(centres)]
    for k in range(states):
        for d in range(width):
            centre = centres[k, d]
            for t in range(n):
                gap = columns[d, t] - centre
                cost[k, t] = 0.5 * gap * gap + (cost[k, t] if d else 0.0)
        for t in range(0 if penalty else n):  # Points are independent, so this order vectorises.
            ours, best, state = cost[k, t], least[t], cheapest[t]
            closer = (k == 0) | (ours < best)
            cheapest[t], least[t] = state + closer * (k - state), ours if closer else best

    switch = 0.0
    for t in range(n if penalty else 0):
        state, lowest = 0, np.inf
        for k in range(states):
            stay = cost[k, uint64(t - 1)] if t else 0.0
            cost[k, t] = total = cost[k, t] + (stay if stay < switch else switch)
            if total < lowest:
                state, lowest = k, total
        cheapest[t], least[t], switch = state, lowest, lowest + penalty


@helper
def _relabel(
    columns: Floats, penalty: float, cheapest: Ints, cost: Floats, labels: Ints, sums: Floats
) -> bool:
    """Follow the best path back, and keep each state's sums and count. Did any label change?"""
    n, width, least = len(labels), len(columns), cost[len(cost) - 1]
    changed, state = False, cheapest[n - 1]
    for back in range(n):
        t = uint64(n - 1 - back)
        if penalty == 0 or cost[uint64(state), t] >= least[t] + penalty:
            state = cheapest[t]
        if labels[t] != state:  # The last row of the sums takes those of no state.
            for d in range(width + 1):
                share = columns[d, t] if d < width else 1.0
                sums[labels[t], d] -= share
                sums[state, d] += share
            labels[t], changed = state, True
    return changed
