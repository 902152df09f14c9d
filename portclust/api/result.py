"""What `backtest` returns. Each table is made when it is first asked for."""

from collections.abc import Iterable
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from portclust._util.days import day_numbers
from portclust._util.progress import Progress, silent
from portclust._util.threads import single_blas_thread
from portclust.clustering.shapes import merges_table
from portclust.errors import SettingsError, require_known
from portclust.files.output import write_folder
from portclust.market.notes import Note
from portclust.results import audit, benchmarks, caveats, stress, tables, verdict
from portclust.results.cancelling import cancelling_pairs, on_cancelling
from portclust.results.currencies import currencies_table, on_currencies
from portclust.results.description import description
from portclust.results.diversification import diversification
from portclust.results.evidence import evidence_table, p_values
from portclust.results.explanation import Explanation, Tree, explain, tree_at
from portclust.results.figures import figures, summary_figures, yearly_costs
from portclust.results.findings import findings
from portclust.results.forecasts import forecast_bias, forecast_sentence
from portclust.results.holdings import holdings_table
from portclust.results.limits import limits_table, on_limits
from portclust.results.provenance import provenance
from portclust.results.scorecard import Scorecard
from portclust.results.shortfall import shortfall_alarms
from portclust.results.signals import look_ahead_alarms, signals_table
from portclust.settings.account import Account
from portclust.settings.strategy import Strategy
from portclust.studies.capacity import capacity_table
from portclust.studies.comparison import BENCHMARK, MARKET, Comparison
from portclust.studies.offsets import Offsets, on_other_days
from portclust.studies.skill import Skill, assess_skill, require_testable
from portclust.trading.runs import CONSTANT_EXPOSURE, Role, Run

if TYPE_CHECKING:
    from portclust.trading.portfolio import vbt


class saved_table(cached_property[pd.DataFrame]):
    """A table that is made when it is first asked for, and that `save` writes."""


class optional_table(saved_table):
    """One that is written only if it has rows."""


class ShownSkill(Skill):
    """It displays as sentences and tables."""

    def __repr__(self) -> str:
        return "\n".join(self.findings)

    def _repr_html_(self) -> str:
        from portclust.report.notebook import skill_html

        return skill_html(self)


class Result:
    """Strategies and their baselines, side by side. `backtest` makes it."""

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
    ) -> None:
        self.runs, self.account = comparison.runs, account
        self._comparison, self._factor_returns, self._progress = comparison, factors, progress
        self._first = first = next(iter(self.runs.values()))
        self.name, self.panel, self.strategy = first.name, first.panel, first.decided.strategy
        self._planned = {name: run for name, run in self.runs.items() if run.plan}
        self._benchmark = benchmarks.with_benchmark(first)
        self._factors = None if factors is None else benchmarks.with_factors(first, factors)

    def __repr__(self) -> str:
        shown = self._figures[["cagr", "volatility", "sharpe", "max_drawdown"]]
        return f"{self.description}\n{shown.round(3)}"

    def _repr_html_(self) -> str:
        from portclust.report.notebook import result_html

        return result_html(self)

    @property
    def description(self) -> str:
        """The universe, the dates and the costs, in a line."""
        return description(self._first)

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
        return stress.regimes_outcome(list(self.runs.values()))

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
        return table[table.any(axis=1)]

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
        tree = self.tree()
        return merges_table(tree.linkage, tree.tickers) if tree else pd.DataFrame()

    @saved_table
    def regimes(self) -> pd.DataFrame:
        """The regime gate's state each time it was read: date, class, regime, exposure."""
        return tables.regimes_table(self._first.decided)

    @saved_table
    def pick_correlations(self) -> pd.DataFrame:
        """The picks' mean correlation over the following quarter: trade days by strategies."""
        return tables.correlations_table(self.runs.values())

    # ---- Sentences

    @cached_property
    def alarms(self) -> list[str]:
        """Sentences on what invalidates it: unfilled orders, look-ahead, suspect prices, ruin."""
        return [
            *shortfall_alarms(self._planned.values()),
            *look_ahead_alarms(self.signals),
            *(line for r in self._own for line in verdict.alarms(r.name, self._run_notes[r.name])),
        ]

    @cached_property
    def verdict(self) -> list[str]:
        """The answer in a few plain sentences: any `alarms`, return and risk, `method_verdict`."""
        spans = self._benchmark
        beside = spans.side_by_side(self._first, self._held_benchmark) if spans else None
        answer = verdict.answer(self._scorecard, beside, self.factors)
        currencies = on_currencies(self.currencies, self.panel.currency)
        target = forecast_sentence(self.forecast_bias, self.name)
        return [*self.alarms, *answer, *target, *currencies, *self.method_verdict]

    @cached_property
    def method_verdict(self) -> list[str]:
        """The last sentences of `verdict`: what the linkage and the regime gate did."""
        return list(verdict.on_the_method(self._scorecard))

    @cached_property
    def caveats(self) -> list[str]:
        """Sentences on what weakens the verdict, such as survivorship bias or a short span."""
        baselines = {n: own for n, own in self._run_notes.items() if self.runs[n] not in self._own}
        return [
            *(note.message for note in self.panel.notes if note.kind == "exchanges"),
            *caveats.on_baselines(baselines),
            *caveats.on_partial_cover(self._first, self._benchmark, self._factors),
            *on_cancelling(self.cancelling_pairs),
            *on_limits(self.limits, self.name),
            *caveats.on_notes(self.notes, self._first),
            *caveats.on_luck(self._scorecard, self._first),
            *caveats.on_sectors(self.shares, self.name),
            *audit.digest(self._offsets.notes),
            *caveats.on_periods(self.account.periods or {}, self.periods),
            *caveats.on_unknown_income(self._first, self.account, self._factor_returns),
        ]

    @cached_property
    def findings(self) -> list[str]:
        """The result of every statistical test, in sentences."""
        return [*self.alarms, *findings(self._scorecard)]

    @cached_property
    def notes(self) -> list[Note]:
        """Every exclusion, fallback, exit and suspect move, with its reason."""
        return [
            *self.panel.notes,
            *self._first.terms.notes,
            *(note for run in self._own for note in audit.setting_notes(run)),
            *(note for notes in self._run_notes.values() for note in notes),
            *audit.universe_notes(self._own),
        ]

    @property
    def remarks(self) -> list[str]:
        """A digest of `notes`, in a few sentences."""
        return audit.digest(self.notes)

    @cached_property
    def provenance(self) -> dict[str, Any]:
        """The settings, a hash of all the inputs, and the versions of the libraries."""
        others = [run.decided.strategy.replace(name=run.name) for run in self._own[1:]]
        table = self._factor_returns
        factors = [] if table is None else [list(table), day_numbers(table.index), table.to_numpy()]
        terms = self._first.terms
        return provenance(self.panel, terms, [self.strategy, *others], self.account, *factors)

    # ---- Questions

    def portfolio(self, name: str | None = None) -> "vbt.Portfolio":
        """A strategy as a vectorbt Portfolio on every row, with the right length of year."""
        from portclust.trading.portfolio import daily_portfolio

        return daily_portfolio(self.run(name))

    def targets(self, name: str | None = None) -> pd.DataFrame:
        """A strategy's target weights as trade days by all tickers, with 0 for a stock not held."""
        return tables.targets_table(self._planned_run(name))

    def explain(self, ticker: str, date: Any, name: str | None = None) -> Explanation:
        """Why a stock was held or not, as decided on the last trade day up to `date`."""
        run = self._planned_run(name)
        found = explain(run.decided, ticker, date)
        if run.fills.ruined and found.date > (end := self.panel.dates[run.fills.ruined]):
            raise SettingsError(
                f"{run.name} ended on {end:%Y-%m-%d}, when its equity reached zero."
            )
        return found

    def tree(self, date: Any = None, name: str | None = None) -> Tree | None:
        """The tree of the last trade day up to `date`, or None if that day had none."""
        return tree_at(self._planned_run(name).decided, date or self.panel.dates[-1])

    def capacity(
        self, sizes: Iterable[float], name: str | None = None, progress: Progress = silent
    ) -> pd.DataFrame:
        """A strategy at each amount of capital: capital, cagr, sharpe, costs and more.

        `lead_over_NAME` is its lead in Sharpe ratio over each other run at that size, or NaN if
        orders went unfilled. `attrs["finding"]` says where each lead is gone.
        """
        return capacity_table(self._comparison, self._planned_run(name).name, sizes, progress)

    def skill(self, portfolios: int = 100, seed: int = 0, progress: Progress = silent) -> Skill:
        """Rank the strategy among so many random portfolios, and find its break-even cost."""
        require_testable(self._first, portfolios, seed)
        found = assess_skill(self._comparison, self.offsets, portfolios, seed, progress)
        return ShownSkill(**vars(found))

    def run(self, name: str | None = None) -> Run:
        """The strategy or baseline of that name in `runs` (default: the first)."""
        return _named(self.runs, name or self.name)

    # ---- Output

    @property
    def record(self) -> dict[str, Any]:
        """The settings, findings and notes, as run.json holds them."""
        notes = [{k: v for k, v in note._asdict().items() if v is not None} for note in self.notes]
        sentences = (
            "description",
            "alarms",
            "verdict",
            "method_verdict",
            "caveats",
            "findings",
            "remarks",
        )
        roles = {name: run.role.name.lower() for name, run in self.runs.items()}
        said = {name: getattr(self, name) for name in sentences}
        facts = {"roles": roles, "benchmark": self._benchmark_name, "notes": notes}
        return self.provenance | said | facts

    def report(
        self,
        skill: Skill | None = None,
        capacity: pd.DataFrame | None = None,
        *,
        details: bool = False,
    ) -> str:
        """The report, as HTML that needs no network. `details` adds the appendix."""
        from portclust.report.backtest import backtest_page

        return backtest_page(self, skill, capacity, details=details)

    def save(
        self,
        folder: str | PathLike[str],
        *,
        report: bool = True,
        details: bool = False,
        skill: Skill | None = None,
        capacity: pd.DataFrame | None = None,
        force: bool = False,
    ) -> Path:
        """Write the tables, run.json and report.html: all of them, or nothing.

        `details` adds the appendix to the report. Every table is saved with or without it.
        """
        written = {
            name: getattr(self, name)
            for name, kind in vars(Result).items()
            if isinstance(kind, saved_table)
            and not (isinstance(kind, optional_table) and getattr(self, name).empty)
        }
        record = self.record
        if skill:
            written, record["skill_findings"] = written | skill.tables(), skill.findings
        if capacity is not None:
            written["capacity"], record["capacity_finding"] = capacity, capacity.attrs["finding"]
        page = partial(self.report, skill, capacity, details=details) if report else None
        return write_folder(folder, force, "backtest", record, written, page)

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
        return on_other_days(self._comparison, self._progress)

    @cached_property
    def _scorecard(self) -> Scorecard:
        more = {CONSTANT_EXPOSURE: self._constant} if self._constant else {}
        roles = {name: run.role for name, run in (self.runs | more).items()}
        rows = {name: figures(run) for name, run in more.items()} | self._figures.to_dict("index")
        return Scorecard(roles, rows, self.evidence, self.blend_evidence, self.offsets)

    @cached_property
    def _diversification(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        with single_blas_thread():
            return diversification(
                [r for r in self.runs.values() if r.role in (Role.OWN, Role.EQUAL)]
            )

    @cached_property
    def _run_notes(self) -> dict[str, list[Note]]:
        return {name: audit.run_notes(run) for name, run in self._planned.items()}

    @property
    def _benchmark_name(self) -> str | None:
        return None if self.panel.benchmark is None else str(self.panel.benchmark.name)

    def _planned_run(self, name: str | None) -> Run:
        return _named(self._planned, name or self.name)


def _named(runs: dict[str, Run], name: str) -> Run:
    require_known("strategy", name, runs)
    return runs[name]
