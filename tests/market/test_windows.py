"""Windows that are measured together give what each gives alone."""

import numpy as np
import pytest

import portclust as pc
from portclust.inputs.panels import build_panel
from portclust.market.view import View, Windows
from tests.markets import ragged


@pytest.mark.parametrize("lookback", [3, 15, 16, 33, 100])
def test_exclusions_and_volatility_are_those_of_the_window_alone(lookback):
    prices, random = ragged(30, seed=lookback), np.random.default_rng(lookback)
    prices.iloc[150:190, 3] = prices.iloc[150, 3]
    prices.iloc[200:260:4, 5] = None
    panel = build_panel(prices, pc.Account())
    steps = random.choice([1, 2, 5, 21, 120], 200, p=[0.3, 0.3, 0.3, 0.08, 0.02])
    lasts = [last for last in (lookback + steps.cumsum()).tolist() if last < len(panel.dates)]
    windows = Windows(panel, lasts, lookback)
    for last in lasts:
        together, alone = (View(panel, last, 0, lookback, given) for given in (windows, None))
        np.testing.assert_array_equal(together.exclusions(), alone.exclusions())
        np.testing.assert_array_equal(together.volatility, alone.volatility)
        expected = panel.log_returns[last + 1 - lookback : last + 1].std(axis=0)
        np.testing.assert_allclose(alone.volatility, expected, rtol=1e-10)
    assert len(np.unique(list(windows.exclusions.values()))) > 3


def test_constant_growth_has_no_volatility_at_all():
    prices = ragged()
    for rate in (0.02, 0.035, 0.05):
        prices[f"CASH{rate}"] = (1 + rate) ** (np.arange(len(prices)) / 252)
    assert not View(build_panel(prices, pc.Account()), 200, 0, 100).volatility[:3].any()
