"""The main job: run a strategy beside its baselines, and store the result."""

from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from portclust.files.output import write_folder
from portclust.market.panel import build_panel
from portclust.market.schedule import schedule
from portclust.results.baselines import MARKET, line_up
from portclust.results.comparison import Comparison
from portclust.results.runs import Run, hold_market
from portclust.settings.strategy import Strategy, checked_settings
from portclust.studies.skill import Skill, assess_skill
from portclust.trading.runner import Progress, plan, silent
from portclust.trading.terms import account_terms

TABLES = ("summary", "evidence", "equity", "weights", "trades", "clusters", "regimes")


class Result(Comparison):
    """What `backtest` returns."""

    def skill(self, portfolios: int = 100, seed: int = 0, progress: Progress = silent) -> Skill:
        """Set the strategy against random picks, and test it on other costs and trade days."""
        return assess_skill(self, portfolios, seed, progress)

    def report(self, skill: Skill | None = None) -> str:
        """The report, as one HTML page that needs no network."""
        from portclust.report.backtest import backtest_page

        return backtest_page(self, skill)

    def save(
        self,
        folder: str | PathLike[str],
        *,
        report: bool = True,
        skill: Skill | None = None,
        force: bool = False,
    ) -> Path:
        """Write the tables, run.json and report.html: all of them, or nothing."""
        tables: dict[str, pd.DataFrame] = {name: getattr(self, name) for name in TABLES}
        notes = [{k: v for k, v in note._asdict().items() if v is not None} for note in self.notes]
        manifest = self.provenance | {"findings": self.findings, "notes": notes}
        tables |= skill.tables() if skill else {}
        page = partial(self.report, skill) if report else None
        return write_folder(folder, force, "backtest", manifest, tables, page)


def backtest(
    prices: Any, strategy: Strategy | None = None, *, progress: Progress = silent, **account: Any
) -> Result:
    """Run a strategy, by default `Strategy()`, beside its baselines.

    `prices` is anything that `read_prices` takes. The other keywords are the fields of `Account`,
    such as `cost_bps`, `start`, `market`, `membership` and `baselines`. `progress` is called with
    a task's name, the steps done and the steps in all.
    """
    strategy, settings = checked_settings(strategy, account)
    strategies = line_up(strategy, settings)
    panel = build_panel(prices, settings)
    days = schedule(panel, strategy, settings.start)
    terms = account_terms(panel, settings, int(days.rows[0]))
    plans = plan(panel, days, list(strategies.values()), terms, progress)
    runs: dict[str, Run] = {}
    for name, decided in zip(strategies, plans, strict=True):
        progress("Trading", len(runs), len(plans))
        runs[name] = Run.of(panel, terms, decided)
    if settings.market is not None and settings.baselines:
        runs[MARKET] = hold_market(panel, terms, int(days.rows[0]))
    return Result(runs, settings)
