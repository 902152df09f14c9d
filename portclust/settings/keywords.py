"""The settings as typed keywords. tools/generate.py writes this file."""

import datetime as dt
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, Literal, Protocol, TypedDict

from portclust.settings.steps import UserStep


class Frame(Protocol):
    """A pandas object, or one like it."""

    def to_numpy(self) -> Any: ...


Table = str | PathLike[str] | Mapping[Any, Any] | Frame


class StrategyKeywords(TypedDict, total=False):
    name: str | None
    rebalance: (
        Literal["week", "month", "quarter", "year", "month_end", "quarter_end"]
        | int
        | Sequence[Any]
        | Table
    )
    rebalance_offset: int
    tranches: int
    band: float | None
    lag: int
    lookback: int | None
    keep_lowest: Mapping[str, Any] | None
    keep_highest: Mapping[str, Any] | None
    pick_cash_like: bool
    distance: Literal["pearson", "spearman", "residual"] | UserStep
    linkage: Literal["hausdorff", "single", "complete", "average", "ward"]
    clusters: Literal["auto"] | int | None
    selection: Literal["distant", "least_risk", "low_volatility"] | UserStep
    picks: Literal["all"] | int | None
    stickiness: float
    representative: Literal["least_volatile", "medoid", "momentum"] | str | UserStep
    weights: (
        Literal[
            "min_variance",
            "max_diversification",
            "risk_parity",
            "min_cvar",
            "mean_variance",
            "max_sharpe",
            "min_tracking_error",
            "equal",
            "inverse_volatility",
        ]
        | str
        | Mapping[str, Any]
        | UserStep
        | Frame
    )
    expected_returns: str | None
    covariance: Literal["ledoit_wolf", "sample", "oas", "exponential", "factor"] | UserStep
    covariance_halflife: float | None
    risk_aversion: float
    cvar_level: float
    min_weight: float | Table
    max_weight: float | Table | None
    group_min: Mapping[str, Any] | None
    group_max: Mapping[str, Any] | None
    sector_min: Mapping[str, Any] | None
    sector_max: float | Mapping[str, Any] | None
    max_volume_days: float | None
    max_tracking_error: float | None
    constraints: UserStep | None
    max_turnover: float | None
    turnover_penalty: float
    max_short: float
    volatility_target: float | None
    max_leverage: float
    gate: bool | UserStep
    gate_every: Literal["rebalance", "week"]
    exposure: Mapping[str, Any]
    regime_weeks: int
    regime_features: Literal["returns", "risk"]
    jump_penalty: float


class AccountKeywords(TypedDict, total=False):
    start: dt.date | str | int | None
    end: dt.date | str | int | None
    market: Table | None
    benchmark: Table | None
    membership: Table | None
    exclude: Sequence[Any] | Table
    sectors: Table | None
    data: Mapping[str, Any] | None
    data_lag: int | Mapping[str, Any]
    data_max_age: int | Mapping[str, Any]
    volume: bool | Table | None
    delist_after: int | None
    periods_per_year: float | None
    cash_rate: float | Table
    currency: str | None
    fx: bool | Sequence[Any] | Table | None
    listings: Table | None
    exchange: str | None
    lot_size: float | None
    return_days: int | None
    capital: float
    flows: float | Table
    delisting_return: float | Table
    cost_bps: float | Table
    impact: float | None
    max_participation: float | None
    min_commission: float
    min_trade: float
    fee_bps: float
    borrow_bps: float
    financing_bps: float
    baselines: bool | Sequence[Any] | Table
    factors: Sequence[Any] | Table
    periods: Mapping[str, Any] | None


class ReadKeywords(TypedDict, total=False):
    price_column: str | None
    ticker_column: str | None
    date_column: str | None
    where: Mapping[str, Any] | None
    returns: bool | Literal["simple", "percent", "log", "log_percent"] | None
    date_order: Literal["dmy", "mdy", "ymd"] | None
    dated: Literal["start", "end"] | None
    decimal: Literal["point", "comma"] | None
    encoding: str | None
    timezone: str | None
    sheet: str | None


class CheckKeywords(TypedDict, total=False):
    price_column: str | None
    ticker_column: str | None
    date_column: str | None
    where: Mapping[str, Any] | None
    returns: bool | Literal["simple", "percent", "log", "log_percent"] | None
    date_order: Literal["dmy", "mdy", "ymd"] | None
    dated: Literal["start", "end"] | None
    decimal: Literal["point", "comma"] | None
    encoding: str | None
    timezone: str | None
    sheet: str | None
    currency: str | None
    fx: bool | Sequence[Any] | Table | None
    listings: Table | None
    exchange: str | None


class ClusterKeywords(TypedDict, total=False):
    period: Literal["year", "quarter", "month", "all"] | int
    detail: int
    distance: Literal["pearson", "spearman", "residual"] | UserStep
    linkage: Literal["hausdorff", "single", "complete", "average", "ward"]
    clusters: Literal["auto"] | int | None
    start: dt.date | str | int | None
    end: dt.date | str | int | None
    membership: Table | None
    sectors: Table | None
    currency: str | None
    fx: bool | Sequence[Any] | Table | None
    listings: Table | None
    exchange: str | None
    return_days: int | None


class RegimeKeywords(TypedDict, total=False):
    random_starts: int
    seed: int
    regime_weeks: int
    regime_features: Literal["returns", "risk"]
    jump_penalty: float
    start: dt.date | str | int | None
    end: dt.date | str | int | None
    membership: Table | None
    currency: str | None
    fx: bool | Sequence[Any] | Table | None
    listings: Table | None
    exchange: str | None


class DiagnosisKeywords(TypedDict, total=False):
    swaps: int
    same_bet: float
    cash: float | None
    lookback: int | None
    covariance: Literal["ledoit_wolf", "sample", "oas", "exponential", "factor"] | UserStep
    covariance_halflife: float | None
    keep_lowest: Mapping[str, Any] | None
    keep_highest: Mapping[str, Any] | None
    pick_cash_like: bool
    min_weight: float | Table
    max_weight: float | Table | None
    group_min: Mapping[str, Any] | None
    group_max: Mapping[str, Any] | None
    sector_min: Mapping[str, Any] | None
    sector_max: float | Mapping[str, Any] | None
    max_volume_days: float | None
    max_tracking_error: float | None
    max_turnover: float | None
    end: dt.date | str | int | None
    benchmark: Table | None
    membership: Table | None
    exclude: Sequence[Any] | Table
    sectors: Table | None
    data: Mapping[str, Any] | None
    data_lag: int | Mapping[str, Any]
    data_max_age: int | Mapping[str, Any]
    periods_per_year: float | None
    currency: str | None
    fx: bool | Sequence[Any] | Table | None
    listings: Table | None
    exchange: str | None
    lot_size: float | None
    return_days: int | None
    capital: float
    cost_bps: float | Table
    volume: bool | Table | None
    impact: float | None
    min_commission: float


class SweepKeywords(TypedDict, total=False):
    name: Any
    rebalance: Any
    rebalance_offset: Any
    tranches: Any
    band: Any
    lag: Any
    lookback: Any
    keep_lowest: Any
    keep_highest: Any
    pick_cash_like: Any
    distance: Any
    linkage: Any
    clusters: Any
    selection: Any
    picks: Any
    stickiness: Any
    representative: Any
    weights: Any
    expected_returns: Any
    covariance: Any
    covariance_halflife: Any
    risk_aversion: Any
    cvar_level: Any
    min_weight: Any
    max_weight: Any
    group_min: Any
    group_max: Any
    sector_min: Any
    sector_max: Any
    max_volume_days: Any
    max_tracking_error: Any
    constraints: Any
    max_turnover: Any
    turnover_penalty: Any
    max_short: Any
    volatility_target: Any
    max_leverage: Any
    gate: Any
    gate_every: Any
    exposure: Any
    regime_weeks: Any
    regime_features: Any
    jump_penalty: Any
    start: Any
    end: Any
    market: Any
    benchmark: Any
    membership: Any
    exclude: Any
    sectors: Any
    data: Any
    data_lag: Any
    data_max_age: Any
    volume: Any
    delist_after: Any
    periods_per_year: Any
    cash_rate: Any
    currency: Any
    fx: Any
    listings: Any
    exchange: Any
    lot_size: Any
    return_days: Any
    capital: Any
    flows: Any
    delisting_return: Any
    cost_bps: Any
    impact: Any
    max_participation: Any
    min_commission: Any
    min_trade: Any
    fee_bps: Any
    borrow_bps: Any
    financing_bps: Any
    baselines: Any
    factors: Any
    periods: Any
