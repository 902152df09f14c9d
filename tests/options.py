"""Every option of a strategy, each in at least one set of settings."""

import numpy as np
from sklearn.covariance import ShrunkCovariance

SECTORS = {f"S{i:02}": "ABC"[i % 3] for i in range(100)}


def absolute_distance(returns):
    return 1 - returns.corr().abs()


def winners(returns, count):
    return returns.sum().nlargest(count).index


def trend(market):
    return 1.0 if market.iloc[-1] > market.tail(30).mean() else 0.25


def by_rank(returns):
    ranks = returns.std().rank(ascending=False)
    return ranks / ranks.sum()


def hrp():
    from skfolio.optimization import HierarchicalRiskParity

    return HierarchicalRiskParity()


OBJECTIVES = [
    "max_diversification", "risk_parity", "min_cvar", "mean_variance", "max_sharpe", "equal",
    "inverse_volatility",
]  # fmt: skip
OPTIONS = [
    {},
    {"rebalance": "week", "lag": 3},
    {"rebalance": 17, "rebalance_offset": 4},
    {"rebalance": "quarter", "rebalance_offset": 2, "gate_every": "week"},
    {"distance": "spearman", "linkage": "average", "representative": "medoid"},
    {"distance": "residual", "linkage": "ward", "representative": "momentum"},
    {"clusters": "auto", "stickiness": 0},
    {"clusters": 7, "picks": 5, "min_weight": 0.05, "max_weight": 0.3},
    {"selection": "low_volatility", "gate": False},
    {"picks": "all", "sector_max": 0.4, "sector_min": {"A": 0.3}},
    *({"weights": objective} for objective in OBJECTIVES),
    {"weights": "mean_variance", "risk_aversion": 20, "covariance": "oas"},
    {"weights": "min_cvar", "cvar_level": 0.9, "turnover_penalty": 0.01},
    {"covariance": "sample", "max_turnover": 0.15},
    {"covariance": "exponential", "covariance_halflife": 10, "volatility_target": 0.08},
    {"covariance": ShrunkCovariance(), "weights": "risk_parity", "max_turnover": 0.3},
    {"regime_weeks": 4, "exposure": {"low_upward": 0.7, "no_trend": 0.2}},
    {"jump_penalty": 2},
    {"jump_penalty": 3, "regime_features": "risk", "gate_every": "week"},
    {"distance": absolute_distance, "weights": by_rank, "name": "own"},
    {"selection": winners, "gate": trend, "gate_every": "week"},
    {"weights": hrp(), "picks": 6, "rebalance": "quarter"},
]


def label(options):
    words = (
        getattr(v, "__name__", v if np.isscalar(v) else type(v).__name__) for v in options.values()
    )
    return "-".join(map(str, words)) or "default"
