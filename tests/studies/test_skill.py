import numpy as np
import pytest

import portclust as pc
from portclust.studies.random_portfolios import random_portfolio

PRICES = pc.sample_prices().loc["1995":"2004"]


@pytest.fixture(scope="module")
def result():
    return pc.backtest(PRICES, pc.Strategy(stickiness=0))


@pytest.fixture(scope="module")
def skill(result):
    return result.skill(20)


def alone(cost_bps=10, **settings):
    strategy = pc.Strategy(stickiness=0, **settings)
    return pc.backtest(PRICES, strategy, cost_bps=cost_bps).summary


@pytest.mark.parametrize(
    "settings",
    [{}, {"tranches": 3, "keep_lowest": {"volatility": 0.6}, "max_short": 0.3}],
    ids=["plain", "tranches, a screen and shorts"],
)
def test_a_random_twin_matches_pool_count_replacements_and_gate(settings):
    run = pc.backtest(PRICES[:"1998"], pc.Strategy(**settings), baselines=False).run()
    twin, other, again = (random_portfolio(run, 0, number).plan for number in (0, 1, 0))

    def picks(plan):
        return [choice.picks.tolist() for choice in plan.choices.values()]

    assert list(twin.choices) == list(run.plan.choices)
    for ours, theirs in zip(twin.choices.values(), run.plan.choices.values(), strict=True):
        assert len(ours.picks) == 5 and set(ours.picks) <= set(theirs.pool)
        available = len({*ours.previous} & {*ours.pool})
        kept = min(available, len({*theirs.picks} & {*theirs.previous}))
        assert len({*ours.picks} & {*ours.previous}) == kept
    assert twin.signals == run.plan.signals
    assert picks(again) == picks(twin) != picks(other)


def test_the_rank_counts_the_portfolios_beaten(result, skill):
    ours, ranks = result.summary.iloc[0], skill.ranks
    assert ranks.loc["sharpe", "share_beaten"] == (skill.random["sharpe"] < ours["sharpe"]).mean()
    assert ranks.loc["pick_correlation", ["share_beaten", "p_value"]].tolist() == [1, 1 / 21]
    assert skill.random["turnover"].median() == pytest.approx(ours["turnover"], rel=0.2)


def test_the_steps_add_up_from_equal_weight_to_the_strategy(result, skill):
    summary, equally = result.summary["sharpe"], alone(weights="equal", gate=False)["sharpe"]
    expected = [
        summary["equal-weight"],
        equally.iloc[0],
        summary["hausdorff-ungated"],
        summary.iloc[0],
    ]
    np.testing.assert_allclose(skill.attribution["sharpe"], expected)
    assert skill.attribution["sharpe_added"].sum() == pytest.approx(expected[-1] - expected[0])


def test_the_lead_is_gone_at_the_break_even_cost():
    prices = pc.sample_prices().loc["1999":"2003"]
    index = prices["GE"]
    costs = pc.backtest(prices, market=index).skill(1).break_even["cost_bps"]
    crossing = costs[(costs > 0) & np.isfinite(costs)]
    assert "market" in crossing and len(crossing) > 1
    for name, cost in crossing.items():
        ratios = pc.backtest(prices, market=index, cost_bps=cost).summary["sharpe"]
        assert ratios["hausdorff"] == pytest.approx(ratios[name], abs=1e-3)


def test_the_steps_of_a_screened_strategy_in_tranches_equal_those_backtests():
    strategy = pc.Strategy(tranches=3, keep_lowest={"volatility": 0.6}, max_short=0.3)
    equally = strategy.replace(weights="equal", max_short=0, gate=False, name="selection")
    result = pc.backtest(
        PRICES[:"1998"], [strategy, equally], baselines=["ungated", "equal-weight"]
    )
    steps = ["equal-weight", "selection", "hausdorff-ungated", "hausdorff"]
    found = result.skill(1).attribution["sharpe"]
    np.testing.assert_allclose(found, result.summary.loc[steps, "sharpe"])


def test_a_lead_that_costs_give_is_not_denied():
    strategy = pc.Strategy(picks=6, stickiness=0)
    result = pc.backtest(
        pc.sample_prices().loc["2015":], strategy, cost_bps=150, baselines=["average"]
    )
    assert result.summary["sharpe"].idxmax() == "hausdorff"
    assert result.skill(1).break_even["cost_bps"].item() > 150


@pytest.mark.parametrize("settings", [{}, {"gate": lambda market: 0.0}], ids=["short", "in cash"])
def test_figures_that_do_not_exist_are_left_out_of_the_sentences(settings):
    result = pc.backtest(PRICES, pc.Strategy(**settings), start="2004-12")
    text = " ".join(result.findings + result.skill(2).findings)
    assert "nan" not in text and "on pick correlation" not in text
