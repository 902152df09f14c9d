from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import portclust as pc
from portclust.weights.covariance import estimate

LEAST_RISK = pc.Strategy(selection="least_risk", covariance="factor", picks=4, gate=False)
SECTORS = dict.fromkeys(["JNJ", "KO", "PEP", "PG", "WMT", "MRK", "PFE", "LLY"], "calm")


@pytest.fixture(scope="module")
def prices():
    return pc.sample_prices().loc["2020-06":"2021-12"]


def run(prices, strategy, **account):
    return pc.backtest(prices, strategy, baselines=False, **account)


def picks_by_date(result):
    return {result.panel.dates[row]: set(result.panel.tickers[choice.picks])
            for (row, _), choice in result.run().decided.choices.items()}  # fmt: skip


def test_the_picks_are_the_best_subset_of_the_window(prices):
    twelve = prices.iloc[:, :12]
    for date, picks in picks_by_date(run(twelve, LEAST_RISK.replace(stickiness=0))).items():
        window = twelve[twelve.index < date].pct_change().tail(252)
        matrix = estimate(window.to_numpy().copy(), "factor").matrix
        best = min(combinations(range(12), 4), key=lambda s: matrix[np.ix_(s, s)].sum())
        assert picks == set(twelve.columns[list(best)])


def test_it_keeps_to_screens_and_limits(prices):
    strategy = LEAST_RISK.replace(sector_max={"calm": 0.3}, keep_lowest={"volatility": 0.7})
    targets = run(prices, strategy, sectors=SECTORS).targets()
    assert run(prices, LEAST_RISK).targets()[list(SECTORS)].sum(axis=1).min() > 0.5
    assert targets[list(SECTORS)].sum(axis=1).max() <= 0.3 + 1e-9
    assert not targets[["AMD", "RRC"]].any(axis=None)  # the most volatile


def test_explain_gives_the_best_swap(prices):
    result = run(prices, LEAST_RISK.replace(stickiness=0))
    date, picks = picks_by_date(result).popitem()
    window = prices[prices.index < date].pct_change().tail(252)
    matrix = pd.DataFrame(
        estimate(window.to_numpy().copy(), "factor").matrix, *[prices.columns] * 2
    )

    def volatility(stocks):
        return (252 * matrix.loc[list(stocks), list(stocks)].mean(axis=None)) ** 0.5

    out = min(picks, key=lambda pick: volatility(picks - {pick} | {"AMD"}))
    then = volatility(picks - {out} | {"AMD"})
    said = str(result.explain("AMD", date))
    assert (
        f"{volatility(picks):.2%}. At best, with AMD in place of {out}, it would be {then:.2%}."
        in said
    )
    assert f"in place of {out}" in str(result.explain(out, date))


def test_the_baseline_is_the_strategy_with_that_selection_and_covariance(prices):
    strategy = pc.Strategy(picks=4, gate=False)
    beside = pc.backtest(prices, strategy, baselines="least_risk").equity["least_risk"]
    np.testing.assert_array_equal(beside, run(prices, LEAST_RISK).equity["least_risk"])


@pytest.mark.parametrize("covariance", ["factor", "exponential"])
def test_a_pegged_stock_is_not_taken_for_riskless(covariance):
    returns = np.random.default_rng(0).normal(0, 0.02, (900, 8))
    returns[550:, 0] /= 7  # for longer than the window
    dates = pd.bdate_range("2015-01-01", periods=900)
    pegged = pd.DataFrame(100 * (1 + returns).cumprod(axis=0), dates, list("ABCDEFGH"))
    strategy = pc.Strategy(picks="all", gate=False, covariance=covariance)
    weights = run(pegged, strategy, start=dates[850]).targets()["A"]
    unguarded = run(pegged, strategy.replace(covariance="sample"), start=dates[850]).targets()["A"]
    assert weights.max() < 0.35 < 0.8 < unguarded.min()
