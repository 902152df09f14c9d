"""The table of limits, against positions rebuilt from the trades."""

import pandas as pd
import pytest

import portclust as pc
from portclust.decision.compliance import breaches
from tests.groups import LISTINGS
from tests.markets import market, traded_value

PRICES = market(25)
STRATEGY = pc.Strategy(
    lookback=60,
    tranches=2,
    max_weight=0.3,
    group_max={"country": 0.4},
    group_min={"sector": {"A": 0.2}},
    max_volume_days=50,
    max_turnover=0.9,
)


@pytest.fixture(scope="module")
def result():
    volume = traded_value(PRICES, usual=1e5)
    return pc.backtest(PRICES, STRATEGY, listings=LISTINGS, volume=volume, baselines=False)


def test_the_worst_is_that_of_the_positions_at_every_close(result):
    values = result.portfolio().asset_value(group_by=False).reindex(columns=PRICES.columns)
    weights = values.div(values.sum(axis=1), axis=0).dropna(how="all").fillna(0)
    countries, sectors = (weights.T.groupby(LISTINGS[by]).sum().T for by in LISTINGS)
    table = result.limits.set_index(["setting", "group"])
    expected = {("group_max", name): sums for name, sums in countries.items()}
    expected["max_weight", weights.max().idxmax()] = weights.max(axis=1)
    for key, sums in expected.items():
        assert table.loc[key, "worst"] == pytest.approx(sums.max(), abs=1e-9)
        assert table.loc[key, "date"] == sums.idxmax()
        assert table.loc[key, "breached"] == (sums.max() > table.loc[key, "limit"])
    assert table.loc[("group_min", "A"), "worst"] == pytest.approx(sectors["A"].min(), abs=1e-9)
    assert table.loc["max_volume_days", "breached"].tolist() == [False]
    assert 0 < table.loc["max_turnover", "worst"].item() < 0.55  # Half the account trades at once.


def test_a_limit_that_was_passed_is_a_caveat_and_is_saved(result, tmp_path):
    worst = result.limits.query("by == 'country'").nlargest(1, "worst").iloc[0]
    phrase = f"country {worst.group} reached {worst.worst:.1%} on {worst.date:%Y-%m-%d}"
    assert sum(f"{phrase} (group_max 40.0%)" in line for line in result.caveats) == 1
    result.save(tmp_path / "run", report=False)
    pd.testing.assert_frame_equal(pc.load(tmp_path / "run").limits, result.limits)


def test_tracking_error_and_shorts_are_as_realised():
    index = (1 + PRICES.pct_change().mean(axis=1).fillna(0)).cumprod().rename("INDEX")
    strategy = pc.Strategy(
        lookback=60, picks="all", gate=False, max_tracking_error=0.08, max_short=0.1
    )
    result = pc.backtest(PRICES, strategy, benchmark=index, baselines=False)
    worst = result.limits.set_index("setting")["worst"]
    active = (result.equity[result.name].iloc[1:].pct_change() - index.pct_change()).dropna()
    errors = active.rolling(min(252, len(active))).std() * 252**0.5
    assert worst["max_tracking_error"] == pytest.approx(errors.max())
    values = result.portfolio().asset_value(group_by=False)
    shorts = -values.clip(upper=0).sum(axis=1) / values.sum(axis=1)
    assert worst["max_short"] == pytest.approx(shorts.max(), rel=1e-3)  # One purchase is halted.


@pytest.mark.parametrize("limits", [{}, {"max_weight": {"S00": 0}}])
def test_without_a_limit_on_what_was_held_there_are_no_rows(limits):
    assert pc.backtest(PRICES, pc.Strategy(lookback=60, **limits), baselines=False).limits.empty


def test_any_weights_can_be_checked(result):
    money = pd.Series({"S00": 500, "S01": 300, "S02": 200}).reindex(PRICES.columns, fill_value=0)
    assert [str(each) for each in breaches(result.panel, STRATEGY, money.to_numpy())] == [
        "country US has 50.0%, against group_max 40.0%",
        "S00 has 50.0%, against max_weight 30.0%",
    ]
    assert not breaches(result.panel, STRATEGY, PRICES.notna().iloc[-1].to_numpy(float))
