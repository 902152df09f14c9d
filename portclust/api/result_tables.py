"""The tables of a backtest. Each is made when it is first asked for."""

from functools import cached_property

import numpy as np
import pandas as pd

from portclust._util.progress import Progress, silent
from portclust._util.threads import single_blas_thread
from portclust.clustering.shapes import merges_table
from portclust.results import benchmarks, stress, tables
from portclust.results.cancelling import cancelling_pairs
from portclust.results.currencies import currencies_table
from portclust.results.diversification import diversification
from portclust.results.evidence import evidence_table, p_values
from portclust.results.explanation import tree_at
from portclust.results.figures import summary_figures, yearly_costs
from portclust.results.forecasts import forecast_bias
from portclust.results.holdings import holdings_table
from portclust.results.limits import limits_table
from portclust.results.signals import signals_table
from portclust.settings.account import Account
from portclust.settings.strategy import Strategy
from portclust.studies.comparison import BENCHMARK, MARKET, Comparison
from portclust.studies.offsets import Offsets, run_offsets
from portclust.trading.runs import CONSTANT_EXPOSURE, Role, Run


class saved_table(cached_property[pd.DataFrame]):
    """A table that is made when it is first asked for, and that `save` writes."""


class optional_table(saved_table):
    """One that is written only if it has rows."""


class ResultTables:
    """The runs of a backtest and their tables. `Result` adds the sentences and the output."""

    name: str
    """The name of the strategy under test, which comes first in every table."""
    strategy: Strategy
    """The strategy under test."""
    account: Account
    """The account's settings, with any keywords applied."""
    runs: dict[str, Run]
    """Every strategy and baseline by name, in the order of the tables."""

    def __init__(
        self,
        comparison: Comparison,
        account: Account,
        factors: pd.DataFrame | None,
        progress: Progress = silent,
        offsets: Offsets | None = None,
    ) -> None:
        self.runs, self.account = comparison.runs, account
        self._comparison, self._factor_returns, self._progress = comparison, factors, progress
        self._given_offsets = offsets
        self._first = first = next(iter(self.runs.values()))
        self.name, self.panel, self.strategy = first.name, first.panel, first.decided.strategy
        self._planned = {name: run for name, run in self.runs.items() if run.plan}
        self._benchmark = benchmarks.with_benchmark(first)
        self._factors = None if factors is None else benchmarks.with_factors(first, factors)

    # ---- Figures

    @saved_table
    def summary(self) -> pd.DataFrame:
        """A row of figures for each strategy. A p-value is for its difference from the first."""
        return self._figures.join(p_values(self._evidence, list(self.runs)))

    @saved_table
    def evidence(self) -> pd.DataFrame:
        """The first strategy less each other: against, measure, difference, low, high, p_value."""
        if not self._constant:
            return self._evidence
        more = evidence_table({self.name: [self._first], CONSTANT_EXPOSURE: [self._constant]})
        return pd.concat([self._evidence, more], ignore_index=True) if len(self._evidence) else more

    @saved_table
    def offsets(self) -> pd.DataFrame:
        """The figures on other trade days, by `offset` in rows, and those of their blend."""
        return self._offsets.table()

    @saved_table
    def blend_evidence(self) -> pd.DataFrame:
        """As `evidence`, between the blends of trade days."""
        moved = self._offsets.runs
        blends = {name: moved.get(name, [run]) for name, run in self.runs.items()}
        if self._constant:
            later = (run.at_exposure() for run in moved[self.name][1:])
            blends[CONSTANT_EXPOSURE] = [self._constant, *later]
        return evidence_table(blends)

    @saved_table
    def costs(self) -> pd.DataFrame:
        """Each strategy's yearly costs by kind, as fractions of equity."""
        rows = [yearly_costs(run) for run in self.runs.values()]
        return pd.DataFrame(rows, pd.Index(list(self.runs), name="strategy"))

    @saved_table
    def yearly(self) -> pd.DataFrame:
        """Each calendar year: year, strategy, return, turnover, costs."""
        return tables.yearly_table(self.runs.values())

    @optional_table
    def factors(self) -> pd.DataFrame:
        """The factor regression: strategy, factor, loading, t_value; `alpha` is yearly."""
        names = [] if self._factor_returns is None else list(self._factor_returns)
        return benchmarks.factors_table(self.runs.values(), names, self._factors)

    @saved_table
    def diversification(self) -> pd.DataFrame:
        """The diversification and the volatility that followed each rebalance."""
        return self._diversification[0]

    @saved_table
    def shares(self) -> pd.DataFrame:
        """Weight and risk by sector and by cluster: date, strategy, by, group, weight, risk."""
        return self._diversification[1]

    @saved_table
    def periods(self) -> pd.DataFrame:
        """Return and pick correlation in the benchmark's five worst drawdowns and in `periods`."""
        return stress.periods_table(list(self.runs.values()), self.account.periods or {})

    @saved_table
    def by_regime(self) -> pd.DataFrame:
        """Return, volatility and pick correlation by the regime that the gate had read."""
        return stress.by_regime_table(list(self.runs.values()))

    @saved_table
    def contributions(self) -> pd.DataFrame:
        """Each holding's `profit` in money and its `contribution` to return, after costs."""
        return tables.contributions_table(self._first)

    @optional_table
    def currencies(self) -> pd.DataFrame:
        """What each foreign currency did to the first strategy. It is empty if none was held.

        `weight` is its mean share of equity, `return` what its exchange rate added a year, and
        `risk_share` that rate's part of the strategy's variance. All are fractions.
        """
        return currencies_table(self._first)

    @saved_table
    def holdings(self) -> pd.DataFrame:
        """The first strategy's positions at the last close, by ticker and largest first.

        `weight` is a share of equity, and `value` is in the account's currency. Further columns
        have each stock's name and groups, as far as `listings` and `sectors` give them.
        """
        return holdings_table(self._first)

    @optional_table
    def signals(self) -> pd.DataFrame:
        """Each data table's information_coefficient, t_value, periods, stocks, ceiling, alarm."""
        readers = ((run.decided.strategy, run.decided.schedule) for run in self._own)
        return signals_table(self.panel, readers)

    @optional_table
    def cancelling_pairs(self) -> pd.DataFrame:
        """Pairs of the first strategy's holdings that nearly cancel, and so act as cash.

        The columns are first, second, correlation, weight (their mean share of equity while both
        were held), peak_weight and share_of_time.
        """
        with single_blas_thread():
            return cancelling_pairs(self._first)

    @optional_table
    def limits(self) -> pd.DataFrame:
        """Each limit's worst value: strategy, setting, by, group, limit, worst, date, breached."""
        return limits_table(self._own)

    @optional_table
    def forecast_bias(self) -> pd.DataFrame:
        """For each strategy with a `volatility_target`: how well its forecasts of risk held.

        `bias_before` is its realised volatility over the plain forecast, and `bias_after` over the
        forecast as corrected by its own record; 1 is right. `capped` is the share of the time in
        which `max_leverage` kept it below its `target`. All are before the regime gate.
        """
        return forecast_bias(self._own)

    # ---- Histories

    @saved_table
    def equity(self) -> pd.DataFrame:
        """Each account's value: dates by strategies, from the close before the first trade day."""
        curves = {name: run.fills.equity for name, run in self.runs.items()}
        return pd.DataFrame(curves, self._first.dates)

    @saved_table
    def unit_value(self) -> pd.DataFrame:
        """What the starting capital alone has grown to: dates by strategies.

        Every figure of return or risk comes from it. Without `flows` it equals `equity`.
        """
        return pd.DataFrame({n: run.unit_value for n, run in self.runs.items()}, self._first.dates)

    @optional_table
    def flows(self) -> pd.DataFrame:
        """Money paid in, or if negative, taken out: the dates that had any, by strategies."""
        table = pd.DataFrame({n: run.flows for n, run in self.runs.items()}, self._first.dates)
        return table[table.any(axis=1)] + 0.0  # An empty account pays out 0, not -0.

    @optional_table
    def relative_equity(self) -> pd.DataFrame:
        """Unit value over the benchmark, from 1: dates by strategies. It is empty without one."""
        if self._benchmark is None:
            return pd.DataFrame()
        return benchmarks.relative_equity(self._planned.values(), self._benchmark)

    @saved_table
    def exposure(self) -> pd.DataFrame:
        """The share of equity in stocks, net of shorts: dates by strategies."""
        return pd.DataFrame({n: run.exposure for n, run in self.runs.items()}, self._first.dates)

    @saved_table
    def weights(self) -> pd.DataFrame:
        """Targets other than zero, after the gate: date, strategy, ticker, weight."""
        return tables.weights_table(self.runs.values())

    @saved_table
    def trades(self) -> pd.DataFrame:
        """Every fill: date, strategy, ticker, shares, price, value, cost, and cost by kind.

        Its `reason` is rebalance, after_halt, waited, flow, rule, delisted or ruin.
        """
        return tables.trades_table(self.runs.values())

    @saved_table
    def clusters(self) -> pd.DataFrame:
        """Each trade day's clusters: date, strategy, ticker, cluster, picked, tranche."""
        return tables.clusters_table(self.runs.values())

    @optional_table
    def merges(self) -> pd.DataFrame:
        """The last trade day's tree, if it had one: step, left, right, height, size, backstep."""
        tree = tree_at(self._first.decided, self.panel.dates[-1])
        return merges_table(tree.linkage, tree.tickers) if tree else pd.DataFrame()

    @saved_table
    def regimes(self) -> pd.DataFrame:
        """The regime gate's state each time it was read: date, class, regime, exposure."""
        return tables.regimes_table(self._first.decided)

    @saved_table
    def pick_correlations(self) -> pd.DataFrame:
        """The picks' mean correlation over the following quarter: trade days by strategies."""
        return tables.correlations_table(self.runs.values())

    def _saved_tables(self) -> dict[str, pd.DataFrame]:
        return {
            name: getattr(self, name)
            for name, kind in vars(ResultTables).items()
            if isinstance(kind, saved_table)
            and not (isinstance(kind, optional_table) and getattr(self, name).empty)
        }

    @property
    def _own(self) -> list[Run]:
        return [run for run in self.runs.values() if run.role is Role.OWN]

    @cached_property
    def _constant(self) -> Run | None:
        """If the gate ever acted, the strategy at the gate's average exposure throughout."""
        return self._first.at_exposure() if np.ptp(self._first.gate_exposures()[0]) else None

    @cached_property
    def _figures(self) -> pd.DataFrame:
        return summary_figures(self.runs, self._benchmark, self._held_benchmark)

    @cached_property
    def _evidence(self) -> pd.DataFrame:
        """Without the run at constant exposure, which `summary` need not wait for."""
        return evidence_table({name: [run] for name, run in self.runs.items()})

    @property
    def _held_benchmark(self) -> str:
        """The name of the run that is the benchmark, if it is among them."""
        return MARKET if self.account.benchmark is None else BENCHMARK

    @cached_property
    def _offsets(self) -> Offsets:
        return self._given_offsets or run_offsets(self._comparison, self._progress)

    @cached_property
    def _diversification(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        with single_blas_thread():
            return diversification(
                [r for r in self.runs.values() if r.role in (Role.OWN, Role.EQUAL)]
            )
