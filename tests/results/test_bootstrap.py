"""Size and power in seeded simulations. `pytest -s` prints the rates that the manual quotes."""

from functools import cache

import numpy as np
import pytest
from scipy.stats import permutation_test

import portclust as pc
from portclust.results.bootstrap import paired_difference
from portclust.results.evidence import ReturnSeries, differences

PAIRS, MONTH = 1500, 21


@cache
def garch_pairs(rows, shared=True, memory=0.9):
    """Correlated pairs of equal volatility and Sharpe ratio, with Student t shocks.

    Their volatility clusters: together if `shared`, and otherwise each after its own shocks.
    """
    random = np.random.default_rng(rows)
    variance, returns = np.ones((2, PAIRS)), []
    for _ in range(100 + rows):
        shocks = random.standard_t(5, (3, PAIRS)) * 0.6**0.5
        returns.append(np.sqrt(variance) * (0.8 * shocks[:1] + 0.6 * shocks[1:]))
        squares = (returns[-1] ** 2).mean(axis=0) if shared else returns[-1] ** 2
        variance = 0.92 - memory + 0.08 * squares + memory * variance
    return np.ascontiguousarray(0.01 * (np.array(returns[100:]) + 0.04).T)


def some_months(random, count, rows):
    chosen = random.choice(rows // MONTH, count, replace=False)
    return np.isin(np.arange(rows) // MONTH, chosen)


def rejected(pairs, statistic, shortest_block=1):
    tests = [paired_difference(first, second, statistic, shortest_block) for first, second in pairs]
    assert all((test.p_value <= 0.05) == (test.low * test.high > 0) for test in tests)
    rate = np.mean([test.p_value <= 0.05 for test in tests])
    print(f" {statistic}: {rate:.1%}", end="")
    return rate


@pytest.mark.parametrize(
    ("rows", "model", "power"),
    [
        pytest.param(126, {}, 0.55, id="half a year"),
        pytest.param(750, {}, 0.95, id="three years"),
        pytest.param(750, {"shared": False}, 0.25, id="three years, apart"),
        pytest.param(2500, {"shared": False}, 0.45, id="ten years, apart"),
        pytest.param(60, {"shared": False, "memory": 0.7}, 0.2, id="60 monthly rows"),
        pytest.param(360, {"shared": False, "memory": 0.7}, 0.7, id="360 monthly rows"),
    ],
)
def test_size_and_the_power_to_find_a_fifth_less_volatility(rows, model, power):
    pairs = garch_pairs(rows, **model)
    assert 0.03 <= rejected(((a, 0.5 * b) for a, b in pairs), "sharpe") <= 0.07
    assert 0.03 <= rejected(pairs, "volatility") <= 0.07
    assert rejected(((0.8 * a, b) for a, b in pairs[:400]), "volatility") >= power


@pytest.mark.parametrize("rows", [126, 252, 440, 504])
def test_a_short_run_keeps_its_size_or_has_too_little_data(rows):
    def track(returns):
        return ReturnSeries(returns, np.zeros(rows), np.empty(0, int), np.empty(0), 252)

    pairs = garch_pairs(rows, shared=False)[: PAIRS if rows > 500 else 10]
    tests = np.array([differences(track(a), track(b))["volatility"] for a, b in pairs])
    assert np.isfinite(tests[:, 0]).all()
    if rows > 500:
        assert 0.03 <= np.mean(tests[:, -1] <= 0.05) <= 0.07
    else:
        assert np.isnan(tests[:, 1:]).all()


@pytest.mark.parametrize("rows", [504, 1250])
def test_size_for_overlapping_returns_of_markets_that_close_at_other_times(rows):
    """A third of each day's news reaches the first a day early, and the second a day late."""

    def series(returns):
        return ReturnSeries(returns, np.zeros(rows), np.empty(0, int), np.empty(0), 252, 3)

    found = []
    for a, b in garch_pairs(rows)[:500]:
        early, late = (x * 2 / 3 + np.roll(x, shift) / 3 for x, shift in ((a, -1), (b, 1)))
        tests = differences(series(early), series(late))
        found.append([tests[measure].p_value <= 0.05 for measure in ("sharpe", "volatility")])
    rates = np.mean(found, axis=0)
    print(f" {rates}", end="")
    assert ((rates >= 0.02) & (rates <= 0.075)).all()


@pytest.mark.parametrize("months", [8, 12])
def test_size_and_power_for_pairs_that_differ_in_a_few_months(months):
    random, null, gated = np.random.default_rng(months), [], []
    for a, _ in garch_pairs(750):
        chosen = some_months(random, months, 750)
        first_is_cut = some_months(random, random.binomial(35, 0.5), 750)
        null.append([np.where(chosen & cut, a / 2, a) for cut in (first_is_cut, ~first_is_cut)])
        gated.append([np.where(chosen, a / 2, a), a])
    assert 0.03 <= rejected(null, "volatility") <= 0.07
    assert rejected(gated[:400], "volatility") >= 0.95


def test_size_and_power_where_one_is_nearly_a_multiple_of_the_other():
    scale = (1 + 0.02**2 + 2 * 0.02 * 0.64) ** 0.5
    pairs = [(a, (a + 0.02 * b) / scale) for a, b in garch_pairs(750)]
    assert 0.03 <= rejected(pairs, "volatility") <= 0.07
    assert rejected(((0.98 * a, b) for a, b in pairs[:400]), "volatility") >= 0.95
    a = pairs[0][0]
    assert paired_difference(0.85 * a, a, "sharpe") == (0, 0, 0, 1)
    assert paired_difference(0.85 * a, a, "volatility").high < 0


def test_size_and_power_for_overlapping_means_and_power_for_sharpe_ratios():
    noise = np.random.default_rng(2).normal(size=(PAIRS, 2, 202))
    quarters = noise[..., 2:] + noise[..., 1:-1] + noise[..., :-2]
    assert 0.03 <= rejected(quarters, "mean", 6) <= 0.07
    assert rejected(((a + 1, b) for a, b in quarters[:400]), "mean", 6) >= 0.8
    assert rejected(((a + 0.001, b) for a, b in garch_pairs(750)[:400]), "sharpe") >= 0.8


@pytest.mark.parametrize("seed", range(5))
def test_the_p_value_is_that_of_swapping_blocks(seed):
    first, second = np.random.default_rng(seed).integers(9, size=(2, 100)) + np.array(
        [[0.123], [0]]
    )
    blocks = (first - second).reshape(10, 10).mean(axis=1)
    exact = permutation_test([blocks], np.mean, permutation_type="samples").pvalue
    assert paired_difference(first, second, "mean").p_value == pytest.approx(exact)


def test_a_crisis_hides_no_difference_that_every_year_shows():
    a, b = garch_pairs(2500, shared=False)[0]
    years = np.arange(2500) // 250
    crisis = np.where(years == 7, 6, 1)
    gated = crisis * a * np.where(years == 7, 0.5, 0.9)
    for found in (
        paired_difference(gated, crisis * a, "volatility"),
        paired_difference(crisis * a, crisis * (2 * a + b), "volatility"),
    ):
        assert found.low < found.difference < found.high < 0 and found.p_value < 0.05


@pytest.mark.parametrize("statistic", ["sharpe", "volatility", "mean"])
def test_too_little_data_is_said_and_equal_series_do_not_differ(statistic):
    a, b = garch_pairs(750)[0]
    two_months = np.where(some_months(np.random.default_rng(0), 2, 750), a / 2, a)
    for first, second in [(a[:20], b[:20]), (two_months, a), (two_months + 1e-6 * b, a)]:
        found = paired_difference(first, second, statistic)
        assert np.isfinite(found.difference) and np.isnan(found[1:]).all()
    assert paired_difference(a, a + 1e-17 * b, statistic) == (0, 0, 0, 1)
    assert np.isnan(paired_difference(a[:1], b[:1], statistic)).all()


def test_a_series_that_seldom_moves_has_too_little_data_for_a_sharpe_ratio():
    a, b = garch_pairs(750)[0]
    assert np.isnan(paired_difference(a, 0 * b, "sharpe")).all()
    nearly_cash = np.where(np.arange(750) < 60, b, 0.0001 + 1e-7 * b)
    assert np.isnan(paired_difference(a, nearly_cash, "sharpe")[1:]).all()


def test_no_interval_is_absurd():
    random = np.random.default_rng(0)
    for _ in range(600):
        rows = int(random.choice([2, 7, 36, 50, 130, 750]))
        a, b = random.standard_t(2, (2, rows)) * 0.01
        spell = np.abs(np.arange(rows) - random.integers(rows)) <= rows * random.random() ** 3
        second = [b, a, 0.98 * a, 0 * a, 1e-6 * b][random.integers(5)]
        first = np.where(spell, random.choice([0, 0.5, 30]) * a, a)
        largest = np.abs([first, second]).max()
        for statistic, bound in {"sharpe": 10, "volatility": largest, "mean": 2 * largest}.items():
            found = paired_difference(first, second, statistic)
            mirrored = paired_difference(second, first, statistic)
            np.testing.assert_allclose(mirrored, [-found[0], -found[2], -found[1], found[3]])
            if np.isnan(found.p_value):
                assert np.isnan([found.low, found.high]).all()
            else:
                assert -bound <= found.low <= found.difference <= found.high <= bound


def volatility_tests(reference, prices, **account):
    members = reference / "data/sp500_membership.csv"
    evidence = pc.backtest(reference / "data" / prices, membership=members, **account).evidence
    return evidence[evidence["measure"] == "volatility"].set_index("against")


def test_a_real_gate_that_acted_in_two_months_has_too_little_data(reference):
    market = reference / "data/sp500_index.csv.gz"
    tests = volatility_tests(reference, "sp500_members_2013_2018.parquet", market=market)
    assert tests.loc["hausdorff-ungated", ["low", "high", "p_value"]].isna().all()
    assert tests[["low", "high"]].abs().max(axis=None) < 0.1


def test_a_real_gate_that_never_added_volatility_in_18_years_reliably_lowers_it(reference):
    span = {"start": "2005", "end": "2022", "baselines": ["ungated"]}
    tests = volatility_tests(reference, "us_stocks_1990_2024.parquet", **span)
    assert tests.loc["hausdorff-ungated", "p_value"] < 0.01
    assert (
        -0.06 < tests.loc["hausdorff-ungated", "low"] < tests.loc["hausdorff-ungated", "high"] < 0
    )
