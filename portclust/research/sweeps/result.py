"""A finished sweep: its trials ranked, and the best of them assessed."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from portclust.research.sweeps.assessment import YEARLY, assess, sentences
from portclust.research.sweeps.jobs import Outcome
from portclust.research.sweeps.trials import Study, shown
from portclust.settings.files import toml_text
from portclust.settings.grid import nested
from portclust.settings.strategy import Strategy
from portclust.stats.performance import returns_of


class Sweep:
    """What `sweep` returns."""

    def __init__(self, study: Study, outcomes: dict[int, Outcome]) -> None:
        self._study, self._outcomes = study, outcomes
        self.varied = sorted(name for name, axis in study.grid.decision.items() if len(axis) > 1)

    @property
    def description(self) -> str:
        panel, start = self._study.panels[0], self._study.settings[0].account.start
        failed = self.trials["error"].notna().sum()
        return (
            f"{len(self.trials):,} trials{f' ({failed:,} failed)' if failed else ''} on "
            f"{len(panel.tickers):,} stocks, from a common start on {start} to {panel.date(-1)}"
        )

    @cached_property
    def trials(self) -> pd.DataFrame:
        """A row for each trial: its settings, rank by Sharpe ratio, and figures or error."""
        grid, trials = self._study.grid, self._study.trials
        axes = grid.decision | grid.account
        texts = {name: {id(v): shown(axis, v) for v in axis} for name, axis in axes.items()}
        settings = pd.DataFrame(
            {name: texts[name][id(value)] for name, value in (t.values | t.setting.values).items()}
            | {"start": str(t.setting.account.start), "account": t.setting.label}
            for t in trials
        )
        outcomes = [self._outcomes[trial.number] for trial in trials]
        figures = pd.DataFrame(outcomes).drop(
            columns=["trial", "returns", "error"], errors="ignore"
        )
        # `exposure` is the figure, as in a summary; a whole table of exposures is `exposures`.
        table = settings.rename(columns={"exposure": "exposures"}).join(figures)
        ranks = table.groupby("account")["sharpe"].rank(method="first", ascending=False)
        table.insert(settings.shape[1], "rank", ranks)
        table["error"] = pd.array([outcome.get("error") for outcome in outcomes], "str")
        return table.rename_axis("trial")

    @property
    def assessment(self) -> pd.DataFrame:
        """A row for each account: its best trial, deflated Sharpe ratio and overfitting risk."""
        return self._assessed[0]

    @property
    def yearly(self) -> pd.DataFrame:
        """Each year's choice from the past alone, its return, and the median trial's."""
        return self._assessed[1]

    @property
    def best(self) -> Strategy:
        """The best trial of the first account."""
        return self.strategy(int(self.trials.index[self.trials["rank"] == 1][0]))

    @property
    def findings(self) -> list[str]:
        lines = []
        for _, row in self.assessment.iterrows():
            values = self.trials.loc[row["best_trial"], self.varied].items()
            settings = ", ".join(f"{name}={value}" for name, value in values)
            lines += sentences(row, f" ({settings})" if settings else "")
        errors = self.trials["error"].dropna()
        if len(errors):
            lines.append(
                f"Trials that failed: {len(errors):,}. Number {errors.index[0]}: {errors.iloc[0]}"
            )
        return lines

    def strategy(self, trial: int) -> Strategy:
        found = self._study.trials[trial].strategy
        return found or Strategy(**nested(self._study.trials[trial].values))

    def account(self, trial: int) -> dict[str, Any]:
        """The keywords with which `backtest` repeats a trial."""
        return self._study.trials[trial].setting.account.given()

    def strategy_file(self, trial: int) -> str:
        return toml_text(self.strategy(trial).given(), self.account(trial))

    def returns(self, account: str | None = None) -> pd.DataFrame:
        """Dates by trials for an account (default: the first), over the dates that all have."""
        setting = next(s for s in self._study.settings if account in (None, s.label))
        own = (self._outcomes[t.number] for t in self._study.trials if t.setting is setting)
        series = {outcome["trial"]: outcome["returns"] for outcome in own if "returns" in outcome}
        shared = min(map(len, series.values()))
        table = np.array([returns[-shared:] for returns in series.values()]).T
        return pd.DataFrame(table, self._study.panels[setting.panel].dates[-shared:], list(series))

    @cached_property
    def _assessed(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        rows, years = [], []
        for setting in self._study.settings:
            own = self.trials[self.trials["account"] == setting.label]
            for best in own.index[own["rank"] == 1]:
                returns, terms = self.returns(setting.label), setting.terms
                cash = returns_of(terms.cash_index)[-len(returns) :]
                per_year = self._study.panels[setting.panel].periods_per_year
                figures, yearly = assess(returns, best, cash, per_year, terms.cost)
                facts = {
                    "trials": returns.shape[1],
                    "best_trial": best,
                    "sharpe": own["sharpe"][best],
                }
                rows.append({"account": setting.label} | facts | figures)
                years += [(setting.label, *year) for year in yearly.itertuples(index=False)]
        return pd.DataFrame(rows), pd.DataFrame(years, columns=["account", *YEARLY])
