"""From the picks' returns to checked weights, for every objective and limit."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from portclust._util.arrays import Floats
from portclust.errors import SolverError
from portclust.weights.limits import DUST, TOLERANCE, Limits

# These take turnover into their own problem. The others set a target, which is then tracked.
ADDITIVE = ("min_variance", "mean_variance", "min_cvar")
LAST_RESORT = 1e4


class Turnover(NamedTuple):
    """The drifted weights of the picks, and what trading away from them may be and costs."""

    held: Floats
    cap: float | None
    penalty: float

    def to(self, weights: Floats) -> float:
        """One-way turnover, which is what is bought. Whatever is held outside the picks is sold."""
        return float((weights - self.held).clip(0).sum())


@dataclass(slots=True)
class Allocator:
    """One date's data and limits. `fallbacks` collects each departure from the plain answer."""

    returns: Floats
    covariance: Floats
    limits: Limits
    periods_per_year: float = 252.0
    cash_return: float = 0.0
    risk_aversion: float = 1.0
    cvar_level: float = 0.95
    fallbacks: list[str] = field(default_factory=list)

    def weights(self, objective: str | Floats, turnover: Turnover | None = None) -> Floats:
        """Weights that sum to 1, for an objective's name or for somebody's own target weights.

        If the turnover cap cannot hold, they ignore it: the caller then goes only part way.
        """
        self.limits.require_possible(len(self.covariance))
        additive = isinstance(objective, str) and objective in ADDITIVE
        if additive:
            kind, data = self._additive(str(objective))
        else:
            target = self._target(objective)
            if turnover is None:
                return target
            kind, data = self._quadratic(2 * self.periods_per_year * self.covariance @ target)

        if turnover is not None and turnover.penalty:
            best = self._solve(kind, data, turnover._replace(cap=None))
        else:
            best = self._solve(kind, data) if additive else target
        if turnover is None or turnover.cap is None or turnover.to(best) <= turnover.cap:
            return best
        possible = self.limits.least_turnover(turnover.held) < turnover.cap - TOLERANCE
        return self._solve(kind, data, turnover) if possible else best

    def _additive(self, objective: str) -> tuple[str, dict[str, Any]]:
        if objective == "min_cvar":
            unit = float(np.abs(self.returns).mean()) or 1.0
            share = 1 / ((1 - self.cvar_level) * len(self.returns))
            return "cvar", {"returns": self.returns / unit, "tail_share": share, "unit": unit}
        if objective == "mean_variance":
            means = self.periods_per_year * self.returns.mean(axis=0)
            return self._quadratic(means, self.risk_aversion)
        return self._quadratic(0.0)

    def _quadratic(self, gain: Floats | float, aversion: float = 1.0) -> tuple[str, dict[str, Any]]:
        """aversion x yearly variance - gain, in units of the mean variance, as solvers need."""
        variance = self.covariance.trace() / len(self.covariance) or 1.0
        unit = aversion * self.periods_per_year * variance
        return "quadratic", {"risk": self.covariance / variance, "gain": gain / unit, "unit": unit}

    def _target(self, objective: str | Floats) -> Floats:
        if not isinstance(objective, str):
            return self._within_limits(objective, "the step's weights broke the limits")
        if objective == "equal":
            return self._within_limits(np.ones(len(self.covariance)))
        data = self._quadratic(0.0)[1]
        volatility = np.sqrt(data["risk"].diagonal())
        if objective == "inverse_volatility":
            return self._within_limits(1 / np.maximum(volatility, 1e-12))
        if objective == "risk_parity":
            data["barred"] = self.limits.barred(len(volatility))
            return self._or_min_variance("parity", data, "risk_parity has no solution")
        if objective == "max_diversification":
            failure = "max_diversification has no solution"
            return self._or_min_variance("ratio", data | {"gain": volatility}, failure)
        excess = self.returns.mean(axis=0) - self.cash_return
        failure = "max_sharpe found no allowed portfolio with a mean above the cash rate"
        gain = excess / (np.abs(excess).max() or 1.0)
        return self._or_min_variance("ratio", data | {"gain": gain}, failure)

    def _or_min_variance(self, kind: str, data: dict[str, Any], failure: str) -> Floats:
        hopeless = kind == "ratio" and data["gain"].max() <= 0
        weights = None if hopeless else self._attempt(kind, data)
        if weights is not None:
            return weights
        self.fallbacks.append(f"{failure}; minimum variance was used")
        return self._solve(*self._quadratic(0.0))

    def _within_limits(self, wanted: Floats, fallback: str = "") -> Floats:
        """The weights wanted, with any excess over a limit shared out in proportion."""
        wanted = wanted / wanted.sum()
        if self.limits.met(weights := wanted.copy()):
            return weights
        if fallback:
            self.fallbacks.append(f"{fallback} (min_weight, max_weight or sectors) and were moved")
        # Minimise the sum of (weight - wanted)^2 / wanted. An unwanted stock is a last resort.
        n, unwanted = len(wanted), wanted <= DUST
        stiffness = 1 / np.where(unwanted, 1.0, n * wanted)
        gain = np.where(unwanted, -LAST_RESORT, 2.0) / n
        return self._solve("quadratic", {"risk": np.diag(stiffness), "gain": gain})

    def _solve(self, kind: str, data: dict[str, Any], turnover: Turnover | None = None) -> Floats:
        weights = self._attempt(kind, data, turnover)
        if weights is None:
            raise SolverError(
                "The limits can hold, but no solver found weights that meet them. "
                "The covariance may be degenerate: try covariance ledoit_wolf."
            )
        return weights

    def _attempt(
        self, kind: str, data: dict[str, Any], turnover: Turnover | None = None
    ) -> Floats | None:
        """The first solver's answer that passes every check."""
        from portclust.weights.problems import Shape, compiled  # cvxpy is slow to import.

        least, most, sectors = self.limits
        scenarios = len(data["returns"]) if kind == "cvar" else 0
        sector_count = len(sectors.names) if sectors else 0
        shape = Shape(kind, len(self.covariance), least, most, sector_count, scenarios)
        if sectors:
            rows = [
                sectors.members - sectors.most[:, None],
                sectors.least[:, None] - sectors.members,
            ]
            data = data | {"sectors": np.vstack(rows)}
        cap = None
        if turnover is not None:
            held, cap, penalty = turnover
            shape = shape._replace(capped=cap is not None, penalised=penalty > 0)
            data = data | {"held": held, "cap": cap, "penalty": penalty / data["unit"]}
        solvers = compiled(shape)
        for tried, weights in enumerate(solvers.answers(data)):
            if weights is None or not self.limits.met(weights):
                continue
            if turnover is not None and cap is not None and turnover.to(weights) > cap + TOLERANCE:
                continue
            if tried:
                first, last = solvers.kinds[0].name, solvers.kinds[tried].name
                self.fallbacks.append(f"{first} stalled; {last} solved the same problem")
            return weights
        return None
