"""Is a backtest skill or luck? Random picks, each step's part, and costs."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import count

import numpy as np
import pandas as pd

from portclust._util.arrays import Ints
from portclust._util.progress import Progress, silent
from portclust._util.text import in_words
from portclust.decision.scan import Candidates
from portclust.errors import LimitError, SettingsError
from portclust.market.view import View
from portclust.results.figures import figures, sharpe_lead
from portclust.results.findings import WORDS
from portclust.results.scorecard import BLEND
from portclust.results.unfilled import MATERIAL, unfilled
from portclust.studies.comparison import Comparison, whole_universe
from portclust.studies.entries import Entry, Group, run_entries
from portclust.studies.random_portfolios import random_portfolio, with_picks
from portclust.trading.runs import Role, Run
from portclust.trading.terms import BASIS_POINTS

FIGURES = ["cagr", "volatility", "sharpe", "max_drawdown", "turnover", "pick_correlation"]
LOWER_IS_BETTER = ("volatility", "turnover", "pick_correlation")
MOST_PORTFOLIOS, HIGHEST_COST_BPS = 100_000, 1000.0


@dataclass
class Skill:
    """What `Result.skill` returns."""

    random: pd.DataFrame
    """The figures of each random portfolio."""
    ranks: pd.DataFrame
    """For each figure: the strategy's, the random median, the share beaten, and a p-value."""
    attribution: pd.DataFrame
    """The figures as selection, weights and the gate are added to equal weight, one by one."""
    break_even: pd.DataFrame
    """By baseline, the cost in bps that ends the lead in Sharpe ratio: 0 if it has none, and inf
    above 1,000."""
    offsets: pd.DataFrame
    """The result's `offsets`, without the blends."""

    def tables(self) -> dict[str, pd.DataFrame]:
        """The four tables that `Result.save` adds to a folder, by name."""
        return {name: table for name, table in vars(self).items() if name != "offsets"}

    @property
    def findings(self) -> list[str]:
        """The tables in plain sentences."""
        beaten = ", ".join(
            "{share_beaten:.0%} on {} (p = {p_value:.2f})".format(word, **self.ranks.loc[figure])
            for figure, word in WORDS.items()
            if pd.notna(self.ranks.loc[figure, "share_beaten"])
        )
        steps = "; ".join(
            f"{step} {row['sharpe_added']:+z.2f} and {row['cagr_added']:+z.1%}"
            for step, row in self.attribution.iloc[1:].iterrows()
            if pd.notna(row["sharpe_added"])
        )
        short = int((self.random.reindex(columns=["unfilled"]) >= MATERIAL).to_numpy().sum())
        left_out = f" Another {short} left orders unfilled, and do not count." if short else ""
        return [
            f"Of {len(self.random) - short} portfolios of random picks, it beat "
            f"{beaten or 'none'}.{left_out}",
            f"Added to equal weight's Sharpe ratio and yearly return: {steps or 'unknown'}.",
            *self._on_costs(),
        ]

    def _on_costs(self) -> Iterator[str]:
        costs = self.break_even["cost_bps"]
        if never := costs.index[costs == 0].tolist():
            yield f"With or without costs, it has no lead in Sharpe ratio over {in_words(never)}."
        for name, cost in costs[costs.between(0, np.inf, "neither")].items():
            yield f"Its lead in Sharpe ratio over {name} is gone at {cost:.3g} bps of costs."
        if always := costs.index[costs == np.inf].tolist():
            yield (
                f"Its lead in Sharpe ratio over {in_words(always)} outlasts "
                f"{HIGHEST_COST_BPS:,g} bps of costs."
            )


def assess_skill(
    comparison: Comparison, offsets: pd.DataFrame, portfolios: int, seed: int, progress: Progress
) -> Skill:
    """Set the first run against so many random portfolios, split its result, and raise costs."""
    run, *others = comparison.runs.values()
    random = _random_figures(run, portfolios, seed, progress)
    costs = {other.name: _break_even(run, other) for other in others if unfilled(other) < MATERIAL}
    return Skill(
        random,
        _ranks(figures(run), random[random["unfilled"] < MATERIAL]),
        _attribution(comparison, run),
        pd.Series(costs, dtype=float).rename_axis("against").to_frame("cost_bps"),
        offsets[offsets["offset"] != BLEND].astype({"offset": int}).reset_index(drop=True),
    )


def require_testable(run: Run, portfolios: int, seed: int) -> None:
    """Refuse, before any work, a test of skill that could show nothing."""
    if portfolios not in range(1, MOST_PORTFOLIOS + 1):
        raise SettingsError(f"random must be a count up to {MOST_PORTFOLIOS:,}, not {portfolios}.")
    if not isinstance(seed, int) or seed < 0:
        raise SettingsError(f"seed must be a whole number from 0, not {seed}.")
    if run.decided.strategy.picks == "all":
        raise SettingsError("With picks = all there is no selection to set against random picks.")
    if (share := unfilled(run)) >= MATERIAL:
        raise SettingsError(
            f"Orders for {share:.0%} of the account went unfilled, so a test of skill would "
            "measure cash. Change the capital, or the limits on trading."
        )


def _random_figures(run: Run, portfolios: int, seed: int, progress: Progress) -> pd.DataFrame:
    rows: list[dict[str, float]] = []
    for number in count():
        try:
            rows.append(figures(random_portfolio(run, seed, number)))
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
            "share_beaten": beaten / len(random) if len(random) else np.nan,
            "p_value": (len(random) - beaten + 1) / (len(random) + 1),
        }
    return pd.DataFrame(rows).T.rename_axis("figure")


def _attribution(comparison: Comparison, run: Run) -> pd.DataFrame:
    plan, equal = run.decided, whole_universe(run.decided.strategy)

    def its_picks(view: View, tranche: int, _: Ints) -> Candidates:
        picks = plan.choices[view.row, tranche].picks
        return Candidates(picks, len(picks), np.zeros(len(picks)))

    group = Group(run.terms, plan.schedule.first, {"": Entry(Role.EQUAL, equal)})
    everything = run_entries(run.panel, [group], comparison.start, silent)[0][""]
    picked = with_picks(run, equal.replace(tranches=plan.strategy.tranches), its_picks)
    stages = {
        "equal-weight": everything,
        "selection": picked,
        "weights": run.at_exposure(1.0),
        "gate": run,
    }
    table = pd.DataFrame({step: figures(stage) for step, stage in stages.items()}).T
    table = table[FIGURES].where(table["unfilled"] < MATERIAL, axis=0)  # Cash proves nothing.
    added = table[FIGURES[:3]].diff().add_suffix("_added")
    return table.join(added).rename_axis("step")


def _break_even(ours: Run, theirs: Run) -> float:
    """0 if there is no lead, neither now nor for free; infinite if no cost removes it."""
    from scipy.optimize import brentq

    @cache  # Each value costs two runs, and the ends of the search are asked for again.
    def lead(bps: float) -> float:
        terms = ours.terms.at_spread(bps / BASIS_POINTS)
        runs = (Run.of(r.name, r.role, r.plan, terms) if r.plan else r for r in (ours, theirs))
        return float(np.nan_to_num(sharpe_lead(*runs), posinf=1.0, neginf=-1.0))

    paid = float(ours.terms.costs.spread.mean()) * BASIS_POINTS
    low, high = (paid, HIGHEST_COST_BPS) if lead(paid) > 0 else (0.0, paid)
    if lead(low) <= 0:
        return 0.0
    return np.inf if lead(high) > 0 else float(brentq(lead, low, high, xtol=0.05))
