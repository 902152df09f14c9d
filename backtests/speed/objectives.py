"""Each objective walked forward on the sample, beside skfolio's `cross_val_predict`."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from skfolio import RiskMeasure
from skfolio import optimization as sk
from skfolio.model_selection import WalkForward, cross_val_predict
from skfolio.moments import LedoitWolf
from skfolio.prior import EmpiricalPrior

import portclust as pc
from backtests.speed.timing import Row, best_of

ROWS, LOOKBACK, EVERY = 5_040, 252, 21
# skfolio's solver stops sooner than ours: with its own tolerances, weights agree only this well.
AGREEMENT = 5e-3


def rows() -> Iterator[Row]:
    prices = pc.sample_prices().iloc[-ROWS:]
    for objective, peer in _peers().items():
        strategy = pc.Strategy(
            weights=objective, picks="all", max_weight=1, rebalance=EVERY, gate=False
        )
        our_seconds, result = best_of(partial(_ours, prices, strategy), 15)
        their_seconds, theirs = best_of(partial(_theirs, prices, peer), 2)
        ours = result.targets()
        fell_back = [note.date for note in result.notes if note.kind == "fallback"]
        plain = ~ours.index.isin(pd.to_datetime(fell_back))
        gaps = np.abs(ours.to_numpy() - theirs)[plain]
        assert plain.mean() > 0.95 and gaps.max() < AGREEMENT, (objective, gaps.max())
        work = f"{objective}, 20 stocks, {ROWS:,} rows, every {EVERY} rows"
        target = 100 if objective == "min_variance" else 5
        yield Row(work, f"skfolio's {type(peer).__name__}", our_seconds, their_seconds, target)


def _peers() -> dict[str, Any]:
    prior = EmpiricalPrior(covariance_estimator=LedoitWolf())
    goal = sk.ObjectiveFunction
    return {
        "min_variance": sk.MeanRisk(prior_estimator=prior),
        "max_diversification": sk.MaximumDiversification(prior_estimator=prior),
        "risk_parity": sk.RiskBudgeting(prior_estimator=prior),
        "min_cvar": sk.MeanRisk(risk_measure=RiskMeasure.CVAR),
        "mean_variance": sk.MeanRisk(goal.MAXIMIZE_UTILITY, prior_estimator=prior),
        # It fails where no mean is positive, and we fall back. Those dates are not compared.
        "max_sharpe": sk.MeanRisk(
            goal.MAXIMIZE_RATIO, prior_estimator=prior, fallback=sk.MeanRisk(prior_estimator=prior)
        ),
        "inverse_volatility": sk.InverseVolatility(prior_estimator=prior),
        "equal": sk.EqualWeighted(),
    }


def _ours(prices: pd.DataFrame, strategy: pc.Strategy) -> pc.Result:
    result = pc.backtest(prices, strategy, baselines=False)
    result.equity  # noqa: B018  (made when first asked for)
    return result


def _theirs(prices: pd.DataFrame, optimiser: Any) -> np.ndarray:
    returns = prices.pct_change().iloc[1:]
    folds = WalkForward(test_size=EVERY, train_size=LOOKBACK, reduce_test=True)
    return np.array([fold.weights for fold in cross_val_predict(optimiser, returns, cv=folds)])
