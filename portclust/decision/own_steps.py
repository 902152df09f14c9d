"""Calling a user's own step on a copy of the past, and checking what it returns."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from portclust._util.arrays import Floats, Ints
from portclust.clustering.matrices import checked
from portclust.decision.needs import parameters_of
from portclust.decision.state import Weights
from portclust.errors import PortclustError, StepError
from portclust.market.view import View
from portclust.settings.steps import resolve, step_name

Offers = Mapping[str, Callable[[], Any]]  # what a function gets by naming it, made on demand


class Situation(NamedTuple):
    """What a rebalance has worked out before its steps run."""

    view: View
    pool: Ints
    labels: Ints | None
    previous: Ints
    held: Weights

    def offers(self, columns: Ints) -> dict[str, Callable[[], Any]]:
        tickers = self.view.panel.tickers

        def clusters() -> pd.Series:
            return pd.Series(self.labels, tickers[self.pool]).reindex(tickers[columns])

        return {
            "data": lambda: self.view.data(columns),
            "clusters": clusters,
            "holdings": lambda: pd.Series(self.held.values.copy(), tickers[self.held.columns]),
            "previous": lambda: tickers[np.intersect1d(self.previous, columns)].tolist(),
        }


def own_distance(step: Any, view: View, columns: Ints) -> Floats:
    from scipy.spatial.distance import squareform

    returns = view.frame(columns)
    with _blamed("distance", step, view):
        answer = _call(step, returns, {"data": lambda: view.data(columns)}, "distance_")
        square = _square(squareform(answer) if np.ndim(answer) == 1 else answer, view, columns)
        checked(square)
    upper = np.abs(np.triu(square, 1))
    return upper + upper.T


def own_selection(step: Any, now: Situation, count: int) -> Ints:
    """The positions of the picks in the pool."""
    pool = now.view.panel.tickers[now.pool]
    with _blamed("selection", step, now.view):
        offers = now.offers(now.pool) | {"count": lambda: count}
        answer = _call(step, now.view.frame(now.pool), offers, "get_support")
        if isinstance(answer, pd.Series) and answer.dtype == bool:
            answer = answer.index[answer]
        chosen = np.array(list(answer))
        tickers = pool[chosen] if chosen.dtype == bool else pd.Index(chosen.tolist())
        if len(unknown := tickers.difference(pool)):
            raise ValueError(f"{unknown[0]!r} is not an eligible ticker")
    return np.flatnonzero(pool.isin(tickers))


def own_scores(step: Any, now: Situation) -> Floats:
    """A score for each stock of the pool, or NaN."""
    pool = now.view.panel.tickers[now.pool]
    with _blamed("representative", step, now.view):
        answer = _call(step, now.view.frame(now.pool), now.offers(now.pool), "scores_")
        if isinstance(answer, dict | pd.Series):
            answer = pd.Series(answer).reindex(pool)
        if np.shape(answer) != pool.shape:
            raise ValueError(f"expected a score for each of the {len(pool)} stocks")
        return np.array(answer, np.float64)


def own_covariance(step: Any, now: Situation, columns: Ints, returns: Floats) -> Floats:
    frame = now.view.frame(columns)
    frame[:] = returns  # For tracking, these are in excess of the benchmark's.
    with _blamed("covariance", step, now.view):
        square = _square(_call(step, frame, now.offers(columns), "covariance_"), now.view, columns)
        scale = np.abs(square).max()
        if np.abs(square - square.T).max() > 1e-8 * scale:
            raise ValueError("the matrix is not symmetric")
        if np.linalg.eigvalsh(square)[0] < -1e-8 * scale:
            raise ValueError("the matrix is not positive semidefinite")
    return (square + square.T) / 2


def own_weights(step: Any, now: Situation, picks: Ints, offers: Offers, short: bool) -> Floats:
    tickers = now.view.panel.tickers[picks]
    with _blamed("weights", step, now.view):
        estimator = _told_holdings(resolve(step), now.held.of(picks))
        answer = _call(
            estimator, now.view.frame(picks), {**now.offers(picks), **offers}, "weights_"
        )
        if isinstance(answer, dict | pd.Series):
            answer = pd.Series(answer)
            if len(unknown := answer.index.difference(tickers)):
                raise ValueError(f"{unknown[0]!r} is not one of the picks")
            answer = answer.reindex(tickers, fill_value=0.0)
        weights = np.array(answer, np.float64)
        if weights.shape != picks.shape or not np.isfinite(weights).all():
            raise ValueError(f"expected {len(picks)} finite weights")
        if (weights.min() < -1e-6 and not short) or abs(weights.sum() - 1) > 1e-4:
            raise ValueError(
                "weights must sum to 1, and be long only without max_short, but the least is "
                f"{weights.min():.4g} and the sum {weights.sum():.4g}"
            )
    return weights if short else weights.clip(0)


def own_constraints(
    step: Any, now: Situation, picks: Ints, offers: Offers, weights: Any
) -> list[Any]:
    """`weights` is the picks' cvxpy Variable."""
    import cvxpy as cp

    tickers = now.view.panel.tickers[picks].tolist()
    offers = {**now.offers(picks), **offers, "returns": lambda: now.view.frame(picks)}
    # Any name will do for the tickers, if they come second.
    names = ["tickers", *(name for name in parameters_of(step)[1:2] if name not in offers)]
    with _blamed("constraints", step, now.view):
        answer = _call(step, weights, {**offers, **dict.fromkeys(names, lambda: tickers)}, "")
        constraints = [answer] if isinstance(answer, cp.Constraint) else list(answer or ())
        for constraint in constraints:
            if not isinstance(constraint, cp.Constraint):
                raise ValueError(f"expected cvxpy constraints, not {type(constraint).__name__}")
            if not constraint.is_dcp():
                raise ValueError(f"{constraint} is not convex by cvxpy's rules")
    return constraints


def own_exposure(step: Any, view: View, market: pd.Series) -> float:
    listed = np.flatnonzero(view.panel.closes[view.last] > 0)
    with _blamed("gate", step, view):
        answer = _call(step, market.copy(), {"data": lambda: view.data(listed)}, "exposure_")
        if not 0 <= float(answer) <= 1:
            raise ValueError(f"exposure must be from 0 to 1, not {answer}")
    return float(answer)


def minds_holdings(step: Any) -> bool:
    """Whether a weights step is an optimiser that, like skfolio's, takes the previous weights."""
    return hasattr(resolve(step), "previous_weights")


def _told_holdings(step: Any, held: Floats) -> Any:
    """Such an optimiser's turnover is from the picks that are held. A first purchase is none."""
    if not minds_holdings(step):
        return step
    from sklearn.base import clone

    if held.sum() > 0:
        return clone(step).set_params(previous_weights=held / held.sum())
    limited = getattr(step, "max_turnover", None) is not None
    return clone(step).set_params(max_turnover=None) if limited else step


def _square(answer: Any, view: View, columns: Ints) -> Floats:
    tickers, n = view.panel.tickers[columns], len(columns)
    if isinstance(answer, pd.DataFrame) and answer.columns.isin(tickers).all():
        answer = answer.loc[tickers, tickers]
    square = np.array(answer, np.float64, order="C")
    if square.shape != (n, n) or not np.isfinite(square).all():
        raise ValueError(f"expected a finite {n} x {n} matrix")
    return square


def _call(step: Any, first: Any, offers: Offers, fitted: str) -> Any:
    """Call a function with the offers that it names, or fit a copy of an estimator and read it."""
    target = resolve(step)
    if not hasattr(target, "fit"):
        named = parameters_of(target)[1:]
        return target(first, **{name: offers[name]() for name in named if name in offers})
    from sklearn.base import clone

    estimator = clone(target, safe=False)
    estimator.fit(first)
    answer = getattr(estimator, fitted)
    return answer() if callable(answer) else answer


@contextmanager
def _blamed(role: str, step: Any, view: View) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        kind = "" if isinstance(error, PortclustError) else f"{type(error).__name__}: "
        raise StepError(
            f"The {role} step {step_name(step)} failed on the data up to "
            f"{view.panel.date(view.last)}. {kind}{error}"
        ) from error
