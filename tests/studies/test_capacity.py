import re

import numpy as np
import pandas as pd
import pytest

import portclust as pc
from tests.ledger import ledger
from tests.markets import market, ragged, traded_value

PRICES = ragged()
VOLUME = traded_value(PRICES)


@pytest.mark.parametrize(
    ("settings", "terms"),
    [
        ({"tranches": 2}, {"max_participation": 0.1, "min_commission": 5}),
        ({"max_volume_days": 0.5}, {"market": PRICES.ffill().mean(axis=1)}),
    ],
)
def test_each_size_equals_that_backtest(settings, terms):
    def run(**more):
        strategy = pc.Strategy(lookback=60, **settings)
        baselines = ["single", "equal-weight"]
        return pc.backtest(PRICES, strategy, volume=VOLUME, baselines=baselines, **terms, **more)

    table = run().capacity([1e8, 1e4, 1e6]).set_index("capital")
    assert table.index.tolist() == [1e4, 1e6, 1e8]
    for capital, row in table.iterrows():
        summary = run(capital=capital).summary
        leads = (summary["sharpe"].iloc[0] - summary["sharpe"]).add_prefix("lead_over_")
        leads[(summary["unfilled"].clip(summary["unfilled"].iloc[0]) >= 0.05).to_numpy()] = np.nan
        assert row.to_dict() == pytest.approx(
            pd.concat([summary.iloc[0], leads])[row.index].to_dict(), nan_ok=True
        )


def test_the_sentence_names_the_size_at_which_a_lead_is_gone():
    prices = pc.sample_prices().loc["1999":"2003"]
    terms = {"volume": traded_value(prices), "baselines": ["equal-weight"]}
    result = pc.backtest(prices, **terms)
    finding = result.capacity(np.geomspace(1e4, 1e9, 11)).attrs["finding"]
    digits, unit = re.search(
        r"over equal-weight is gone at about ([\d,.]+)(M?)\.$", finding
    ).groups()
    size = float(digits.replace(",", "")) * (1e6 if unit else 1)
    for capital, leader in {size / 1.2: "hausdorff", size * 1.2: "equal-weight"}.items():
        assert pc.backtest(prices, capital=capital, **terms).summary["sharpe"].idxmax() == leader
    assert "still leads equal-weight at 10,000." in result.capacity(1e4).attrs["finding"]
    assert "no lead over equal-weight" in result.capacity([1e9, 1e10]).attrs["finding"]


def test_a_size_at_which_all_is_lost_leads_nothing():
    prices = market()
    prices.iloc[330:] *= 0.6
    strategy = pc.Strategy(volatility_target=1.5, max_leverage=5)
    result = pc.backtest(prices, strategy, volume=traded_value(prices))
    assert (result.capacity([1e5, 1e9]).filter(like="lead_over") < 0).all(axis=None)


def test_a_strategy_in_cash_has_no_ratio_to_compare():
    result = pc.backtest(PRICES, pc.Strategy(gate=lambda market: 0.0), volume=VOLUME)
    assert "has no Sharpe ratio" in result.capacity([1e5, 1e9]).attrs["finding"]


def test_sizes_that_cannot_differ_are_refused():
    result = pc.backtest(PRICES, baselines=False)
    for sizes, message in (([1e6], "--volume"), ([], "at least one size"), ([0], "at least 1")):
        with pytest.raises(pc.SettingsError, match=message):
            result.capacity(sizes)


def test_costs_by_kind_are_the_money_that_a_ledger_pays():
    strategy = pc.Strategy(
        lookback=60, picks="all", max_short=0.3, volatility_target=0.2, max_leverage=1.5
    )
    terms = {"volume": VOLUME, "min_commission": 5, "fee_bps": 80}
    result = pc.backtest(PRICES, strategy, baselines=False, **terms)
    paid = ledger(PRICES.loc[result.panel.dates], result.targets(), **terms).attrs
    trades, equity, costs = result.trades, result.equity.squeeze(), result.costs.squeeze()
    on_orders = trades[["spread", "impact", "commission"]]
    assert on_orders.sum().to_dict() == pytest.approx({kind: paid[kind] for kind in on_orders})
    np.testing.assert_allclose(on_orders.sum(axis=1), trades["cost"])

    years = (equity.index[-1] - equity.index[0]).days / 365.25
    shares = on_orders.div(equity[trades["date"]].to_numpy(), axis=0).sum() / years
    assert costs[shares.index].to_dict() == pytest.approx(shares.to_dict())
    assert (costs * years * equity.mean()).to_dict() == pytest.approx(dict(paid), rel=0.1)
    assert costs["fee"] == pytest.approx(0.008, rel=0.01) and costs.min() > 0
    assert costs.sum() == pytest.approx(result.summary["costs"].item())
    assert result.yearly["costs"].sum() == pytest.approx(costs.sum() * years)
    carried = sum(paid[kind] for kind in ("borrowing", "financing", "fee"))
    assert result.contributions["profit"].sum() - carried == pytest.approx(equity.iloc[-1] - 1e5)
