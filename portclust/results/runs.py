"""One strategy's trades, and its figures."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from portclust._util.arrays import Floats, Ints
from portclust.clustering.distances import standardise
from portclust.decision.gate import Readings
from portclust.decision.targets import Targets
from portclust.decision.walk import Path, Picker, walk
from portclust.market.panel import Panel
from portclust.results.performance import performance, returns_of
from portclust.settings.strategy import Strategy
from portclust.trading.fills import Fills
from portclust.trading.orders import DELISTED
from portclust.trading.runner import Plan, trade
from portclust.trading.terms import Terms


@dataclass(eq=False)
class Run:
    """The held market index has no plan, and a panel of its own."""

    panel: Panel
    terms: Terms
    plan: Plan | None
    fills: Fills

    @classmethod
    def of(cls, panel: Panel, terms: Terms, plan: Plan) -> "Run":
        return cls(panel, terms, plan, trade(panel, terms, plan.targets))

    @cached_property
    def cash_returns(self) -> Floats:
        return returns_of(self.terms.cash_index[self.fills.first :])

    @cached_property
    def returns(self) -> Floats:
        return returns_of(self.fills.equity)

    @property
    def excess(self) -> Floats:
        return self.returns - self.cash_returns

    @property
    def exposure(self) -> Floats:
        return self.share_of_equity(
            self.fills.invested, np.arange(len(self.fills.equity)) + self.fills.first
        )

    @property
    def pick_correlations(self) -> Floats:
        """For each trade day, over the quarter after it."""
        return np.empty(0) if self.plan is None else pick_correlations(self.panel, self.plan.path)

    def share_of_equity(self, values: Floats, rows: Ints) -> Floats:
        equity = self.fills.equity[rows - self.fills.first]
        return np.divide(values, equity, out=np.zeros(len(rows)), where=equity > 0)

    def turnover(self) -> Floats:
        """Half of each order's value over equity. A delisting is no trade."""
        orders = self.fills.orders
        traded = np.abs(self.fills.size) * orders.price * (orders.reason != DELISTED)
        return self.share_of_equity(traded, orders.row) / 2

    def exit_weights(self) -> tuple[Ints, Floats]:
        """The orders that are delistings, and each holding's weight on the row before."""
        orders = self.fills.orders
        exits = np.flatnonzero(orders.reason == DELISTED)
        rows = orders.row[exits] - 1
        values = -self.fills.size[exits] * self.panel.closes[rows, orders.column[exits]]
        return exits, self.share_of_equity(values, rows)

    def figures(self) -> dict[str, float]:
        fills, per_year = self.fills, self.panel.periods_per_year
        years = len(self.returns) / per_year
        correlations = self.pick_correlations[~np.isnan(self.pick_correlations)]
        notes = self.plan.path.notes if self.plan else []
        return performance(fills.equity, self.cash_returns, per_year) | {
            "turnover": float(self.turnover().sum() / years),
            "exposure": float(self.exposure[1:].mean()),
            "pick_correlation": float(correlations.mean()) if len(correlations) else np.nan,
            "final_equity": float(fills.equity[-1]),
            "costs": float(self.share_of_equity(fills.fees, fills.orders.row).sum() / years),
            "holdings": float(np.diff(self.plan.targets.starts).mean()) if self.plan else 1.0,
            "exit_weight": float(self.exit_weights()[1].sum()),
            "fallbacks": sum(note.kind == "fallback" for note in notes),
        }

    def at_exposure(self, exposure: float) -> "Run":
        """The same picks and weights at one exposure throughout."""
        assert self.plan
        rows = self.plan.path.schedule.rows
        readings = Readings(rows, ["constant"] * len(rows), np.full(len(rows), exposure))
        plan = Plan.of(self.panel, self.plan.strategy, self.plan.path, readings)
        return Run.of(self.panel, self.terms, plan)

    def rewalked(self, strategy: Strategy, picker: Picker | None) -> "Run":
        """Other picks or weights among the same candidates, under the same gate if it has one."""
        assert self.plan
        panel, old = self.panel, self.plan.path
        path = walk(panel, old.schedule, strategy, old.candidates, self.terms.cash_rates, picker)
        readings = None if strategy.gate is False else self.plan.readings
        return Run.of(panel, self.terms, Plan.of(panel, strategy, path, readings))

    def mean_gate_exposure(self) -> float:
        if self.plan is None or self.plan.readings is None:
            return 1.0
        rows, _, exposures = self.plan.readings
        return float(np.average(exposures, weights=np.diff(rows, append=len(self.panel.dates))))


def hold_market(panel: Panel, terms: Terms, first_trade: int) -> Run:
    """Buy the market index on the first trade day."""
    closes = np.array(panel.market.reindex(panel.dates, method="ffill"), np.float64)[:, None]
    name, whole = pd.Index([str(panel.market.name)]), np.zeros(len(closes), bool)
    alone = replace(panel, tickers=name, closes=closes, priced=~np.isnan(closes), gappy=whole)
    targets = Targets(np.array([first_trade]), np.array([0, 1]), np.array([0]), np.ones(1))
    return Run(alone, terms, None, trade(alone, terms, targets))


def pick_correlations(panel: Panel, path: Path) -> Floats:
    """The mean pairwise correlation of each trade day's picks over the quarter after it.

    It reads the future, to measure a result; no decision sees it. It is kept on the path.
    """
    if path.later_correlations is None:
        quarter = max(3, round(panel.periods_per_year / 4))
        path.later_correlations = means = np.full(len(path.picks), np.nan)
        for i, (row, picks) in enumerate(zip(path.schedule.rows.tolist(), path.picks, strict=True)):
            later = panel.log_returns[row + 1 : row + 1 + quarter].take(picks, axis=1)
            if len(later) == quarter and (n := np.count_nonzero(standardise(later))) > 1:
                total = later.sum(axis=1)
                means[i] = (total @ total - n) / (n * (n - 1))
    return path.later_correlations
