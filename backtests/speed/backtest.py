"""`pc.backtest` beside the plain script, both in this process and warm."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

import portclust as pc
from backtests.reference import reference
from backtests.speed.inputs import DOW, LARGE, made_up, plain_prices, script, script_on
from backtests.speed.timing import Row, best_of, python

BESIDE, ONE_TRANCHE = "The plain script", "The plain script, one tranche"


def same_job(prices: pd.DataFrame, strategy: pc.Strategy | None = None) -> pd.DataFrame:
    """The script gives equity and weights, so both are asked for."""
    result = pc.backtest(prices, strategy)
    assert len(result.weights)
    return result.equity


def summary(prices: pd.DataFrame, strategy: pc.Strategy | None = None) -> pd.DataFrame:
    return pc.backtest(prices, strategy).summary


def rows() -> Iterator[Row]:
    peak = python(
        "-c", f"import portclust as pc; pc.backtest({str(reference(LARGE))!r}).weights"
    ).gigabytes
    for name, work, memory in ((DOW, "the Dow", None), (LARGE, "507 stocks x 34 years", peak)):
        prices, (theirs, expected) = plain_prices(name), script_on(name)
        ours, equity = best_of(partial(same_job, prices), 7)
        np.testing.assert_allclose(equity, expected, rtol=1e-4)
        yield Row(f"`pc.backtest`, {work}", BESIDE, ours, theirs, memory)
    steady = pc.Strategy.preset("steady")
    ours = best_of(partial(same_job, prices, steady), 3)[0]
    yield Row("The same, `steady` with its baselines", ONE_TRANCHE, ours, theirs)

    for stocks, years in ((36, 22), (450, 17)):
        recent = prices.iloc[-252 * years :]
        recent = recent[recent.count().nlargest(stocks).index.sort_values()]
        theirs = best_of(partial(script()["backtest"], recent), 1)[0]
        ours = best_of(partial(summary, recent), 7)[0]
        yield Row(f"`pc.backtest().summary`, {stocks} stocks x {years} years", BESIDE, ours, theirs)
    ours = best_of(partial(summary, recent, steady), 3)[0]
    yield Row("The same, `steady` with its baselines", ONE_TRANCHE, ours, theirs)

    twins = pd.concat([made_up(60, 2520).add_suffix(copy) for copy in "abcde"], axis=1)
    for work, prices, compared in (
        ("one strong factor, 300 stocks x 10 years", made_up(300, 2520, 3, 0), slice(None)),
        ("60 stocks five times over", twins, ["equal-weight"]),
        ("30 stocks x 30,000 rows", made_up(30, 30_000), slice(None)),
    ):
        theirs, (expected, _) = best_of(partial(script()["backtest"], prices), 1)
        ours, equity = best_of(partial(same_job, prices), 3)
        # Among exact duplicates, rounding settles the script's ties, so its picks may differ.
        np.testing.assert_allclose(equity.loc[:, compared], expected.loc[:, compared], rtol=1e-4)
        yield Row(f"`pc.backtest`, {work}", BESIDE, ours, theirs)
