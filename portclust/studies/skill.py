"""Is a backtest skill or luck? Random picks, each step's part, costs, and other trade days."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from portclust._util.threads import single_blas_thread
from portclust.clustering.trees import METHODS
from portclust.decision.gate import Gate
from portclust.errors import DataError, LimitError, SettingsError
from portclust.market.schedule import schedule
from portclust.results.baselines import equal_weight
from portclust.results.comparison import Comparison
from portclust.results.findings import WORDS
from portclust.results.performance import sharpe
from portclust.results.runs import Run
from portclust.studies.chance import random_twin
from portclust.trading.runner import Progress, plan

FIGURES = ["cagr", "volatility", "sharpe", "max_drawdown", "turnover", "pick_correlation"]
LOWER_IS_BETTER = ("volatility", "turnover", "pick_correlation")
MOST_PORTFOLIOS, HIGHEST_COST_BPS, OFFSETS = 100_000, 1000.0, 6


@dataclass
class Skill:
    random: pd.DataFrame
    """The figures of each random portfolio."""
    ranks: pd.DataFrame
    """For each figure: the strategy's, the random median, the share beaten, and a p-value."""
    attribution: pd.DataFrame
    """The figures as selection, weights and the gate are added to equal weight, one by one."""
    break_even: pd.DataFrame
    """The cost in basis points at which the lead in Sharpe ratio over each baseline is gone."""
    offsets: pd.DataFrame
    """The figures of each linkage with the trade days moved."""

    def tables(self) -> dict[str, pd.DataFrame]:
        return dict(vars(self))

    @property
    def findings(self) -> list[str]:
        """The tables in plain sentences."""
        beaten = ", ".join(
            "{share_beaten:.0%} on {} (p = {p_value:.2f})".format(word, **self.ranks.loc[figure])
            for figure, word in WORDS.items()
            if pd.notna(self.ranks.loc[figure, "strategy"])
        )
        steps = "; ".join(
            f"{step} {row['sharpe_added']:+.2f} and {row['cagr_added']:+.1%}"
            for step, row in self.attribution.iloc[1:].iterrows()
            if pd.notna(row["sharpe_added"])
        )
        return [
            f"Of {len(self.random)} portfolios of random picks, it beat {beaten or 'none'}.",
            f"Added to equal weight's Sharpe ratio and yearly return: {steps or 'unknown'}.",
            *self._on_costs(),
            *self._on_offsets(),
        ]

    def _on_costs(self) -> Iterator[str]:
        costs = self.break_even["cost_bps"]
        if never := ", ".join(costs.index[costs == 0]):
            yield f"With or without costs, it has no lead in Sharpe ratio over {never}."
        for name, cost in costs[costs > 0].items():
            end = f"is gone at {cost:.0f}" if cost < np.inf else f"outlasts {HIGHEST_COST_BPS:g}"
            yield f"Its lead in Sharpe ratio over {name} {end} bps of costs."

    def _on_offsets(self) -> Iterator[str]:
        ratios = self.offsets.pivot(index="offset", columns="strategy", values="sharpe")
        own = ratios[self.offsets["strategy"].iloc[0]].dropna()
        linkages = ratios.iloc[0][ratios.columns.isin(METHODS)].dropna()
        gap = linkages.max() - linkages.min()
        if len(own) > 1:
            beside = (
                f", {'more' if np.ptp(own) > gap else 'less'} than the {gap:.2f} between linkages"
            )
            yield (
                f"Moving the trade days by up to {np.ptp(own.index)} rows moves its Sharpe ratio "
                f"between {own.min():.2f} and {own.max():.2f}{beside * (len(linkages) > 1)}."
            )


def assess_skill(result: Comparison, portfolios: int, seed: int, progress: Progress) -> Skill:
    if portfolios not in range(1, MOST_PORTFOLIOS + 1):
        raise SettingsError(f"random must be a count up to {MOST_PORTFOLIOS:,}, not {portfolios}.")
    if not isinstance(seed, int) or seed < 0:
        raise SettingsError(f"seed must be a whole number from 0, not {seed}.")
    if result.strategy.picks == "all":
        raise SettingsError("With picks = all there is no selection to set against random picks.")
    run = result.runs[result.name]
    with single_blas_thread():
        random = _random_figures(run, portfolios, seed, progress)
    attribution = _attribution(run)
    others = {name: other for name, other in result.runs.items() if other.plan and other is not run}
    costs = pd.Series(
        {name: _break_even(run, other) for name, other in others.items()}, dtype=float
    )
    return Skill(
        random,
        _ranks(run.figures(), random),
        attribution,
        costs.rename_axis("against").to_frame("cost_bps"),
        _offsets(result, progress),
    )


def _random_figures(run: Run, portfolios: int, seed: int, progress: Progress) -> pd.DataFrame:
    rows: list[dict[str, float]] = []
    for number in count():
        try:
            rows.append(random_twin(run, seed, number).figures())
        except LimitError as error:  # Such picks could not have been the strategy's: draw again.
            if number > 20 * (len(rows) + 1):
                raise LimitError(f"Random picks hardly ever meet the limits. {error}") from None
        progress("Random picks", len(rows), portfolios)
        if len(rows) == portfolios:
            break
    return pd.DataFrame(rows).rename_axis("portfolio")


def _ranks(ours: dict[str, float], random: pd.DataFrame) -> pd.DataFrame:
    rows = {}
    for figure in FIGURES:
        sign = -1 if figure in LOWER_IS_BETTER else 1
        beaten = (sign * random[figure] < sign * ours[figure]).sum() + 0 * ours[figure]  # or NaN
        rows[figure] = {
            "strategy": ours[figure],
            "random_median": random[figure].median(),
            "share_beaten": beaten / len(random),
            "p_value": (len(random) - beaten + 1) / (len(random) + 1),
        }
    return pd.DataFrame(rows).T.rename_axis("figure")


def _attribution(run: Run) -> pd.DataFrame:
    assert run.plan
    path, plain = run.plan.path, equal_weight(run.plan.strategy)
    everything = run.rewalked(plain, None)
    picked = run.rewalked(plain, lambda i, today, _: np.searchsorted(today.eligible, path.picks[i]))
    stages = {
        "equal-weight": everything,
        "selection": picked,
        "weights": run.at_exposure(1.0),
        "gate": run,
    }
    table = pd.DataFrame({step: stage.figures() for step, stage in stages.items()}).T[FIGURES]
    added = table[FIGURES[:3]].diff().add_suffix("_added")
    return table.join(added).rename_axis("step")


def _break_even(ours: Run, theirs: Run) -> float:
    """0 if there is no lead, neither now nor for free; infinite if no cost removes it."""
    from scipy.optimize import brentq

    @cache  # Each value costs two runs, and the ends of the search are asked for again.
    def lead(bps: float) -> float:
        terms = ours.terms._replace(cost=bps / 10_000)
        one, other = (
            sharpe(Run.of(r.panel, terms, r.plan).excess) for r in (ours, theirs) if r.plan
        )
        return float(np.nan_to_num(one - other))

    paid = ours.terms.cost * 10_000
    low, high = (paid, HIGHEST_COST_BPS) if lead(paid) > 0 else (0.0, paid)
    if lead(low) <= 0:
        return 0.0
    return np.inf if lead(high) > 0 else float(brentq(lead, low, high, xtol=0.05))


def _offsets(result: Comparison, progress: Progress) -> pd.DataFrame:
    """Offsets spread over the first three quarters of a period, from the strategy's own on."""
    runs = {name: run for name, run in result.runs.items() if name in (result.name, *METHODS)}
    first, panel, gate = runs[result.name], result.panel, Gate(result.panel)
    assert first.plan
    rows = first.plan.path.schedule.rows
    period = float(np.median(np.diff(rows))) if len(rows) > 1 else 0.0
    shifts = np.unique(np.linspace(0, 0.75 * period, OFFSETS).astype(int)).tolist()
    table: list[dict[str, Any]] = []
    for done, shift in enumerate(shifts):
        progress("Other trade days", done, len(shifts))
        offset = result.strategy.rebalance_offset + shift
        moved = list(runs.values())
        if shift:
            strategies = [r.plan.strategy.replace(rebalance_offset=offset) for r in moved if r.plan]
            try:
                days = schedule(panel, strategies[0], result.account.start)
            except DataError:  # No trade day is left.
                break
            plans = plan(panel, days, strategies, first.terms, gate=gate)
            moved = [Run.of(panel, first.terms, decided) for decided in plans]
        table += [
            {"offset": offset, "strategy": n} | r.figures()
            for n, r in zip(runs, moved, strict=True)
        ]
    return pd.DataFrame(table)
