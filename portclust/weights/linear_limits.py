"""Labelled linear limits on weights: whether they can hold, and if not, which of them conflict."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from portclust._util.arrays import Floats, Ints
from portclust._util.text import listed
from portclust.weights import simplex

BINDS = 1e-7  # A smaller dual is rounding.


class Label(NamedTuple):
    """What a row limits, such as the "country" "US", and the settings behind its two bounds."""

    grouping: str
    group: str
    lower_setting: str
    upper_setting: str

    @property
    def name(self) -> str:
        return f"{self.grouping} {self.group}"


class LinearLimits(NamedTuple):
    """`lower <= matrix @ weights <= upper`, for m rows and n stocks.

    `matrix` has shape (m, n). A group's row has a 1 for each member, and a stock may be in any
    number of groups. `lower` and `upper` have shape (m,), and are infinite where there is no limit.
    """

    labels: Sequence[Label]
    matrix: Floats
    lower: Floats
    upper: Floats

    @classmethod
    def stacked(cls, parts: Sequence["LinearLimits"]) -> "LinearLimits":
        """All the rows of several limits on the same stocks."""
        labels, *arrays = zip(*parts, strict=True)
        return cls([label for own in labels for label in own], *map(np.concatenate, arrays))

    @property
    def disjoint(self) -> bool:
        """Whether the rows are groups, and no stock is in two."""
        matrix = self.matrix
        return bool(matrix.sum(axis=0).max(initial=0) <= 1 and (matrix * matrix == matrix).all())

    def among(self, columns: Ints) -> "LinearLimits":
        """The same rows, for a portfolio of only these stocks."""
        return LinearLimits(self.labels, self.matrix.take(columns, axis=1), self.lower, self.upper)

    def with_total(self) -> tuple[Floats, Floats, Floats]:
        """The matrix and its lower and upper bounds, with a last row for the weights' sum."""
        matrix = np.concatenate((self.matrix, np.ones((1, self.matrix.shape[1]))))
        return matrix, np.concatenate((self.lower, [1.0])), np.concatenate((self.upper, [1.0]))

    def as_inequalities(self, long_only: bool) -> Floats:
        """The rows R for which the limits are R @ weights <= 0, if the weights sum to 1."""
        capped, floored = self.upper < np.inf, self.lower > -np.inf
        if long_only and self.matrix.min() >= 0:
            floored = self.lower > 0
        above = self.matrix[capped] - self.upper[capped, None]
        return np.concatenate((above, self.lower[floored, None] - self.matrix[floored]))

    def conflict(self, lower: Floats, upper: Floats) -> str | None:
        """Why no weights within these bounds sum to 1 and meet the rows, or None if some do."""
        ones = np.ones(len(lower))
        if simplex.solve(ones, lower, upper, *self.with_total()).x is not None:
            return None
        if reason := self._conflict_in_one_row(lower, upper):
            return reason

        # Without the sum of 1, the duals of the greatest or the least sum show what stops it.
        found = simplex.solve(-ones, lower, upper, self.matrix, self.lower, self.upper)
        if found.x is not None and found.x.sum() > 1:
            found = simplex.solve(ones, lower, upper, self.matrix, self.lower, self.upper)
        culprits = self._binding(found, lower, upper)
        names, s = " and ".join(culprits), "s" * (len(culprits) == 1)
        if found.x is None:
            return f"{names} cannot hold together."
        if (total := found.x.sum()) < 1:
            return f"{names} leave{s} room for only {total:.1%}."
        return f"{names} need{s} {total:.1%} of the portfolio."

    def _conflict_in_one_row(self, lower: Floats, upper: Floats) -> str | None:
        positive, negative = np.maximum(self.matrix, 0), np.minimum(self.matrix, 0)
        floors = np.maximum(self.lower, positive @ lower + negative @ upper)
        ceilings = np.minimum(self.upper, positive @ upper + negative @ lower)
        for row in np.flatnonzero(floors > ceilings + simplex.FEASIBLE).tolist():
            label, count = self.labels[row], np.count_nonzero(self.matrix[row])
            low = label.lower_setting if floors[row] == self.lower[row] else "min_weight"
            high = label.upper_setting if ceilings[row] == self.upper[row] else "max_weight"
            if not count:
                setting = low if floors[row] > 0 else high
                return f"{setting} cannot hold for {label.name}: no pick is in it."
            picks = "1 pick needs" if count == 1 else f"{count} picks need"
            return (
                f"{low} and {high} cannot both hold for {label.name}: its {picks} "
                f"at least {floors[row]:.4g} and may have at most {ceilings[row]:.4g}."
            )
        return None

    def _binding(self, found: simplex.Solution, lower: Floats, upper: Floats) -> list[str]:
        """Each setting that has a dual, with the names of its rows that do."""
        groups: dict[str, list[str]] = {}
        for row in np.flatnonzero(np.abs(found.row_duals) > BINDS).tolist():
            grouping, group, lower_setting, upper_setting = self.labels[row]
            setting = lower_setting if found.row_duals[row] > 0 else upper_setting
            groups.setdefault(f"{setting} for {grouping}", []).append(group)
        culprits = [f"{limit} ({listed(names)})" for limit, names in groups.items()]
        if ((found.duals > BINDS) & (lower != 0)).any():
            culprits.append("min_weight")
        if ((found.duals < -BINDS) & (upper < 1)).any():
            culprits.append("max_weight")
        return culprits
