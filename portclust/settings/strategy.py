"""The settings that describe the decision."""

from collections.abc import Mapping
from difflib import get_close_matches
from os import PathLike
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, Unpack

from pydantic import AfterValidator, Field, field_validator, model_validator
from pydantic_core import PydanticCustomError

from portclust.errors import SettingsError, suggest
from portclust.settings.account import Account
from portclust.settings.base import Settings
from portclust.settings.files import in_file, read_toml
from portclust.settings.group_limits import CLUSTER, GroupLimits, by_group
from portclust.settings.keywords import StrategyKeywords
from portclust.settings.kinds import (
    ByTicker,
    FirstDay,
    Fraction,
    Mark,
    PositiveFraction,
    begins_with_date,
    items_of,
    spelling,
    words_of,
)
from portclust.settings.models import Model, is_model
from portclust.settings.presets import preset_file
from portclust.settings.steps import Step, is_user_step, step_name

Linkage = Literal["hausdorff", "single", "complete", "average", "ward"]
Objective = Literal[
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
Representative = Literal["least_volatile", "medoid", "momentum"]
Period = Literal["week", "month", "quarter", "year", "month_end", "quarter_end"]
AtLeastTwo = Annotated[int, Field(ge=2)]
Kept = dict[str, Annotated[float, Field(gt=0)]]

OBJECTIVES = words_of(Objective)
SPREADING = ("risk_parity", "equal", "inverse_volatility")  # never short, and never concentrated
SCREENS = ("volatility", "momentum", "volume")

# The five classes of week, in the order of their seeds, and the regime that each folds into.
REGIME_OF = {
    "upward": "upward",
    "low_upward": "upward",
    "low_downward": "downward",
    "downward": "downward",
    "no_trend": "no_trend",
}
DEFAULT_EXPOSURE = {"upward": 1.0, "downward": 0.5, "no_trend": 1.0}


def _data_name(built_in: Any) -> AfterValidator:
    """Any name may be one in `data`, but for a misspelling of a built-in choice."""

    def check(name: str) -> str:
        near = get_close_matches(spelling(name), words_of(built_in), n=1, cutoff=0.85)
        if ":" in name or (near and near[0] not in spelling(name)):
            raise PydanticCustomError("name", "It must be a built-in choice or a name in data")
        return name

    return AfterValidator(check)


class Strategy(Settings):
    """What to hold and when. Frozen and validated; `replace` makes a changed copy.

    Parameters
    ----------
    {settings}

    Examples
    --------
    >>> mine = pc.Strategy(picks=8, weights="risk_parity", tranches=4)
    >>> calmer = pc.Strategy.preset("steady").replace(volatility_target=0.1)
    """

    name: Annotated[str, Field(min_length=1)] | None = None
    """The strategy's name in results (default: its linkage, selection or weights)."""

    rebalance: Period | Annotated[int, Field(ge=1)] | tuple[FirstDay, ...] = "month"
    """When to rebalance: on each period's first trading day (its last, for month_end and
    quarter_end), every so many rows, or on listed dates."""
    rebalance_offset: int = Field(default=0, ge=0)
    """Rows of prices by which each rebalance is delayed."""
    tranches: int = Field(default=1, ge=1, le=63)
    """The number of equal sub-portfolios that rebalance on staggered days."""
    band: Fraction | None = None
    """The rebalancing band: skip a rebalance unless some weight is further than this from its
    target; 0.05 is five percentage points (default: always trade)."""
    lag: int = Field(default=1, ge=1)
    """Rows from the last price that a decision reads to its trade."""
    lookback: Annotated[int, Field(ge=3)] | None = None
    """The estimation window, in returns (default: 252 trading days, 365 calendar days, 104 weeks or
    60 months, by the prices' frequency)."""

    keep_lowest: Kept | None = None
    """A screen: keep the share or number of stocks that rank lowest in volatility, momentum, volume
    (ADV) or a table of data, as in volatility=0.5."""
    keep_highest: Kept | None = None
    """A screen like keep_lowest, for the stocks that rank highest: volume=300."""
    pick_cash_like: bool = False
    """Also pick series with under a tenth of the median volatility, such as money-market funds."""
    distance: Literal["pearson", "spearman", "residual"] | Step = "pearson"
    """The correlation that stocks are clustered on; residual removes the market first."""
    linkage: Linkage = "hausdorff"
    """How the distance between two clusters is measured."""
    clusters: Literal["auto"] | AtLeastTwo | None = None
    """The number of clusters; auto cuts the tree at its widest gap (default: 2 x picks)."""
    selection: Literal["distant", "least_risk", "low_volatility"] | Step = "distant"
    """How stocks are picked: from mutually distant clusters, as the set with the least variance, or
    by lowest volatility."""
    picks: Literal["all"] | AtLeastTwo | None = None
    """The number of stocks to pick (default: the square root of the number eligible, rounded
    up)."""
    stickiness: float = Field(default=0.1, ge=0, le=1000)
    """The advantage that previous picks get, to cut turnover: 0.1 is 10%."""
    representative: (
        Representative | Annotated[str, _data_name(Representative), Mark.DATA] | Step
    ) = "least_volatile"
    """Which stock a chosen cluster gives; with data or a function, the highest scoring."""

    weights: Objective | Annotated[str, _data_name(Objective), Mark.DATA] | Model | Step = (
        "min_variance"
    )
    """How the picks are weighted: by an objective, or in proportion to a table of data. Or a model
    portfolio, such as SPY=0.6,AGG=0.4, with any remainder in cash."""
    expected_returns: Annotated[str, Mark.DATA] | None = None
    """Expected yearly returns, as fractions, for mean_variance and max_sharpe (default: the
    window's means)."""
    covariance: Literal["ledoit_wolf", "sample", "oas", "exponential", "factor"] | Step = (
        "ledoit_wolf"
    )
    """The covariance estimator. A diagnosis uses factor unless this is set."""
    covariance_halflife: Annotated[float, Field(ge=1)] | None = None
    """The covariance's half-life, in rows (default: lookback / 4 for exponential, lookback / 6 for
    factor)."""
    risk_aversion: float = Field(default=1.0, gt=0)
    """The weight on yearly variance in the mean_variance objective."""
    cvar_level: float = Field(default=0.95, gt=0, lt=1)
    """The confidence level of min_cvar's expected shortfall."""

    min_weight: Annotated[float, Field(ge=-1, le=1)] | ByTicker = 0.0
    """Each pick's minimum weight before the gate, as a fraction, or a file by ticker."""
    max_weight: PositiveFraction | ByTicker | None = None
    """Each pick's maximum weight before the gate, as a fraction, or a file by ticker (default: 2 /
    picks for most objectives)."""
    group_min: GroupLimits | None = None
    """Minimum weights of groups, as fractions, written like group_max: country.US=0.3."""
    group_max: GroupLimits | None = None
    """Maximum weights of groups, as fractions, by sector, currency, exchange, cluster or a column
    of listings: country=0.4 caps every country, sector.Energy=0.1 one sector."""
    sector_min: dict[str, Fraction] | None = None
    """Minimum weights of named sectors, as fractions: Energy=0.05."""
    sector_max: PositiveFraction | dict[str, Fraction] | None = None
    """The maximum weight of every sector, as a fraction, or of named ones: Energy=0.1."""
    max_volume_days: Annotated[float, Field(gt=0)] | None = None
    """The largest position, in days of the stock's ADV. Needs volume."""
    max_tracking_error: PositiveFraction | None = None
    """The maximum ex-ante yearly tracking error against the benchmark, as a fraction."""
    constraints: Step | None = None
    """Your function that returns cvxpy constraints on the picks' weights."""
    max_turnover: PositiveFraction | None = None
    """The maximum one-way turnover of a rebalance, as a fraction of the money in stocks."""
    turnover_penalty: float = Field(default=0.0, ge=0)
    """The cost, in the objective's units, of 100% one-way turnover."""
    max_short: float = Field(default=0.0, ge=0, le=10)
    """The maximum sum of short weights, as a fraction: 0.3 is 130/30."""
    volatility_target: Annotated[float, Field(gt=0, le=2)] | None = None
    """Scale the weights to this yearly volatility, as a fraction."""
    max_leverage: float = Field(default=1.0, ge=1, le=10)
    """The largest factor by which volatility_target may scale the weights up."""

    gate: bool | Step = True
    """Let the market's regime set the share of equity in stocks (default: on; off for a model
    portfolio or a strategy that tracks a benchmark, unless exposure or gate_every is set)."""
    gate_every: Literal["rebalance", "week"] = "rebalance"
    """How often the regime gate is read."""
    exposure: dict[str, Fraction] = Field(default_factory=dict, validate_default=True)
    """The share of equity in stocks in each regime, from 0 to 1 (default:
    upward=1,downward=0.5,no_trend=1)."""
    regime_weeks: int = Field(default=2, ge=2, le=52)
    """The number of recent weekly returns that determine the regime."""
    regime_features: Literal["returns", "risk"] = "returns"
    """What regimes are fitted on: weekly returns, or smoothed return and risk."""
    jump_penalty: float = Field(default=0.0, ge=0)
    """The penalty for a switch of regime, in units of the features' variance: 0 is k-means, and
    more makes regimes last."""

    if TYPE_CHECKING:

        def __init__(self, **settings: Unpack[StrategyKeywords]) -> None: ...
        def replace(self, **changes: Unpack[StrategyKeywords]) -> Self: ...  # type: ignore[override]

    @classmethod
    def from_toml(cls, path: str | PathLike[str]) -> "Strategy":
        """Read a strategy file. Its [account] table is checked here and read by `Account`."""
        decision, account = read_toml(path, FIELDS)
        with in_file(path):
            Account(**account)
            return cls(**decision)

    @classmethod
    def preset(cls, name: str) -> "Strategy":
        """A strategy that ships with portclust, such as steady or defensive."""
        return cls.from_toml(preset_file(name))

    @property
    def label(self) -> str:
        """The strategy's name in results."""
        if self.name or self.clustered:
            return self.name or self.linkage
        if is_model(self.weights):
            return "model"
        selects = self.picks != "all" or is_user_step(self.selection)
        return step_name(self.selection if selects else self.weights)

    @property
    def clustered(self) -> bool:
        """Whether the picks come from clusters."""
        return self.selection == "distant" and self.picks != "all"

    @property
    def tracks(self) -> bool:
        """Whether the strategy minimises or limits tracking error."""
        return self.weights == "min_tracking_error" or self.max_tracking_error is not None

    @property
    def estimates_risk(self) -> bool:
        """Whether its weights depend on the picks' returns over the window."""
        computed = is_user_step(self.weights) or (
            self.weights in OBJECTIVES and self.weights != "equal"
        )
        limits = self.max_turnover, self.turnover_penalty, self.volatility_target, self.constraints
        return computed or self.tracks or any(limits)

    @property
    def needs_window(self) -> bool:
        """Whether it needs a window of prices before its first trade, as all but a model do."""
        clusters = CLUSTER in {**(self.group_min or {}), **(self.group_max or {})}
        return self.estimates_risk or clusters or not is_model(self.weights)

    @property
    def class_exposures(self) -> dict[str, float]:
        """The gate's exposure, from 0 to 1, in each of the five classes of week."""
        return {name: self.exposure.get(name, self.exposure[of]) for name, of in REGIME_OF.items()}

    @field_validator("rebalance", mode="before")
    @classmethod
    def _dates(cls, value: Any) -> Any:
        """Text is a list of dates only if it begins with a whole one."""
        if isinstance(value, str):
            return tuple(items_of(value)) if begins_with_date(value) else value
        if hasattr(value, "__iter__") or hasattr(value, "year"):
            if not (dates := items_of(value)):
                raise ValueError("give at least one date")
            return tuple(dates)
        return value

    @field_validator("keep_lowest", "keep_highest")
    @classmethod
    def _shares_or_counts(cls, kept: dict[str, float] | None) -> Any:
        if any(amount >= 1 and amount % 1 for amount in (kept or {}).values()):
            raise ValueError("keep a share below 1, or a whole number of stocks")
        return kept or None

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
    def _implied(self) -> Self:
        """Defaults that follow from other settings. `given` leaves them out, so they stay so."""
        asks_for_gate = self.model_fields_set & {"gate", "gate_every", "exposure"}
        if (self.tracks or is_model(self.weights)) and not asks_for_gate:
            vars(self)["gate"] = False
        if is_model(self.weights):
            for name in ("keep_lowest", "keep_highest", "selection", "picks"):
                if getattr(self, name) not in (None, "distant", "all"):
                    raise SettingsError(
                        f"A model holds the stocks that it names. Leave out {name}."
                    )
            vars(self)["picks"] = "all"
        return self

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        least = self.min_weight if isinstance(self.min_weight, float) else 0.0
        most = self.max_weight if isinstance(self.max_weight, float) else 1.0
        if least > most:
            raise SettingsError(f"min_weight {least} is above max_weight.")
        if self.max_short and self.weights in SPREADING:
            raise SettingsError(f"{self.weights} is never short. Leave out max_short.")
        if self.max_short and least > 0:
            raise SettingsError("With min_weight above 0 nothing is short. Leave out max_short.")
        if isinstance(self.picks, int) and not is_user_step(self.selection):
            picks = self.picks
            if isinstance(self.clusters, int) and self.clusters < picks:
                raise SettingsError(f"clusters must be at least picks ({picks}).")
            if most * picks < 1 - 1e-9:
                raise SettingsError(f"max_weight must be at least 1 / picks = {1 / picks:.4g}.")
            if least * picks > 1 + 1e-9:
                raise SettingsError(f"min_weight must be at most 1 / picks = {1 / picks:.4g}.")
        if sum((self.sector_min or {}).values()) > 1 + 1e-9:
            raise SettingsError("sector_min adds up to more than 1.")
        for grouping, floors in (self.group_min or {}).items():
            if sum(by_group(floors).values()) > 1 + 1e-9:
                raise SettingsError(f"group_min for {grouping} adds up to more than 1.")
        return self

    @classmethod
    def _redirect(cls, name: str) -> str:
        if name in Account.model_fields:
            return "It is a keyword of backtest, and in a file it goes under [account]."
        return suggest(name, [*cls.model_fields, *Account.model_fields])


FIELDS = Strategy.model_fields | Account.model_fields


def checked_strategy(strategy: Any) -> Strategy:
    """The strategy that a call was given, or for None the default. All else is refused."""
    if not isinstance(strategy, Strategy | None):
        raise SettingsError(
            "The strategy must be a Strategy. Read a file with Strategy.from_toml, or take a "
            "preset with Strategy.preset."
        )
    return strategy or Strategy()


def checked_account(account: Any, keywords: Mapping[str, Any]) -> Account:
    """The account that a call describes. Its keywords override the Account given."""
    if not isinstance(account, Account | None):
        raise SettingsError("account must be an Account. Give single settings as keywords.")
    for name in keywords.keys() & Strategy.model_fields.keys():
        raise SettingsError(f"'{name}' is a setting of the strategy: pass Strategy({name}=...).")
    return account.replace(**keywords) if account else Account(**keywords)
