"""The settings that describe the market and the account: the keywords of `backtest`."""

import re
from collections.abc import Mapping
from os import PathLike
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, Unpack

from pydantic import Field, field_validator, model_validator

from portclust.errors import SettingsError, suggest
from portclust.settings.files import in_file, read_toml
from portclust.settings.keywords import AccountKeywords
from portclust.settings.kinds import (
    ByTicker,
    FirstDay,
    LastDay,
    PositiveFraction,
    Source,
    items_of,
    spelling,
    words_of,
)
from portclust.settings.market import MarketSettings

Baseline = Literal[
    "hausdorff",
    "single",
    "complete",
    "average",
    "ward",
    "ungated",
    "equal-weight",
    "least_risk",
    "low_volatility",
    "min_variance",
]
DEFAULT_BASELINES: tuple[Baseline, ...] = (
    "hausdorff", "single", "complete", "ungated", "equal-weight",
)  # fmt: skip
BasisPoints = Annotated[float, Field(ge=0, le=1000)]


class Account(MarketSettings):
    """Where a strategy runs, what it pays, and what it is compared with.

    Parameters
    ----------
    {settings}

    Examples
    --------
    >>> account = pc.Account(start="2015", capital=5e6, cost_bps=5)
    >>> result = pc.backtest(pc.sample_prices(), account=account)
    """

    capital: float = Field(default=100_000.0, ge=1, le=1e15)
    """Starting equity, in the account's currency."""
    flows: Annotated[float, Field(ge=-1e15, le=1e15)] | Source = 0.0
    """Money paid in each month (negative to withdraw), or a file of amounts by date."""

    delisting_return: Annotated[float, Field(ge=-1, le=10)] | ByTicker = 0.0
    """The return on a holding when it is delisted, as a fraction, or a file by ticker."""

    cost_bps: BasisPoints | ByTicker = 10.0
    """Slippage and commission, in basis points of each trade's value, or a file by ticker."""
    impact: Annotated[float, Field(ge=0, le=100)] | None = None
    """The coefficient of square-root market impact (default: 1 with volume, or else 0)."""
    max_participation: PositiveFraction | None = None
    """The largest share of a stock's ADV to trade in a day; the rest of the order waits."""
    min_commission: float = Field(default=0.0, ge=0)
    """The minimum cost of an order before impact, in the account's currency."""
    min_trade: float = Field(default=0.0, ge=0)
    """Skip orders below this value in the account's currency, unless they close a position."""
    fee_bps: BasisPoints = 0.0
    """A yearly management fee, in basis points of equity."""
    borrow_bps: float = Field(default=50.0, ge=0, le=10_000)
    """The yearly cost of borrowing stock, in basis points of the shorts' value."""
    financing_bps: float = Field(default=100.0, ge=0, le=10_000)
    """The yearly margin interest above cash_rate, in basis points of negative cash."""

    baselines: bool | tuple[Baseline, ...] = True
    """What runs beside the strategy: itself with another linkage or selection, or ungated; or
    equal-weight or min_variance of all eligible stocks, ungated (default: hausdorff, single,
    complete, ungated, equal-weight)."""
    factors: tuple[Source, ...] = ()
    """Files of factor returns to regress on, such as Ken French's."""
    periods: dict[str, tuple[FirstDay, LastDay]] | None = None
    """Named periods to report on, such as covid=2020-02-20:2020-03-23 or crisis=2008."""

    if TYPE_CHECKING:

        def __init__(self, **settings: Unpack[AccountKeywords]) -> None: ...
        def replace(self, **changes: Unpack[AccountKeywords]) -> Self: ...  # type: ignore[override]

    @classmethod
    def from_toml(cls, path: str | PathLike[str]) -> "Account":
        """Read the [account] table of a strategy file."""
        account = read_toml(path, cls.model_fields)[1]
        with in_file(path):
            return cls(**account)

    @field_validator("baselines", mode="before")
    @classmethod
    def _listed(cls, value: Any) -> Any:
        if not isinstance(value, str | list | tuple):
            return value
        known = {spelling(name): name for name in words_of(Baseline)}
        names = [spelling(str(name)) for name in items_of(value)]
        for name in set(names) - set(known):
            raise ValueError(f"there is no baseline '{name}'. {suggest(name, known.values())}")
        return tuple(known[name] for name in dict.fromkeys(names))

    @field_validator("flows", mode="before")
    @classmethod
    def _none_is_nothing(cls, value: Any) -> Any:
        return 0.0 if value is None else value

    @field_validator("factors", mode="before")
    @classmethod
    def _one_or_several(cls, value: Any) -> Any:
        return value if isinstance(value, list | tuple) else (value,)

    @field_validator("periods", mode="before")
    @classmethod
    def _spans(cls, value: Any) -> Any:
        def ends(span: Any) -> Any:
            days = span if isinstance(span, list | tuple) else re.split(r":|\.\.| to ", str(span))
            return [*days, *days] if len(days) == 1 else days

        return {k: ends(span) for k, span in value.items()} if isinstance(value, Mapping) else value

    @model_validator(mode="after")
    def _periods_ordered(self) -> Self:
        for name, (first, last) in (self.periods or {}).items():
            if first > last:
                raise SettingsError(f"The period {name} ends ({last}) before it starts ({first}).")
        return self


# A trial of a sweep runs alone, so it has no use for what a result is only set against.
TRIAL_SETTINGS = [n for n in Account.model_fields if n not in ("baselines", "factors", "periods")]
