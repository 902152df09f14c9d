import numpy as np
import pandas as pd
import pytest

import portclust as pc
from portclust.results.findings import findings
from portclust.results.scorecard import Outcome, Scorecard
from portclust.trading.runs import Role
from tests.markets import ragged

PRICES = ragged(rows=640)
STRATEGY = pc.Strategy(lookback=60)


@pytest.mark.parametrize(
    ("settings", "offsets"),
    [
        ({}, [0, 5, 10, 15]),
        ({"tranches": 4, "keep_lowest": {"volatility": 0.5}, "gate_every": "week"}, [0, 1, 2, 3]),
        ({"rebalance": "quarter_end", "rebalance_offset": 2}, [2, 17, 32, 47]),
        ({"rebalance": 2}, [0, 1]),
    ],
)
def test_each_offset_equals_that_backtest_and_the_blend_is_their_mean(settings, offsets):
    strategy, prices = STRATEGY.replace(**settings), PRICES[:260]
    table = pc.backtest(prices, strategy, baselines=["single", "equal-weight"]).offsets
    assert table["strategy"].unique().tolist() == ["hausdorff", "single"]
    alone = [
        pc.backtest(prices, strategy.replace(rebalance_offset=offset), baselines=["single"]).equity
        for offset in offsets
    ]
    for name, own in table.groupby("strategy"):
        assert own["offset"].tolist() == [*offsets, "blend"]
        assert own["final_equity"].tolist()[:-1] == [equity[name].iloc[-1] for equity in alone]
        blend = pd.concat([e[name].pct_change().dropna() for e in alone], axis=1).mean(axis=1)
        expected = [1e5 * (1 + blend).prod(), blend.mean() / blend.std() * 252**0.5]
        assert own[["final_equity", "sharpe"]].iloc[-1].tolist() == pytest.approx(expected)


def test_the_evidence_between_blends_is_about_their_figures():
    result = pc.backtest(PRICES, STRATEGY, baselines=["single", "equal-weight"], cash_rate=0.02)
    blends = result.offsets.query("offset == 'blend'").set_index("strategy")
    tests = result.blend_evidence.set_index(["against", "measure"])["difference"]
    for figure in ("sharpe", "volatility"):
        others = {"single": blends[figure], "equal-weight": result.summary[figure]}
        for name, theirs in others.items():
            assert tests[name, figure] == pytest.approx(blends[figure].iloc[0] - theirs[name])


def test_other_trade_days_are_run_once_and_only_when_asked_for():
    days = []

    def equally(returns):
        days.append(returns.index[-1])
        return np.full(returns.shape[1], 1 / returns.shape[1])

    result = pc.backtest(PRICES, STRATEGY.replace(weights=equally), baselines=False)
    assert repr(result) and len(result.summary) and len(result.evidence) and result.notes
    assert len(days) == len(result.targets())
    assert result.findings and result.verdict and len(result.offsets) == 5
    assert len(days) == len(set(days)) > 3 * len(result.targets())


def month_ends_only(past):
    """Like a step that looks its answer up in a monthly table."""
    assert past.index[-1] + pd.offsets.BDay() in PRICES.resample("BMS").first().index
    return 1.0 if past.ndim == 1 else past.iloc[0] * 0 + 1 / past.shape[1]


@pytest.mark.parametrize("step", ["weights", "gate"])
def test_a_step_that_fails_on_other_trade_days_leaves_a_result_and_a_caveat(step):
    strategy = STRATEGY.replace(**{step: month_ends_only})
    result = pc.backtest(PRICES.ffill(), strategy, baselines=["equal-weight"])
    assert result.offsets["offset"].tolist() == [0, "blend"]
    assert any(f"cannot run. The {step} step month_ends_only failed" in c for c in result.caveats)


@pytest.mark.parametrize(
    ("own", "blend", "outcome", "words"),
    [
        ((0.3, 0.01), (0.2, 0.04), Outcome.HIGHER, "reliably higher Sharpe"),
        ((-0.3, 0.01), (-0.2, 0.04), Outcome.LOWER, "reliably lower Sharpe"),
        ((0.3, 0.01), (0.2, 0.06), Outcome.LUCK, "so the trade day decides it"),
        ((0.3, 0.01), (-0.2, 0.01), Outcome.LUCK, "so the trade day decides it"),
        ((0.3, 0.01), (0.2, np.nan), Outcome.LUCK, "so the trade day decides it"),
        ((0.3, 0.2), (0.2, 0.01), Outcome.UNCLEAR, "no reliable difference in Sharpe"),
        ((0.3, np.nan), (0.2, 0.01), Outcome.UNKNOWN, "too little data to compare the Sharpe"),
    ],
)
def test_a_difference_is_reliable_only_if_it_holds_between_the_blends(own, blend, outcome, words):
    def evidence(test):
        columns = ["against", "measure", "difference", "p_value"]
        return pd.DataFrame([("single", "sharpe", *test)], columns=columns)

    roles = {"mine": Role.OWN, "single": Role.LINKAGE}
    figures = pd.DataFrame({"cagr": 0.1, "sharpe": [0.8, 0.5], "final_equity": [2, 1]}, list(roles))
    ratios = [0.8, 0.7, 0.4, 0.5, 0.6, 0.5]
    offsets = {"strategy": np.repeat(list(roles), 3), "offset": [0, 5, 10] * 2, "sharpe": ratios}
    rows = figures.assign(unfilled=0).to_dict("index")
    case = Scorecard(roles, rows, evidence(own), evidence(blend), pd.DataFrame(offsets))
    assert case.outcome("single", "sharpe") is outcome
    (sentence,) = findings(case)
    assert words in sentence and sentence.endswith("it leads on 2 of 3.")
