import importlib
import sys

import numpy as np
import pytest
from scipy.cluster.hierarchy import leaves_list
from scipy.spatial.distance import pdist, squareform
from skfolio import optimization as sk
from skfolio.model_selection import CombinatorialPurgedCV, WalkForward, cross_val_predict
from skfolio.moments import LedoitWolf
from skfolio.prior import EmpiricalPrior
from skfolio.seriation import HierarchicalSeriation
from sklearn import config_context
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import portclust as pc
from portclust.plugins.skfolio import HausdorffTree, StrategyOptimizer
from tests.markets import signal

PRICES = pc.sample_prices().loc["2007":"2009"]
RETURNS = PRICES.pct_change().iloc[1:]
TREE = pc.linkage(pc.correlation_distance(RETURNS))


def test_a_missing_skfolio_is_explained(monkeypatch):
    monkeypatch.setitem(sys.modules, "skfolio.cluster", None)
    monkeypatch.delitem(sys.modules, "portclust.plugins.skfolio")
    with pytest.raises(ImportError, match=r"portclust\[skfolio\]"):
        importlib.import_module("portclust.plugins.skfolio")


def test_a_tree_that_steps_back_is_cut_by_merge_order():
    matrix = squareform(pdist([[3, 0], [9, 5], [2, 7], [5, 0]]))
    assert HausdorffTree(2).fit(matrix).labels_.tolist() == [0, 1, 1, 0]
    assert HausdorffTree(9).fit(matrix).n_clusters_ == 4
    automatic = HausdorffTree().fit(matrix)
    assert automatic.n_clusters_ == len(set(automatic.labels_)) > 1


@pytest.mark.filterwarnings("error")
def test_hrp_follows_the_hausdorff_tree():
    seriation = HierarchicalSeriation(
        hierarchical_clustering_estimator=HausdorffTree(), optimal_ordering=False
    )
    fitted = sk.HierarchicalRiskParity(seriation_estimator=seriation).fit(RETURNS)
    np.testing.assert_array_equal(fitted.seriation_estimator_.ordering_, leaves_list(TREE))


@pytest.mark.parametrize("count", [2, 7, 13])
def test_herc_and_nco_use_the_hausdorff_clusters(count):
    labels = pc.cut(TREE, count)
    herc = sk.HierarchicalEqualRiskContribution(
        hierarchical_clustering_estimator=HausdorffTree(count)
    ).fit(RETURNS)
    scaled = herc.weights_ * RETURNS.var()  # Within a cluster, weights are as 1 / variance.
    np.testing.assert_allclose(scaled, scaled.groupby(labels).transform("first"))

    equal = {"inner_estimator": sk.EqualWeighted(), "outer_estimator": sk.EqualWeighted()}
    for clusterer in (HausdorffTree(count), pc.HausdorffClustering(count, metric="precomputed")):
        nco = sk.NestedClustersOptimization(clustering_estimator=clusterer, **equal).fit(RETURNS)
        np.testing.assert_allclose(nco.weights_, 1 / count / np.bincount(labels)[labels])


def test_the_selector_leads_a_pipeline():
    pipeline = make_pipeline(pc.DistantClusterSelector(log=True), sk.EqualWeighted())
    with config_context(transform_output="pandas"):
        folds = cross_val_predict(pipeline, RETURNS, cv=WalkForward(63, 252, reduce_test=True))
    strategy = pc.Strategy(rebalance=63, stickiness=0)
    weights = pc.backtest(PRICES, strategy.replace(weights="equal"), baselines=False).weights
    assert [list(fold.assets) for fold in folds] == weights.groupby("date")["ticker"].agg(
        list
    ).tolist()


@pytest.mark.parametrize("expanding", [True, False])
def test_the_optimizer_gives_the_backtests_weights(expanding):
    """A rolling window holds no earlier trade day, and too few weeks for the same gate."""
    strategy = pc.Strategy(rebalance=42, max_turnover=0.3)
    folds = WalkForward(42, 252, expand_train=expanding, reduce_test=True)
    if not expanding:
        strategy = strategy.replace(gate=False)
    theirs = cross_val_predict(StrategyOptimizer(strategy), RETURNS.iloc[:, ::-1], cv=folds)
    if not expanding:
        strategy = strategy.replace(stickiness=0, max_turnover=None)
    ours = pc.backtest(PRICES, strategy, baselines=False).targets()
    np.testing.assert_allclose([fold.weights[::-1] for fold in theirs], ours, atol=1e-6)
    assert ours.sum(axis=1).min() == pytest.approx(0.5 if expanding else 1)


def test_the_optimizer_takes_late_listings_and_the_accounts_keywords():
    prices, market = PRICES.copy(), pc.sample_prices()["GE"]
    prices.iloc[:300, :2] = prices.iloc[:600, 2:9] = np.nan
    fitted = StrategyOptimizer(account={"market": market}).fit(prices.pct_change().iloc[1:])
    expected = pc.next_weights(prices, market=market)
    weights = expected.weights.reindex(prices.columns, fill_value=0)
    np.testing.assert_allclose(fitted.weights_, weights, atol=1e-9)
    assert (fitted.regime_, fitted.exposure_) == (expected.regime, expected.exposure)


def test_the_optimizer_takes_an_account_with_data_screens_tranches_and_shorts():
    strategy = pc.Strategy(
        keep_highest={"alpha": 12}, representative="alpha", tranches=2, rebalance=42, max_short=0.3
    )
    account = pc.Account(data={"alpha": signal(PRICES)})
    folds = WalkForward(21, 252, expand_train=True)
    optimizer = StrategyOptimizer(strategy, account=account)
    theirs = cross_val_predict(optimizer, RETURNS[:"2008-09"], cv=folds)
    ours = pc.backtest(PRICES, strategy, account=account, baselines=False).targets()
    np.testing.assert_allclose([fold.weights for fold in theirs], ours[: len(theirs)], atol=1e-6)


def test_an_optimizer_as_the_weights_step_limits_its_trades_and_not_its_positions():
    strategy = pc.Strategy(picks="all", weights=sk.MeanRisk(max_turnover=0.05), gate=False)
    targets = pc.backtest(PRICES[:"2008"], strategy, baselines=False).targets()
    eves = PRICES.shift().loc[targets.index]
    drifted = (targets / PRICES.loc[targets.index]).shift() * eves
    trades = (targets - drifted.div(drifted.sum(axis=1), axis=0)).abs()
    assert trades.max(axis=None) == pytest.approx(0.05, abs=1e-5)
    assert targets.max(axis=1).min() > 0.15


def test_settings_are_parameters_that_a_search_can_vary():
    strategy = pc.Strategy(gate=False)
    optimizer = StrategyOptimizer(strategy).set_params(strategy__picks=3, account__exclude="GE")
    assert (optimizer.get_params()["strategy__picks"], strategy.picks) == (3, None)
    assert not optimizer.strategy.gate and optimizer.account == pc.Account(exclude="GE")
    with pytest.raises(pc.SettingsError, match="Did you mean 'picks'"):
        optimizer.set_params(strategy__pick=3)

    grid = {"strategy__picks": [3, 8], "strategy__weights": ["equal"]}
    search = GridSearchCV(StrategyOptimizer(), grid, cv=WalkForward(200, 300), error_score="raise")
    search.fit(RETURNS)
    assert len(set(search.cv_results_["mean_test_score"])) == 2
    held = np.count_nonzero(search.best_estimator_.weights_)
    assert held == search.best_params_["strategy__picks"]


@pytest.mark.filterwarnings("error")
def test_purged_folds_are_joined_end_to_end():
    strategy = pc.Strategy(picks="all", gate=False, lookback=300)
    folds = CombinatorialPurgedCV(4, 2, purged_size=5)
    paths = cross_val_predict(StrategyOptimizer(strategy), RETURNS, cv=folds)
    found = [fold.weights for path in paths for fold in path]
    prior = EmpiricalPrior(covariance_estimator=LedoitWolf())
    for train, _ in folds.split(RETURNS):
        expected = sk.MeanRisk(prior_estimator=prior).fit(RETURNS.iloc[train].tail(300)).weights_
        assert np.abs(found - expected).max(axis=1).min() < 1e-3


def test_the_optimizer_takes_either_place_in_a_stack():
    inner = [("ours", StrategyOptimizer()), ("equal", sk.EqualWeighted())]
    final = StrategyOptimizer(pc.Strategy(picks="all", weights="equal", gate=False))
    stack = sk.StackingOptimization(inner, final, cv=3).fit(RETURNS)
    alone = StrategyOptimizer().fit(RETURNS).weights_
    np.testing.assert_allclose(stack.weights_, (alone + 1 / 20) / 2)


def test_a_dated_table_needs_the_true_dates():
    optimizer = StrategyOptimizer(account={"market": PRICES["GE"]})
    with pytest.raises(pc.DataError, match="With market, the strategy needs dates"):
        optimizer.fit(RETURNS.to_numpy())
    with pytest.raises(pc.DataError, match=r"skip from 2007-12-31 to 2008-03-03.* market"):
        optimizer.fit(RETURNS.drop(RETURNS.loc["2008-01":"2008-02"].index))


def test_drifting_folds_give_the_backtests_equity_with_the_gates_cash():
    strategy = pc.Strategy(rebalance=42)
    optimizer = StrategyOptimizer(strategy, portfolio_params={"weight_drift": True})
    folds = WalkForward(42, 252, expand_train=True, reduce_test=True)
    # skfolio buys at the close before a fold, and we buy at its first. Make those the same.
    prices, days = PRICES.copy(), PRICES.index[253::42]
    prices.loc[days] = PRICES.shift().loc[days]
    theirs = cross_val_predict(optimizer, prices.pct_change().iloc[1:], cv=folds)
    ours = pc.backtest(prices, strategy, cost_bps=0, baselines=False).equity["hausdorff"]
    np.testing.assert_allclose(theirs.returns, ours.pct_change().iloc[1:], atol=1e-9)


def test_periods_and_text_are_dates_too():
    monthly = pc.sample_prices()["2012":].resample("ME").last().pct_change().iloc[1:]
    optimizer = StrategyOptimizer(pc.Strategy(lookback=36, gate=False))
    expected = optimizer.fit(monthly).weights_
    for dates in (monthly.index.to_period(), monthly.index.astype(str), monthly.index.date):
        np.testing.assert_array_equal(optimizer.fit(monthly.set_axis(dates)).weights_, expected)
