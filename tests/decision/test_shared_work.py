"""A strategy gives the same result whatever runs beside it, and its steps see the real account."""

import numpy as np
import pandas as pd
import pytest

import portclust as pc
from portclust.decision.schedule import covered_start, schedule
from portclust.trading.planner import Planner
from tests.markets import ragged, traded_value
from tests.options import OPTIONS, inputs, label

PRICES = ragged(rows=330)
# Partial fills make a strategy's positions depend on its gate.
ACCOUNT = inputs(PRICES) | {"max_participation": 0.1, "start": "2015-06-01"}


def test_the_options_cover_every_setting():
    covered = {name for options in OPTIONS for name in options} | {"lookback"}
    assert covered == set(pc.Strategy.model_fields), (
        "Give each setting a value in tests/options.py."
    )


def test_no_strategy_takes_the_work_of_one_that_differs_in_a_single_setting():
    run = pc.backtest(PRICES, pc.Strategy(lookback=60), baselines=False, **ACCOUNT).run()
    singles = [{name: value} for options in OPTIONS for name, value in options.items()]
    options = [each for each in singles if each.keys() != {"min_weight"}]
    strategies = list(dict.fromkeys(pc.Strategy(lookback=60, **each) for each in options))
    strategies.append(pc.Strategy(lookback=50))
    start = covered_start(run.panel, strategies, None)

    def plans(some):
        run.panel.memo.clear()
        planner = Planner(run.panel)
        added = [planner.add(each, schedule(run.panel, each, start), run.terms) for each in some]
        planner.run()
        return added

    for strategy, shared in zip(strategies, plans(strategies), strict=True):
        (alone,) = plans([strategy])
        assert all(map(np.array_equal, shared.targets, alone.targets)), strategy.given()


@pytest.mark.parametrize("options", OPTIONS, ids=label)
def test_alone_as_a_baseline_beside_its_twin_and_in_a_sweep(options):
    gated = pc.Strategy(lookback=60, **options).replace(gate=options.get("gate") or True, name="a")
    ungated = gated.replace(gate=False, name="b")
    together = pc.backtest(PRICES, gated, baselines=["ungated"], **ACCOUNT).equity
    swept = pc.sweep(PRICES, [ungated, gated], workers=1, **ACCOUNT).trials.set_index("strategy")
    for strategy, name in ((gated, "a"), (ungated, "a-ungated")):
        alone = pc.backtest(PRICES, strategy, baselines=False, **ACCOUNT).equity[strategy.name]
        np.testing.assert_array_equal(together[name], alone)
        assert swept.loc[strategy.name, "final_equity"] == alone.iloc[-1]


@pytest.mark.parametrize("lag", [1, 3])
def test_a_step_is_told_the_ledgers_positions(lag):
    told = {}

    def watching(returns, holdings):
        told[returns.index[-1]] = holdings
        return pd.Series(1 / returns.shape[1], returns.columns)

    strategy = pc.Strategy(lookback=60, weights=watching, gate=False, rebalance="week", lag=lag)
    account = {"volume": traded_value(PRICES, usual=5e4), "max_participation": 0.01}
    result = pc.backtest(PRICES, strategy, baselines=False, **account)
    assert {"waited", "after_halt"} <= set(result.trades["reason"])
    shares = result.trades.pivot_table("shares", "date", "ticker", "sum").fillna(0).cumsum()
    for day, holdings in list(told.items())[1:]:
        values = shares.loc[:day].iloc[-1] * PRICES.ffill().loc[day]
        expected = (values / result.equity.loc[day, result.name]).fillna(0)
        assert holdings.reindex(expected.index, fill_value=0).values == pytest.approx(
            expected.values
        )
    assert min(each.sum() for each in list(told.values())[1:]) < 0.5
