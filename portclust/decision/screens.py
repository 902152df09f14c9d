"""Narrowing the eligible stocks to the pool that the picks come from."""

import math

import numpy as np

from portclust._util.arrays import Bools, Floats, Ints
from portclust.clustering.picks import beyond_cash
from portclust.market.view import View
from portclust.settings.steps import is_own
from portclust.settings.strategy import OBJECTIVES, Strategy


def is_screened(strategy: Strategy) -> bool:
    return bool(strategy.keep_lowest or strategy.keep_highest)


def shuns_cash(strategy: Strategy) -> bool:
    """Whether a built-in step would be drawn to a series for having almost no risk."""
    if strategy.pick_cash_like or is_own(strategy.selection):
        return False
    return strategy.picks != "all" or (
        strategy.weights in OBJECTIVES and strategy.weights != "equal"
    )


def risky(view: View, shun_cash: bool) -> Ints:
    """The positions among the eligible, without those of any that are shunned as cash."""
    if (found := view.memo.get(key := ("risky", shun_cash))) is None:
        found = beyond_cash(view.window.volatility) if shun_cash else np.arange(len(view.eligible))
        view.memo[key] = found
    return found


def standings(view: View, strategy: Strategy, among: Ints, held: Bools) -> dict[str, Floats]:
    """For each screen, each stock's rank over the number kept: at most 1 passes.

    A previous pick's volatility, or its rank in anything else, is better by 1 + `stickiness`.
    """
    found, advantage = {}, 1 + strategy.stickiness * held
    for sign, kept in ((1, strategy.keep_lowest), (-1, strategy.keep_highest)):
        for name, amount in (kept or {}).items():
            values = sign * _values(view, name, among)
            if name == "volatility" and name not in view.panel.data:
                ranks = _ranks(values / advantage**sign)
            else:
                ranks = _ranks(_ranks(values) / advantage)
            count = math.ceil(amount * len(among) - 1e-9) if amount < 1 else amount
            found[f"{'lowest' if sign > 0 else 'highest'} {name}"] = ranks / count
    return found


def screened(view: View, strategy: Strategy, among: Ints, held: Bools, fewest: int) -> Ints:
    """Those of `among` that pass every screen, made up to `fewest` by the nearest misses."""
    worst = np.maximum.reduce(list(standings(view, strategy, among, held).values()))
    passed = worst <= 1
    if np.count_nonzero(passed) < fewest:
        passed = _ranks(worst) <= fewest
    return among[passed]


def _values(view: View, name: str, among: Ints) -> Floats:
    columns = view.eligible[among]
    if name in view.panel.data:
        return view.values(name, columns)
    if name == "volatility":
        return view.window.volatility[among]
    return view.growth(columns) if name == "momentum" else view.volume(columns)


def _ranks(values: Floats) -> Floats:
    """From 1 for the lowest, with ties going to the first. NaN stays NaN, and so never passes."""
    ranks = np.empty(len(values))
    ranks[values.argsort(kind="stable")] = np.arange(1, len(values) + 1)
    return np.where(np.isnan(values), np.nan, ranks)
