"""Limits that shape the picks, and a user's own constraints."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from sklearn.covariance import ledoit_wolf

import portclust as pc
from portclust.settings.grid import combinations, read_grid
from tests.groups import LISTINGS
from tests.markets import market
from tests.options import SECTORS

PRICES = market(25)
PLAIN = pc.Strategy(lookback=60, gate=False)


def run(sectors=None, **settings):
    return pc.backtest(PRICES, PLAIN.replace(**settings), sectors=sectors, baselines=False)


def picks_of(result):
    return result.clusters.query("picked").groupby("date")["ticker"].agg(set)


def test_selection_goes_on_until_max_weight_can_hold():
    result = run(max_weight=0.08)
    assert set(picks_of(result).map(len)) == {13}
    assert result.targets().max(axis=None) <= 0.08 + 1e-9


def test_limits_that_hold_anyway_leave_the_picks_alone():
    assert picks_of(run(SECTORS, sector_max=1, max_weight=0.9)).equals(picks_of(run()))


def test_stocks_without_a_sector_are_one_more_sector():
    sectors = {"S00": "A", "S01": "B", "S02": "B"}
    targets = run(sectors, sector_max=0.34).targets()
    assert targets.drop(columns=list(sectors)).sum(axis=1).max() <= 0.34 + 1e-8
    np.testing.assert_allclose(targets.sum(axis=1), 1)


def test_each_ticker_may_have_its_own_bounds(tmp_path):
    (tmp_path / "caps.csv").write_text("Ticker;Max weight\ns00;2%\nS01;0%\n")
    limits = {"max_weight": tmp_path / "caps.csv", "min_weight": {"S02": 0.25}}
    targets = run(picks="all", **limits).targets()
    assert targets["S00"].max() == pytest.approx(0.02) and not targets["S01"].any()
    assert targets["S02"].min() == pytest.approx(0.25)


def test_overlapping_groups_agree_with_a_plain_script():
    limits = {"group_max": {"country": 0.4, "sector": {"*": 0.3, "B": 0.1}}}
    limits |= {"group_min": {"country": {"jp": 0.35}}, "sector_min": {"E": 0.15}}
    result = pc.backtest(PRICES, PLAIN.replace(**limits), listings=LISTINGS, baselines=False)
    picks = picks_of(result)
    assert set(picks.map(len)) == {5} and not picks.equals(picks_of(run()))
    for day, found in result.targets()[::3].iterrows():
        names = sorted(picks[day])
        covariance = ledoit_wolf(PRICES.loc[PRICES.index < day, names].pct_change().tail(60))[0]
        w, (country, sector) = cp.Variable(5, nonneg=True), LISTINGS.loc[names].to_numpy().T
        rules = [cp.sum(w) == 1, w <= 0.4, (country == "JP") @ w >= 0.35]
        rules += [(sector == "E") @ w >= 0.15, (sector == "B") @ w <= 0.1]
        rules += [(country == name) @ w <= 0.4 for name in set(country)]
        rules += [(sector == name) @ w <= 0.3 for name in set(sector)]
        problem = cp.Problem(cp.Minimize(cp.quad_form(w, 1e4 * covariance)), rules)
        problem.solve("CLARABEL", tol_gap_abs=1e-11, tol_gap_rel=1e-11, tol_feas=1e-11)
        np.testing.assert_allclose(found.reindex(names, fill_value=0), w.value, atol=1e-6)


def test_a_grid_varies_one_groups_limit():
    grid = read_grid({"group_max": {"sector": {"A": [0.1, 0.2], "*": 0.5}, "cluster": 0.4}})
    assert [grid.strategy(values).group_max for values in combinations(grid.decision)] == [
        {"sector": {"A": cap, "*": 0.5}, "cluster": 0.4} for cap in (0.1, 0.2)
    ]


def test_sector_max_is_short_for_group_max():
    long = run(SECTORS, group_max={"sector": 0.35}, group_min={"Sector.a": 0.33}).targets()
    assert long.equals(run(SECTORS, sector_max=0.35, sector_min={"A": 0.33}).targets())


@pytest.mark.parametrize("settings", [{}, {"picks": "all"}, {"selection": "low_volatility"}])
def test_clusters_are_limited_whatever_the_selection(settings):
    result = run(group_max={"cluster": 0.15}, **settings)
    choices = result.runs[result.name].plan.choices.values()
    sums = [np.bincount(each.labels, each.weights.of(each.pool)) for each in choices]
    assert max(map(max, sums)) == pytest.approx(0.15)
    np.testing.assert_allclose(list(map(sum, sums)), 1)
    assert result.limits["worst"].item() > 0.15


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"group_max": {"contry": 0.4}}, "group_max needs the grouping 'contry'. Did you mean"),
        ({"group_max": {"region": 0.4}}, r"Give each ticker's region \(--listings\)"),
        (
            {"group_min": {"country.USA": 0.4}},
            "no stock is in the country 'USA'. Did you mean 'US'",
        ),
        ({"group_min": {"sector": 0.1}, "sector_max": {"A": 0}}, "above sector_max 0 for sector A"),
        ({"group_max": 0.4}, "Name the grouping"),
        ({"group_max": {"country": 40}}, "at most 1"),
        ({"group_max": {"country": "40%"}}, "5% is 0.05"),
        ({"group_max": {"cluster": {"3": 0.1}}}, "one number for all"),
        ({"group_max": {"country": 0.3}}, r"country \(DE, JP, US\) leaves room for only 90.0%"),
        ({"group_max": {"country": 0.3}, "min_weight": 0.1}, "country .* room for only 90.0%"),
        ({"group_max": {"country": 0.3, "sector": 0.2}, "picks": 3}, r"\(DE, JP, US\) leaves"),
        (
            {"group_min": {"country.US": 0.7}, "group_max": {"sector": 0.2}, "picks": 4},
            "Raise picks",
        ),
        (
            {"group_min": {"sector.A": 0.1}, "keep_lowest": {"volatility": 0.9, "momentum": 1}},
            "sector A: no pick is in it. .* screened out by keep_lowest momentum=1",
        ),
    ],
)
def test_limits_that_cannot_be_used_are_explained(settings, message):
    with pytest.raises(pc.PortclustError, match=message):
        pc.backtest(PRICES, PLAIN.replace(**settings), listings=LISTINGS, baselines=False)


def test_own_constraints_agree_with_a_plain_script():
    beta = pd.Series(np.linspace(0.5, 1.5, 25), PRICES.columns)

    def limits(weights, tickers):
        return [beta[tickers].to_numpy() @ weights >= 1.2, cp.norm(weights) <= 0.35]

    for day, found in run(picks="all", constraints=limits).targets()[::4].iterrows():
        covariance = ledoit_wolf(PRICES[PRICES.index < day].pct_change().tail(60))[0]
        weights = cp.Variable(25, nonneg=True)
        risk = cp.Minimize(cp.quad_form(weights, 1e4 * covariance))
        problem = cp.Problem(risk, [cp.sum(weights) == 1, *limits(weights, PRICES.columns)])
        problem.solve("CLARABEL", tol_gap_abs=1e-11, tol_gap_rel=1e-11, tol_feas=1e-11)
        np.testing.assert_allclose(found, weights.value, atol=1e-6)


def test_own_constraints_shape_the_picks():
    def mostly_the_last(weights, tickers):
        return [np.isin(tickers, ["S23", "S24"]) @ weights >= 0.3]

    assert run(constraints=mostly_the_last).targets()[["S23", "S24"]].sum(axis=1).min() > 0.2999


@pytest.mark.parametrize("limit", [{"sector_max": 0.25}, {"max_weight": 0.05}])
def test_us_members_run_to_the_end_within_their_limits(limit, reference):
    data = reference / "data"
    result = pc.backtest(
        data / "us_stocks_1990_2024.parquet",
        pc.Strategy(gate=False, **limit),
        membership=data / "sp500_membership.csv",
        sectors=data / "sp500_sectors.csv",
        start="1997",
        baselines=False,
    )
    targets = result.targets()
    by_sector = targets.T.groupby(lambda ticker: result.panel.sectors.get(ticker, "")).sum()
    held = by_sector if "sector_max" in limit else targets
    assert held.max(axis=None) == pytest.approx(*limit.values(), abs=1e-7)
    np.testing.assert_allclose(targets.sum(axis=1), 1)
