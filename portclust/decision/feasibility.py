"""Whether picks can still be completed so that the limits on weights hold.

The selection offers stocks one at a time, and a check takes each that leaves room for the limits.
Where no stock is in two groups, counting settles that. Otherwise it takes linear programs. Stocks
go by their position in the pool, and are taken to be held long.
"""

import math
from abc import ABC, abstractmethod

import numpy as np

from portclust._util.arrays import Bools, Floats, Ints
from portclust.weights import simplex
from portclust.weights.limits import Limits
from portclust.weights.linear_limits import LinearLimits

SLACK = simplex.FEASIBLE
ROUNDING = 1e-6  # of a number of stocks that a linear program gives
# Searches are limited in steps, since a limit on their time would not be reproducible.
MAX_BRANCHES = 24  # in one search for a reserve
MAX_RELAXATIONS = 100  # After so many for one set of picks, a search no longer branches.
MAX_NODES = 10_000  # of the mixed-integer program


class FeasibilityCheck(ABC):
    """One attempt to pick from a pool of n stocks. `taken` and `barred` have shape (n,)."""

    def __init__(self, limits: Limits, n: int) -> None:
        self.lower = np.maximum(limits.lower, 0.0, out=np.empty(n))
        self.upper = np.full(n, limits.upper)
        self.taken, self.barred = np.zeros((2, n), bool)
        self.size = 0
        """The number taken."""
        self.missing: float = math.inf
        """At most so many more stocks would let the limits hold."""

    @staticmethod
    def of(limits: Limits, n: int) -> "FeasibilityCheck":
        """The quickest check for these limits on a pool of n stocks."""
        if limits.rows is None or limits.rows.disjoint:
            return _ByCounting(limits, n)
        return _ByLinearPrograms(limits, limits.rows, n)

    @abstractmethod
    def start(self, count: int) -> float:
        """Aim at `count` picks. Return how many the limits need: at most `count` if any set of that
        size can meet them, and infinite if no set of any size can.
        """

    @abstractmethod
    def offer(self, stock: int) -> bool:
        """Take a stock, or else bar it along with those that could do no better."""

    def holds(self) -> bool:
        """Whether the limits can hold on the stocks taken."""
        return not self.missing

    def _dominated_by(self, stock: int) -> Bools:
        """The stocks whose own bounds lie within this one's."""
        return (self.upper <= self.upper[stock]) & (self.lower >= self.lower[stock])


class _ByCounting(FeasibilityCheck):
    """For groups that do not overlap. In each, the stocks that may have most weight count first.

    Where `count` picks are too few, it takes any `count`, and after them only those that add room.
    """

    def __init__(self, limits: Limits, n: int) -> None:
        super().__init__(limits, n)
        self._group: Ints = np.zeros(n, np.int64)
        self._floors, self._ceilings = np.zeros(1), np.ones(1)
        if (rows := limits.rows) is not None:  # The stocks in no row make a last group.
            self._group = np.vstack([rows.matrix, np.ones(n)]).argmax(axis=0)
            self._floors = np.append(rows.lower.clip(0), 0.0)
            self._ceilings = np.append(rows.upper.clip(max=1 + limits.max_short), 1.0)
        self._roomiest_first = np.lexsort((self.lower, -self.upper, self._group))
        self._any_stock_fits = not self.lower.any()

    def start(self, count: int) -> float:
        self.missing = self._fewest_more()
        self._count, self._budget = count, count if self.missing <= count else len(self.taken)
        return self.missing

    def offer(self, stock: int) -> bool:
        size = self.size + 1
        if self._any_stock_fits and size < self._count and size + self.missing <= self._budget:
            self.taken[stock], self.size = True, size
            return True
        beyond = size > self._count
        room = self._capacity().sum() if beyond else 0.0
        self.taken[stock] = True
        missing = self._fewest_more()
        if size + missing <= self._budget and (
            not beyond or missing < self.missing or room < min(1, self._capacity().sum()) - SLACK
        ):
            self.size, self.missing = size, missing
            return True
        self.taken[stock] = False
        self.barred |= (self._group == self._group[stock]) & self._dominated_by(stock) & ~self.taken
        return False

    def holds(self) -> bool:
        return not self._fewest_more()

    def _fewest_more(self) -> float:
        """The fewest more stocks with which the limits can hold: infinite if none would do."""
        taken, barred, floors, ceilings = self.taken, self.barred, self._floors, self._ceilings
        room, need = self._capacity(), self._sums(self.lower)
        if (need > ceilings + SLACK).any() or np.maximum(need, floors).sum() > 1 + SLACK:
            return math.inf
        if (self.lower > self.upper + SLACK)[taken].any():
            return math.inf
        rest = self._roomiest_first[~(taken | barred)[self._roomiest_first]]
        group, upper = self._group[rest], self.upper[rest]
        before = room[group] + _running(upper, group) - upper
        fits = need[group] + _running(self.lower[rest], group) <= ceilings[group] + SLACK
        gains = fits * (ceilings[group] - before).clip(0, upper)
        if (room + np.bincount(group, gains, len(room)) < floors - SLACK).any():
            return math.inf
        for_floors = fits & (before < floors[group] - SLACK)
        unfilled = 1 - room.sum() - gains[for_floors].sum()
        totals = np.append(0.0, np.sort(gains[~for_floors])[::-1].cumsum())
        more = int(totals.searchsorted(unfilled - SLACK))
        return int(for_floors.sum()) + more if more < len(totals) else math.inf

    def _capacity(self) -> Floats:
        """The most that the taken stocks can hold in each group."""
        return np.minimum(self._sums(self.upper), self._ceilings)

    def _sums(self, values: Floats) -> Floats:
        taken = self.taken
        return np.bincount(self._group[taken], values[taken], len(self._floors)).astype(float)


def _running(values: Floats, group: Ints) -> Floats:
    """Cumulative sums that start again with each group. `group` is sorted."""
    totals = values.cumsum()
    return totals - (totals - values)[group.searchsorted(group)]


class _ByLinearPrograms(FeasibilityCheck):
    """For any rows. It keeps a reserve: stocks with which those taken are known to meet the limits.

    A stock is taken only if a reserve is found that fits in the places left, so the picks never
    reach a dead end. Reserves come from the linear relaxation of counting stocks, in which z, a
    stock's weight over its cap, stands for whether it is picked:

        minimise  sum(z) over the stocks not taken   subject to the limits,   0 <= z <= 1.

    Where `count` picks are too few, it takes the fewest for which it finds a reserve.
    """

    def __init__(self, limits: Limits, rows: LinearLimits, n: int) -> None:
        super().__init__(limits, n)
        self._matrix, self._row_lower, self._row_upper = rows.with_total()
        if self._matrix.min() >= 0:  # No stock can have more than its tightest group.
            with np.errstate(divide="ignore", invalid="ignore"):
                caps = np.fmin.reduce(self._row_upper[:, None] / self._matrix)
            self.upper = np.minimum(self.upper, caps.clip(0))
        self._scaled = self._matrix * self.upper
        self._least_z = self.lower / np.maximum(self.upper, SLACK)
        self._any_stock_fits = not self.lower.any()
        self.barred |= self.lower > self.upper + SLACK
        self._reserve, self._relaxations = np.zeros(n, bool), 0

    def start(self, count: int) -> float:
        self._count, n = count, len(self.taken)
        reserve = self._reserve_within(count)
        if reserve is None and (relaxed := self._relaxed(self.taken, self.barred).x) is not None:
            if relaxed.sum() <= count + ROUNDING:
                reserve = self._exact_reserve(count)
            if reserve is None:
                reserve = self._small_reserve()
            if reserve is None:
                reserve = self._exact_reserve(n)
        if reserve is not None:
            self._keep(reserve)
        return self.missing

    def offer(self, stock: int) -> bool:
        places = int(max(self._count - self.size, self.missing))
        self.taken[stock] = True
        if (reserve := self._reserve_beside(stock, places - 1)) is not None:
            self.size += 1
            self._keep(reserve)
            return True
        self.taken[stock] = False
        self.barred |= self._no_better_than(stock, places) & ~self.taken & ~self._reserve
        return False

    def _keep(self, reserve: Bools) -> None:
        self._reserve, self.missing = reserve, int(np.count_nonzero(reserve))

    def _reserve_beside(self, stock: int, places: int) -> Bools | None:
        """A reserve for the taken stocks, which now include this one. The last often serves."""
        reserve = self._reserve
        if reserve[stock] or (self._any_stock_fits and self.missing <= places):
            reserve[stock] = False
            return reserve
        if len(replaced := np.flatnonzero(reserve & self._replaceable_by(stock))):
            reserve[replaced[0]] = False
            return reserve
        return self._reserve_within(places)

    def _reserve_within(self, places: int) -> Bools | None:
        """A short branch and bound: the stock with the largest fraction is picked, or barred."""
        most, branches = places + np.count_nonzero(self.taken), [(self.taken, self.barred)]
        for _ in range(MAX_BRANCHES):
            picked, barred = branches.pop()
            z, left = self._relaxed(picked, barred).x, most - np.count_nonzero(picked)
            if z is not None and (z := z * ~picked).sum() <= left + ROUNDING:
                used = z > SLACK
                if np.count_nonzero(used) <= left and (z >= self._least_z - SLACK)[used].all():
                    return (picked | used) & ~self.taken
                stock = int(np.where(z > 1 - SLACK, 0, z).argmax())
                branches.append((picked, barred | self._replaceable_by(stock)))
                branches.append((picked | (np.arange(len(z)) == stock), barred))
            if not branches or self._relaxations > MAX_RELAXATIONS:
                break
        return None

    def _small_reserve(self) -> Bools | None:
        best, places = None, len(self.taken)
        while (reserve := self._reserve_within(places)) is not None:
            best, places = reserve, int(reserve.sum()) - 1
        return best

    def _exact_reserve(self, places: int) -> Bools | None:
        """By a mixed-integer program over the number picked, and the weight, of each kind of stock.

        It takes milliseconds, so it only settles a first reserve that the relaxation cannot.
        """
        from scipy import sparse
        from scipy.optimize import milp

        (usable,) = np.nonzero(~self.barred)
        traits = np.vstack([self.lower, self.upper, self._matrix])[:, usable]
        kinds, kind_of, sizes = np.unique(traits, axis=1, return_inverse=True, return_counts=True)
        k, weights = len(sizes), sparse.identity(len(sizes))
        is_number = np.repeat([1, 0], k)
        constraints = [
            (sparse.hstack([-sparse.diags(kinds[0]), weights]), 0, np.inf),
            (sparse.hstack([-sparse.diags(kinds[1]), weights]), -np.inf, 0),
            (np.hstack([0 * kinds[2:], kinds[2:]]), self._row_lower, self._row_upper),
            (is_number, 0, places),
        ]
        found = milp(
            np.zeros(2 * k),
            integrality=is_number,
            bounds=(0, np.append(sizes, np.ones(k))),
            constraints=constraints,
            options={"node_limit": MAX_NODES},
        )
        if found.x is None:
            return None
        reserve = np.zeros(len(self.taken), bool)
        for kind, number in enumerate(found.x[:k].round().astype(int)):
            reserve[usable[kind_of.ravel() == kind][:number]] = True
        return reserve

    def _relaxed(self, picked: Bools, barred: Bools) -> simplex.Solution:
        self._relaxations += 1
        cost, upper = (~picked).astype(float), (picked | ~barred).astype(float)
        lower = self._least_z * picked
        return simplex.solve(cost, lower, upper, self._scaled, self._row_lower, self._row_upper)

    def _replaceable_by(self, stock: int) -> Bools:
        """The stocks in the same groups, with bounds that are no wider."""
        alike = (self._matrix == self._matrix[:, stock, None]).all(axis=0)
        return np.asarray(alike & self._dominated_by(stock))

    def _no_better_than(self, stock: int, places: int) -> Bools:
        """A stock's reduced cost is the least that taking it adds to the number of stocks."""
        worse, relaxed = self._replaceable_by(stock), self._relaxed(self.taken, self.barred)
        if relaxed.x is not None:
            worse |= relaxed.x[~self.taken].sum() + relaxed.duals > places + ROUNDING
            if self._any_stock_fits and relaxed.duals[stock] > ROUNDING:
                worse |= relaxed.duals > relaxed.duals[stock] - ROUNDING
        return worse
