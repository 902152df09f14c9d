"""What a rule in decision/rules can ask of a state."""

import numpy as np
import pytest

import portclust as pc
from tests.markets import market

PRICES = market(9, 200)


@pytest.mark.parametrize("tranches", [1, 3])
def test_selling_a_stock_leaves_the_others_and_its_worth_in_cash(tranches):
    strategy = pc.Strategy(lookback=60, tranches=tranches, weights="equal", gate=False)
    plan = pc.backtest(PRICES, strategy, baselines=False).run().plan
    state, view = plan.states[0], plan.view(plan.states[0].row + 4)
    stocks, gains = state.gains(view)
    growth = (PRICES.iloc[view.last] / PRICES.iloc[state.row]).to_numpy()[stocks]
    np.testing.assert_allclose(gains, growth - 1)

    after = state.selling(view, stocks[:1])
    target = after.target(plan.panel, view.last)
    np.testing.assert_array_equal(target.columns, stocks[1:])
    np.testing.assert_allclose(target.values, growth[1:] / growth.sum())
    assert after.selling(view, stocks[:1]) is after
