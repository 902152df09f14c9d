"""A strategy and its baselines, side by side. Each table is made when it is first asked for."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from portclust._util.arrays import Floats, Ints
from portclust._util.threads import single_blas_thread
from portclust.clustering.matrices import of_square
from portclust.clustering.trees import agglomerate
from portclust.decision.scan import distances_on
from portclust.errors import SettingsError, suggest
from portclust.market.notes import Note
from portclust.market.suspects import suspect_moves
from portclust.results import audit, tables
from portclust.results.evidence import CONSTANT_EXPOSURE, MEASURES, evidence_table
from portclust.results.explanation import Explanation, decision_at, explain
from portclust.results.findings import findings
from portclust.results.provenance import provenance
from portclust.results.runs import Run
from portclust.settings.account import Account
from portclust.trading.fills import daily_portfolio
from portclust.trading.runner import Plan

if TYPE_CHECKING:
    from portclust.trading.fills import vbt


class Tree(NamedTuple):
    """One trade day's linkage matrix over its eligible `tickers`, with their clusters and picks."""

    date: pd.Timestamp
    tickers: list[str]
    linkage: Floats
    labels: Ints
    picks: list[str]


class Comparison:
    def __init__(self, runs: dict[str, Run], account: Account) -> None:
        self.runs, self.account = runs, account
        self.name = next(iter(runs))
        self.panel = runs[self.name].panel
        self._plans = {name: run.plan for name, run in runs.items() if run.plan}
        self.strategy = self._plans[self.name].strategy
        self._dates = self.panel.dates[runs[self.name].fills.first :]

    def __repr__(self) -> str:
        return f"{self.description}\n{self.summary.iloc[:, :7].round(3)}"

    @property
    def description(self) -> str:
        panel, trade_days = self.panel, len(self._plans[self.name].path.picks)
        return (
            f"{len(panel.tickers):,} stocks, {self._dates[1]:%Y-%m-%d} to {panel.date(-1)}, "
            f"{trade_days:,} trade days, {panel.periods_per_year:g} rows a year "
            f"({panel.frequency.name}), costs of {self.account.cost_bps:g} bps"
        )

    @cached_property
    def equity(self) -> pd.DataFrame:
        """Dates by strategies, from the row before the first trade day."""
        return pd.DataFrame(
            {name: run.fills.equity for name, run in self.runs.items()}, self._dates
        )

    @cached_property
    def exposure(self) -> pd.DataFrame:
        """The share of equity in stocks: dates by strategies."""
        return pd.DataFrame({name: run.exposure for name, run in self.runs.items()}, self._dates)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row of figures for each strategy. A p-value is for its difference from the first."""
        table = self._figures.loc[list(self.runs)]
        for measure in MEASURES:
            tests = self.evidence[self.evidence["measure"] == measure].set_index("against")
            table[f"{measure}_p"] = tests["p_value"].astype(float)
        return table

    @cached_property
    def evidence(self) -> pd.DataFrame:
        """How the first strategy differs from each other, with 95% intervals and p-values."""
        first, *others = self._compared.items()
        with single_blas_thread():
            return evidence_table(first[1], dict(others))

    @cached_property
    def findings(self) -> list[str]:
        """The evidence in plain sentences."""
        return findings(self._figures, self.evidence)

    @cached_property
    def weights(self) -> pd.DataFrame:
        """Targets above zero, after the gate: date, strategy, ticker, weight."""
        return tables.weights_table(self.panel, self._plans)

    @cached_property
    def trades(self) -> pd.DataFrame:
        """Every fill: date, strategy, ticker, shares, price, value, cost, reason."""
        return tables.trades_table(self.panel, self.runs)

    @cached_property
    def clusters(self) -> pd.DataFrame:
        """Each trade day's eligible stocks: date, strategy, ticker, cluster, picked."""
        return tables.clusters_table(self.panel, self._plans)

    @cached_property
    def regimes(self) -> pd.DataFrame:
        """Each reading of the gate: date, class, regime, exposure."""
        return tables.regimes_table(self.panel, self._plans[self.name])

    @cached_property
    def pick_correlations(self) -> pd.DataFrame:
        """The picks' mean correlation over the following quarter: trade days by strategies."""
        days = self.panel.dates[self._plans[self.name].path.schedule.rows]
        return pd.DataFrame({name: self.runs[name].pick_correlations for name in self._plans}, days)

    @cached_property
    def notes(self) -> list[Note]:
        """Every exclusion, fallback, exit and suspect move, with its reason."""
        suspects = suspect_moves(self.panel.prices())
        notes = list(self.panel.notes)
        for name, plan in self._plans.items():
            run = self.runs[name]
            own = (*plan.path.notes, *audit.exit_notes(run), *audit.suspect_notes(run, suspects))
            notes += [note._replace(strategy=name) for note in own]
        return [*notes, *audit.exclusion_notes(self.runs[self.name])]

    @property
    def remarks(self) -> list[str]:
        """The notes that matter, in a few sentences."""
        return audit.digest(self.notes)

    @cached_property
    def provenance(self) -> dict[str, Any]:
        """The settings, a hash of the data, and the versions of the libraries."""
        return provenance(self.panel, self.strategy, self.account)

    def portfolio(self, name: str | None = None) -> "vbt.Portfolio":
        """A strategy as a vectorbt Portfolio on every row, with the right length of year."""
        run = self.runs[self._named(name, self.runs)]
        return daily_portfolio(run.panel, run.terms, run.fills, name or self.name)

    def targets(self, name: str | None = None) -> pd.DataFrame:
        """A strategy's target weights as trade days by all tickers, with 0 for a stock not held."""
        rows, starts, columns, weights = self._plan(name).targets
        wide = np.zeros((len(rows), len(self.panel.tickers)))
        wide[np.arange(len(rows)).repeat(np.diff(starts)), columns] = weights
        return pd.DataFrame(wide, self.panel.dates[rows], self.panel.tickers)

    def explain(self, ticker: str, date: Any, name: str | None = None) -> Explanation:
        """Why a stock was held or not, as decided on the last trade day up to `date`."""
        return explain(self.panel, self._plan(name), ticker, date)

    def tree(self, date: Any = None, name: str | None = None) -> Tree | None:
        """The tree of the last trade day up to `date`, or None if that day had none."""
        plan, tickers = self._plan(name), self.panel.tickers
        path, i = plan.path, decision_at(self.panel, plan, date or self._dates[-1])
        row, partition = int(path.schedule.rows[i]), path.candidates[i].partition
        if partition is None:
            return None
        with single_blas_thread():
            eligible, distances = distances_on(self.panel, path.schedule, row, plan.strategy)
        merges = agglomerate(of_square(distances), plan.strategy.linkage)[0]
        names, picks = tickers[eligible].tolist(), tickers[path.picks[i]].tolist()
        return Tree(self.panel.dates[row], names, merges, partition.labels, picks)

    @cached_property
    def _compared(self) -> dict[str, Run]:
        """The runs, and if the gate ever acted, the strategy at the gate's average exposure."""
        first, readings = self.runs[self.name], self._plans[self.name].readings
        if readings is None or np.ptp(readings.exposures) == 0:
            return self.runs
        return self.runs | {CONSTANT_EXPOSURE: first.at_exposure(first.mean_gate_exposure())}

    @cached_property
    def _figures(self) -> pd.DataFrame:
        rows = [run.figures() for run in self._compared.values()]
        return pd.DataFrame(rows, pd.Index(list(self._compared), name="strategy"))

    def _plan(self, name: str | None) -> Plan:
        return self._plans[self._named(name, self._plans)]

    def _named(self, name: str | None, known: dict[str, Any]) -> str:
        if name is not None and name not in known:
            raise SettingsError(f"There is no strategy '{name}'. {suggest(name, known)}")
        return name or self.name
