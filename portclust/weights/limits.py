"""Limits on weights that sum to 1: whether they can hold, and whether they do."""

from typing import NamedTuple

import numpy as np

from portclust._util.arrays import Floats
from portclust._util.compiled import kernel
from portclust.errors import LimitError

DUST = 1e-7  # a smaller weight is the solver's way of saying 0
TOLERANCE = 1e-6


class Sectors(NamedTuple):
    """`members` has a row of ones and zeros for each sector. No stock is in two."""

    names: list[str]
    members: Floats
    least: Floats
    most: Floats


class Limits(NamedTuple):
    least: float = 0.0
    most: float = 1.0
    sectors: Sectors | None = None

    def require_possible(self, n: int) -> None:
        """Raise a LimitError that names the limits, unless n weights can meet them all."""
        slack = 1e-9
        if n * self.most < 1 - slack:
            raise LimitError(f"max_weight {self.most:g} cannot hold: {n} picks need {1 / n:.4g}.")
        if n * self.least > 1 + slack:
            raise LimitError(f"min_weight {self.least:g} cannot hold: {n} picks allow {1 / n:.4g}.")
        if self.sectors is None:
            return
        names, members, least, most = self.sectors
        counts, (floors, ceilings) = members.sum(axis=1), self._ranges(self.sectors)
        for k in np.flatnonzero(floors > ceilings + slack):
            if not counts[k]:
                raise LimitError(f"sector_min cannot hold for {names[k]}: no pick is in it.")
            low = "sector_min" if floors[k] == least[k] else "min_weight"
            high = "sector_max" if ceilings[k] == most[k] else "max_weight"
            raise LimitError(
                f"{low} and {high} cannot both hold for {names[k]}: its {counts[k]:g} picks need "
                f"at least {floors[k]:.4g} and may have at most {ceilings[k]:.4g}."
            )
        free = n - counts.sum()
        if (room := ceilings.sum() + free * self.most) < 1 - slack:
            raise LimitError(f"sector_max and max_weight leave room for only {room:.1%}.")
        if (need := floors.sum() + free * self.least) > 1 + slack:
            raise LimitError(f"sector_min and min_weight need {need:.1%} of the portfolio.")

    def least_turnover(self, held: Floats) -> float:
        """The least that must be bought to get from `held` to weights that meet the limits."""
        kept = held.clip(self.least, self.most)
        bought, total = (kept - held).clip(0).sum(), kept.sum()
        if self.sectors is not None:
            sums = self.sectors.members @ kept
            changes = sums.clip(*self._ranges(self.sectors)) - sums
            bought, total = bought + changes.clip(0).sum(), total + changes.sum()
        return float(bought + max(1 - total, 0))

    def barred(self, n: int) -> Floats:
        """1 for each stock whose sector may have no weight, and otherwise 0."""
        if self.sectors is None:
            return np.zeros(n)
        return (self.sectors.most == 0) @ self.sectors.members

    def met(self, weights: Floats) -> bool:
        """Scale weights to sum to 1 and clear their dust, in place. Do they meet the limits?"""
        if not _tidy(weights, self.least, self.most):
            return False
        if self.sectors is None:
            return True
        _, members, least, most = self.sectors
        sums = members @ weights
        return bool(((least - TOLERANCE <= sums) & (sums <= most + TOLERANCE)).all())

    def _ranges(self, sectors: Sectors) -> tuple[Floats, Floats]:
        """The least and the most that each sector can hold, given its number of picks."""
        counts = sectors.members.sum(axis=1)
        floors = np.maximum(sectors.least, counts * self.least)
        return floors, np.minimum(sectors.most, counts * self.most)


@kernel
def _tidy(weights: Floats, least: float, most: float) -> bool:
    total = kept = 0.0
    for i in range(len(weights)):
        total += weights[i]
    met = total > 0
    for i in range(len(weights)):
        met &= least - TOLERANCE <= weights[i] / total <= most + TOLERANCE
        weights[i] = weights[i] if weights[i] > DUST * total else 0.0
        kept += weights[i]
    for i in range(len(weights)):
        weights[i] /= kept
    return met
