"""The settings that describe the decision."""

from collections.abc import Mapping
from os import PathLike
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from portclust.errors import SettingsError, suggest
from portclust.settings.account import Account
from portclust.settings.base import Settings, spelling
from portclust.settings.files import in_file, read_toml
from portclust.settings.steps import Step, is_own, step_name

Linkage = Literal["hausdorff", "single", "complete", "average", "ward"]
Objective = Literal[
    "min_variance",
    "max_diversification",
    "risk_parity",
    "min_cvar",
    "mean_variance",
    "max_sharpe",
    "equal",
    "inverse_volatility",
]
Fraction = Annotated[float, Field(ge=0, le=1)]
PositiveFraction = Annotated[float, Field(gt=0, le=1)]
AtLeastTwo = Annotated[int, Field(ge=2)]

# The five classes of week, in the order of their seeds, and the regime that each folds into.
REGIME_OF = {
    "upward": "upward",
    "low_upward": "upward",
    "low_downward": "downward",
    "downward": "downward",
    "no_trend": "no_trend",
}
DEFAULT_EXPOSURE = {"upward": 1.0, "downward": 0.5, "no_trend": 1.0}


class Strategy(Settings):
    """What to hold and when. Frozen and validated; `replace` makes a changed copy."""

    name: Annotated[str, Field(min_length=1)] | None = None
    """Its name in results (default: its linkage)."""

    rebalance: Literal["week", "month", "quarter", "year"] | Annotated[int, Field(ge=1)] = "month"
    """Trade on the first row of each period, or every so many rows."""
    rebalance_offset: int = Field(default=0, ge=0)
    """Move each trade day this many rows later."""
    lag: int = Field(default=1, ge=1)
    """Rows from the last price that a decision reads to its trade."""
    lookback: Annotated[int, Field(ge=3)] | None = None
    """Returns in the window (default: 252 exchange days, 365 days, 104 weeks or 60 months)."""

    distance: Literal["pearson", "spearman", "residual"] | Step = "pearson"
    """The correlation behind the distance; residual removes the market first."""
    linkage: Linkage = "hausdorff"
    """The distance between clusters."""
    clusters: Literal["auto"] | AtLeastTwo | None = None
    """Clusters to cut the tree into; auto cuts at its widest gap (default: 2 x picks)."""
    selection: Literal["distant", "low_volatility"] | Step = "distant"
    """Pick from mutually distant clusters, or simply the least volatile stocks."""
    picks: Literal["all"] | AtLeastTwo | None = None
    """Stocks to pick (default: the square root of the number eligible, rounded up)."""
    stickiness: float = Field(default=0.1, ge=0, le=1000)
    """The advantage of previous picks; 0 forgets them."""
    representative: Literal["least_volatile", "medoid", "momentum"] = "least_volatile"
    """The stock that a chosen cluster gives."""

    weights: Objective | Step = "min_variance"
    """How the picks are weighted."""
    covariance: Literal["ledoit_wolf", "sample", "oas", "exponential"] | Step = "ledoit_wolf"
    """The covariance estimator."""
    covariance_halflife: Annotated[float, Field(ge=1)] | None = None
    """Half-life in rows of the exponential covariance (default: a quarter of the lookback)."""
    risk_aversion: float = Field(default=1.0, gt=0)
    """mean_variance maximises the mean less this times the variance."""
    cvar_level: float = Field(default=0.95, gt=0, lt=1)
    """min_cvar minimises the mean loss beyond this quantile."""
    min_weight: Fraction = 0.0
    """The least weight of a pick, before the gate."""
    max_weight: PositiveFraction | None = None
    """The greatest weight of a pick, before the gate (default: 2 / picks)."""
    sector_min: dict[str, Fraction] | None = None
    """The least weight of named sectors, such as Energy=0.05. Needs sectors."""
    sector_max: PositiveFraction | dict[str, Fraction] | None = None
    """The greatest weight of every sector, or of named ones. Needs sectors."""
    max_turnover: PositiveFraction | None = None
    """The most one-way turnover in a rebalance, against the drifted holdings, before the gate."""
    turnover_penalty: float = Field(default=0.0, ge=0)
    """Added to the objective for each unit of one-way turnover."""
    volatility_target: Annotated[float, Field(gt=0, le=2)] | None = None
    """Scale exposure down to this expected yearly volatility, as a fraction."""

    gate: bool | Step = True
    """Let the regime set the exposure."""
    gate_every: Literal["rebalance", "week"] = "rebalance"
    """When the gate is read."""
    exposure: dict[str, Fraction] = Field(default_factory=dict, validate_default=True)
    """Exposure by regime or class (default: upward=1,downward=0.5,no_trend=1)."""
    regime_weeks: int = Field(default=2, ge=2, le=52)
    """Weekly returns in each point of the regime model."""
    regime_features: Literal["returns", "risk"] = "returns"
    """Cluster weeks by their returns, or by smoothed return, volatility and downside risk."""
    jump_penalty: float = Field(default=0.0, ge=0)
    """The cost of each switch of regime; 0 is k-means, more makes regimes last."""

    @classmethod
    def from_toml(cls, path: str | PathLike[str]) -> "Strategy":
        """Read a strategy file. Its [account] table is checked here and read by `Account`."""
        decision, account = read_toml(path)
        with in_file(path):
            Account(**account)
            return cls(**decision)

    @property
    def label(self) -> str:
        if self.name is None and self.selection != "distant":
            return step_name(self.selection)
        return self.name or self.linkage

    @property
    def clustered(self) -> bool:
        """Whether the picks come from a tree."""
        return self.selection == "distant" and self.picks != "all"

    @property
    def class_exposures(self) -> dict[str, float]:
        """A class has its own exposure if one is set, or else its regime's."""
        return {name: self.exposure.get(name, self.exposure[of]) for name, of in REGIME_OF.items()}

    @field_validator("exposure", mode="before")
    @classmethod
    def _complete_exposure(cls, value: Any) -> Any:
        if not isinstance(value, Mapping):
            raise ValueError("name the regime, as in downward=0.5")
        given = {spelling(str(name)): exposure for name, exposure in value.items()}
        for name in given.keys() - REGIME_OF.keys():
            raise ValueError(f"there is no regime '{name}'. {suggest(name, REGIME_OF)}")
        return DEFAULT_EXPOSURE | given

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.max_weight is not None and self.min_weight > self.max_weight:
            raise SettingsError(f"min_weight {self.min_weight} is above max_weight.")
        if isinstance(self.picks, int) and not is_own(self.selection):
            picks = self.picks
            if isinstance(self.clusters, int) and self.clusters < picks:
                raise SettingsError(f"clusters must be at least picks ({picks}).")
            if (self.max_weight or 1) * picks < 1 - 1e-9:
                raise SettingsError(f"max_weight must be at least 1 / picks = {1 / picks:.4g}.")
            if self.min_weight * picks > 1 + 1e-9:
                raise SettingsError(f"min_weight must be at most 1 / picks = {1 / picks:.4g}.")
        if sum((self.sector_min or {}).values()) > 1 + 1e-9:
            raise SettingsError("sector_min adds up to more than 1.")
        return self

    @classmethod
    def _redirect(cls, name: str) -> str:
        if name in Account.model_fields:
            return "It is a keyword of backtest, and in a file it goes under [account]."
        return suggest(name, [*cls.model_fields, *Account.model_fields])


def checked_settings(strategy: Any, account: dict[str, Any]) -> tuple[Strategy, Account]:
    """The strategy, or the default one, and the account that a call's keywords describe."""
    if not isinstance(strategy, Strategy | None):
        raise SettingsError("The strategy must be a Strategy. Read a file with Strategy.from_toml.")
    for name in account.keys() & Strategy.model_fields.keys():
        raise SettingsError(f"'{name}' is a setting of the strategy: pass Strategy({name}=...).")
    return strategy or Strategy(), Account(**account)
