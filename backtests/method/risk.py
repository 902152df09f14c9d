"""The tables on lowering risk: swaps, volatility targets, pegged prices, and going abroad."""

from collections.abc import Iterator
from itertools import islice
from unittest.mock import patch

import numpy as np
import pandas as pd

import portclust as pc
from backtests.method.runs import DEFENSIVE, EQUAL, LEAST_RISK, LEAST_VOLATILE, STEADY, Rows, runs
from backtests.method.universes import all_universes
from portclust.decision.context import DecisionContext
from portclust.decision.risk_model import RiskModel
from portclust.decision.screens import Screen
from portclust.decision.state import NO_STOCKS
from portclust.diagnosis.swaps import SwapRules, best_swaps
from portclust.results.figures import figures
from portclust.results.performance import overlapping, volatility
from portclust.trading.runs import Run
from portclust.weights.limits import Limits

SWAPS, HOLDINGS, DRAWS, QUARTER = 3, 30, 10, 63
TARGET = {"volatility_target": 0.1, "max_leverage": 3, "gate": False}
TARGETED = {
    "Default": pc.Strategy(**TARGET),
    "Default, with its gate": pc.Strategy(**TARGET | {"gate": True}),
    "Minimum variance on everything": pc.Strategy(picks="all", **TARGET),
    "`least_risk`": LEAST_RISK.replace(tranches=1, **TARGET),
}


def swaps() -> Rows:
    """Falls in the next quarter's volatility of random portfolios, from the start of each."""
    for name, run in runs(EQUAL, all_universes()).items():
        falls = pd.DataFrame(_swap_outcomes(run), columns=["promised", "stated", "real", "naive"])
        yield {
            "Universe": name,
            "Estimated": f"{falls['promised'].mean():.1%}",
            "Stated": f"{falls['stated'].mean():.1%}",
            "Realised": f"{falls['real'].mean():.1%}",
            "Lower in": f"{(falls['real'] > 0).mean():.0%} of {len(falls):,}",
            "Most volatile for least": f"{falls['naive'].mean():.1%}",
        }


def _swap_outcomes(run: Run) -> Iterator[tuple[float, float, float, float]]:
    """A portfolio has 30 stocks, or in a smaller universe, a third of them."""
    panel, random = run.panel, np.random.default_rng(0)
    screen, risk_model = Screen(None, None, 0.0, excludes_cash_like=True), RiskModel("factor", None)
    for row in range(run.decided.schedule.first, len(panel.dates) - QUARTER, QUARTER):
        view = run.decided.view(row)
        pool = screen.universe(view)
        risk = risk_model.of_stocks(DecisionContext(view, NO_STOCKS, 0.0), pool)
        later = overlapping(panel.returns(row + QUARTER, QUARTER, pool), panel.return_days)
        calmest_first = view.volatility[pool].argsort()
        for _ in range(DRAWS):
            held = random.permutation(len(pool)) < (HOLDINGS if len(pool) > 50 else len(pool) // 3)
            weights = held / held.sum()
            rules = SwapRules(held, ~held & ~view.pegged[pool], Limits())
            *_, best = islice(best_swaps(risk, weights, rules), SWAPS)
            naive = weights.copy()
            naive[calmest_first[held[calmest_first]][-SWAPS:]] = 0.0
            naive[calmest_first[~held[calmest_first]][:SWAPS]] = weights.max()
            before, *after = ((later @ each).std() for each in (weights, best.weights, naive))
            stated = best.expected_fall(view.lookback / panel.return_days)
            yield best.estimated_fall, stated, *(1 - each / before for each in after)


def targets() -> Rows:
    """The volatility that a 10% target delivers, and the plain forecast's bias."""
    for name, strategy in TARGETED.items():
        found = pd.DataFrame(
            {"delivered": figures(result.run())["volatility"], **result.forecast_bias.iloc[0]}
            for universe in all_universes().values()
            if universe.name != "ETFs"  # There, three times leverage does not reach the target.
            for result in [universe.backtest(strategy, baselines=False)]
        )
        low, high = found.min(), found.max()
        yield {
            "Strategy": name,
            "Bias before": f"{low['bias_before']:.2f} to {high['bias_before']:.2f}",
            "Bias after": f"{low['bias_after']:.2f} to {high['bias_after']:.2f}",
            "Delivered": f"{low['delivered']:.1%} to {high['delivered']:.1%}",
        }


def pegs() -> Rows:
    """Each cell is without the rule on pegged prices, and then with it."""
    levered = pc.Strategy(picks="all", covariance="exponential", **TARGET)
    for name, strategy, universe in (
        ("Levered minimum variance", levered, "India"),
        ("Levered minimum variance", levered, "S&P 2023-2026"),
        ("`defensive`", DEFENSIVE, "S&P 2023-2026"),
        ("`least_risk`", LEAST_RISK, "S&P 2023-2026"),
    ):
        # A property, since steps are shared and each remembers its own answer.
        with patch.object(RiskModel, "floors_pegs", property(lambda _: False)):
            without = _on_pegs(all_universes()[universe].run(strategy))
        both = without, _on_pegs(runs(strategy, [universe])[universe])
        cells = {heading: " to ".join(each[heading] for each in both) for heading in both[0]}
        yield {"Strategy": name, "Universe": universe} | cells


def _on_pegs(run: Run) -> dict[str, str]:
    rows, (stocks, weights) = run.decided.weights
    pegged, own = run.panel.pegged_variances[rows - 1, stocks] > 0, figures(run)
    return {
        "Weight in pegged stocks": f"{weights[pegged].sum() / len(set(rows)):.1%}",
        "Most in one": f"{weights[pegged].max(initial=0):.0%}",
        "Volatility": f"{own['volatility']:.1%}",
        "Drawdown": f"{own['max_drawdown']:.0%}",
    }


def abroad() -> Rows:
    """The global table in euros. Volatility is also taken from monthly returns, as a check."""
    strategies = {
        "Equal weight": (EQUAL, 3),
        "`steady`": (STEADY, 3),
        "`steady`, `return_days=1`": (STEADY, 1),
        "The least volatile stocks": (LEAST_VOLATILE, 3),
        "`least_risk`": (LEAST_RISK, 3),
    }
    for name, (strategy, days) in strategies.items():
        run = all_universes()["Global"].run(strategy, return_days=days)
        own = figures(run)
        monthly = volatility(overlapping(run.returns, 21), run.panel.periods_per_year / 21)
        yield {
            "Strategy": name,
            "CAGR": f"{own['cagr']:.1%}",
            "Volatility": f"{own['volatility']:.1%}",
            "From monthly returns": f"{monthly:.1%}",
            "Drawdown": f"{own['max_drawdown']:.0%}",
            "Sharpe": f"{own['sharpe']:.2f}",
        }
