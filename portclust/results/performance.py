"""Figures from an equity curve. Each is a fraction, and yearly where that has a meaning."""

import numpy as np

from portclust._util.arrays import Floats, returns_of

CONSTANT = 1e-12  # returns with less spread than this differ by rounding alone


def drawdowns(equity: Floats) -> Floats:
    return equity / np.maximum.accumulate(equity) - 1


def sharpe(excess: Floats, periods_per_year: float = 1.0) -> Floats:
    """Of each column of returns in excess of cash. It is NaN for constant returns."""
    if len(excess) < 2:
        return np.full(excess.shape[1:], np.nan)
    spread = excess.std(axis=0, ddof=1)
    return excess.mean(axis=0) / np.where(spread > CONSTANT, spread, np.nan) * periods_per_year**0.5


def performance(
    equity: Floats, cash_returns: Floats, years: float, periods_per_year: float
) -> dict[str, float]:
    """`years` are by the calendar."""
    returns = returns_of(equity)
    spread = returns.std(ddof=1) if len(returns) > 1 else np.nan
    return {
        "cagr": float((equity[-1] / equity[0]) ** (1 / years) - 1),
        "volatility": float(spread * periods_per_year**0.5),
        "sharpe": float(sharpe(returns - cash_returns, periods_per_year)),
        "max_drawdown": float(drawdowns(equity).min()),
    }
