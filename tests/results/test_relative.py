import ffn
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from portclust.results.performance import overlapping
from portclust.results.relative import FIGURES, against_benchmark, factor_loadings


def made_up(rows, seed=0):
    """Returns whose residuals are autocorrelated and uneven, three factors, and cash."""
    random = np.random.default_rng(seed)
    factors = random.standard_t(5, (rows, 3)) * 0.01 + 0.0003
    noise = random.normal(0, 0.003, rows + 1)
    residuals = (noise[1:] + 0.5 * noise[:-1]) * (1 + 50 * np.abs(factors[:, 0]))
    returns = 0.0002 + factors @ [0.6, -0.2, 0.1] + residuals
    return returns, factors, np.linspace(0, 0.0002, rows)


@pytest.mark.parametrize(("rows", "per_year"), [(36, 12), (2520, 252)])
def test_the_benchmark_figures_agree_with_statsmodels_and_ffn(rows, per_year):
    returns, factors, cash = made_up(rows)
    benchmark = factors[:, 0]
    found = against_benchmark(returns, benchmark, cash, per_year)
    alpha, beta = sm.OLS(returns - cash, sm.add_constant(benchmark - cash)).fit().params
    ours, theirs = pd.Series([0, *returns]), pd.Series([0, *benchmark])
    expected = {
        "tracking_error": (ours - theirs)[1:].std() * per_year**0.5,
        "information_ratio": ffn.calc_information_ratio(ours[1:], theirs[1:]) * per_year**0.5,
        "beta": beta,
        "alpha": alpha * per_year,
        "relative_drawdown": ffn.calc_max_drawdown((1 + ours).cumprod() / (1 + theirs).cumprod()),
    }
    assert tuple(found) == FIGURES
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=1e-9)


def test_captures_and_a_lag_on_the_first_row():
    benchmark = np.array([0.25, -0.1, 0.0, 0.15, -0.3])
    found = against_benchmark(np.array([0.0, 0.0, 0.5, 0.3, -0.1]), benchmark, np.zeros(5), 1)
    expected = {"up_capture": 0.75, "down_capture": 0.25, "relative_drawdown": -0.2}
    assert {name: found[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(("rows", "lags"), [(12, 2), (100, 4), (2520, 8)])
def test_loadings_and_t_values_agree_with_statsmodels(rows, lags):
    excess, factors, _ = made_up(rows, rows)
    fit = sm.OLS(excess, sm.add_constant(factors)).fit(cov_type="HAC", cov_kwds={"maxlags": lags})
    loadings, t_values = factor_loadings(excess, factors, 252)
    np.testing.assert_allclose(loadings, fit.params * [252, 1, 1, 1], rtol=1e-9)
    np.testing.assert_allclose(t_values, fit.tvalues, rtol=1e-9)


def test_rows_that_an_input_lacks_are_left_out():
    returns, factors, cash = made_up(300)
    factors[:100, 0] = np.nan
    part = against_benchmark(returns[100:], factors[100:, 0], cash[100:], 252)
    assert against_benchmark(returns, factors[:, 0], cash, 252) == pytest.approx(part)
    np.testing.assert_allclose(
        factor_loadings(returns, factors, 252), factor_loadings(returns[100:], factors[100:], 252)
    )


def undefined(figures):
    return {name for name, value in figures.items() if np.isnan(value)}


def test_degenerate_benchmarks_give_nan_and_nothing_huge():
    returns, _, cash = made_up(300)
    rounded = np.float32(1 + returns).astype(float) - 1
    for twin in (returns, returns + 0.0001, rounded + 0.0001):
        found = against_benchmark(returns, twin, cash, 252)
        assert undefined(found) == {"information_ratio"} and found["beta"] == pytest.approx(1)
    assert undefined(against_benchmark(returns, cash, cash, 252)) == {"beta", "down_capture"}
    for rows in (0, 1):
        assert undefined(against_benchmark(*[returns[:rows]] * 3, 252)) == set(FIGURES)
    ruined = np.where(np.arange(300) == 9, -1, returns)
    assert undefined(against_benchmark(returns, ruined, cash, 252)) == {"relative_drawdown"}
    assert against_benchmark(ruined, returns, cash, 252)["relative_drawdown"] == -1


@pytest.mark.parametrize(
    ("extra", "lost"),
    [
        (lambda factors: 0 * factors[:, 0], [4]),
        (lambda factors: 0 * factors[:, 0] + 0.0001, [0, 4]),
        (lambda factors: np.float32(factors[:, 1]), [2, 4]),
        (lambda factors: factors[:, 0] - factors[:, 2], [1, 3, 4]),
    ],
)
def test_only_factors_that_cannot_be_told_apart_lose_their_loadings(extra, lost):
    excess, factors, _ = made_up(300)
    expected = np.column_stack([factor_loadings(excess, factors, 252), [np.nan, np.nan]])
    expected[:, lost] = np.nan
    found = factor_loadings(excess, np.column_stack([factors, extra(factors)]), 252)
    np.testing.assert_allclose(found, expected, rtol=1e-6)


def test_a_perfect_fit_has_no_t_values_and_too_few_rows_no_loadings():
    excess, factors, _ = made_up(300)
    loadings, t_values = factor_loadings(factors[:, 1], factors, 252)
    assert loadings == pytest.approx([0, 0, 1, 0], abs=1e-9) and np.isnan(t_values).all()
    assert np.isnan(factor_loadings(excess[:4], factors[:4], 252)).all()


@pytest.mark.parametrize(("rows", "days", "count"), [(1250, 3, 1), (252, 21, 1), (504, 21, 5)])
def test_the_test_of_alpha_keeps_its_size_on_overlapping_returns(rows, days, count):
    t_values = [
        factor_loadings(returns[:, 0] + 0.5 * returns[:, 1], returns[:, 1:], 252, days)[1][0]
        for draw in np.random.default_rng(0).normal(0, 0.01, (400, rows, 1 + count))
        for returns in [overlapping(draw, days)]
    ]
    assert 0.025 <= np.mean(np.abs(t_values) > 1.96) <= 0.08
