import numpy as np
import pandas as pd
import pytest

import portclust as pc
from portclust.api.histories import cluster_history
from tests.markets import market, ragged


@pytest.fixture(scope="module")
def planted():
    """Three tight groups over three years. S00 leaves its group for the second in 2017."""
    random = np.random.default_rng(0)
    dates = pd.bdate_range("2015-01-01", "2017-12-31")
    factors = random.normal(0, 0.01, (len(dates), 3))
    returns = factors[:, np.arange(12) % 3]
    returns[dates.year == 2017, 0] = factors[dates.year == 2017, 1]
    returns += random.normal(0, 0.003, returns.shape)
    return pd.DataFrame(50 * np.exp(returns.cumsum(0)), dates, [f"S{i:02}" for i in range(12)])


def test_a_planted_move_is_the_only_one_found(planted):
    history = cluster_history(planted, clusters=3)
    assert history.moves.to_numpy().tolist() == [["2017", "S00", "moved", 1, 2]]
    assert history.events.empty
    assert history.overview["moved"].tolist()[1:] == [0, 1]
    assert history.overview.loc["2016", "stability"] == 1
    assert "S01, S04, S07, S10; S02, S05, S08, S11; S03, S06, S09." in history.findings[-1]


def test_sectors_are_scored_on_the_stocks_that_have_one(planted):
    sectors = {ticker: "ABC"[i % 3] for i, ticker in enumerate(planted.columns[:-1])}
    history = cluster_history(planted, clusters=3, sectors=sectors)
    first, _, last = history.overview["sector_agreement"]
    assert first == 1 and 0.5 < last < 1
    assert history.members["sector"].isna().sum() == 3 and "S11" in history.remarks[-1]


def test_each_year_uses_its_own_closes_and_the_public_functions():
    prices = pc.sample_prices()
    history = cluster_history(prices, start=2019, end=2021)
    returns = np.log(prices.loc["2020"]).diff().dropna()
    ours = history.correlations(2020)
    assert np.allclose(ours, returns.corr().loc[ours.index, ours.columns])
    for linkage, tree in history.period(2020).trees.items():
        assert np.allclose(tree, pc.linkage(pc.correlation_distance(returns), linkage))
    assert history.overview.loc["2020", ["returns", "stocks", "clusters"]].tolist() == [252, 20, 10]
    heights = history.merges.query("period == '2020'")["height"]
    assert np.array_equal(heights, history.period(2020).trees["hausdorff"][:, 2])


def test_later_prices_and_column_order_change_nothing_and_the_input_is_kept():
    prices = market(rows=780)
    kept = prices.copy()
    whole = cluster_history(prices).members
    early = cluster_history(prices.loc[:"2016", ::-1]).members
    pd.testing.assert_frame_equal(whole[whole["period"] < "2017"], early)
    assert prices.equals(kept)


@pytest.mark.parametrize(
    ("period", "names"),
    [
        ("quarter", ["2015Q1", "2015Q2"]),
        ("month", [f"2015-0{month}" for month in range(1, 7)]),
        ("all", ["all"]),
        (60, ["2015-01-01", "2015-03-26"]),
    ],
)
def test_other_periods(period, names):
    assert list(cluster_history(market(), period=period, end="2015-06").periods) == names


def test_a_stub_of_a_period_is_left_out_and_reported():
    history = cluster_history(market(rows=270))
    assert list(history.periods) == ["2015"] and "2016" in history.remarks[-1]
    assert history.moves.empty and list(history.moves) == ["period", "ticker", "kind", "from", "to"]


def test_stocks_enter_and_leave_with_their_prices():
    history = cluster_history(ragged(), period="quarter")
    changes = history.moves.pivot_table("ticker", "period", "kind", "count").fillna(0)
    assert (changes["entered"] - changes["left"]).equals(history.overview["stocks"].diff().iloc[1:])


def test_keywords_override_a_strategy():
    strategy = pc.Strategy(linkage="ward", picks=2, distance="spearman")
    history = cluster_history(market(), strategy, linkage="average")
    assert list(history.period().trees) == ["average", "hausdorff", "single", "complete"]
    assert history.period().clusters == 4 and history.strategy.distance == "spearman"


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"linkge": "single"}, "Did you mean 'linkage'"),
        ({"period": "yaer"}, "Did you mean 'year'"),
        ({"period": 2}, "at least 4"),
        ({"start": 2030}, "earlier start"),
        ({"strategy": "year"}, "keywords"),
    ],
)
def test_bad_options_name_the_remedy(options, remedy):
    with pytest.raises(pc.PortclustError, match=remedy):
        cluster_history(market(), **options)


def test_an_unknown_period_names_the_nearest(planted):
    with pytest.raises(pc.SettingsError, match="Did you mean '201"):
        cluster_history(planted).period(2018)
