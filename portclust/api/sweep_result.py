"""A finished sweep: its trials ranked, and the best of them assessed."""

from collections.abc import Mapping, Sized
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from portclust._util.arrays import Floats
from portclust.errors import DataError, require_known
from portclust.market.panel import Panel
from portclust.results.digest import digest
from portclust.results.performance import excess_returns, sharpe
from portclust.results.signals import look_ahead_alarms, signals_table
from portclust.results.unfilled import MATERIAL
from portclust.results.verdict import MOVED
from portclust.settings.files import toml_text
from portclust.settings.kinds import Mark, holds
from portclust.settings.strategy import FIELDS, Strategy
from portclust.studies.sweeps.assessment import YEARLY, assess, sentences
from portclust.studies.sweeps.jobs import Outcome
from portclust.studies.sweeps.trials import Scenario, SweepPlan, shown

# `exposure` is a figure, as in a summary, so a whole table of exposures needs another column.
RENAMED = {"exposure": "exposures"}
ASSESSMENT = ["account", "trials", "best_trial", "sharpe"]
NO_BEST = (
    "No trial has a rank, so none is best: their equity never varies, reaches zero, or was never "
    "invested as intended."
)


def varied_settings(decision: Mapping[str, Sized]) -> list[str]:
    """The columns of the trials' table for the settings that have several values."""
    return sorted(RENAMED.get(name, name) for name in decision if len(decision[name]) > 1)


class Sweep:
    """What `sweep` returns: each trial's figures and rank, and how far to trust the best."""

    varied: list[str]
    """The strategy's settings that differ between trials."""

    def __init__(self, plan: SweepPlan, outcomes: dict[int, Outcome]) -> None:
        self._plan, self._outcomes = plan, outcomes
        self.varied = varied_settings(plan.grid.decision)

    def __repr__(self) -> str:
        return "\n".join([self.description, *self.findings])

    def _repr_html_(self) -> str:
        from portclust.report.notebook import sweep_html

        return sweep_html(self.description, self.findings, self.trials, self.varied)

    @property
    def description(self) -> str:
        """The number of trials, the stocks and the dates, in one line."""
        panel, start = self._plan.panels[0], self._plan.scenarios[0].account.start
        failed = self.trials["error"].notna().sum()
        return (
            f"{len(self.trials):,} trials{f' ({failed:,} failed)' if failed else ''} on "
            f"{len(panel.tickers):,} stocks, from a common start on {start} to {panel.date(-1)}"
        )

    @cached_property
    def trials(self) -> pd.DataFrame:
        """A row for each trial: its settings, rank by Sharpe ratio, and figures or error."""
        grid, trials = self._plan.grid, self._plan.trials
        axes = grid.decision | grid.account
        texts = {name: {id(v): shown(axis, v) for v in axis} for name, axis in axes.items()}
        settings = pd.DataFrame(
            {name: texts[name][id(value)] for name, value in (t.values | t.scenario.values).items()}
            | {"start": str(t.scenario.account.start), "account": t.scenario.label}
            for t in trials
        )
        outcomes = [self._outcomes[trial.number] for trial in trials]
        figures = pd.DataFrame(outcomes).drop(
            columns=["trial", "returns", "error"], errors="ignore"
        )
        table = settings.rename(columns=RENAMED).join(figures)
        table["first_trade"] = [
            self._plan.panels[t.scenario.panel].date(t.schedule.first) if t.schedule else None
            for t in trials
        ]
        # Trade days differ with the schedule, and a trial must not win by starting after a crash.
        table["shared_sharpe"] = np.nan
        for scenario in self._plan.scenarios:
            returns, cash, panel = self._shared[scenario]
            excess = excess_returns(returns.to_numpy(), cash[:, None], panel.return_days)
            per_year = panel.periods_per_year / panel.return_days
            table.loc[returns.columns, "shared_sharpe"] = sharpe(excess, per_year)
        merits = table["shared_sharpe"].where((table["final_equity"] > 0) & ~_is_uninvested(table))
        ranks = merits.groupby(table["account"]).rank(method="first", ascending=False)
        table.insert(settings.shape[1], "rank", ranks)
        table["error"] = pd.array([outcome.get("error") for outcome in outcomes], "str")
        return table.rename_axis("trial")

    @property
    def assessment(self) -> pd.DataFrame:
        """A row for each account: its best trial, deflated Sharpe ratio and overfitting risk."""
        return self._assessed[0]

    @property
    def yearly(self) -> pd.DataFrame:
        """The walk-forward test: each year's chosen trial, its return, and the median trial's."""
        return self._assessed[1]

    @property
    def best(self) -> Strategy:
        """The best trial's strategy; with several accounts, the first one's."""
        if self.assessment.empty:
            raise DataError(NO_BEST)
        return self.strategy(int(self.assessment["best_trial"].iloc[0]))

    @property
    def findings(self) -> list[str]:
        """The assessment in sentences."""
        lines = [*self._alarms(), *([NO_BEST] if self.assessment.empty else [])]
        for _, row in self.assessment.iterrows():
            values = ((name, self.trials.at[row["best_trial"], name]) for name in self.varied)
            settings = ", ".join(f"{name}={value}" for name, value in values)
            lines += sentences(row, f" ({settings})" if settings else "")
        if (self.trials.groupby("account")["first_trade"].nunique() > 1).any():
            lines.append(
                "The trials' first trade days differ, so they are ranked on the dates that all of "
                "them have (shared_sharpe). Their other figures are over their own dates."
            )
        if ruined := (self.trials["final_equity"] == 0).sum():
            lines.append(f"Trials whose equity reached zero, and that have no rank: {ruined:,}.")
        errors = self.trials["error"].dropna()
        if len(errors):
            lines.append(
                f"Trials that failed: {len(errors):,}. Number {errors.index[0]}: {errors.iloc[0]}"
            )
        return lines

    @property
    def remarks(self) -> list[str]:
        """Sentences on the data that were left out or are suspect."""
        return digest([*self._plan.panels[0].notes, *self._plan.scenarios[0].terms.notes])

    @property
    def record(self) -> dict[str, Any]:
        """The outcome, as run.json holds it."""
        said = {name: getattr(self, name) for name in ("description", "findings", "remarks")}
        return said | {"alarms": self._alarms(), "varied": self.varied}

    def report(self) -> str:
        """The report, as one HTML page that needs no network."""
        from portclust.report.sweep import sweep_page

        return sweep_page(self)

    def strategy(self, trial: int) -> Strategy:
        """The strategy of a trial, by its number."""
        found = self._plan.trials[trial].strategy
        return found or self._plan.grid.strategy(self._plan.trials[trial].values)

    def account(self, trial: int) -> dict[str, Any]:
        """The keywords with which `backtest` repeats a trial."""
        return self._plan.trials[trial].scenario.account.given()

    def strategy_file(self, trial: int) -> str:
        """The text of a file for `--strategy`. A dated table that was in memory is only named."""
        settings = self.strategy(trial).given(), self.account(trial)
        return toml_text(*({n: _for_file(n, v) for n, v in part.items()} for part in settings))

    def returns(self, account: str | None = None) -> pd.DataFrame:
        """Dates by trials for an account (default: the first), over the dates that all have."""
        scenarios = {scenario.label: scenario for scenario in self._plan.scenarios}
        if account is not None:
            require_known("account", account, scenarios)
        return self._shared[scenarios[account or next(iter(scenarios))]][0].copy(deep=False)

    def _alarms(self) -> list[str]:
        """What undermines the ranking."""
        return [*self._on_unfilled(), *self._on_look_ahead, *self._on_suspects()]

    def _on_unfilled(self) -> list[str]:
        if not (count := _is_uninvested(self.trials).sum()):
            return []
        return [
            f"{count:,} of the {len(self.trials):,} trials left {MATERIAL:.0%} or more of the "
            "account unfilled, in cash, so they have no rank and are not assessed. A backtest of "
            "one names the cause."
        ]

    @cached_property
    def _on_look_ahead(self) -> list[str]:
        """For each table of `data` that is too good to be true, with any of the accounts."""
        ran = [t for t in self._plan.trials if "error" not in self._outcomes[t.number]]
        tables = []
        for number, panel in enumerate(self._plan.panels):
            own = (t for t in ran if panel.data and t.scenario.panel == number)
            readers = ((t.strategy, t.schedule) for t in own if t.strategy and t.schedule)
            tables.append(signals_table(panel, readers))
        alarming = pd.concat(table[table["alarm"].astype(bool)] for table in tables)
        return list(look_ahead_alarms(alarming[~alarming.index.duplicated()]))

    def _on_suspects(self) -> list[str]:
        """Any trial that a wrong price moved may have changed the ranking."""
        effects = self.trials["suspects"].dropna()
        if not (moved := (effects.abs() > MOVED).sum()):
            return []
        best = self.assessment["best_trial"][:1]
        winner = "".join(f", and the best trial's by {effects[trial]:+.1%}" for trial in best)
        most = effects[effects.abs().idxmax()]
        return [
            f"Suspect prices changed the final equity of {moved:,} of the {len(effects):,} trials "
            f"by over {MOVED:.0%}: at most by {most:+.1%}{winner}. Check them (portclust check) "
            "before you trust the ranking."
        ]

    @cached_property
    def _shared(self) -> dict[Scenario, tuple[pd.DataFrame, Floats, Panel]]:
        return {scenario: self._on_shared_dates(scenario) for scenario in self._plan.scenarios}

    def _on_shared_dates(self, scenario: Scenario) -> tuple[pd.DataFrame, Floats, Panel]:
        """A scenario's returns and those of cash, on the dates that its trials share."""
        panel = self._plan.panels[scenario.panel]
        own = (self._outcomes[t.number] for t in self._plan.trials if t.scenario is scenario)
        series = {outcome["trial"]: outcome["returns"] for outcome in own if "returns" in outcome}
        shared = min(map(len, series.values()), default=1)
        table = np.array([returns[-shared:] for returns in series.values()]).reshape(-1, shared).T
        cash = scenario.terms.cash_returns[-shared:]
        return pd.DataFrame(table, panel.dates[-shared:], list(series)), cash, panel

    @cached_property
    def _assessed(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        rows, years = [], []
        for scenario in self._plan.scenarios:
            own = self.trials[self.trials["account"] == scenario.label]
            for best in own.index[own["rank"] == 1]:
                returns, cash, panel = self._shared[scenario]
                returns = returns.drop(columns=own.index[_is_uninvested(own)])
                cost, years_of = float(scenario.terms.costs.spread.mean()), scenario.terms.years
                figures, yearly = assess(
                    returns,
                    best,
                    cash,
                    years_of[-len(cash) :],
                    panel.periods_per_year,
                    cost,
                    panel.return_days,
                )
                facts = scenario.label, returns.shape[1], best, own.at[best, "shared_sharpe"]
                rows.append(dict(zip(ASSESSMENT, facts, strict=True)) | figures)
                years += [(scenario.label, *year) for year in yearly.itertuples(index=False)]
        assessment = pd.DataFrame(rows) if rows else pd.DataFrame(columns=ASSESSMENT)
        return assessment, pd.DataFrame(years, columns=["account", *YEARLY])


def _is_uninvested(trials: pd.DataFrame) -> pd.Series:
    """Which trials' figures describe idle cash, and not their strategy."""
    return trials["unfilled"] >= MATERIAL


def _for_file(setting: str, value: Any) -> Any:
    """An object in memory as a file can give it, if one can."""
    if holds(FIELDS[setting], Mark.BY_TICKER) and isinstance(value, pd.Series):
        return value.dropna().to_dict()
    if isinstance(value, pd.DataFrame) and value.attrs.get("from_prices"):
        return True
    return value
