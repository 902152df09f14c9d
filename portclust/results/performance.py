"""Figures from a unit value. Each is a fraction, and yearly where that has a meaning."""

import numpy as np

from portclust._util.arrays import Floats, returns_of
from portclust.trading.runs import Run

CONSTANT = 1e-12  # returns with less spread than this differ by rounding alone


def overlapping(returns: Floats, return_days: int) -> Floats:
    """Simple returns (rows, or rows by series) compounded over every `return_days` rows running.

    The result has `return_days - 1` fewer rows. Markets that close at different times react to the
    same news on different days, so their risk shows only in returns longer than a day.
    """
    count = max(0, len(returns) - return_days + 1)
    longer = returns[:count]
    for shift in range(1, return_days):
        longer = longer + returns[shift : shift + count] * (1 + longer)
    return longer


def excess_returns(returns: Floats, cash_returns: Floats, return_days: int) -> Floats:
    """The `overlapping` returns less those of cash. With columns, `cash_returns` is one column."""
    return overlapping(returns, return_days) - overlapping(cash_returns, return_days)


def drawdowns(levels: Floats) -> Floats:
    """The fall from the highest level so far, on each row: 0 at a peak, and otherwise negative."""
    return levels / np.maximum.accumulate(levels) - 1


def sharpe(excess: Floats, periods_per_year: float = 1.0) -> Floats:
    """The Sharpe ratio of each column of returns in excess of cash; NaN if they are constant."""
    if len(excess) < 2:
        return np.full(excess.shape[1:], np.nan)
    spread = excess.std(axis=0, ddof=1)
    return excess.mean(axis=0) / np.where(spread > CONSTANT, spread, np.nan) * periods_per_year**0.5


def volatility(returns: Floats, periods_per_year: float) -> float:
    """The yearly standard deviation, or NaN for under two returns."""
    return float(returns.std(ddof=1) * periods_per_year**0.5) if len(returns) > 1 else np.nan


def performance(
    unit_value: Floats,
    cash_returns: Floats,
    years: float,
    periods_per_year: float,
    return_days: int = 1,
) -> dict[str, float]:
    """`cagr`, `volatility`, `sharpe` and `max_drawdown`.

    `cash_returns` has one row fewer than `unit_value`, and `years` are by the calendar. The
    volatility and the Sharpe ratio come from `overlapping` returns of `return_days` rows.
    """
    returns, per_year = returns_of(unit_value), periods_per_year / return_days
    return {
        "cagr": float((unit_value[-1] / unit_value[0]) ** (1 / years) - 1),
        "volatility": volatility(overlapping(returns, return_days), per_year),
        "sharpe": float(sharpe(excess_returns(returns, cash_returns, return_days), per_year)),
        "max_drawdown": float(drawdowns(unit_value).min()),
    }


def return_and_risk(run: Run) -> dict[str, float]:
    """The `performance` of a run's unit value, from which no deposit or withdrawal can be told."""
    timing = run.years, run.panel.periods_per_year, run.panel.return_days
    return performance(run.unit_value, run.cash_returns, *timing)
