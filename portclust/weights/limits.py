"""Limits on weights that sum to 1, and whether they can hold."""

from typing import NamedTuple

import numpy as np

from portclust._util.arrays import Floats
from portclust.errors import LimitError

DUST = 1e-7  # a smaller weight is the solver's way of saying 0
TOLERANCE = 1e-6
ROUNDING = 1e-9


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

    def bounds(self, n: int) -> tuple[Floats, Floats]:
        """Each pick's least and most weight, which are finite."""
        least, most = np.empty(n), np.empty(n)
        np.maximum(self.least, -self.short, out=least)
        np.minimum(self.most, 1 + self.short, out=most)
        return least, most

    def rows(self) -> Floats | None:
        """The sector limits as `rows @ weights <= 0`, which is so at any scale of the weights."""
        if self.sectors is None:
            return None
        _, members, least, most = self.sectors
        above = members - np.minimum(most, 1 + self.short)[:, None]
        return np.vstack([above, np.maximum(least, -self.short)[:, None] - members])

    def require_possible(self, n: int) -> None:
        """Raise a LimitError that names the limits, unless n weights can meet them all."""
        least, most = self.bounds(n)
        if (room := most.sum()) < 1 - ROUNDING:
            if np.ndim(self.most):
                raise LimitError(f"max_weight cannot hold: the {n} picks may have only {room:.1%}.")
            raise LimitError(f"max_weight {self.most:g} cannot hold: {n} picks need {1 / n:.4g}.")
        if (need := least.sum()) > 1 + ROUNDING:
            if np.ndim(self.least):
                raise LimitError(f"min_weight cannot hold: the {n} picks need {need:.1%}.")
            raise LimitError(f"min_weight {self.least:g} cannot hold: {n} picks allow {1 / n:.4g}.")
        if (least > most).any():
            i = (least - most).argmax()
            raise LimitError(
                f"min_weight and max_weight cannot both hold: a pick needs at least {least[i]:.4g} "
                f"and may have at most {most[i]:.4g}."
            )
        if self.sectors is not None:
            _require_sectors(self.sectors, least, most)
        if self.short:
            shorts = self.least_turnover(np.zeros(n)) - 1  # From cash, all the longs are bought.
            if shorts > self.short + ROUNDING:
                raise LimitError(
                    f"max_short {self.short:g} cannot hold: the limits on weights and sectors "
                    f"need shorts of {shorts:.4g}."
                )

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
        raise LimitError(f"sector_max and max_weight leave room for only {room:.1%}.")
    if (need := floors.sum() + outside @ least) > 1 + ROUNDING:
        raise LimitError(f"sector_min and min_weight need {need:.1%} of the portfolio.")
