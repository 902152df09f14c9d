"""A strategy whose steps are plain functions. own_steps.toml names them; see docs/steps.md.

`returns` holds the window's simple returns, as dates by tickers. No step sees a later row.
"""

import numpy as np
import pandas as pd

import portclust as pc


def downside_distance(returns: pd.DataFrame) -> np.ndarray:
    """Stocks are near if they move together on the market's worse days."""
    market = returns.mean(axis=1)
    return pc.correlation_distance(returns[market <= market.median()])


def cluster_leaders(returns: pd.DataFrame, count: int, previous: list[str]) -> list[str]:
    """From each of `count` clusters, the best Sharpe ratio, among its previous picks if any."""
    labels = pc.cut(pc.linkage(downside_distance(returns)), count)
    score = (returns.mean() / returns.std()).rank(pct=True) + returns.columns.isin(previous)
    return score.groupby(labels).idxmax().tolist()


def rank_weights(returns: pd.DataFrame) -> pd.Series:
    """The most volatile pick gets one part, the next two, and so on."""
    parts = returns.std().rank(ascending=False)
    return parts / parts.sum()


def trend_gate(market: pd.Series) -> float:
    """Half exposure while the market is below its mean of the last 200 rows."""
    return 1.0 if market.iloc[-1] >= market.iloc[-200:].mean() else 0.5
