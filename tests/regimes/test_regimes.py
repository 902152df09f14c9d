import numpy as np
import pandas as pd
import pytest
from jumpmodels.jump import JumpModel
from sklearn.cluster import KMeans

import portclust as pc
from portclust.regimes.features import return_points, risk_points, week_ends
from portclust.regimes.jumps import fit_states, online_states
from portclust.regimes.model import CLASSES, fit_expanding, fit_regimes, quadrant_seeds


@pytest.fixture(scope="module")
def market():
    return (1 + pc.sample_prices().pct_change().mean(axis=1).fillna(0)).cumprod()


@pytest.fixture(scope="module")
def weekly(market):
    """Points by week, for each kind of features."""
    return {kind: pc.RegimeKMeans(features=kind).points(market) for kind in ("returns", "risk")}


def test_weeks_run_from_monday_to_sunday():
    days = pd.to_datetime(["2024-01-04", "2024-01-07", "2024-01-08", "2024-01-12", "2024-01-24"])
    assert week_ends(days.to_numpy().astype("datetime64[D]").astype(int)).tolist() == [1, 3, 4]


def test_a_point_is_this_weeks_return_and_then_earlier_ones():
    closes = np.array([100, 110, 99, 99.0])
    np.testing.assert_allclose(return_points(closes, 2), [[-0.1, 0.1], [0, -0.1]])
    assert return_points(closes, 4).shape == (0, 4)


def test_risk_points_of_a_steady_fall_and_a_steady_rise():
    for move, downside in ((-0.01, 0.01), (0.01, 0)):
        points = risk_points(np.exp(move * np.arange(30)), np.arange(4, 30, 5), 5)
        np.testing.assert_allclose(points, [[move, 0.01, downside]] * 4)


def test_a_risk_point_reads_no_later_row(market):
    levels, ends = market.to_numpy(), np.arange(4, 500, 5)
    early = risk_points(levels[:250], ends[:50], 5)
    np.testing.assert_array_equal(early, risk_points(levels, ends, 5)[: len(early)])


@pytest.mark.parametrize("count", [60, 400, 1700])
def test_no_penalty_is_scikit_learns_k_means(count, weekly):
    points = weekly["returns"].to_numpy()[:count]
    theirs = KMeans(
        5, init=quadrant_seeds(points, np.array([len(points)]))[0], n_init=1, tol=0, max_iter=1000
    ).fit(points)
    ours = fit_regimes(points)
    np.testing.assert_array_equal(ours.states, theirs.labels_)
    np.testing.assert_allclose(ours.centres, theirs.cluster_centers_, atol=1e-12)
    assert ours.classes == CLASSES


@pytest.mark.parametrize("penalty", [1.0, 10.0, 50.0])
@pytest.mark.parametrize("states", [2, 3])
def test_a_penalty_is_the_jump_model_of_jumpmodels(penalty, states, weekly):
    points = weekly["risk"].to_numpy()
    points = (points - points.mean(axis=0)) / points.std(axis=0)
    seeds = np.quantile(points, np.linspace(0.3, 0.9, states), axis=0)
    theirs = JumpModel(states, jump_penalty=penalty)
    theirs.init_centers = lambda _: seeds[None]
    theirs.fit(points, sort_by=None)
    labels, centres = fit_states(points, seeds, penalty)
    np.testing.assert_allclose(centres[labels], theirs.centers_[theirs.labels_], atol=1e-12)
    online = online_states(points, theirs.centers_, penalty)
    np.testing.assert_array_equal(online, theirs.predict_online(points))


def test_an_empty_state_keeps_its_centre():
    labels, centres = fit_states(np.array([[0.0], [1], [5]]), np.array([[0.0], [4], [99]]))
    assert labels.tolist() == [0, 0, 1]
    assert centres.ravel().tolist() == [0.5, 5, 99]


def test_too_few_or_too_alike_points_give_no_regimes(weekly):
    points = weekly["returns"].to_numpy()
    assert fit_regimes(points[:25]) is None
    assert fit_regimes(points[:26]) is not None
    assert fit_regimes(np.abs(points)) is None
    assert fit_regimes(np.ones((50, 3)), "risk") is None


@pytest.mark.parametrize(("features", "penalty"), [("returns", 2), ("risk", 10)])
def test_a_penalty_makes_the_gate_switch_less(features, penalty):
    def switches(penalty):
        gate = {"regime_features": features, "jump_penalty": penalty, "gate_every": "week"}
        result = pc.backtest(pc.sample_prices(), pc.Strategy(**gate), baselines=False)
        return np.count_nonzero(np.diff(result.regimes["exposure"]))

    assert 0 < switches(penalty) < switches(0) / 2


def test_risk_states_are_named_for_what_they_are(weekly):
    fit = fit_regimes(weekly["risk"].to_numpy(), "risk", 10)
    names = pd.Series(np.array(fit.classes)[fit.states], weekly["risk"].index)
    assert (
        set(names["2008-10-15":"2009-03-15"]) == set(names["2020-03-10":"2020-04"]) == {"downward"}
    )
    assert set(names["2005"]) == set(names["2017"]) == {"upward"}


def test_a_penalised_state_is_named_by_its_centre_not_its_seed(weekly):
    points = weekly["returns"].to_numpy()
    fit = fit_regimes(points, penalty=2)
    assert np.sign(fit.centres[:4]).tolist() == [[1, 1], [-1, 1], [1, -1], [-1, -1]]
    assert fit.classes == (*CLASSES[:4], "upward")
    assert fit_regimes(points - points.mean(axis=0), penalty=2).classes[4] == "no_trend"


@pytest.mark.parametrize("features", ["returns", "risk"])
def test_a_penalty_does_not_depend_on_the_scale_of_the_points(features, weekly):
    points = weekly[features].to_numpy()
    small, large = (fit_regimes(scale * points, features, 2).states for scale in (1, 64))
    np.testing.assert_array_equal(small, large)


@pytest.mark.parametrize(("features", "penalty"), [("returns", 0), ("returns", 1), ("risk", 5)])
def test_fits_made_together_are_those_made_alone(features, penalty):
    points = np.random.default_rng(0).standard_t(4, (300, 3))
    points[:40] = np.abs(points[:40]) if features == "returns" else 1.0  # too alike to fit
    counts = list(range(1, 300, 7))
    together = fit_expanding(points, counts, features, penalty)
    assert 5 < together.count(None) < 12
    for count, found in zip(counts, together, strict=True):
        alone = fit_regimes(points[:count], features, penalty)
        assert (found and found.classes) == (alone and alone.classes)
        if found:
            np.testing.assert_array_equal(found.states, alone.states)
            np.testing.assert_allclose(found.centres, alone.centres, atol=1e-12)
