import numpy as np
import pandas as pd
import pytest

import portclust as pc

TARGETED = pc.Strategy(
    picks="all",
    covariance="sample",
    lookback=60,
    volatility_target=0.1,
    max_leverage=10,
    gate=False,
)


@pytest.fixture(scope="module")
def prices():
    """Forty stocks in a window of sixty rows, so that the optimiser's forecast is far too low."""
    returns = np.random.default_rng(0).normal(0, 0.03, (2000, 40))
    dates = pd.bdate_range("2010-01-01", periods=2000)
    return pd.DataFrame(100 * (1 + returns).cumprod(axis=0), dates).add_prefix("S")


@pytest.fixture(scope="module")
def result(prices):
    return pc.backtest(prices, TARGETED, baselines=False, cost_bps=0)


def test_the_scale_follows_the_record_of_the_unscaled_weights(prices, result):
    returns, year = prices.pct_change(), result.panel.periods_per_year
    total, years, last = 1.5 * 0.5, 0.5, None
    for date, scaled in result.targets().iterrows():
        known, weights = returns[returns.index < date], scaled / scaled.sum()
        if last:
            since = known.iloc[last["rows"] :] @ last["weights"]
            length = len(since) / year
            total = total * 0.5 ** (length / 2) + length * (since**2).mean() / last["forecast"]
            years = years * 0.5 ** (length / 2) + length
        last = {
            "rows": len(known),
            "weights": weights,
            "forecast": (known.tail(60) @ weights).var(),
        }
        assert scaled.sum() == pytest.approx(0.1 / (year * last["forecast"] * total / years) ** 0.5)


def test_the_target_is_kept_and_the_bias_is_shown(result):
    assert result.summary["volatility"].iloc[0] == pytest.approx(0.1, abs=0.012)
    (bias,) = result.forecast_bias.itertuples()
    assert bias.bias_before > 1.5
    assert bias.bias_after == pytest.approx(1, abs=0.12)
    assert f"{bias.bias_before:.2f} times the plain forecast" in " ".join(result.verdict)


def test_the_gate_does_not_change_the_record(prices, result):
    gated = pc.backtest(prices[:400], TARGETED.replace(gate=lambda market: 0.5), baselines=False)
    np.testing.assert_allclose(gated.targets(), result.targets()[: len(gated.targets())] / 2)


def test_a_saved_decision_carries_the_record(prices, result, tmp_path):
    first, second = result.targets().index[20:22]
    pc.next_weights(prices, TARGETED, trade_date=first).save(tmp_path / "first")
    live = pc.next_weights(prices, TARGETED, trade_date=second, previous=tmp_path / "first")
    np.testing.assert_allclose(live.weights, result.targets().loc[second, live.weights.index])
