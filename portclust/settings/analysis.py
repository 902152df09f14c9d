"""The options of `clusters` and `regimes`. Each also takes some strategy and account settings."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field

from portclust.errors import SettingsError, suggest
from portclust.settings.account import Account
from portclust.settings.base import Settings
from portclust.settings.strategy import Strategy

# What a table of several markets needs, wherever it is read.
GLOBAL_SETTINGS = ("currency", "fx", "listings", "exchange")


class AnalysisOptions(Settings):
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
    OF_STRATEGY = ("distance", "linkage", "clusters")
    OF_ACCOUNT = ("start", "end", "membership", "sectors", *GLOBAL_SETTINGS, "return_days")

    period: Literal["year", "quarter", "month", "all"] | Annotated[int, Field(ge=4)] = "year"
    """Cluster each period on its own closes; a number is a length in rows."""
    detail: int = Field(6, ge=1, le=100)
    """The latest periods whose trees and correlations are drawn in the report."""


class RegimeOptions(AnalysisOptions):
    OF_STRATEGY = ("regime_weeks", "regime_features", "jump_penalty")
    OF_ACCOUNT = ("start", "end", "membership", *GLOBAL_SETTINGS)

    random_starts: int = Field(20, ge=0, le=10_000)
    """Fits of k-means from random seeds, to set against the predefined seeds."""
    seed: int = Field(0, ge=0)
    """For the random starts."""
