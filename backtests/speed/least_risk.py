"""The least-risk search beside a mixed-integer solver, its preset, and `diagnose`."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from skfolio.moments import LedoitWolf
from skfolio.optimization import MeanRisk
from skfolio.prior import EmpiricalPrior

import portclust as pc
from backtests.reference import reference
from backtests.speed.inputs import LARGE, made_up
from backtests.speed.timing import Row, best_of
from portclust._util.threads import single_blas_thread
from portclust.weights.allocation import Allocator
from portclust.weights.covariance import estimate
from portclust.weights.least_risk import least_risk_order
from portclust.weights.limits import Limits

LOOKBACK, DATES = 252, ("2014-12-31", "2019-12-31", "2023-12-29")
SCIP_SECONDS = 40


def rows() -> Iterator[Row]:
    prices = pc.read_prices(reference(LARGE))
    yield from (_beside_scip(prices, stocks) for stocks in (100, 400))

    wide = prices.loc["2008":].dropna(axis=1).iloc[:, :450]
    ours, steady = (
        best_of(partial(_summary, wide, pc.Strategy.preset(name)), 5)[0]
        for name in ("least_risk", "steady")
    )
    yield Row(
        f"The `least_risk` preset, {wide.shape[1]} stocks x 17 years", "`steady`", ours, steady
    )

    thousands = made_up(3000, LOOKBACK + 10)
    held = dict.fromkeys(thousands.columns[::100], 1 / 30)
    everything = pc.Strategy(picks="all", rebalance=21, gate=False)
    yield Row(
        "`pc.diagnose` with three swaps, 30 holdings among 3,000 stocks",
        "One minimum-variance rebalance of them",
        best_of(partial(pc.diagnose, thousands, held, swaps=3), 5)[0],
        best_of(lambda: pc.backtest(thousands, everything, baselines=False).equity, 5)[0],
    )


def _summary(prices: pd.DataFrame, strategy: pc.Strategy) -> pd.DataFrame:
    return pc.backtest(prices, strategy).summary


def _beside_scip(prices: pd.DataFrame, stocks: int) -> Row:
    """From a window of returns to the weights of at most sqrt(stocks), each at most 2 / that.

    Both are judged by the Ledoit-Wolf covariance of all the stocks, which SCIP minimises.
    """
    count, ours, theirs, gaps = math.isqrt(stocks), 0.0, 0.0, []
    peer = MeanRisk(
        cardinality=count,
        max_weights=2 / count,
        prior_estimator=EmpiricalPrior(covariance_estimator=LedoitWolf()),
        solver="SCIP",
        solver_params={"scip_params": {"limits/time": SCIP_SECONDS}},
    )
    for date in DATES:
        window = prices.loc[:date].tail(LOOKBACK + 1).dropna(axis=1).iloc[:, :stocks]
        returns = np.ascontiguousarray(window.pct_change().iloc[1:])
        with single_blas_thread():  # as in a backtest
            our_seconds, weights = best_of(partial(_weights, returns, count), 20)
        their_seconds, fitted = best_of(partial(peer.fit, returns), 1)
        risk = estimate(returns)
        gaps.append((risk.variance(weights) / risk.variance(fitted.weights_)) ** 0.5 - 1)
        ours, theirs = ours + our_seconds / len(DATES), theirs + their_seconds / len(DATES)
    work = f"The least risky {count} of {stocks}; volatility {min(gaps):+.1%} to {max(gaps):+.1%}"
    return Row(work, f"skfolio's MeanRisk with SCIP, stopped at {SCIP_SECONDS} s", ours, theirs)


def _weights(returns: np.ndarray, count: int) -> np.ndarray:
    """As a rebalance with `selection="least_risk"` makes them."""
    weights = np.zeros(returns.shape[1])
    picks = least_risk_order(estimate(returns), count, weights != 0)
    own = returns.take(picks, axis=1)
    weights[picks] = Allocator(own, estimate(own), Limits(0.0, 2 / count)).weights("min_variance")
    return weights
