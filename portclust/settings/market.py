"""The settings that say what the market is. A panel is built from these and from no others."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from portclust.errors import SettingsError
from portclust.settings.base import Settings
from portclust.settings.kinds import Days, FirstDay, Index, LastDay, Source, currency_code, items_of


class MarketSettings(Settings):
    """The part of an `Account` that describes the market: its dates, stocks, data and currency."""

    start: FirstDay | None = None
    """The first date of the run (YYYY-MM-DD); earlier rows serve as history."""
    end: LastDay | None = None
    """The last date to use (YYYY-MM-DD)."""

    market: Index | None = None
    """An index for the gate, also shown held throughout (default: the mean of all stocks)."""
    benchmark: Index | None = None
    """What to measure against and to track: an index's file, FILE:TICKER, or a model portfolio
    rebalanced monthly, as SPY=0.6,AGG=0.4 or FILE:SPY=0.6,AGG=0.4 (default: the market)."""
    membership: Source | None = None
    """Who is in the index when: spells, or a table of true and false. Only members are eligible."""
    exclude: tuple[str, ...] = ()
    """Tickers that are never eligible."""
    sectors: Source | None = None
    """The sector of each ticker (ticker, sector)."""
    data: dict[str, Source] | None = None
    """Your own tables of dates by tickers, by name, such as alpha=signal.csv."""
    data_lag: Days | dict[str, Days] = 0
    """Days from a value's date until it is known, for every table or for named ones."""
    data_max_age: Days | dict[str, Days] = 400
    """Days after which a known value expires, for every table or for named ones."""
    volume: bool | Source | None = None
    """The value traded, by date and ticker; true takes it from the price files."""
    delist_after: Annotated[int, Field(ge=1)] | None = None
    """Rows without a price after which a holding is delisted (default: about a month)."""
    periods_per_year: Annotated[float, Field(ge=1)] | None = None
    """Rows in a year (default: 252, 365, 52 or 12, inferred from the dates)."""
    cash_rate: Annotated[float, Field(ge=-0.1, lt=1)] | Source = 0.0
    """Yearly interest on cash, as a fraction (0.04), or a FRED or Ken French file."""

    currency: Annotated[str, AfterValidator(currency_code)] | None = None
    """The account's currency, such as EUR (default: the stocks', if they all have the same)."""
    fx: bool | tuple[Source, ...] | None = None
    """Exchange rates: the ECB's file, FRED's files, or a table of pairs such as EURUSD. False
    (--no-fx) says that the prices are already in the account's currency."""
    listings: Source | None = None
    """A table by ticker of currency, exchange, lot_size and broker_symbol. Any other column, such
    as country, is a group (default: the currency and the exchange follow Yahoo's suffixes)."""
    exchange: str | None = None
    """The exchange, as a MIC such as XNYS, of every stock to which listings gives none."""
    lot_size: Annotated[float, Field(ge=0)] | None = None
    """Orders are multiples of this many shares, for every stock to which listings gives no lot."""
    return_days: Annotated[int, Field(ge=1, le=63)] | None = None
    """The rows in each overlapping return behind distances, covariances and figures of risk
    (default: 3 where the exchanges close more than two hours apart, or else 1)."""

    def market_settings(self) -> "MarketSettings":
        """These settings alone, without those that a subclass adds."""
        own = {name: getattr(self, name) for name in MarketSettings.model_fields}
        return MarketSettings.model_construct(**own)

    @field_validator("exclude", mode="before")
    @classmethod
    def _tickers(cls, value: Any) -> Any:
        return tuple(map(str, items_of(value)))

    @field_validator("fx", mode="before")
    @classmethod
    def _rates_or_false(cls, value: Any) -> Any:
        if value is True:
            raise ValueError("give the exchange rates, or false if the prices are converted")
        if value is None or value is False:
            return value
        sources = value if isinstance(value, list | tuple) else (value,)
        typed = [source.lower() if isinstance(source, str) else None for source in sources]
        return False if typed == ["false"] else sources

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.start and self.end and self.start > self.end:
            raise SettingsError(f"start ({self.start}) is after end ({self.end}).")
        return self
