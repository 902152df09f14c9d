"""Seeding the states of a regime model, and naming them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from portclust._util.arrays import Floats, Ints
from portclust.regimes.jumps import Starts, fit_many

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
    return fit_expanding(points, [len(points)], features, penalty)[0]


def fit_expanding(
    points: Floats, counts: Sequence[int], features: str, penalty: float
) -> list[Regimes | None]:
    """`fit_regimes` on the first so many points, for each count."""
    enough = np.array([count for count in counts if count >= MIN_POINTS], np.int64)
    if not len(enough):
        return [None] * len(counts)
    points = points[: enough.max()]
    by_risk = features == "risk"
    with np.errstate(invalid="ignore", divide="ignore"):
        starts = (_risk_starts if by_risk else _return_starts)(points, enough, penalty)
    seeded = np.isfinite(starts.seeds).all(axis=(1, 2))
    starts = Starts._make(part[seeded] for part in starts)
    states, centres = fit_many(points, starts)
    classes = (
        _risk_classes(states, centres) if by_risk else _return_classes(points, starts, centres)
    )
    centres = centres * starts.units[:, None] + starts.origins[:, None]
    fits = {
        count: Regimes(states[fit, :count], centres[fit], classes[fit])
        for fit, count in enumerate(starts.counts.tolist())
    }
    return [fits.get(count) for count in counts]


def units(points: Floats, features: str) -> Floats:
    """The length that counts as 1 along each coordinate. A penalty is in their squares."""
    return _units(points, np.array([len(points)]), features)[0]


def _units(points: Floats, counts: Ints, features: str) -> Floats:
    shifted = points - points[0]  # So a constant feature has no variance at all.
    variances = (_means(shifted**2, counts) - _means(shifted, counts) ** 2).clip(0)
    if features != "risk":
        variances[:] = variances.mean(axis=1, keepdims=True)
    return np.sqrt(variances)


def _means(points: Floats, counts: Ints) -> Floats:
    """Counts by features: the mean of the first so many points."""
    return points.cumsum(axis=0)[counts - 1] / counts[:, None]


def quadrant_seeds(points: Floats, counts: Ints) -> Floats:
    """For each count, the mean of each quadrant of the first two coordinates, then the origin.

    A quadrant without any of the first so many points has NaN.
    """
    seeds = np.zeros((len(counts), len(CLASSES), points.shape[1]))
    quadrants = np.where(points[:, :2].all(axis=1), _quadrants(points), -1)
    for quadrant in range(4):
        (weeks,) = np.nonzero(quadrants == quadrant)
        known = weeks.searchsorted(counts)
        sums = np.vstack([np.zeros(points.shape[1]), points[weeks]]).cumsum(axis=0)
        seeds[:, quadrant] = sums[known] / known[:, None]
    return seeds


def _quadrants(points: Floats) -> Ints:
    """Positions in CLASSES, from the signs of this week and the previous one."""
    return (points[..., 0] < 0) + 2 * (points[..., 1] < 0)


def _return_starts(points: Floats, counts: Ints, penalty: float) -> Starts:
    origins = np.zeros((len(counts), points.shape[1]))
    variances = _units(points, counts, "returns")[:, 0] ** 2 if penalty else origins[:, 0]
    return Starts(counts, quadrant_seeds(points, counts), penalty * variances, origins, origins + 1)


def _return_classes(points: Floats, starts: Starts, centres: Floats) -> list[tuple[str, ...]]:
    """A penalty drags centres far from their seeds, so each is then named by where it ends up."""
    if not starts.penalties.any():
        return [CLASSES] * len(centres)
    radius = NO_TREND_RADIUS * _units(points, starts.counts, "returns")[:, :1]
    flat = np.hypot(centres[..., 0], centres[..., 1]) < radius
    positions = np.where(flat, CLASSES.index("no_trend"), _quadrants(centres))
    return [tuple(CLASSES[position] for position in own) for own in positions.tolist()]


def _risk_starts(points: Floats, counts: Ints, penalty: float) -> Starts:
    """Standardised points, seeded by the calm weeks and by those above the median downside risk."""
    origins, scales = _means(points, counts), _units(points, counts, "risk")
    risk = points[:, -1]
    medians = pd.Series(risk).expanding().quantile(0.5, "lower").to_numpy()[counts - 1]
    stormy = (risk > medians[:, None]) & (np.arange(len(risk)) < counts[:, None])
    storms = stormy.sum(axis=1, keepdims=True)
    lead = (stormy @ points - storms * origins) / scales
    seeds = np.stack([-lead / (counts[:, None] - storms), lead / storms], axis=1)
    return Starts(counts, seeds, np.full(len(counts), float(penalty)), origins, scales)


def _risk_classes(states: Ints, centres: Floats) -> list[tuple[str, ...]]:
    """Of two states, the one with more downside risk is downward."""
    both = ((states == 0).any(axis=1) & (states == 1).any(axis=1)).tolist()
    rising = (centres[:, 0, -1] <= centres[:, 1, -1]).tolist()
    names = {True: ("upward", "downward"), False: ("downward", "upward")}
    return [
        names[up] if used else ("no_trend", "no_trend")
        for used, up in zip(both, rising, strict=True)
    ]
