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
from portclust.weights.feasible_set import DUST, EXACT, TOLERANCE, FeasibleSet, TurnoverConstraint
from portclust.weights.limits import Limits
from portclust.weights.objectives import Objective, cvar, quadratic

if TYPE_CHECKING:
    from portclust.weights.own_constraints import OwnConstraints

LAST_RESORT = 1e4  # the cost of giving weight to a stock for which none was asked
# A penalty on weight above a token amount makes every stock that is allowed any take some.
TOKEN, TOKEN_WORTH = 1e-5, 100.0


class Turnover(NamedTuple):
    """A cap on one-way turnover, as a share of the portfolio, and a penalty for each unit of it.

    `held` is the picks' current weights, of shape (n,). Positions outside the picks are closed, and
    `covered` is the sum of the shorts among those, since buying them back is turnover too.
    """

    held: Floats
    cap: float | None
    penalty: float
    covered: float = 0.0

    def to(self, weights: Floats) -> float:
        """One-way turnover, which is what is bought."""
        return TurnoverConstraint(self.held, np.inf).bought(weights) + self.covered


class Tracking(NamedTuple):
    """The risk of the picks' returns less the benchmark's, and a cap on yearly tracking error."""

    risk: Risk
    cap: float | None = None


class Fallback(NamedTuple):
    """A departure from the plain answer: why it was needed, and what was done instead."""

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
    """Sets the weights of n stocks on one date, within their limits.

    `returns` are simple returns, of shape (rows, n), and `risk` is their covariance for one row.
    `cash_return` is also for one row, and `expected_returns`, of shape (n,), are yearly.
    `constraints` is a function from the cvxpy variable of the weights to a list of convex
    constraints. `fallbacks` collects each departure from the plain answer.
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

    def weights(self, aim: str | Floats, turnover: Turnover | None = None) -> Floats:
        """Weights that sum to 1, for an objective's name or for somebody's own target weights.

        If the turnover cap cannot hold, they ignore it: the caller then goes only part way.
        """
        name = aim if isinstance(aim, str) else None
        feasible, objective = self._feasible_set(name in SPREADING), self._objective(name)
        if objective is not None:
            if turnover is None:
                return self._solve(feasible, objective)
            return self._with_turnover(turnover, feasible, objective)
        target = self._target(aim, feasible)
        if turnover is None:
            return target
        # (w - target)' S (w - target), less a constant
        linear_term = 2 * self.periods_per_year * self.risk.covariances(target)
        distance = quadratic(self.risk, self.periods_per_year, linear_term)
        return self._with_turnover(turnover, feasible, distance, target)

    def _objective(self, aim: str | None) -> Objective | None:
        """The objectives that take turnover into their own problem."""
        match aim:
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

    def _target(self, aim: str | Floats, feasible: FeasibleSet) -> Floats:
        """The other objectives set a target, which is tracked if turnover matters."""
        if not isinstance(aim, str):
            weights = self._nearest(aim, feasible)
            if np.abs(weights - aim / aim.sum()).max() > TOLERANCE:
                self.fallbacks.append(MOVED)
            return weights
        failure = f"{aim} has no solution"
        match aim:
            case "equal":
                return self._nearest(np.ones(self.risk.n), feasible)
            case "inverse_volatility":
                return self._nearest(1 / np.sqrt(self.risk.variances.clip(1e-28)), feasible)
            case "risk_parity":
                found = self._parity(feasible)
            case "max_diversification":
                found = self._best_ratio(np.sqrt(self.risk.variances), feasible)
            case "max_sharpe":
                cash = self.periods_per_year * self.cash_return
                found = self._best_ratio(self._yearly_means() - cash, feasible)
                failure = "max_sharpe found no allowed portfolio with a mean above the cash rate"
            case _:
                raise SettingsError(f"There is no objective '{aim}'.")
        if found is None:
            found = self._solve(feasible, quadratic(self.risk))
            self.fallbacks.append(Fallback(failure, "minimum variance was used"))
        return found

    def _yearly_means(self) -> Floats:
        if self.expected_returns is not None:
            return self.expected_returns
        return self.periods_per_year * self.returns.mean(axis=0)

    def _best_ratio(self, linear_term: Floats, feasible: FeasibleSet) -> Floats | None:
        if (greatest := _greatest(linear_term, feasible)) <= 0:
            return None
        objective = Objective(
            "ratio", risk=self.risk.relative(), linear_term=linear_term / greatest
        )
        return self._attempt(feasible, objective)

    def _parity(self, feasible: FeasibleSet) -> Floats | None:
        """Among the stocks that the limits let have some weight."""
        n, allowed = self.risk.n, feasible.upper > 0
        if feasible.rows is not None or feasible.nonlinear is not None:
            tokens = feasible._replace(tracking=None).with_penalty(np.full(n, TOKEN), TOKEN_WORTH)
            allowed = self._solve(tokens, quadratic(Risk.independent(np.ones(n)))) > 0
        feasible = feasible._replace(upper=np.where(allowed, feasible.upper, 0.0))
        shares = allowed / allowed.sum()
        objective = Objective("parity", risk=self.risk.relative(), linear_term=shares)
        return self._attempt(feasible, objective)

    def _nearest(self, wanted: Floats, feasible: FeasibleSet) -> Floats:
        """The weights wanted, with any excess over a limit shared out in proportion."""
        wanted = wanted / wanted.sum()
        if feasible.admits(weights := wanted.copy(), EXACT):
            return weights
        # Minimise the sum of (weight - wanted)^2 / |wanted|. An unwanted stock is a last resort.
        n, unwanted = len(wanted), np.abs(wanted) <= DUST
        stiffness = 1 / np.where(unwanted, 1.0, n * np.abs(wanted))
        linear_term = np.where(unwanted, -LAST_RESORT, 2 * np.sign(wanted)) / n
        if (either_way := unwanted & (feasible.lower < 0)).any():  # |w| is 2 max(w, 0) - w
            linear_term[either_way] *= -1
            free = np.where(either_way, 0.0, feasible.upper)
            feasible = feasible.with_penalty(free, 2 * LAST_RESORT / n)
        objective = Objective(
            "quadratic", risk=Risk.independent(stiffness), linear_term=linear_term
        )
        return self._solve(feasible, objective)

    def _with_turnover(
        self,
        turnover: Turnover,
        feasible: FeasibleSet,
        objective: Objective,
        best: Floats | None = None,
    ) -> Floats:
        """`best` is the objective's optimum whatever the turnover, if that is known."""
        held, penalty = turnover.held, turnover.penalty / objective.unit
        if penalty:
            best = self._solve(feasible.with_penalty(held, penalty), objective)
        elif best is None:
            best = self._solve(feasible, objective)
        if turnover.cap is None or turnover.to(best) <= turnover.cap:
            return best

        capped = TurnoverConstraint(held, turnover.cap - turnover.covered, penalty)
        if self.limits.min_turnover(held) >= capped.cap - TOLERANCE:
            return best
        if (weights := self._attempt(feasible.with_turnover(capped), objective)) is not None:
            return weights
        # Shorts, tracking and own constraints can need more than `min_turnover` knows of.
        nearest = self._solve(feasible.with_penalty(held, 1.0), Objective("penalties"))
        if capped.bought(nearest) >= capped.cap - TOLERANCE:
            return best
        raise SolverError(STALLED)

    def _feasible_set(self, long_only: bool) -> FeasibleSet:
        n, limits = self.risk.n, self.limits
        if long_only and limits.max_short:
            limits = limits._replace(max_short=0.0)
        feasible = limits.feasible_set(n)
        if self.constraints is not None:
            from portclust.weights.own_constraints import OwnConstraints

            self._own = self._own or OwnConstraints(self.constraints, n)
            feasible = self._own.narrow(feasible)
        if self.tracking is None or self.tracking.cap is None:
            return feasible
        risk, cap = self.tracking.risk.times(self.periods_per_year), self.tracking.cap
        smallest = risk.variance(self._solve(feasible, quadratic(risk))) ** 0.5
        if smallest >= cap * (1 - TOLERANCE):
            raise LimitError(
                f"max_tracking_error {cap:g} cannot hold: within the other limits, the least for "
                f"these {n} picks is {smallest:.4g}."
            )
        return feasible._replace(tracking=risk.times(cap**-2))

    def _solve(self, feasible: FeasibleSet, objective: Objective) -> Floats:
        if (weights := self._attempt(feasible, objective)) is not None:
            return weights
        if self.constraints is not None and _routes().statements.is_empty(feasible):
            raise LimitError(
                f"constraints cannot hold on these {self.risk.n} picks within the other limits."
            )
        raise SolverError(STALLED)

    def _attempt(self, feasible: FeasibleSet, objective: Objective) -> Floats | None:
        return _routes().solve(feasible, objective, lambda: self.fallbacks.append(SOLVED_AGAIN))


@cache
def _routes() -> Any:
    return import_module("portclust.weights.routes")  # cvxpy is slow to import.


def _greatest(linear_term: Floats, feasible: FeasibleSet) -> float:
    """The greatest `linear_term @ weights` within the bounds: the best stocks are filled first."""
    order = (-linear_term).argsort()
    room = (feasible.upper - feasible.lower)[order]
    left = 1 - feasible.lower.sum() - (room.cumsum() - room)
    filled = np.minimum(np.maximum(left, 0), room)
    return float(linear_term @ feasible.lower + linear_term[order] @ filled)
