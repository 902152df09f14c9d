"""Limits by asset class on 54 funds, beside a 60/40 mix.

Run it with `uv run python -m backtests.multi_asset`. docs/models.md has the results. The limits are
round numbers for a balanced fund, written down before the first run.
"""

import pandas as pd

import portclust as pc
from backtests.reference import reference

BALANCED = pc.Strategy(
    name="balanced",
    weights="risk_parity",
    tranches=4,
    gate=False,
    group_min={"sector": {"US equity": 0.3, "International equity": 0.15, "Treasury": 0.2}},
    group_max={"sector": {"Credit and other bonds": 0.15, "Commodity": 0.1, "Precious metal": 0.1}},
)
STRATEGIES = [
    BALANCED,
    BALANCED.replace(name="balanced, all funds", picks="all"),
    pc.Strategy.preset("steady"),
    pc.Strategy(name="60/40", weights={"SPY": 0.6, "AGG": 0.4}),
]
CASH_AND_CURRENCIES = ["BIL", "SHV", "UUP", "FXE", "FXY"]
FIGURES = ["cagr", "volatility", "sharpe", "max_drawdown", "turnover", "holdings"]


def figures(strategy: pc.Strategy) -> pd.Series:
    result = pc.backtest(
        reference("data/etfs_2007_2026.parquet"),
        strategy,
        sectors=reference("data/etf_classes.csv"),
        exclude=CASH_AND_CURRENCIES if strategy.group_min else [],
        cash_rate=reference("data/DTB3.csv.gz"),
        start="2009",
        end="2025",
        baselines=False,
    )
    return result.summary.loc[result.name, FIGURES]


if __name__ == "__main__":
    print(pd.DataFrame(map(figures, STRATEGIES)).astype(float).round(3).to_string())
