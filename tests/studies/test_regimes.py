import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_ind
from sklearn.cluster import KMeans

import portclust as pc
from portclust.api.histories import regime_history
from portclust.regimes.model import quadrant_seeds
from tests.markets import market

PRICES = market(rows=1302)  # It ends on a Friday.


@pytest.fixture(scope="module")
def history():
    return regime_history(PRICES)


@pytest.mark.parametrize(
    "model", [{}, {"regime_weeks": 4}, {"jump_penalty": 2, "regime_features": "risk"}]
)
def test_walk_forward_labels_are_those_that_the_gate_reads(model):
    strategy = pc.Strategy(
        gate_every="week", rebalance="week", picks="all", weights="equal", **model
    )
    read = pc.backtest(PRICES, strategy, baselines=False).regimes
    labels = regime_history(PRICES, strategy).weeks["walk_forward_class"]
    assert labels.asof(pd.DatetimeIndex(read["date"])).tolist() == read["class"].tolist()


def test_later_prices_change_hindsight_labels_but_no_walk_forward_label(history):
    early = regime_history(PRICES.iloc[:603]).weeks
    whole = history.weeks.loc[early.index]
    assert whole["walk_forward_class"].equals(early["walk_forward_class"])
    assert not whole["hindsight_class"].equals(early["hindsight_class"])


def test_hindsight_labels_cannot_reach_a_backtest(history):
    with pytest.raises(pc.SettingsError):
        pc.Strategy(gate=history.weeks["hindsight_regime"])
    code = "import sys, portclust.api.backtest\n"
    code += "sys.exit('portclust.studies.histories' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_hindsight_is_k_means_on_this_week_and_the_previous(history):
    returns = (1 + PRICES.pct_change().mean(axis=1).fillna(0)).cumprod().resample("W").last()
    returns = returns.pct_change()
    points = pd.concat([returns, returns.shift()], axis=1).dropna().to_numpy()
    theirs = KMeans(5, init=quadrant_seeds(points, np.array([len(points)]))[0], tol=0).fit(points)
    assert np.allclose(history.centres[["return_0", "return_1"]], theirs.cluster_centers_)
    assert history.centres["weeks"].tolist() == np.bincount(theirs.labels_).tolist()


def test_the_next_week_is_the_one_after_the_label(history):
    weeks = history.weeks
    later = weeks["close"].shift(-1) / weeks["close"] - 1
    up, down = (later[weeks["walk_forward_regime"] == r].dropna() for r in ("upward", "downward"))
    row = history.next_week.set_index(["labels", "level", "name"]).loc[
        ("walk_forward", "regime", "downward")
    ]
    assert row["weeks"] == len(down) and row["mean_return"] == pytest.approx(down.mean())
    assert row["volatility"] == pytest.approx(down.std() * 52**0.5)
    assert np.allclose(history.next_week.groupby(["labels", "level"])["share"].sum(), 1)
    p = float(history.findings[1].split("p = ")[1][:5])
    assert p == pytest.approx(ttest_ind(up, down, equal_var=False).pvalue, abs=0.005)


def test_durations_count_unbroken_spells(history):
    letters = "".join(history.weeks["hindsight_regime"].str[0])
    spells = [len(s) for s in letters.replace("u", " ").replace("n", " ").split()]
    row = history.durations.set_index(["labels", "regime"]).loc[("hindsight", "downward")]
    assert row.tolist() == [len(spells), np.mean(spells), np.median(spells), max(spells)]


def test_random_starts_are_seeded_and_named_to_agree(history):
    assert history.seeds.equals(regime_history(PRICES).seeds)
    assert not history.seeds.equals(regime_history(PRICES, seed=1).seeds)
    assert history.seeds.loc[0, ["inertia", "same_class"]].tolist() == [1, 1]
    for fit in history.fits:
        nearest = np.linalg.norm(history.points[:, None] - fit.centres, axis=2).argmin(axis=1)
        assert np.array_equal(fit.states, nearest)
    assert len(history.seeds) == 21 and history.seeds["same_class"].min() > 0.3


def test_one_index_is_labelled_on_its_own_closes():
    history = regime_history(PRICES["S03"], end="2018-06-13")
    assert history.description.startswith("S03, ") and "not over" in history.remarks[-2]
    assert history.weeks["close"].iloc[-1] == PRICES.loc["2018-06-08", "S03"]


def test_weeks_before_the_start_are_history_for_the_walk_forward(history):
    late = regime_history(PRICES, start=2018).weeks["walk_forward_class"]
    assert late.equals(history.weeks.loc["2018":, "walk_forward_class"])


@pytest.mark.parametrize(
    ("prices", "remedy"),
    [
        (PRICES.iloc[:60], "more history"),
        (market(freq="ME", rows=100), "daily or weekly"),
        (pd.Series(np.arange(50.0, 450), PRICES.index[:400], name="UP"), "rise and fall"),
    ],
)
def test_unusable_prices_name_the_remedy(prices, remedy):
    with pytest.raises(pc.DataError, match=remedy):
        regime_history(prices)
