"""Each objective walked forward beside skfolio's `cross_val_predict`, and at larger sizes."""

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
from backtests.reference import reference
from backtests.speed.inputs import LARGE, made_up
from backtests.speed.timing import Row, best_of

ROWS, LOOKBACK, EVERY = 5_040, 252, 21
WIDE_ROWS, MOST = 1_260, 0.1
SOLVED = (
    "min_variance", "risk_parity", "mean_variance", "max_sharpe", "max_diversification", "min_cvar",
)  # fmt: skip
TURNOVER = {"turnover_penalty": 0.002, "max_turnover": 0.1}
# skfolio's solver stops sooner than ours: with its own tolerances, weights agree only this well.
AGREEMENT = 5e-3


def rows() -> Iterator[Row]:
    yield from _on_the_sample()
    yield from _on_400_stocks()
    yield from _on_thousands()


def _on_the_sample() -> Iterator[Row]:
    prices = pc.sample_prices().iloc[-ROWS:]
    for objective, peer in _peers().items():
        strategy = _strategy(weights=objective, max_weight=1)
        our_seconds, result = best_of(partial(_ours, prices, strategy), 15)
        their_seconds, theirs = best_of(partial(_theirs, prices, peer), 2)
        _compare(result, theirs, prices)
        work = f"{objective}, 20 stocks, {ROWS:,} rows, every {EVERY} rows"
        yield Row(work, f"skfolio's {type(peer).__name__}", our_seconds, their_seconds)


def _on_400_stocks() -> Iterator[Row]:
    """The runs with turnover stand beside skfolio's without."""
    prices = pd.read_parquet(reference(LARGE)).iloc[-WIDE_ROWS:].dropna(axis=1).iloc[:, :400]
    peers = _peers(max_weights=MOST)
    for objective in SOLVED:
        peer, strategy = peers[objective], _strategy(weights=objective)
        their_seconds, theirs = best_of(partial(_theirs, prices, peer), 1)
        our_seconds, result = best_of(partial(_ours, prices, strategy), 5)
        _compare(result, theirs, prices)
        work = f"{objective}, 400 stocks, {WIDE_ROWS:,} rows, at most {MOST:.0%} each"
        beside = f"skfolio's {type(peer).__name__}"
        yield Row(work, beside, our_seconds, their_seconds)
        for setting, value in TURNOVER.items() if objective == "min_variance" else ():
            our_seconds, _ = best_of(partial(_ours, prices, _strategy(**{setting: value})), 5)
            work = f"The same, `{setting}={value}`"
            yield Row(work, f"{beside}, without", our_seconds, their_seconds)


def _on_thousands() -> Iterator[Row]:
    for objective in SOLVED:
        strategy = _strategy(weights=objective)
        large, small = (
            best_of(partial(_ours, made_up(stocks, LOOKBACK + 10), strategy), 5)[0]
            for stocks in (3000, 750)
        )
        work = f"One {objective} rebalance of 3,000 stocks"
        yield Row(work, "One of 750", large, small)


def _strategy(**settings: Any) -> pc.Strategy:
    usual = {"picks": "all", "max_weight": MOST, "rebalance": EVERY, "gate": False}
    return pc.Strategy(**usual | settings)


def _compare(result: pc.Result, theirs: np.ndarray, prices: pd.DataFrame) -> None:
    ours = result.targets().reindex(columns=prices.columns, fill_value=0)
    fell_back = [note.date for note in result.notes if note.kind == "fallback"]
    plain = ~ours.index.isin(pd.to_datetime(fell_back))
    gaps = np.abs(ours.to_numpy() - theirs)[plain]
    assert plain.mean() > 0.95 and gaps.max() < AGREEMENT, gaps.max()


def _peers(**limits: float) -> dict[str, Any]:
    prior = EmpiricalPrior(covariance_estimator=LedoitWolf())
    goal, shared = sk.ObjectiveFunction, {"prior_estimator": prior, **limits}
    return {
        "min_variance": sk.MeanRisk(**shared),
        "max_diversification": sk.MaximumDiversification(**shared),
        "risk_parity": sk.RiskBudgeting(**shared),
        "min_cvar": sk.MeanRisk(risk_measure=RiskMeasure.CVAR, **shared),
        "mean_variance": sk.MeanRisk(goal.MAXIMIZE_UTILITY, **shared),
        # It fails where no mean is positive, and we fall back. Those dates are not compared.
        "max_sharpe": sk.MeanRisk(goal.MAXIMIZE_RATIO, fallback=sk.MeanRisk(**shared), **shared),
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
