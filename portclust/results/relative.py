"""Figures against a benchmark and against factors, from returns over the same spans.

Rows on which any input is missing are left out. A figure that the rest cannot give is NaN.
"""

import math

import numpy as np

from portclust._util.arrays import Floats, levels_of
from portclust.results.performance import drawdowns, overlapping
from portclust.results.risk import ROUNDING, ratio

FIGURES = (
    "tracking_error",
    "information_ratio",
    "beta",
    "alpha",
    "up_capture",
    "down_capture",
    "relative_drawdown",
)
# Long lags make errors too small. Kiefer and Vogelsang's (2005) critical value for a 5% test grows
# by about this many times the lags' share of the rows.
LONG_LAGS = 1.5


def against_benchmark(
    returns: Floats, benchmark: Floats, cash: Floats, periods_per_year: float, return_days: int = 1
) -> dict[str, float]:
    """The `FIGURES`, of which the tracking error, the information ratio and alpha are yearly.

    A capture is the mean return over the benchmark's, on the rows where that rose, or fell. The
    relative drawdown is the worst fall of the equity divided by the benchmark's, so it is negative.
    All others come from overlapping returns of `return_days` rows.
    """
    known = np.isfinite(returns + benchmark + cash)
    if np.count_nonzero(known) <= return_days:
        return dict.fromkeys(FIGURES, math.nan)
    relative_drawdown = _relative_drawdown(returns[known], benchmark[known])
    returns, benchmark, cash = (
        overlapping(series[known], return_days) for series in (returns, benchmark, cash)
    )
    periods_per_year /= return_days
    (alpha, beta), _ = factor_loadings(returns - cash, benchmark - cash, periods_per_year)
    lead = returns - benchmark
    spread = lead.std(ddof=1)
    return {
        "tracking_error": float(spread * periods_per_year**0.5),
        "information_ratio": ratio(lead.mean(), spread) * periods_per_year**0.5,
        "beta": float(beta),
        "alpha": float(alpha),
        "up_capture": _capture(returns, benchmark, benchmark > 0),
        "down_capture": _capture(returns, benchmark, benchmark < 0),
        "relative_drawdown": relative_drawdown,
    }


def factor_loadings(
    excess: Floats, factors: Floats, periods_per_year: float, return_days: int = 1
) -> tuple[Floats, Floats]:
    """The yearly alpha and a loading for each column of `factors`, and their t-values.

    The errors are Newey and West's: Bartlett weights over `newey_west_lags`, with no correction
    for small samples. A factor that is constant, or a mix of others, has no loading, and nor have
    those that it is confused with. A perfect fit has no t-values. If the inputs are overlapping
    returns of `return_days` rows, there are that many times as many lags. The errors then allow for
    those, and for each term using up as many rows.
    """
    design = np.column_stack([np.ones(len(excess)), factors])
    known = np.isfinite(excess) & np.isfinite(design).all(axis=1)
    design, excess = design[known], excess[known]
    rows, terms = design.shape
    loadings, t_values = np.full(terms, np.nan), np.full(terms, np.nan)
    if rows <= terms:
        return loadings, t_values

    left, sizes, directions = np.linalg.svd(design, full_matrices=False)
    varying = sizes > ROUNDING * math.sqrt(rows)
    told_apart = (np.abs(directions[~varying]) <= 10 * ROUNDING).all(axis=0)
    inverse = left[:, varying] / sizes[varying] @ directions[varying]  # rows by terms
    fitted = excess @ inverse
    residuals = excess - design @ fitted
    loadings[told_apart] = fitted[told_apart]
    free = 1 - terms * (return_days - 1) / rows
    if residuals.std() > ROUNDING and free > 0:
        lags, usual_lags = return_days * newey_west_lags(rows), newey_west_lags(rows)
        errors = _newey_west_errors(inverse * residuals[:, None], lags)
        errors *= (1 + LONG_LAGS * (lags - usual_lags) / rows) / free
        np.divide(loadings, errors, out=t_values, where=errors > 0)
    loadings[0] *= periods_per_year / return_days
    return loadings, t_values


def newey_west_lags(rows: int) -> int:
    """The usual rule: 4 (rows / 100) ^ (2 / 9), rounded down. That is 8 for ten years of days."""
    return int(4 * (rows / 100) ** (2 / 9))


def _newey_west_errors(influences: Floats, lags: int) -> Floats:
    """`influences` is what each row adds to the error of each estimate."""
    variances = (influences**2).sum(axis=0)
    for lag in range(1, lags + 1):
        weight = 1 - lag / (lags + 1)
        variances += 2 * weight * (influences[lag:] * influences[:-lag]).sum(axis=0)
    return np.sqrt(np.maximum(variances, 0))


def _capture(returns: Floats, benchmark: Floats, rows: np.ndarray) -> float:
    return ratio(returns[rows].mean(), benchmark[rows].mean()) if rows.any() else math.nan


def _relative_drawdown(returns: Floats, benchmark: Floats) -> float:
    if benchmark.min() <= -1:
        return math.nan
    return float(drawdowns(levels_of((1 + returns) / (1 + benchmark) - 1)).min())
