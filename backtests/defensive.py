"""Choose strategies/defensive.toml on data before 2005, then report the later years apart.

`python -m backtests.defensive`. The choice is the trial whose slack against the aims, taking the
worst aim on each universe, is greatest on average over the universes.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import portclust as pc
from backtests.universes import Universe, print_markdown, universes

LAST_SEEN, FIRST_UNSEEN = "2004-12-31", "2005-01-01"
FILE = Path(__file__).parents[1] / "strategies/defensive.toml"
GRID = {
    "name": "defensive",
    "lookback": [126, 252],
    "selection": ["distant", "low_volatility"],
    "picks": [None, 12],
    "stickiness": [0.1, 0.3],
    "covariance": ["ledoit_wolf", "exponential"],
    "volatility_target": [None, 0.08, 0.1, 0.12],
    "regime_features": "risk",
    "jump_penalty": [1, 5],
    "gate_every": ["rebalance", "week"],
    "exposure": {"downward": [0.0, 0.25, 0.5, 1.0]},
}


def equal_weight(universe: Universe, exposure: float, account: dict[str, Any]) -> pd.Series:
    steady = pc.Strategy(picks="all", weights="equal", gate=lambda market: min(exposure, 1.0))
    return pd.Series(
        pc.backtest(universe.prices, steady, baselines=False, **account).runs["hausdorff"].figures()
    )


def slack(ours: Any, theirs: Any) -> pd.DataFrame:
    """How far inside each aim a result is, as a share of the aim. A miss is negative."""
    margins = {
        "volatility": 1 - ours["volatility"] / theirs["volatility"] / 0.75,
        "drawdown": 1 - ours["max_drawdown"] / theirs["max_drawdown"] / 0.6,
        "Sharpe": (ours["sharpe"] - theirs["sharpe"]) / np.maximum(theirs["sharpe"], 1),
        "turnover": 1 - ours["turnover"] / 3,
        "exposure": ours["exposure"] / 0.6 - 1,
    }
    return pd.DataFrame({aim: np.atleast_1d(margin) for aim, margin in margins.items()})


def choose(early: list[Universe]) -> pc.Strategy:
    worst = []
    for universe in early:
        seen = universe._replace(prices=universe.prices.loc[:LAST_SEEN])
        swept = pc.sweep(seen.prices, GRID, **seen.account)
        levels = np.linspace(0.1, 1, 10)
        curve = pd.DataFrame(equal_weight(seen, level, swept.account(0)) for level in levels)
        theirs = {name: np.interp(swept.trials["exposure"], levels, curve[name]) for name in curve}
        worst.append(slack(swept.trials, theirs).min(axis=1))
    return swept.strategy(int(pd.concat(worst, axis=1).mean(axis=1).idxmax()))


def report(strategy: pc.Strategy, universe: Universe, period: dict[str, str]) -> dict[str, str]:
    account = universe.account | period
    # Both start once equal weight has its default window, whatever the strategy's own.
    ready = str(universe.prices.index[253].date())
    account["start"] = max(account.get("start", ready), ready)
    result = pc.backtest(universe.prices, strategy, baselines=False, **account)
    ours = result.summary.iloc[0]
    theirs = equal_weight(universe, ours["exposure"], account)
    margins = slack(ours, theirs).iloc[0]
    return {
        "Universe": universe.name,
        "Years": "{:%Y} to {:%Y}".format(*result.equity.index[[1, -1]]),
        "Vol ratio": f"{ours['volatility'] / theirs['volatility']:.2f}",
        "Drawdown ratio": f"{ours['max_drawdown'] / theirs['max_drawdown']:.2f}",
        "Sharpe": f"{ours['sharpe']:.2f} against {theirs['sharpe']:.2f}",
        "CAGR": f"{ours['cagr']:.1%} against {theirs['cagr']:.1%}",
        "Turnover": f"{ours['turnover']:.1f}",
        "Exposure": f"{ours['exposure']:.0%}",
        "Missed": ", ".join(margins.index[margins < 0]) or "none",
    }


def main() -> None:
    everything = list(universes())
    early = [universe for universe in everything if universe.prices.index[0].year < 2004]
    chosen = choose(early)
    print(f"Chosen on data up to {LAST_SEEN}: {chosen.given()}\n")
    if chosen.key() != pc.Strategy.from_toml(FILE).key():
        raise SystemExit(f"{FILE.name} does not hold these settings.")
    print("### Before 2005: the data that chose the settings\n")
    print_markdown([report(chosen, universe, {"end": LAST_SEEN}) for universe in early])
    print("### From 2005: unseen\n")
    later = [universe for universe in everything if universe.prices.index[-1].year > 2005]
    print_markdown([report(chosen, universe, {"start": FIRST_UNSEEN}) for universe in later])


if __name__ == "__main__":
    main()
