"""Limits on weights that sum to 1: whether they can hold, and whether they do."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from portclust._util.arrays import Floats
from portclust._util.compiled import kernel
from portclust.errors import LimitError
from portclust.weights.covariance import Risk

DUST = 1e-7  # a smaller weight is the solver's way of saying 0
TOLERANCE = 1e-6  # for a solver's answer
EXACT = 1e-12  # the tolerance for a limit that no solver was told of
ROUNDING = 1e-9


class Purchases(NamedTuple):
    """The sum of what the weights have above `held` is at most `cap`, and costs `penalty` each.

    From the holdings that is the one-way turnover, and from nothing it is 1 plus the shorts.
    """

    held: Floats
    cap: float
    penalty: float = 0.0

    def to(self, weights: Floats) -> float:
        return float(np.maximum(weights - self.held, 0).sum())


class Region(NamedTuple):
    """The allowed weights, in the terms that solvers take.

    They sum to 1 and lie from `least` to `most`. `rows @ weights` is at most 0, and the variance
    under `tracking` at most 1. `curved` are those of the user's constraints that make no rows.
    """

    least: Floats
    most: Floats
    rows: Floats | None = None
    purchases: tuple[Purchases, ...] = ()
    tracking: Risk | None = None
    curved: Any = None  # an own_constraints.Curved

    def with_rows(self, rows: Floats) -> "Region":
        return self._replace(rows=rows if self.rows is None else np.vstack([self.rows, rows]))

    def counting(self, purchases: Purchases) -> "Region":
        return self._replace(purchases=(*self.purchases, purchases))

    def charging(self, held: Floats, penalty: float) -> "Region":
        """With a penalty on purchases, under a cap that they cannot reach."""
        cap = 1 + float(np.maximum(self.most - held, 0).sum())
        return self.counting(Purchases(held, cap, penalty))

    def admits(self, weights: Floats, tolerance: float = TOLERANCE) -> bool:
        """Scale weights to sum to 1 and clear their dust, in place. Are they allowed?"""
        return (
            _tidy(weights, self.least, self.most, tolerance)
            and (self.rows is None or bool((self.rows @ weights).max() <= tolerance))
            and all(bought.to(weights) <= bought.cap + tolerance for bought in self.purchases)
            and (self.tracking is None or self.tracking.variance(weights) <= (1 + tolerance) ** 2)
            and (self.curved is None or self.curved.admit(weights, tolerance))
        )


class Sectors(NamedTuple):
    """`members` has a row of ones and zeros for each sector. No stock is in two.

    `least` and `most` bound each sector's net weight, and may be infinite.
    """

    names: list[str]
    members: Floats
    least: Floats
    most: Floats


class Limits(NamedTuple):
    """`least` and `most` are for every pick, or for each. `short` bounds the sum of the shorts."""

    least: Floats | float = 0.0
    most: Floats | float = 1.0
    sectors: Sectors | None = None
    short: float = 0.0

    @property
    def uniform(self) -> bool:
        """Whether they are the same for every pick."""
        return self.sectors is None and isinstance(self.least + self.most, float)

    def require_possible(self, n: int) -> None:
        """Raise a LimitError that names the limits, unless n weights can meet them all."""
        self.region(n)

    def region(self, n: int) -> Region:
        """The weights that n picks may have. If there are none, a LimitError says why."""
        return _remembered_region(self, n) if self.uniform else _region(self, n)

    def bounds(self, n: int) -> tuple[Floats, Floats]:
        """Each pick's least and most weight, which are finite."""
        least = np.full(n, np.maximum(self.least, -self.short), np.float64)
        return least, np.full(n, np.minimum(self.most, 1 + self.short), np.float64)

    def least_turnover(self, held: Floats) -> float:
        """The least that must be bought to get from `held` within the bounds and sector limits."""
        least, most = self.bounds(len(held))
        kept = held.clip(least, most)
        bought, total = (kept - held).clip(0).sum(), kept.sum()
        if self.sectors is not None:
            sums = self.sectors.members @ kept
            changes = sums.clip(*_ranges(self.sectors, least, most)) - sums
            bought, total = bought + changes.clip(0).sum(), total + changes.sum()
        return float(bought + max(1 - total, 0))


def _region(limits: Limits, n: int) -> Region:
    (least, most), sectors, short = limits.bounds(n), limits.sectors, limits.short
    _require_bounds(limits, least, most)
    region = Region(least, most)
    if sectors is not None:
        _require_sectors(sectors, least, most)
        above = sectors.members - np.minimum(sectors.most, 1 + short)[:, None]
        below = np.maximum(sectors.least, -short)[:, None] - sectors.members
        region = region.with_rows(np.vstack([above, below]))
    if not short:
        return region
    needed = limits.least_turnover(np.zeros(n)) - 1  # From cash, all the longs are bought.
    if needed > short + ROUNDING:
        raise LimitError(
            f"max_short {short:g} cannot hold: the limits on weights and sectors need shorts of "
            f"{needed:.4g}."
        )
    return region.counting(Purchases(np.zeros(n), 1 + short))


_remembered_region: Callable[..., Region] = lru_cache(maxsize=256)(_region)


def _require_bounds(limits: Limits, least: Floats, most: Floats) -> None:
    n = len(least)
    if (room := most.sum()) < 1 - ROUNDING:
        if np.ndim(limits.most):
            raise LimitError(f"max_weight cannot hold: the {n} picks may have only {room:.1%}.")
        raise LimitError(f"max_weight {limits.most:g} cannot hold: {n} picks need {1 / n:.4g}.")
    if (need := least.sum()) > 1 + ROUNDING:
        if np.ndim(limits.least):
            raise LimitError(f"min_weight cannot hold: the {n} picks need {need:.1%}.")
        raise LimitError(f"min_weight {limits.least:g} cannot hold: {n} picks allow {1 / n:.4g}.")
    if (least > most).any():
        i = (least - most).argmax()
        raise LimitError(
            f"min_weight and max_weight cannot both hold: a pick needs at least {least[i]:.4g} "
            f"and may have at most {most[i]:.4g}."
        )


def _ranges(sectors: Sectors, least: Floats, most: Floats) -> tuple[Floats, Floats]:
    """The least and the most that each sector can hold, given its picks' bounds."""
    floors = np.maximum(sectors.least, sectors.members @ least)
    return floors, np.minimum(sectors.most, sectors.members @ most)


def _require_sectors(sectors: Sectors, least: Floats, most: Floats) -> None:
    floors, ceilings = _ranges(sectors, least, most)
    for k in np.flatnonzero(floors > ceilings + ROUNDING):
        name, count = sectors.names[k], sectors.members[k].sum()
        low = "sector_min" if floors[k] == sectors.least[k] else "min_weight"
        high = "sector_max" if ceilings[k] == sectors.most[k] else "max_weight"
        if not count:
            limit = low if floors[k] > 0 else high
            raise LimitError(f"{limit} cannot hold for {name}: no pick is in it.")
        raise LimitError(
            f"{low} and {high} cannot both hold for {name}: its {count:g} picks need "
            f"at least {floors[k]:.4g} and may have at most {ceilings[k]:.4g}."
        )
    outside = 1 - sectors.members.sum(axis=0)
    if (room := ceilings.sum() + outside @ most) < 1 - ROUNDING:
        capped = ((ceilings > 0) & (ceilings < sectors.most)).any()
        limits = "sector_max and max_weight leave" if capped else "sector_max leaves"
        raise LimitError(f"{limits} room for only {room:.1%}.")
    if (need := floors.sum() + outside @ least) > 1 + ROUNDING:
        raise LimitError(f"sector_min and min_weight need {need:.1%} of the portfolio.")


@kernel
def _tidy(weights: Floats, least: Floats, most: Floats, tolerance: float) -> bool:
    total = kept = 0.0
    for i in range(len(weights)):
        total += weights[i]
    met = total > 0
    for i in range(len(weights)):
        met &= least[i] - tolerance <= weights[i] / total <= most[i] + tolerance
        weights[i] = weights[i] if abs(weights[i]) > DUST * total else 0.0
        kept += weights[i]
    for i in range(len(weights)):
        weights[i] /= kept
    return met
