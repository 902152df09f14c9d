import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import portclust as pc

PRICES = pc.sample_prices().loc["2015":"2020"]
RETURNS = PRICES.pct_change().iloc[1:]
MARKET = pc.sample_prices()["JPM"]


@parametrize_with_checks([pc.HausdorffClustering(), pc.DistantClusterSelector(), pc.RegimeKMeans()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_a_tree_that_steps_back_is_cut_by_merge_order():
    fitted = pc.HausdorffClustering(2).fit([[3, 0], [9, 5], [2, 7], [5, 0]])
    assert fitted.labels_.tolist() == [0, 1, 1, 0]
    np.testing.assert_allclose(fitted.linkage_matrix_[:, 2] ** 2, [4, 53, 50])


def test_series_can_be_rows_or_a_distance_matrix():
    matrix = pc.correlation_distance(RETURNS)
    expected = pc.cut(pc.linkage(matrix), 6)
    for metric, X in (("pearson", RETURNS.T), ("correlation", RETURNS.T), ("precomputed", matrix)):
        labels = pc.HausdorffClustering(6, metric=metric).fit_predict(X)
        np.testing.assert_array_equal(labels, expected)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"picks": 4, "clusters": "auto", "linkage": "ward", "representative": "medoid"},
        {"distance": "residual", "representative": "momentum", "stickiness": 0.3},
    ],
)
def test_the_selector_makes_the_backtests_picks(settings):
    result = pc.backtest(PRICES, pc.Strategy(**settings), baselines=False)
    previous = []
    for day, picks in result.clusters.query("picked").groupby("date")["ticker"]:
        selector = pc.DistantClusterSelector(previous=pd.Series(previous), log=True, **settings)
        window = RETURNS.loc[:day].iloc[-253:-1, ::-1]
        previous = sorted(selector.fit(window).get_feature_names_out())
        assert previous == list(picks)


def test_the_selector_skips_constant_columns_and_refuses_bad_input():
    fitted = pc.DistantClusterSelector("all").fit(RETURNS.assign(AMD=0.0))
    assert list(fitted.get_feature_names_out()) == list(RETURNS.columns.drop("AMD"))
    with pytest.raises(pc.SettingsError, match="Did you mean 'ward'"):
        pc.DistantClusterSelector(linkage="wart").fit(RETURNS)
    with pytest.raises(pc.DataError, match="simple returns"):
        pc.DistantClusterSelector(log=True).fit(100 * RETURNS)


@pytest.mark.parametrize(("features", "penalty"), [("returns", 0), ("returns", 1), ("risk", 10)])
def test_the_last_label_is_the_gates(features, penalty):
    strategy = pc.Strategy(regime_features=features, jump_penalty=penalty)
    regimes = pc.backtest(PRICES, strategy, market=MARKET, baselines=False).regimes
    model = pc.RegimeKMeans(penalty, features=features)
    points = model.points(MARKET)
    for day, expected in zip(regimes["date"], regimes["class"], strict=True):
        past = points.loc[: day - pd.Timedelta(days=day.day_of_week + 1)]
        assert model.fit(past).state_names_[model.labels_[-1]] == expected
        assert model.predict(past)[-1] == model.labels_[-1]
    assert regimes["class"].nunique() > 1


def test_a_prediction_reads_no_later_point():
    model = pc.RegimeKMeans(10, features="risk")
    points = model.points(MARKET)
    labels = model.fit(points).predict(points)
    hindsight = np.flatnonzero(labels != model.labels_)
    assert len(hindsight)
    for t in hindsight[:20]:
        assert model.predict(points.iloc[: t + 1])[-1] == labels[t]


def test_too_few_points_are_warming_up():
    model = pc.RegimeKMeans()
    assert model.fit(model.points(MARKET).iloc[:25]).state_names_.tolist() == ["warming_up"]
