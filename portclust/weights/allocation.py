"""From the picks' returns to checked weights, for every objective and limit."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from portclust._util.arrays import Floats
from portclust.errors import LimitError, SettingsError, SolverError
from portclust.weights.covariance import Risk
from portclust.weights.limits import DUST, TOLERANCE, Limits
from portclust.weights.problems import Goal, Purchases, Region

LONG_ONLY = ("equal", "inverse_volatility", "risk_parity")
EXACT = 1e-12  # the tolerance for a limit that no solver was told of
LAST_RESORT = 1e4
TOKEN = 1e-5  # a weight that every stock can have at once, unless the limits bar it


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
    _allowed: Region | None = field(default=None, init=False)

    def weights(self, objective: str | Floats, turnover: Turnover | None = None) -> Floats:
        """Weights that sum to 1, for an objective's name or for somebody's own target weights.

        If the turnover cap cannot hold, they ignore it: the caller then goes only part way.
        """
        region = self._region(isinstance(objective, str) and objective in LONG_ONLY)
        goal = self._goal(objective) if isinstance(objective, str) else None
        best = None
        if goal is None:
            best = self._target(objective, region)
            if turnover is None:
                return best
            pull = 2 * self.periods_per_year * self.risk.covariances(best)
            goal = self._quadratic(self.risk, pull)
        if turnover is None:
            return self._solve(goal, region)

        held, cap, penalty, covered = turnover
        uncapped = Purchases(held, _most_bought(held, region), penalty / goal.unit)
        if penalty:
            best = self._solve(goal, region.counting(uncapped))
        elif best is None:
            best = self._solve(goal, region)
        if cap is None or turnover.to(best) <= cap:
            return best
        capped = self._capped(goal, region, uncapped._replace(cap=cap - covered))
        return best if capped is None else capped

    def _goal(self, objective: str) -> Goal | None:
        """The objectives that take turnover into their own problem."""
        if objective == "min_variance":
            return self._quadratic(self.risk)
        if objective == "mean_variance":
            return self._quadratic(self.risk, self._yearly_means(), self.risk_aversion)
        if objective == "min_tracking_error":
            if self.tracking is None:
                raise SettingsError("min_tracking_error needs a benchmark.")
            return self._quadratic(self.tracking.risk)
        if objective == "min_cvar":
            unit = float(np.abs(self.returns).mean()) or 1.0
            share = 1 / ((1 - self.cvar_level) * len(self.returns))
            return Goal("cvar", scenarios=self.returns / unit, tail_share=share, unit=unit)
        return None

    def _target(self, objective: str | Floats, region: Region) -> Floats:
        """The other objectives set a target, which is tracked if turnover matters."""
        if not isinstance(objective, str):
            weights = self._nearest(objective, region)
            if np.abs(weights - objective / objective.sum()).max() > TOLERANCE:
                self._note("the step's weights broke the limits", "the nearest allowed were used")
            return weights
        if objective == "equal":
            return self._nearest(np.ones(self.risk.n), region)
        risk = self._quadratic(self.risk).risk
        volatility = np.sqrt(risk.variances)
        failure = f"{objective} has no solution"
        if objective == "inverse_volatility":
            return self._nearest(1 / np.maximum(volatility, 1e-12), region)
        if objective == "risk_parity":
            holdable = self._holdable(region)
            found = self._attempt(Goal("parity", risk, holdable / holdable.sum()), region)
        elif objective == "max_diversification":
            found = self._best_ratio(risk, volatility, region)
        else:
            excess = self._yearly_means() - self.periods_per_year * self.cash_return
            found = self._best_ratio(risk, excess, region)
            failure = "max_sharpe found no allowed portfolio with a mean above the cash rate"
        if found is None:
            found = self._solve(self._quadratic(self.risk), region)
            self._note(failure, "minimum variance was used")
        return found

    def _region(self, long_only: bool) -> Region:
        n, limits = self.risk.n, self.limits
        limits.require_possible(n)
        if self._allowed is None:
            self._allowed = Region(*limits.bounds(n), limits.rows())
            if self.tracking is not None and self.tracking.most is not None:
                scaled = self.tracking.risk.times(self.periods_per_year / self.tracking.most**2)
                self._allowed = self._allowed._replace(tracking=scaled)
            if self.constraints is not None:
                from portclust.weights.own_constraints import constrained

                self._allowed = constrained(self._allowed, self.constraints)
        if not limits.short:
            return self._allowed
        if long_only:
            limits._replace(short=0.0).require_possible(n)
            return self._allowed._replace(least=self._allowed.least.clip(0))
        return self._allowed.counting(Purchases(np.zeros(n), 1 + limits.short))

    def _yearly_means(self) -> Floats:
        if self.expected_returns is not None:
            return self.expected_returns
        return self.periods_per_year * self.returns.mean(axis=0)

    def _quadratic(self, risk: Risk, gain: Floats | None = None, aversion: float = 1.0) -> Goal:
        """aversion x yearly variance - gain, in units of the stocks' mean variance."""
        variance = risk.variances.sum() / risk.n or 1.0
        unit = aversion * self.periods_per_year * variance
        gain = np.zeros(risk.n) if gain is None else gain / unit
        return Goal("quadratic", risk.times(1 / variance), gain, unit=unit)

    def _best_ratio(self, risk: Risk, gain: Floats, region: Region) -> Floats | None:
        if (greatest := _greatest(gain, region)) <= 0:
            return None
        return self._attempt(Goal("ratio", risk, gain / greatest), region)

    def _holdable(self, region: Region) -> Floats:
        """1 for each stock that the limits let have some weight, and otherwise 0."""
        holdable = region.most > 0
        if self.constraints is not None:
            tokens = Purchases(np.full(self.risk.n, TOKEN), 2.0, 1.0)
            linear = region._replace(tracking=None).counting(tokens)
            holdable &= self._solve(Goal("purchases"), linear) > 0
        elif (sectors := self.limits.sectors) is not None:
            holdable &= (sectors.most <= 0) @ sectors.members == 0
        return holdable.astype(np.float64)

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
            held = np.where(either_way, 0.0, region.most)
            region = region.counting(
                Purchases(held, _most_bought(held, region), 2 * LAST_RESORT / n)
            )
        return self._solve(Goal("quadratic", Risk.independent(stiffness), gain), region)

    def _capped(self, goal: Goal, region: Region, purchases: Purchases) -> Floats | None:
        """The best weights within a cap on purchases, or None if the other limits need more."""
        held, cap, _ = purchases
        if self.limits.least_turnover(held) >= cap - TOLERANCE:
            return None
        weights = self._attempt(goal, region.counting(purchases))
        if weights is not None:
            return weights
        counted = region.counting(Purchases(held, _most_bought(held, region), 1.0))
        if purchases.to(self._solve(Goal("purchases"), counted)) >= cap - TOLERANCE:
            return None
        raise _stalled()

    def _solve(self, goal: Goal, region: Region) -> Floats:
        weights = self._attempt(goal, region)
        if weights is None:
            self._require_possible(region)
            raise _stalled()
        return weights

    def _require_possible(self, region: Region) -> None:
        """Name the user's constraints or the tracking limit, if they leave no weights."""
        from portclust.weights.statements import is_empty

        untracked, n = region._replace(tracking=None), self.risk.n
        if self.constraints is not None and is_empty(untracked):
            raise LimitError(f"constraints cannot hold on these {n} picks within the other limits.")
        if region.tracking is not None and self.tracking is not None:
            free = tuple(bought._replace(penalty=0.0) for bought in region.purchases)
            closest = self._solve(
                self._quadratic(self.tracking.risk), untracked._replace(purchases=free)
            )
            least = np.sqrt(self.periods_per_year * self.tracking.risk.variance(closest))
            if region.tracking.variance(closest) > 1 - TOLERANCE:
                raise LimitError(
                    f"max_tracking_error {self.tracking.most:g} cannot hold: within the other "
                    f"limits, the least for these {n} picks is {least:.4g}."
                )

    def _attempt(self, goal: Goal, region: Region) -> Floats | None:
        """The first solver's answer that passes every check."""
        from portclust.weights.routes import answers  # cvxpy is slow to import.

        stalled = None
        for solver, weights in answers(goal, region):
            if weights is not None and region.admits(weights):
                if stalled:
                    self._note(f"{stalled} stalled", f"{solver} solved the same problem")
                return weights
            stalled = solver
        return None

    def _note(self, cause: str, remedy: str) -> None:
        self.fallbacks.append(Fallback(cause, remedy))


def _most_bought(held: Floats, region: Region) -> float:
    """A cap on purchases that never binds."""
    return 1 + float(np.maximum(region.most - held, 0).sum())


def _greatest(gain: Floats, region: Region) -> float:
    """The greatest gain of any weights within the bounds: the best stocks are filled first."""
    order = np.argsort(-gain)
    filled = np.minimum((region.most - region.least)[order].cumsum(), 1 - region.least.sum())
    return float(gain @ region.least + gain[order] @ np.diff(filled, prepend=0))


def _stalled() -> SolverError:
    return SolverError(
        "The limits can hold, but no solver found weights that meet them. "
        "The covariance may be degenerate: try covariance ledoit_wolf."
    )
