"""Calling a user's own step on a copy of the past, and checking what it returns."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from portclust._util.arrays import Floats, Ints
from portclust.clustering.matrices import checked
from portclust.errors import PortclustError, StepError
from portclust.market.panel import Panel
from portclust.settings.steps import resolve, step_name


def past_returns(panel: Panel, last: int, count: int, columns: Ints) -> pd.DataFrame:
    dates = panel.dates[last - count + 1 : last + 1].copy(deep=True)
    return pd.DataFrame(panel.returns(last, count, columns), dates, panel.tickers[columns])


def own_distance(step: Any, returns: pd.DataFrame) -> Floats:
    def check(answer: Any) -> Floats:
        from scipy.spatial.distance import squareform

        if np.ndim(answer) == 1:
            answer = squareform(answer)
        checked(square := _square(answer, returns))
        upper = np.abs(np.triu(square, 1))
        return upper + upper.T

    return _run("distance", step, returns, {}, lambda fitted: fitted.distance_, check)


def own_covariance(step: Any, returns: pd.DataFrame) -> Floats:
    def check(answer: Any) -> Floats:
        square = _square(answer, returns)
        scale = np.abs(square).max()
        if np.abs(square - square.T).max() > 1e-8 * scale:
            raise ValueError("the matrix is not symmetric")
        if np.linalg.eigvalsh(square)[0] < -1e-8 * scale:
            raise ValueError("the matrix is not positive semidefinite")
        return (square + square.T) / 2

    return _run("covariance", step, returns, {}, lambda fitted: fitted.covariance_, check)


def own_selection(step: Any, returns: pd.DataFrame, **offered: Any) -> Ints:
    def check(answer: Any) -> Ints:
        if isinstance(answer, pd.Series) and answer.dtype == bool:
            answer = answer.index[answer]
        chosen = np.array(list(answer))
        tickers = returns.columns[chosen] if chosen.dtype == bool else pd.Index(chosen.tolist())
        if len(unknown := tickers.difference(returns.columns)):
            raise ValueError(f"{unknown[0]!r} is not an eligible ticker")
        return np.flatnonzero(returns.columns.isin(tickers))

    return _run("selection", step, returns, offered, lambda fitted: fitted.get_support(), check)


def own_weights(step: Any, returns: pd.DataFrame, **offered: Any) -> Floats:
    def check(answer: Any) -> Floats:
        if isinstance(answer, dict | pd.Series):
            answer = pd.Series(answer)
            if len(unknown := answer.index.difference(returns.columns)):
                raise ValueError(f"{unknown[0]!r} is not one of the picks")
            answer = answer.reindex(returns.columns, fill_value=0.0)
        weights = np.array(answer, np.float64)
        if weights.shape != returns.shape[1:] or not np.isfinite(weights).all():
            raise ValueError(f"expected {returns.shape[1]} finite weights")
        if weights.min() < -1e-6 or abs(weights.sum() - 1) > 1e-4:
            raise ValueError(
                "weights must be long only and sum to 1, but the least is "
                f"{weights.min():.4g} and the sum {weights.sum():.4g}"
            )
        return weights.clip(0)

    return _run("weights", step, returns, offered, lambda fitted: fitted.weights_, check)


def own_exposure(step: Any, market: pd.Series) -> float:
    def check(answer: Any) -> float:
        if not 0 <= float(answer) <= 1:
            raise ValueError(f"exposure must be from 0 to 1, not {answer}")
        return float(answer)

    return _run("gate", step, market, {}, lambda fitted: fitted.exposure_, check)


def _square(answer: Any, returns: pd.DataFrame) -> Floats:
    if isinstance(answer, pd.DataFrame) and answer.columns.isin(returns.columns).all():
        answer = answer.loc[returns.columns, returns.columns]
    square, n = np.array(answer, np.float64, order="C"), returns.shape[1]
    if square.shape != (n, n) or not np.isfinite(square).all():
        raise ValueError(f"expected a finite {n} x {n} matrix")
    return square


def _run(
    role: str,
    step: Any,
    past: pd.DataFrame | pd.Series,
    offered: dict[str, Any],
    read: Callable[[Any], Any],
    check: Callable[[Any], Any],
) -> Any:
    """Fit a copy of an estimator, or call a function with those offered values that it names."""
    try:
        target = resolve(step)
        if hasattr(target, "fit"):
            from sklearn.base import clone

            estimator = clone(target, safe=False)
            estimator.fit(past.copy())
            return check(read(estimator))
        named = inspect.signature(target).parameters
        return check(target(past.copy(), **{k: v for k, v in offered.items() if k in named}))
    except Exception as error:
        kind = "" if isinstance(error, PortclustError) else f"{type(error).__name__}: "
        raise StepError(
            f"The {role} step {step_name(step)} failed on the data up to "
            f"{past.index[-1]:%Y-%m-%d}. {kind}{error}"
        ) from error
