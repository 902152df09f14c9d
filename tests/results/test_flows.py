"""No table counts a deposit as a gain."""

import numpy as np
import pandas as pd
import pytest

import portclust as pc
from tests.markets import market

PRICES = market(rows=520)
INDEX = market(seed=3, rows=520)["S00"]
SIDE = {"benchmark": INDEX, "factors": INDEX.pct_change().dropna().to_frame(), "cost_bps": 0}
MONEY = ["final_equity", "irr", "turnover", "profit"]


@pytest.fixture(scope="module")
def plain_and_saving():
    strategy, baselines = pc.Strategy(lookback=60), ["equal-weight"]
    return [pc.backtest(PRICES, strategy, baselines=baselines, flows=f, **SIDE) for f in (0, 2e4)]


@pytest.mark.parametrize(
    "name",
    [
        "summary", "evidence", "unit_value", "relative_equity", "yearly", "periods", "by_regime",
        "factors", "contributions", "diversification", "shares",
    ],
)  # fmt: skip
def test_flows_on_trade_days_change_nothing_but_amounts_of_money(plain_and_saving, name):
    tables = (getattr(r, name).drop(columns=MONEY, errors="ignore") for r in plain_and_saving)
    pd.testing.assert_frame_equal(*tables, atol=1e-9)


def test_the_money_is_reported_beside_the_return_and_investing_it_is_no_turnover(plain_and_saving):
    plain, saving = plain_and_saving
    paid = saving.flows["hausdorff"].sum()
    assert plain.flows.empty and paid == 2e4 * (len(saving.targets()) - 1)
    assert saving.contributions["profit"].sum() == pytest.approx(
        saving.equity.iloc[-1, 0] - 1e5 - paid
    )
    assert np.all(saving.summary["turnover"] <= plain.summary["turnover"] * 1.1)
    assert f"earned {saving.summary['irr'].iloc[0]:.1%} a year" in saving.verdict[2]
    assert not any("paid in" in line for line in plain.verdict)
