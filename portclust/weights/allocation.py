"""From the picks' returns to checked weights, for every objective and limit."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from portclust._util.arrays import Floats
from portclust.errors import LimitError, SettingsError, SolverError
from portclust.settings.strategy import SPREADING
from portclust.weights.covariance import Risk
from portclust.weights.goals import Goal, cvar, quadratic
from portclust.weights.limits import DUST, EXACT, TOLERANCE, Limits, Purchases, Region

if TYPE_CHECKING:
    from portclust.weights.own_constraints import OwnConstraints

LAST_RESORT = 1e4
# A charge on weight above a token amount makes every stock that is allowed any take some.
TOKEN, TOKEN_WORTH = 1e-5, 100.0


class Turnover(NamedTuple):
    """The drifted weights of the picks, and what trading away from them may be and costs.

    What is held outside the picks is closed. `covered` is the sum of the shorts among that.
    """

    held: Floats
    cap: float | None
    penalty: float
    covered: float = 0.0

    def to(self, weights: Floats) -> float:
        """One-way turnover, which is what is bought."""
        return Purchases(self.held, np.inf).to(weights) + self.covered


class Tracking(NamedTuple):
    """The risk of the picks' returns less the benchmark's, and the most yearly tracking error."""

    risk: Risk
    most: float | None = None


class Fallback(NamedTuple):
    cause: str
    remedy: str


MOVED = Fallback("the step's weights broke the limits", "the nearest allowed weights were used")
SOLVED_AGAIN = Fallback("the first solver stalled", "Clarabel solved the same problem")
STALLED = (
    "The limits can hold, but no solver found weights that meet them. "
    "The covariance may be degenerate: try covariance ledoit_wolf."
)


@dataclass(slots=True)
class Allocator:
    """One date's data and limits. `fallbacks` collects each departure from the plain answer.

    `cash_return` is for one row, and `expected_returns` are yearly. `constraints` is a function
    from the cvxpy variable of the weights to a list of convex constraints.
    """

    returns: Floats
    risk: Risk
    limits: Limits
    periods_per_year: float = 252.0
    cash_return: float = 0.0
    risk_aversion: float = 1.0
    cvar_level: float = 0.95
    expected_returns: Floats | None = None
    tracking: Tracking | None = None
    constraints: Callable[[Any], Any] | None = None
    fallbacks: list[Fallback] = field(default_factory=list, init=False)
    _own: "OwnConstraints | None" = field(default=None, init=False)

    def weights(self, objective: str | Floats, turnover: Turnover | None = None) -> Floats:
        """Weights that sum to 1, for an objective's name or for somebody's own target weights.

        If the turnover cap cannot hold, they ignore it: the caller then goes only part way.
        """
        name = objective if isinstance(objective, str) else None
        region, goal = self._region(name in SPREADING), self._goal(name)
        if goal is not None:
            if turnover is None:
                return self._solve(region, goal)
            return self._minding(turnover, region, goal)
        target = self._target(objective, region)
        if turnover is None:
            return target
        pull = 2 * self.periods_per_year * self.risk.covariances(target)
        distance = quadratic(self.risk, self.periods_per_year, pull)
        return self._minding(turnover, region, distance, target)

    def _goal(self, objective: str | None) -> Goal | None:
        """The objectives that take turnover into their own problem."""
        match objective:
            case "min_variance":
                return quadratic(self.risk, self.periods_per_year)
            case "mean_variance":
                aversion = self.risk_aversion * self.periods_per_year
                return quadratic(self.risk, aversion, self._yearly_means())
            case "min_tracking_error":
                if self.tracking is None:
                    raise SettingsError("min_tracking_error needs a benchmark.")
                return quadratic(self.tracking.risk, self.periods_per_year)
            case "min_cvar":
                return cvar(self.returns, self.cvar_level)
        return None

    def _target(self, objective: str | Floats, region: Region) -> Floats:
        """The other objectives set a target, which is tracked if turnover matters."""
        if not isinstance(objective, str):
            weights = self._nearest(objective, region)
            if np.abs(weights - objective / objective.sum()).max() > TOLERANCE:
                self.fallbacks.append(MOVED)
            return weights
        failure = f"{objective} has no solution"
        match objective:
            case "equal":
                return self._nearest(np.ones(self.risk.n), region)
            case "inverse_volatility":
                return self._nearest(1 / np.sqrt(self.risk.variances.clip(1e-28)), region)
            case "risk_parity":
                found = self._parity(region)
            case "max_diversification":
                found = self._best_ratio(np.sqrt(self.risk.variances), region)
            case "max_sharpe":
                cash = self.periods_per_year * self.cash_return
                found = self._best_ratio(self._yearly_means() - cash, region)
                failure = "max_sharpe found no allowed portfolio with a mean above the cash rate"
            case _:
                raise SettingsError(f"There is no objective '{objective}'.")
        if found is None:
            found = self._solve(region, quadratic(self.risk))
            self.fallbacks.append(Fallback(failure, "minimum variance was used"))
        return found

    def _yearly_means(self) -> Floats:
        if self.expected_returns is not None:
            return self.expected_returns
        return self.periods_per_year * self.returns.mean(axis=0)

    def _best_ratio(self, gain: Floats, region: Region) -> Floats | None:
        if (greatest := _greatest(gain, region)) <= 0:
            return None
        return self._attempt(region, Goal("ratio", risk=self.risk.relative(), gain=gain / greatest))

    def _parity(self, region: Region) -> Floats | None:
        """Among the stocks that the limits let have some weight."""
        n, allowed = self.risk.n, region.most > 0
        if region.rows is not None or region.curved is not None:
            tokens = region._replace(tracking=None).charging(np.full(n, TOKEN), TOKEN_WORTH)
            allowed = self._solve(tokens, quadratic(Risk.independent(np.ones(n)))) > 0
        region = region._replace(most=np.where(allowed, region.most, 0.0))
        shares = allowed / allowed.sum()
        return self._attempt(region, Goal("parity", risk=self.risk.relative(), gain=shares))

    def _nearest(self, wanted: Floats, region: Region) -> Floats:
        """The weights wanted, with any excess over a limit shared out in proportion."""
        wanted = wanted / wanted.sum()
        if region.admits(weights := wanted.copy(), EXACT):
            return weights
        # Minimise the sum of (weight - wanted)^2 / |wanted|. An unwanted stock is a last resort.
        n, unwanted = len(wanted), np.abs(wanted) <= DUST
        stiffness = 1 / np.where(unwanted, 1.0, n * np.abs(wanted))
        gain = np.where(unwanted, -LAST_RESORT, 2 * np.sign(wanted)) / n
        if (either_way := unwanted & (region.least < 0)).any():  # |w| is 2 max(w, 0) - w
            gain[either_way] *= -1
            region = region.charging(np.where(either_way, 0.0, region.most), 2 * LAST_RESORT / n)
        return self._solve(region, Goal("quadratic", risk=Risk.independent(stiffness), gain=gain))

    def _minding(
        self, turnover: Turnover, region: Region, goal: Goal, best: Floats | None = None
    ) -> Floats:
        """`best` is the goal's optimum whatever the turnover, if that is known."""
        held, penalty = turnover.held, turnover.penalty / goal.unit
        if penalty:
            best = self._solve(region.charging(held, penalty), goal)
        elif best is None:
            best = self._solve(region, goal)
        if turnover.cap is None or turnover.to(best) <= turnover.cap:
            return best

        capped = Purchases(held, turnover.cap - turnover.covered, penalty)
        if self.limits.least_turnover(held) >= capped.cap - TOLERANCE:
            return best
        if (weights := self._attempt(region.counting(capped), goal)) is not None:
            return weights
        # Shorts, tracking and own constraints can need more than `least_turnover` knows of.
        laziest = self._solve(region.charging(held, 1.0), Goal("penalties"))
        if capped.to(laziest) >= capped.cap - TOLERANCE:
            return best
        raise SolverError(STALLED)

    def _region(self, long_only: bool) -> Region:
        n, limits = self.risk.n, self.limits
        region = (limits._replace(short=0.0) if long_only and limits.short else limits).region(n)
        if self.constraints is not None:
            from portclust.weights.own_constraints import OwnConstraints

            self._own = self._own or OwnConstraints(self.constraints, n)
            region = self._own.narrow(region)
        if self.tracking is None or self.tracking.most is None:
            return region
        risk, most = self.tracking.risk.times(self.periods_per_year), self.tracking.most
        least = risk.variance(self._solve(region, quadratic(risk))) ** 0.5
        if least >= most * (1 - TOLERANCE):
            raise LimitError(
                f"max_tracking_error {most:g} cannot hold: within the other limits, the least for "
                f"these {n} picks is {least:.4g}."
            )
        return region._replace(tracking=risk.times(most**-2))

    def _solve(self, region: Region, goal: Goal) -> Floats:
        if (weights := self._attempt(region, goal)) is not None:
            return weights
        if self.constraints is not None and _routes().statements.is_empty(region):
            raise LimitError(
                f"constraints cannot hold on these {self.risk.n} picks within the other limits."
            )
        raise SolverError(STALLED)

    def _attempt(self, region: Region, goal: Goal) -> Floats | None:
        return _routes().solve(region, goal, lambda: self.fallbacks.append(SOLVED_AGAIN))


@cache
def _routes() -> Any:
    return import_module("portclust.weights.routes")  # cvxpy is slow to import.


def _greatest(gain: Floats, region: Region) -> float:
    """The greatest gain of any weights within the bounds: the best stocks are filled first."""
    order = (-gain).argsort()
    room = (region.most - region.least)[order]
    left = 1 - region.least.sum() - (room.cumsum() - room)
    return float(gain @ region.least + gain[order] @ np.minimum(np.maximum(left, 0), room))
