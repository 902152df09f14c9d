"""The options of `clusters`, `regimes` and `diagnose`, each with some settings that it borrows."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field

from portclust.errors import SettingsError, suggest
from portclust.settings.account import Account
from portclust.settings.base import Settings
from portclust.settings.strategy import Strategy

# What a table of several markets needs, wherever it is read.
GLOBAL_SETTINGS = ("currency", "fx", "listings", "exchange")


class AnalysisOptions(Settings):
    """A command's own options. `OF_STRATEGY` and `OF_ACCOUNT` name the settings it borrows."""

    OF_STRATEGY: ClassVar[tuple[str, ...]]
    OF_ACCOUNT: ClassVar[tuple[str, ...]]

    @classmethod
    def split(cls, strategy: Any, keywords: dict[str, Any]) -> tuple[Self, Strategy, Account]:
        """Hand each keyword to the model that declares it. A keyword overrides `strategy`."""
        if not isinstance(strategy, Strategy | None):
            raise SettingsError("The strategy must be a Strategy. Give options as keywords.")
        rest = dict(keywords)
        decision = {name: rest.pop(name) for name in cls.OF_STRATEGY if name in rest}
        account = {name: rest.pop(name) for name in cls.OF_ACCOUNT if name in rest}
        return cls(**rest), (strategy or Strategy()).replace(**decision), Account(**account)

    def used(self, strategy: Strategy, account: Account) -> dict[str, Any]:
        """Every setting that the analysis reads, by name."""
        decision = {name: getattr(strategy, name) for name in self.OF_STRATEGY}
        return dict(self) | decision | {name: getattr(account, name) for name in self.OF_ACCOUNT}

    @classmethod
    def _redirect(cls, name: str) -> str:
        return suggest(name, [*cls.model_fields, *cls.OF_STRATEGY, *cls.OF_ACCOUNT])


class ClusterOptions(AnalysisOptions):
    """The options of `cluster_history` and `portclust clusters`."""

    OF_STRATEGY = ("distance", "linkage", "clusters")
    OF_ACCOUNT = ("start", "end", "membership", "sectors", *GLOBAL_SETTINGS, "return_days")

    period: Literal["year", "quarter", "month", "all"] | Annotated[int, Field(ge=4)] = "year"
    """The period that is clustered at a time; a number is its length in rows."""
    detail: int = Field(6, ge=1, le=100)
    """How many of the latest periods have their trees and correlations in the report."""


class RegimeOptions(AnalysisOptions):
    """The options of `regime_history` and `portclust regimes`."""

    OF_STRATEGY = ("regime_weeks", "regime_features", "jump_penalty")
    OF_ACCOUNT = ("start", "end", "membership", *GLOBAL_SETTINGS)

    random_starts: int = Field(20, ge=0, le=10_000)
    """The number of k-means fits from random centres, to compare with the gate's own."""
    seed: int = Field(0, ge=0)
    """The random seed of those fits."""


class DiagnosisOptions(AnalysisOptions):
    """The options of `diagnose` and `portclust diagnose`."""

    OF_STRATEGY = (
        "lookback", "covariance", "covariance_halflife", "keep_lowest", "keep_highest",
        "pick_cash_like", "min_weight", "max_weight", "group_min", "group_max", "sector_min",
        "sector_max", "max_volume_days", "max_tracking_error", "max_turnover",
    )  # fmt: skip
    OF_ACCOUNT = (
        "end", "benchmark", "membership", "exclude", "sectors", "data", "data_lag", "data_max_age",
        "periods_per_year", "currency", "fx", "listings", "exchange", "lot_size", "return_days",
        "capital", "cost_bps", "volume", "impact", "min_commission",
    )  # fmt: skip

    swaps: int = Field(3, ge=0, le=100)
    """The most swaps to propose. Each sells all of one holding and buys one other stock."""
    same_bet: float = Field(0.5, gt=-1, le=1)
    """The correlation, from -1 to 1, above which holdings are clustered as the same bet."""
    cash: float | None = Field(None, allow_inf_nan=False)
    """The cash beside holdings in shares, as an amount of money (default: the file's, or 0)."""
