"""A strategy's weights step on one date: its covariance, limits, turnover and volatility target."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from portclust._util.arrays import Floats, Ints
from portclust.decision.own_steps import own_covariance, own_weights, past_returns
from portclust.errors import SettingsError, suggest
from portclust.market.panel import Panel
from portclust.market.schedule import Schedule
from portclust.settings.steps import is_own
from portclust.settings.strategy import Strategy
from portclust.weights.allocation import Allocator, Turnover
from portclust.weights.covariance import Risk, estimate
from portclust.weights.limits import DUST, TOLERANCE, Limits, Sectors


class Holdings(NamedTuple):
    """Rising columns with weights that sum to 1, and the share of capital that they are given."""

    columns: Ints
    weights: Floats
    invested: float = 1.0

    def drifted(self, panel: Panel, since: int, row: int, lag: int) -> "Holdings":
        """What the weights have become, among the stocks never delisted and priced on `row`.

        They drift up to the last row that the decision may read, never to the trade's own close.
        """
        known = max(since, row - lag)
        kept = panel.priced[row, self.columns] & (self.weights > 0)
        if row - since > panel.delist_after and panel.gappy[since:row].any():
            quotes = panel.priced[since:row, self.columns].cumsum(axis=0)
            kept &= (quotes[panel.delist_after :] > quotes[: -panel.delist_after]).all(axis=0)
        columns = self.columns[kept]
        values = self.weights[kept] * panel.closes[known, columns] / panel.closes[since, columns]
        return Holdings(columns, values / (values.sum() or 1.0), self.invested)

    def weights_of(self, columns: Ints) -> Floats:
        weights = np.zeros(len(columns))
        _, ours, theirs = np.intersect1d(self.columns, columns, True, return_indices=True)
        weights[theirs] = self.weights[ours]
        return weights


class Weigher:
    def __init__(self, panel: Panel, schedule: Schedule, strategy: Strategy, rates: Floats) -> None:
        self._panel, self._schedule, self._strategy, self._rates = panel, schedule, strategy, rates
        self._sectors = sector_limits(panel, strategy)
        self._own_covariance, self._own_weights = map(
            is_own, (strategy.covariance, strategy.weights)
        )
        self.minds_turnover = bool(strategy.max_turnover or strategy.turnover_penalty)
        self._plainly_equal = strategy.weights == "equal" and not (
            self._sectors or self.minds_turnover or strategy.volatility_target
        )

    def weigh(self, row: int, picks: Ints, drifted: Holdings) -> tuple[Holdings, list[str]]:
        """The holdings wanted on a trade day, and any fallbacks that they took."""
        strategy, panel, n = self._strategy, self._panel, len(picks)
        sectors = self._sectors and self._sectors._replace(members=self._sectors.members[:, picks])
        limits = Limits(strategy.min_weight, strategy.max_weight or min(1.0, 2 / n), sectors)
        if self._plainly_equal:
            limits.require_possible(n)
            return Holdings(picks, np.full(n, 1 / n)), []

        last = row - self._schedule.lag
        returns, risk = self._estimate(last, picks)
        cash_return = (1 + self._rates[last]) ** (1 / panel.periods_per_year) - 1
        allocator = Allocator(
            returns,
            risk,
            limits,
            panel.periods_per_year,
            cash_return,
            strategy.risk_aversion,
            strategy.cvar_level,
        )
        objective, turnover = strategy.weights, None
        if self._own_weights:
            past = past_returns(panel, last, self._schedule.lookback, picks)
            objective = own_weights(
                objective,
                past,
                covariance=pd.DataFrame(risk.matrix, past.columns, past.columns),
                min_weight=limits.least,
                max_weight=limits.most,
            )
        if len(drifted.columns):
            held = drifted.weights_of(picks)
            turnover = Turnover(held, strategy.max_turnover, strategy.turnover_penalty)
        holdings = Holdings(picks, allocator.weights(objective, turnover))

        fallbacks = [f"{cause}; {remedy}" for cause, remedy in allocator.fallbacks]
        if turnover and turnover.cap:
            needed = turnover.to(holdings.weights)
            if needed > turnover.cap + TOLERANCE:
                holdings = _part_way(drifted, holdings, turnover.cap / needed)
                fallbacks.append(
                    "max_turnover does not allow the new picks within the other limits; "
                    f"the portfolio moved {turnover.cap / needed:.0%} of the way to them"
                )
        if strategy.volatility_target:
            if holdings.columns is not picks:
                risk = self._estimate(last, holdings.columns)[1]
            variance = panel.periods_per_year * risk.variance(holdings.weights)
            if variance > strategy.volatility_target**2:
                holdings = holdings._replace(invested=strategy.volatility_target / variance**0.5)
        return holdings, fallbacks

    def _estimate(self, last: int, columns: Ints) -> tuple[Floats, Risk]:
        strategy, lookback = self._strategy, self._schedule.lookback
        returns = self._panel.returns(last, lookback, columns)
        if self._own_covariance:
            past = past_returns(self._panel, last, lookback, columns)
            return returns, Risk.of(own_covariance(strategy.covariance, past))
        return returns, estimate(returns, strategy.covariance, strategy.covariance_halflife)


def sector_limits(panel: Panel, strategy: Strategy) -> Sectors | None:
    """The strategy's sector limits over all columns. A stock without a sector has none."""
    if not strategy.sector_min and not strategy.sector_max:
        return None
    if not panel.sectors:
        raise SettingsError("sector_min and sector_max need sectors for the tickers (--sectors).")
    names = sorted(set(panel.sectors.values()))
    folded = [name.lower() for name in names]

    def bounds(limit: dict[str, float] | float | None, default: float) -> Floats:
        values = np.full(len(names), limit if isinstance(limit, float) else default)
        for name, value in limit.items() if isinstance(limit, dict) else ():
            if name.lower() not in folded:
                raise SettingsError(f"No stock is in the sector '{name}'. {suggest(name, folded)}")
            values[folded.index(name.lower())] = value
        return values

    of_column = np.array([panel.sectors.get(ticker, "") for ticker in panel.tickers])
    members = (np.array(names)[:, None] == of_column).astype(np.float64)
    return Sectors(
        names, members, bounds(strategy.sector_min, 0.0), bounds(strategy.sector_max, 1.0)
    )


def _part_way(start: Holdings, end: Holdings, share: float) -> Holdings:
    columns = np.union1d(start.columns, end.columns)
    weights = (1 - share) * start.weights_of(columns) + share * end.weights_of(columns)
    kept = weights > DUST
    return Holdings(columns[kept], weights[kept] / weights[kept].sum())
