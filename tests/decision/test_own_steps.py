import runpy
from pathlib import Path

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist
from skfolio import distance, moments, optimization
from sklearn.covariance import OAS, LedoitWolf, ShrunkCovariance

import portclust as pc

PRICES = pc.sample_prices().loc["2018-01":"2019-06"]
RETURNS = PRICES.pct_change()
EXAMPLE = Path(__file__).parents[2] / "strategies/own_steps.toml"


def run(**settings):
    return pc.backtest(PRICES, pc.Strategy(**settings), baselines=False)


def window(day):
    return RETURNS.loc[:day].iloc[-253:-1]


def reversed_frame(returns):
    """Labels count, not positions."""
    return np.sqrt(2 * (1 - np.log1p(returns).iloc[:, ::-1].corr()))


@pytest.mark.parametrize(
    ("setting", "own", "built_in"),
    [
        ("distance", reversed_frame, "pearson"),
        (
            "distance",
            lambda returns: np.sqrt(2 * pdist(np.log1p(returns).T, "correlation")),
            "pearson",
        ),
        ("distance", distance.SpearmanDistance(), "spearman"),
        ("selection", pc.DistantClusterSelector(log=True), "distant"),
        ("selection", lambda r, count: np.log1p(r).std().nsmallest(count).index, "low_volatility"),
        ("selection", lambda r: np.log1p(r).std().rank() <= 5, "low_volatility"),
        ("covariance", OAS(), "oas"),
        ("covariance", LedoitWolf, "ledoit_wolf"),
        ("covariance", "sklearn.covariance:OAS", "oas"),
        ("covariance", ShrunkCovariance(shrinkage=0), "sample"),
        ("covariance", moments.EmpiricalCovariance(), "sample"),
        ("covariance", lambda returns: returns.cov(), "sample"),
        ("weights", lambda returns: dict.fromkeys(returns, 0.2), "equal"),
        ("weights", optimization.EqualWeighted(), "equal"),
        ("gate", lambda market: 1, False),
    ],
)
def test_a_step_that_does_a_built_in_ones_work_gives_its_targets(setting, own, built_in):
    ours, theirs = (run(stickiness=0, **{setting: step}).targets() for step in (own, built_in))
    pd.testing.assert_frame_equal(ours, theirs, atol=1e-9)


@pytest.mark.parametrize(
    "name",
    ["HierarchicalRiskParity", "HierarchicalEqualRiskContribution", "NestedClustersOptimization"],
)
def test_a_skfolio_optimiser_is_a_weights_step(name):
    result = run(weights=f"skfolio.optimization:{name}", picks=8, max_weight=1, gate=False)
    for day, picks in result.clusters.query("picked").groupby("date")["ticker"]:
        theirs = getattr(optimization, name)().fit(window(day)[list(picks)]).weights_
        np.testing.assert_allclose(result.targets().loc[day, list(picks)], theirs, atol=1e-6)


def test_each_step_sees_the_past_and_what_it_asks_for():
    seen = {}

    def selection(returns, count, previous):
        seen["selection"] = returns, count, previous
        return ["PG", "KO", "GE", "HD"]

    def weights(returns, covariance, min_weight, max_weight):
        seen["weights"] = returns, covariance, min_weight, max_weight
        return pd.Series({"PG": 0.5, "KO": 0.3, "GE": 0.2})

    def gate(market):
        seen["gate"] = market
        return 0.5

    targets = run(selection=selection, weights=weights, gate=gate, covariance="sample").targets()
    past, picks = window(targets.index[-1]), ["GE", "HD", "KO", "PG"]
    pd.testing.assert_frame_equal(seen["selection"][0], past, check_names=False)
    assert seen["selection"][1:] == (5, picks)
    np.testing.assert_allclose(seen["weights"][0], past[picks])
    np.testing.assert_allclose(seen["weights"][1], past[picks].cov())
    assert seen["weights"][2:] == (0, 1)
    assert seen["gate"].index[-1] == past.index[-1]
    assert targets.iloc[-1][picks].tolist() == pytest.approx([0.1, 0, 0.15, 0.25])


def test_a_step_can_change_neither_the_run_nor_its_estimator():
    def scribbling(returns, covariance):
        returns.iloc[:] = covariance.iloc[:] = 0.0
        return np.full(5, 0.2)

    estimator = OAS()
    ours = run(weights=scribbling, covariance=estimator, volatility_target=0.1)
    theirs = run(weights="equal", covariance="oas", volatility_target=0.1)
    pd.testing.assert_frame_equal(ours.equity, theirs.equity)
    assert not hasattr(estimator, "covariance_")


def test_weights_that_break_the_limits_are_moved_and_counted():
    result = run(weights=lambda returns: [0.6, 0.1, 0.1, 0.1, 0.1], max_weight=0.4, gate=False)
    np.testing.assert_allclose(result.weights["weight"][:5], [0.4, 0.15, 0.15, 0.15, 0.15])
    assert result.summary["fallbacks"].item() == len(result.targets())


def test_picking_nothing_is_holding_cash():
    assert (run(selection=lambda returns: []).equity == 100_000).all(axis=None)


@pytest.mark.parametrize(
    ("setting", "step", "message"),
    [
        ("distance", lambda returns: returns.corr().abs(), "zero diagonal"),
        ("distance", lambda returns: np.zeros((3, 3)), "20 x 20"),
        ("selection", lambda returns: ["KO", "NOPE"], "'NOPE' is not an eligible ticker"),
        ("covariance", lambda returns: -returns.cov(), "not positive semidefinite"),
        ("covariance", lambda returns: np.triu(returns.cov()), "not symmetric"),
        ("weights", lambda returns: np.ones(5), "the sum 5"),
        ("weights", lambda returns: [2, -1, 0, 0, 0], "long only"),
        ("weights", lambda returns: np.full(5, np.nan), "5 finite weights"),
        ("weights", lambda returns: {"NOPE": 1}, "not one of the picks"),
        ("constraints", lambda w: [w >= 0, cp.norm(w) >= 0.3], "2 of 2 is not convex .*DCP"),
        ("constraints", lambda w: [w <= cp.Variable(5, boolean=True)], "integer or boolean"),
        ("constraints", lambda w: [True], "of type bool"),
        ("constraints", lambda w: [w @ np.full(5, np.nan) <= 1], "(missing value|NaN)"),
        ("constraints", lambda w: [w <= cp.Parameter()], "missing value"),
        ("constraints", lambda w: 1, "not iterable"),
        ("gate", lambda market: 1.5, "from 0 to 1"),
        ("gate", lambda market: np.nan, "from 0 to 1"),
        ("gate", lambda market: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_a_bad_answer_names_the_step_and_the_date(setting, step, message):
    with pytest.raises(pc.StepError, match=f"The {setting} step lambda .* 2019-01-31.*{message}"):
        run(**{setting: step})


def test_the_example_file_names_the_functions_beside_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    named, module = pc.Strategy.from_toml(EXAMPLE), runpy.run_path(str(EXAMPLE.with_suffix(".py")))
    steps = ("distance", "selection", "weights", "gate")
    references = {s: getattr(named, s) for s in steps if ":" in getattr(named, s)}
    given = named.replace(**{s: module[name.split(":")[-1]] for s, name in references.items()})
    ours, theirs = pc.backtest(PRICES, named), pc.backtest(PRICES, given)
    pd.testing.assert_frame_equal(ours.equity, theirs.equity)
    assert len(references) == 4
    assert not ours.summary["fallbacks"].any()
