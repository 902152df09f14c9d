"""Every option of a strategy, each in at least one set of settings."""

import numpy as np
from sklearn.covariance import ShrunkCovariance

from tests.markets import signal, traded_value

SECTORS = {f"S{i:02}": "ABC"[i % 3] for i in range(100)}


def inputs(prices):
    """All that any of the options reads beside prices."""
    index = (1 + prices.ffill().pct_change().mean(axis=1).fillna(0)).cumprod().rename("INDEX")
    return {
        "sectors": SECTORS,
        "data": {"alpha": signal(prices)},
        "volume": traded_value(prices, usual=1e5),
        "benchmark": index,
    }


def absolute_distance(returns):
    return 1 - returns.corr().abs()


def winners(returns, count):
    return returns.sum().nlargest(count).index


def trend(market):
    return 1.0 if market.iloc[-1] > market.tail(30).mean() else 0.25


def by_rank(returns):
    ranks = returns.std().rank(ascending=False)
    return ranks / ranks.sum()


def best_signal(returns, data):
    return data["alpha"].tail(2).mean()


def one_from_each(returns, clusters, holdings):
    """It keeps a holding where a cluster has one."""
    held_first = clusters.iloc[np.argsort(~clusters.index.isin(holdings.index), kind="stable")]
    return held_first.drop_duplicates().index[:5]


def patient(returns, holdings):
    """It holds on until a position has outgrown the others."""
    if len(holdings) and holdings.max() < 1.1 * holdings.mean():
        return "hold"
    return by_rank(returns) * 0 + 1 / returns.shape[1]


def at_least_average(weights, tickers, data):
    values = data["alpha"].iloc[-1].fillna(0)
    return [values[tickers].to_numpy() @ weights >= values.mean()]


def hrp():
    from skfolio.optimization import HierarchicalRiskParity

    return HierarchicalRiskParity()


ESTIMATORS = ("ledoit_wolf", "sample", "oas", "exponential", "factor")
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
    {"selection": "least_risk", "covariance": "factor", "tranches": 2, "sector_max": 0.4},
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
    {"rebalance": "month_end", "pick_cash_like": True},
    {"rebalance": ["2015-06-06", "2015-09-15", "2015-11-03", "2016-01-04", "2016-03-11"]},
    {"tranches": 4},
    {"tranches": 3, "gate_every": "week", "max_turnover": 0.2, "volatility_target": 0.1},
    {"tranches": 2, "rebalance": 13, "rebalance_offset": 3, "lag": 2},
    {"keep_lowest": {"volatility": 0.5}, "tranches": 4},
    {"keep_highest": {"alpha": 10, "volume": 0.8}, "representative": "alpha"},
    {"representative": best_signal, "weights": "alpha"},
    {"weights": "max_sharpe", "expected_returns": "alpha"},
    {"selection": one_from_each, "constraints": at_least_average},
    {"max_weight": {"S01": 0.1, "S02": 0.0}, "min_weight": {"S03": 0.1}, "sector_max": 0.35},
    {"group_max": {"sector": 0.4, "cluster": 0.3}, "group_min": {"sector": {"B": 0.3}}},
    {"max_volume_days": 0.2},
    {"weights": {"S01": 0.5, "S02": 0.3, "S07": 0.1}, "band": 0.01, "rebalance": 2},
    {"band": 0.2, "tranches": 2, "gate_every": "week"},
    {"weights": patient},
    {"weights": "min_tracking_error"},
    {"max_tracking_error": 0.08},
    {"picks": "all", "max_short": 0.3, "volatility_target": 0.2, "max_leverage": 1.5},
]


def label(options):
    words = (
        getattr(v, "__name__", v if np.isscalar(v) else type(v).__name__) for v in options.values()
    )
    return "-".join(map(str, words)) or "default"
