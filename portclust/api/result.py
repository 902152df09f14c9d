"""What `backtest` returns: its tables, with their sentences, follow-up studies and output."""

from collections.abc import Iterable
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from portclust._util.days import day_numbers
from portclust._util.progress import Progress, silent
from portclust.api.result_tables import ResultTables
from portclust.errors import SettingsError, require_known
from portclust.files.output import write_folder
from portclust.market.notes import Note
from portclust.results import audit, caveats, tables, verdict
from portclust.results.cancelling import on_cancelling
from portclust.results.currencies import on_currencies
from portclust.results.description import description
from portclust.results.digest import digest
from portclust.results.explanation import Explanation, Tree, explain, tree_at
from portclust.results.figures import figures
from portclust.results.findings import findings
from portclust.results.forecasts import forecast_sentence
from portclust.results.limits import on_limits
from portclust.results.provenance import provenance
from portclust.results.scorecard import Scorecard
from portclust.results.signals import look_ahead_alarms
from portclust.results.unfilled import unfilled_alarms
from portclust.studies.capacity import capacity_table
from portclust.studies.skill import Skill, assess_skill, require_testable
from portclust.trading.runs import CONSTANT_EXPOSURE, Run

if TYPE_CHECKING:
    from portclust.trading.portfolio import vbt


class ShownSkill(Skill):
    """It displays as sentences and tables."""

    def __repr__(self) -> str:
        return "\n".join(self.findings)

    def _repr_html_(self) -> str:
        from portclust.report.notebook import skill_html

        return skill_html(self)


class Result(ResultTables):
    """Strategies and their baselines, side by side. `backtest` makes it."""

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

    # ---- Sentences

    @cached_property
    def alarms(self) -> list[str]:
        """Sentences on what invalidates it: unfilled orders, look-ahead, suspect prices, ruin."""
        return [
            *unfilled_alarms(self._planned.values()),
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
            *digest(self._offsets.notes),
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
        return digest(self.notes)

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
        written, record = self._saved_tables(), self.record
        if skill:
            written, record["skill_findings"] = written | skill.tables(), skill.findings
        if capacity is not None:
            written["capacity"], record["capacity_finding"] = capacity, capacity.attrs["finding"]
        page = partial(self.report, skill, capacity, details=details) if report else None
        return write_folder(folder, force, "backtest", record, written, page)

    @cached_property
    def _scorecard(self) -> Scorecard:
        more = {CONSTANT_EXPOSURE: self._constant} if self._constant else {}
        roles = {name: run.role for name, run in (self.runs | more).items()}
        rows = {name: figures(run) for name, run in more.items()} | self._figures.to_dict("index")
        return Scorecard(roles, rows, self.evidence, self.blend_evidence, self.offsets)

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
