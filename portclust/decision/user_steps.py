"""Calling a user's own step on a copy of the past, and checking what it returns."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from portclust._util.arrays import Floats, Ints
from portclust.clustering.matrices import checked
from portclust.decision.context import DecisionContext
from portclust.decision.needs import parameters_of
from portclust.decision.step import Reads
from portclust.errors import PortclustError, StepError
from portclust.market.view import View
from portclust.settings.steps import UserStep, is_user_step, resolve, step_name

Offers = Mapping[str, Callable[[], Any]]  # what a function gets by naming it, made on demand


HOLD = "hold"


class Hold(Exception):
    """Raised for a user's step that returns "hold", to end the rebalance without a trade."""


def reads_of(step: object) -> Reads:
    """What a setting's value reads, which for a user's step follows from what it asks for."""
    if not is_user_step(step):
        return Reads.MARKET
    if "holdings" in parameters_of(step) or _uses_previous_weights(step):
        return Reads.PICKS | Reads.LEDGER
    return Reads.PICKS


def _offers(context: DecisionContext, columns: Ints) -> dict[str, Callable[[], Any]]:
    """What any step of a rebalance can ask for, on the stocks in `columns`."""
    view, tickers = context.view, context.view.panel.tickers

    def clusters() -> pd.Series:
        return pd.Series(context.labels, tickers[context.pool]).reindex(tickers[columns])

    def holdings() -> pd.Series:
        held = context.account.held
        return pd.Series(held.values.copy(), tickers[held.columns])

    return {
        "data": lambda: view.data(columns),
        "clusters": clusters,
        "holdings": holdings,
        "previous": lambda: tickers[np.intersect1d(context.previous, columns)].tolist(),
    }


def _returns(view: View, columns: Ints) -> pd.DataFrame:
    return view.frame(view.returns(columns), columns)


def user_distance(step: UserStep, view: View, columns: Ints) -> Floats:
    """The square matrix of a user's distances between the stocks in `columns`."""
    from scipy.spatial.distance import squareform

    returns = view.frame(view.overlapping_returns(columns), columns)
    with _blamed("distance", step, view):
        answer = _call(step, returns, {"data": lambda: view.data(columns)}, "distance_")
        square = _square(squareform(answer) if np.ndim(answer) == 1 else answer, view, columns)
        checked(square)
    upper = np.abs(np.triu(square, 1))
    return upper + upper.T


def user_selection(step: UserStep, context: DecisionContext, count: int) -> Ints:
    """The positions in the pool of the stocks that a user's selection picks."""
    pool = context.view.panel.tickers[context.pool]
    with _blamed("selection", step, context.view):
        offers = _offers(context, context.pool) | {"count": lambda: count}
        answer = _call(step, _returns(context.view, context.pool), offers, "get_support")
        _end_if_holding(answer)
        if isinstance(answer, pd.Series) and answer.dtype == bool:
            answer = answer.index[answer]
        chosen = np.array(list(answer))
        tickers = pool[chosen] if chosen.dtype == bool else pd.Index(chosen.tolist())
        if len(unknown := tickers.difference(pool)):
            raise ValueError(f"{unknown[0]!r} is not an eligible ticker")
    return np.flatnonzero(pool.isin(tickers))


def user_scores(step: UserStep, context: DecisionContext) -> Floats:
    """A score for each stock of the pool, or NaN."""
    pool = context.view.panel.tickers[context.pool]
    with _blamed("representative", step, context.view):
        answer = _call(
            step, _returns(context.view, context.pool), _offers(context, context.pool), "scores_"
        )
        if isinstance(answer, dict | pd.Series):
            answer = pd.Series(answer).reindex(pool)
        if np.shape(answer) != pool.shape:
            raise ValueError(f"expected a score for each of the {len(pool)} stocks")
        return np.array(answer, np.float64)


def user_covariance(
    step: UserStep, context: DecisionContext, columns: Ints, returns: Floats
) -> Floats:
    """A user's covariance of the stocks in `columns`, checked to be positive semidefinite."""
    frame = context.view.frame(returns.copy(), columns)  # To track, they are less the benchmark's.
    with _blamed("covariance", step, context.view):
        square = _square(
            _call(step, frame, _offers(context, columns), "covariance_"), context.view, columns
        )
        scale = np.abs(square).max()
        if np.abs(square - square.T).max() > 1e-8 * scale:
            raise ValueError("the matrix is not symmetric")
        if np.linalg.eigvalsh(square)[0] < -1e-8 * scale:
            raise ValueError("the matrix is not positive semidefinite")
    return (square + square.T) / 2


def user_weights(
    step: UserStep, context: DecisionContext, picks: Ints, offers: Offers, short: bool
) -> Floats:
    """A user's weight for each pick. They sum to 1, and are negative only if `short`."""
    tickers = context.view.panel.tickers[picks]
    with _blamed("weights", step, context.view):
        estimator = resolve(step)
        if _uses_previous_weights(estimator):
            estimator = _told_holdings(estimator, context.account.held.of(picks))
        answer = _call(
            estimator,
            _returns(context.view, picks),
            {**_offers(context, picks), **offers},
            "weights_",
        )
        _end_if_holding(answer)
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


def user_constraints(
    step: UserStep, context: DecisionContext, picks: Ints, offers: Offers, weights: Any
) -> list[Any]:
    """A user's cvxpy constraints on `weights`, which is the picks' cvxpy Variable."""
    from portclust.weights.own_constraints import checked_constraints  # cvxpy is slow to import.

    tickers = context.view.panel.tickers[picks].tolist()
    offers = {**_offers(context, picks), **offers, "returns": lambda: _returns(context.view, picks)}
    # Any name will do for the tickers, if they come second.
    names = ["tickers", *(name for name in parameters_of(step)[1:2] if name not in offers)]
    with _blamed("constraints", step, context.view):
        answer = _call(step, weights, {**offers, **dict.fromkeys(names, lambda: tickers)}, "")
        return checked_constraints(answer)


def user_exposure(step: UserStep, view: View, market: pd.Series) -> float:
    """The share of equity, from 0 to 1, that a user's gate allows given the index so far."""
    listed = np.flatnonzero(view.panel.closes[view.last] > 0)
    with _blamed("gate", step, view):
        answer = _call(step, market.copy(), {"data": lambda: view.data(listed)}, "exposure_")
        if not 0 <= float(answer) <= 1:
            raise ValueError(f"exposure must be from 0 to 1, not {answer}")
    return float(answer)


def _uses_previous_weights(step: object) -> bool:
    """Whether a step is an optimiser that, like skfolio's, takes the previous weights."""
    return hasattr(resolve(step), "previous_weights")


def _told_holdings(step: Any, held: Floats) -> Any:
    """Such an optimiser's turnover is from the picks that are held. A first purchase is none."""
    from sklearn.base import clone

    if held.sum() > 0:
        return clone(step).set_params(previous_weights=held / held.sum())
    limited = getattr(step, "max_turnover", None) is not None
    return clone(step).set_params(max_turnover=None) if limited else step


def _end_if_holding(answer: object) -> None:
    if isinstance(answer, str) and answer.lower() == HOLD:
        raise Hold


def _square(answer: Any, view: View, columns: Ints) -> Floats:
    tickers, n = view.panel.tickers[columns], len(columns)
    if isinstance(answer, pd.DataFrame) and answer.columns.isin(tickers).all():
        answer = answer.loc[tickers, tickers]
    square = np.array(answer, np.float64, order="C")
    if square.shape != (n, n) or not np.isfinite(square).all():
        raise ValueError(f"expected a finite {n} x {n} matrix")
    return square


def _call(step: UserStep, first: Any, offers: Offers, fitted: str) -> Any:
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
    except Hold:
        raise
    except Exception as error:
        kind = "" if isinstance(error, PortclustError) else f"{type(error).__name__}: "
        raise StepError(
            f"The {role} step {step_name(step)} failed on the data up to "
            f"{view.panel.date(view.last)}. {kind}{error}"
        ) from error
