"""Every fast route is held to cvxpy's `problem.solve()` on the same statement."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest

import portclust as pc
from portclust.weights import routes, solvers
from portclust.weights.allocation import Allocator, Tracking, Turnover
from portclust.weights.covariance import estimate
from portclust.weights.limits import Limits
from tests.groups import sector_rows

OBJECTIVES = [
    "min_variance",
    "mean_variance",
    "min_tracking_error",
    "min_cvar",
    "max_sharpe",
    "max_diversification",
    "risk_parity",
    "inverse_volatility",
    "own",
]
FEATURES = ["bounds", "sectors", "shorts", "cap", "penalty", "tracking", "constraints"]
LARGE, ROWS = routes.SMALL + 10, 60

pytestmark = pytest.mark.filterwarnings("error")


def market(random, n):
    common = random.normal(size=(ROWS, 3)) @ random.uniform(0.2, 1, (3, n))
    return (random.normal(0.1, 1, (ROWS, n)) + common) * random.uniform(0.005, 0.015, n)


def solved(objective, n, features, method="ledoit_wolf", seed=0):
    """The allocator for a made-up problem in which the features bind, and its weights."""
    random = np.random.default_rng([n, seed])
    returns, even = market(random, n), np.full(n, 1 / n)
    active = estimate(returns - returns[:, ::2].mean(axis=1, keepdims=True), method)
    ours = Allocator(returns, estimate(returns, method), Limits(), tracking=Tracking(active))
    most, short, sectors = 1.0, 0.3 * ("shorts" in features), None
    if "bounds" in features:
        most = np.append(0, random.uniform(1, 3, n - 1) / n)
    if "sectors" in features:
        members = (np.arange(n) % 4 == np.arange(3)[:, None]).astype(float)
        floors, ceilings = np.array([0.35, -np.inf, 0]), np.array([np.inf, 0.15, 0.3])
        sectors = sector_rows(["a", "b", "c"], members, floors, ceilings)
    ours.limits = Limits(-most if short else 0.0, most, sectors, short)
    if "tracking" in features:
        ours.tracking = Tracking(active, 1.1 * np.sqrt(252 * active.variance(even)))
    if "constraints" in features:
        betas = random.uniform(0.5, 1.5, n)
        ours.constraints = lambda w: [betas @ w == 0.95 * betas.mean(), w[1] >= 1 / n]
    turnover = None
    if {"cap", "penalty"} & set(features):
        cap, penalty = 0.2 if "cap" in features else None, 1e-3 * ("penalty" in features)
        turnover = Turnover(0.95 * random.dirichlet(np.full(n, 5)), cap, penalty)
    if objective == "own":
        objective = np.append(random.uniform(-short, 1, n - 2), [0, 0])
    return ours, ours.weights(objective, turnover)


def check(monkeypatch, objective, *problem):
    fast, weights = solved(objective, *problem)
    monkeypatch.setattr(routes, "_fast_route", lambda *_: None)
    plain, expected = solved(objective, *problem)
    assert fast.fallbacks == plain.fallbacks
    np.testing.assert_allclose(weights, expected, atol=1e-6)


@pytest.mark.parametrize("n", [12, LARGE])
@pytest.mark.parametrize("feature", ["none", *FEATURES])
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_each_limit_alone(objective, feature, n, monkeypatch):
    check(monkeypatch, objective, n, [feature])


@pytest.mark.parametrize("seed", range(36))
def test_limits_together(seed, monkeypatch):
    random = np.random.default_rng(seed)
    features = [each for each in FEATURES if each != "tracking" and random.random() < 0.6]
    n, method = [(30, "exponential"), (LARGE, "oas")][seed % 2]
    check(monkeypatch, OBJECTIVES[seed % len(OBJECTIVES)], n, features, method, seed)


@pytest.mark.parametrize("feature", ["none", "bounds", "sectors", "shorts", "cap"])
def test_a_singular_covariance(feature, monkeypatch):
    fast, weights = solved("min_variance", LARGE, [feature], "sample")
    monkeypatch.setattr(routes, "_fast_route", lambda *_: None)
    expected = solved("min_variance", LARGE, [feature], "sample")[1]
    risk = fast.risk.relative()
    assert risk.variance(weights) == pytest.approx(risk.variance(expected), abs=1e-9)
    assert not fast.fallbacks


def test_new_bounds_compile_nothing():
    solved("min_variance", 12, [])
    compiled = solvers._compiled.cache_info().misses
    for seed in range(3):
        solved("min_variance", 12, ["bounds"], seed=seed)
    assert solvers._compiled.cache_info().misses == compiled


def test_threads_get_the_answers_of_one():
    def work(n):
        returns = market(np.random.default_rng(n), n)
        ours = Allocator(returns, estimate(returns), Limits())
        ours.constraints = lambda w: [w[0] >= 0.1, cp.norm(w) <= 0.5]
        return ours.weights(["min_variance", "min_cvar"][n % 2])

    solvers._compiled.cache_clear()
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(work, range(8, 20)))
    for n, weights in enumerate(together, 8):
        np.testing.assert_array_equal(weights, work(n))


def test_one_file_uses_cvxpys_internals():
    inside = re.compile(r"from cvxpy\.|import cvxpy\.|get_problem_data")
    files = Path(pc.__file__).parent.rglob("*.py")
    assert [file.name for file in files if inside.search(file.read_text("utf-8"))] == [
        "compiling.py"
    ]
