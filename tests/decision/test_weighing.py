"""The weights step through whole backtests."""

from typing import get_args

import numpy as np
import pandas as pd
import pytest

import portclust as pc
from portclust.settings.strategy import SPREADING, Objective
from tests.options import ESTIMATORS

OBJECTIVES = get_args(Objective)
PRICES = pc.sample_prices().loc["2006":"2010"]
SECTORS = dict.fromkeys(["CVX", "RRC", "XOM"], "Energy") | dict.fromkeys(
    ["JNJ", "LLY", "MRK", "PFE", "UNH"], "Health"
)


def run(prices=PRICES, account=None, **settings):
    account = {"baselines": False, "benchmark": prices.mean(axis=1)} | (account or {})
    return pc.backtest(prices, pc.Strategy(gate=False, **settings), **account)


def fallbacks(result):
    return [note.message for note in result.notes if note.kind == "fallback"]


def realised_turnover(result):
    """One-way, on each trade day after the first."""
    traded = result.trades["value"].abs().groupby(result.trades["date"]).sum()
    return (traded / result.equity.iloc[:, 0][traded.index] / 2).iloc[1:]


def check_every_date(result, objective):
    targets = result.targets()
    np.testing.assert_allclose(targets.sum(axis=1), 1)
    picks = result.clusters.groupby("date")["picked"].sum()
    assert objective in SPREADING or (targets.max(axis=1) <= 2 / picks + 1e-6).all()
    assert not ((targets != 0) & (targets < 1e-7)).any(axis=None)
    notes = fallbacks(result)
    assert all("mean above the cash rate" in note for note in notes)
    assert result.summary["fallbacks"].item() == len(notes)
    assert bool(notes) == (objective == "max_sharpe")


@pytest.mark.parametrize("covariance", ESTIMATORS)
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_only_max_sharpe_falls_back_in_a_crash(objective, covariance):
    check_every_date(run(weights=objective, covariance=covariance), objective)


@pytest.mark.parametrize("objective", ["risk_parity", "min_cvar", "max_sharpe"])
def test_nor_in_a_large_universe_with_exits(objective, reference):
    prices = pd.read_parquet(reference / "data/us_stocks_2000_2012.parquet")
    check_every_date(run(prices, weights=objective, covariance="sample"), objective)


@pytest.mark.parametrize("picks", [5, "all"])
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_the_turnover_cap_holds_in_the_trades(objective, picks):
    """Exactly, where a trade day repeats the last prices that its decision read."""
    prices, days = PRICES.copy(), run().targets().index
    prices.loc[days] = PRICES.shift().loc[days]
    result = run(prices, {"cost_bps": 0}, weights=objective, picks=picks, max_turnover=0.03)
    assert realised_turnover(result).max() == pytest.approx(0.03, abs=2e-6)


def test_only_the_trade_days_own_move_adds_to_the_cap():
    result = run(account={"cost_bps": 0}, max_turnover=0.1)
    growth = (PRICES / PRICES.shift()).loc[result.targets().index[1:]]
    slack = (growth.max(axis=1) / growth.min(axis=1) - 1) / 2
    turnover = realised_turnover(result)
    assert (turnover <= 0.1 + slack).all()
    assert turnover.max() == pytest.approx(0.1, abs=0.02)
    assert realised_turnover(run()).max() > 0.4


def test_picks_that_the_cap_does_not_allow_are_bought_part_way():
    def switching(returns):
        return ["KO", "PG"] if returns.index[-1].year < 2009 else ["GE", "HD"]

    result = run(selection=switching, weights="equal", max_turnover=0.25)
    new = result.targets().loc["2009-02":"2009-06", ["GE", "HD"]].sum(axis=1)
    assert new.iloc[0] == pytest.approx(0.25)
    assert new.is_monotonic_increasing
    assert new.iloc[-1] == pytest.approx(1)
    assert "moved 25% of the way" in fallbacks(result)[0]


def test_a_greater_penalty_trades_less():
    results = [run(picks="all", turnover_penalty=penalty) for penalty in (0, 0.002, 0.02, 100)]
    turnover = [realised_turnover(result).sum() for result in results]
    assert (np.diff(turnover) < 0).all()
    assert turnover[-1] < turnover[0] / 3


def test_a_volatility_target_only_scales_down():
    plain, scaled = run().targets(), run(volatility_target=0.15).targets()
    np.testing.assert_allclose(scaled, plain.mul(scaled.sum(axis=1), axis=0))
    assert scaled.sum(axis=1).max() <= 1 + 1e-9
    assert scaled.sum(axis=1).min() < 0.6 < 0.999 < scaled.sum(axis=1).max()


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_sector_bounds_hold(objective):
    limits = {"sector_min": {"energy": 0.25}, "sector_max": {"Health": 0.1}}
    targets = run(account={"sectors": SECTORS}, weights=objective, picks="all", **limits).targets()
    sums = targets.T.groupby(SECTORS).sum().T
    assert sums["Energy"].min() == pytest.approx(0.25, abs=1e-6)
    assert sums["Health"].max() == pytest.approx(0.1, abs=1e-6)


@pytest.mark.parametrize(
    ("sectors", "settings", "error", "message"),
    [
        (None, {"max_weight": 0.04}, pc.LimitError, "on 2007-02-01: max_weight 0.04 cannot hold"),
        (None, {"picks": "all", "min_weight": 0.3}, pc.LimitError, "min_weight 0.3"),
        (None, {"sector_max": 0.5}, pc.SettingsError, "needs the grouping 'sector'"),
        (SECTORS, {"sector_max": {"Enrgy": 0.5}}, pc.SettingsError, "Did you mean 'Energy'"),
        (SECTORS, {"sector_max": 0.3}, pc.LimitError, "sector_max.*No set of the eligible"),
        (SECTORS, {"sector_max": 0.4, "picks": 2}, pc.LimitError, "sector_max.*Raise picks"),
    ],
)
def test_limits_are_refused_by_name(sectors, settings, error, message):
    with pytest.raises(error, match=message):
        run(account={"sectors": sectors}, **settings)


def test_the_default_cap_leaves_alone_what_does_not_concentrate():
    volatility = PRICES.pct_change().std()
    calm = PRICES.assign(KO=PRICES["KO"] ** 0.3)
    own = (volatility**-4 / (volatility**-4).sum()).to_dict()
    kept = run(picks="all", weights=lambda returns: own)
    np.testing.assert_allclose(
        kept.targets(), np.tile(list(own.values()), (len(kept.targets()), 1))
    )
    for settings in (
        {"weights": "risk_parity"},
        {"weights": "inverse_volatility"},
        {"picks": "all"},
    ):
        result = run(calm, selection="low_volatility", **settings)
        assert result.targets()["KO"].max() > 0.42 and not fallbacks(result)
    assert run(calm, selection="low_volatility").targets()["KO"].max() == pytest.approx(2 / 5)
