"""Seeding the states of a regime model, and naming them."""

from typing import NamedTuple

import numpy as np

from portclust._util.arrays import Floats, Ints, read_only
from portclust._util.compiled import kernel, summing_kernel
from portclust.regimes.jumps import fit_states

CLASSES = ("upward", "low_upward", "low_downward", "downward", "no_trend")
MIN_POINTS = 26
NO_TREND_RADIUS = 0.1  # in standard deviations of the points


class Regimes(NamedTuple):
    """A fitted regime model."""

    states: Ints
    """The state of each week, as a position in `classes`."""
    centres: Floats
    """Each state's centre, shaped (states, features)."""
    classes: tuple[str, ...]
    """Each state's name, such as upward."""


def fit_regimes(points: Floats, features: str = "returns", penalty: float = 0.0) -> Regimes | None:
    """Fit the model to all the points given. None means that they are too few, or too alike."""
    if len(points) < MIN_POINTS:
        return None
    return _by_risk(points, penalty) if features == "risk" else _by_returns(points, penalty)


def units(points: Floats, features: str) -> Floats:
    """The length that counts as 1 along each coordinate. A penalty is in their squares."""
    variances = points.var(axis=0)
    return np.sqrt(variances if features == "risk" else np.full_like(variances, variances.mean()))


def quadrant_seeds(points: Floats) -> Floats | None:
    """The mean of each quadrant of the first two coordinates, then the origin."""
    seeds, counts = np.zeros((5, points.shape[1])), np.zeros(4)
    return seeds if _average_quadrants(read_only(points), seeds, counts) else None


@kernel
def _average_quadrants(points: Floats, seeds: Floats, counts: Floats) -> bool:
    """Does every quadrant have a point?"""
    for point in points:
        if point[0] != 0 and point[1] != 0:
            quadrant = (point[0] < 0) + 2 * (point[1] < 0)
            counts[quadrant] += 1
            for axis in range(len(point)):
                seeds[quadrant, axis] += point[axis]
    for quadrant in range(4):
        if not counts[quadrant]:
            return False
        for axis in range(points.shape[1]):
            seeds[quadrant, axis] /= counts[quadrant]
    return True


def _quadrants(points: Floats) -> Ints:
    """Positions in CLASSES, from the signs of this week and the previous one."""
    return (points[:, 0] < 0) + 2 * (points[:, 1] < 0)


def _by_returns(points: Floats, penalty: float) -> Regimes | None:
    seeds = quadrant_seeds(points)
    if seeds is None:
        return None
    if penalty == 0:
        return Regimes(*fit_states(points, seeds), CLASSES)
    # A penalty drags centres far from their seeds, so each is named by where it ends up.
    unit = units(points, "returns")[0]
    states, centres = fit_states(points, seeds, penalty * unit**2)
    flat = np.hypot(centres[:, 0], centres[:, 1]) < NO_TREND_RADIUS * unit
    classes = np.where(flat, CLASSES.index("no_trend"), _quadrants(centres))
    return Regimes(states, centres, tuple(CLASSES[position] for position in classes))


def _by_risk(points: Floats, penalty: float) -> Regimes | None:
    """Two states of standardised points. The one with more downside risk is downward."""
    columns, n = np.array(points.T, np.float64, order="C"), len(points)
    middle = np.partition(columns[-1], (n - 1) // 2)[(n - 1) // 2]  # the lower median
    work = np.zeros((4, len(columns)))
    if not _standardise_and_seed(columns, middle, work):
        return None
    mean, spread, seeds = work[0], work[1], work[2:]
    scaled = columns.T
    states, centres = fit_states(scaled, seeds, penalty)
    if states.min() == states.max():
        return Regimes(states, centres * spread + mean, ("no_trend", "no_trend"))
    classes = ("upward", "downward") if centres[0, -1] <= centres[1, -1] else ("downward", "upward")
    return Regimes(states, centres * spread + mean, classes)


@summing_kernel
def _standardise_and_seed(columns: Floats, median: float, work: Floats) -> bool:
    """Standardise each feature's row in place. Is there any spread in all of them?

    `work` gets their means and deviations, and then the mean point of the calm weeks and of the
    stormy ones, whose last feature is above its `median`.
    """
    n, risk = columns.shape[1], columns[-1]
    for feature in range(len(columns)):  # The last is changed last.
        values, total, squares, stormy, count = columns[feature], 0.0, 0.0, 0.0, 0
        for week in range(n):
            total += values[week]
        mean = total / n
        for week in range(n):
            deviation = values[week] - mean
            squares += deviation * deviation
            stormy += deviation if risk[week] > median else 0.0
            count += risk[week] > median
        spread = np.sqrt(squares / n)
        if not spread > 0 or not count:
            return False
        for week in range(n):
            values[week] = (values[week] - mean) / spread
        work[0, feature], work[1, feature] = mean, spread
        work[2, feature], work[3, feature] = -stormy / spread / (n - count), stormy / spread / count
    return True
