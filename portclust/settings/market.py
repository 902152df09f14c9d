"""The settings that say what the market is. A panel is built from these and from no others."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from portclust.errors import SettingsError
from portclust.settings.base import Settings
from portclust.settings.kinds import (
    ByTicker,
    Days,
    FirstDay,
    Index,
    LastDay,
    Source,
    currency_code,
    items_of,
)


class MarketSettings(Settings):
    """The part of an `Account` that describes the market: its dates, stocks, data and currency."""

    start: FirstDay | None = None
    """The run's first date; earlier prices serve as history (default: the earliest possible)."""
    end: LastDay | None = None
    """The last date to use (default: that of the last prices)."""

    market: Index | None = None
    """The index that the regime gate reads (default: the mean of all stocks)."""
    benchmark: Index | None = None
    """What to measure against and track: an index's file, FILE:TICKER, or a monthly rebalanced
    model such as SPY=0.6,AGG=0.4 or FILE:SPY=0.6,AGG=0.4 (default: market)."""
    membership: Source | None = None
    """A file of point-in-time index membership. Only members are eligible."""
    exclude: tuple[str, ...] = ()
    """Tickers that are never held."""
    sectors: ByTicker | None = None
    """A file of each ticker's sector."""
    data: dict[str, Source] | None = None
    """Your own named tables of dates by tickers, such as alpha=signal.csv."""
    data_lag: Days | dict[str, Days] = 0
    """The publication lag of data in calendar days, for all tables or named ones: eps=45."""
    data_max_age: Days | dict[str, Days] = 400
    """Calendar days until a known value of data expires, for all tables or named ones."""
    volume: bool | Source | None = None
    """A file of daily traded value, in the prices' currency, for ADV and market impact; true takes
    it from the price files."""
    delist_after: Annotated[int, Field(ge=1)] | None = None
    """Rows without a price after which a holding is delisted (default: about a month)."""
    periods_per_year: Annotated[float, Field(ge=1)] | None = None
    """Rows in a year, to annualise with (default: inferred from the dates)."""
    cash_rate: Annotated[float, Field(ge=-0.1, lt=1)] | Source = 0.0
    """Yearly interest on cash, as a fraction, or a FRED or Ken French file. It is also the
    risk-free rate."""

    currency: Annotated[str, AfterValidator(currency_code)] | None = None
    """The account's base currency, such as EUR (default: the stocks', if they share one)."""
    fx: bool | tuple[Source, ...] | None = None
    """Exchange rates: the ECB's file, FRED's files, or a table of pairs such as EURUSD. False
    (--no-fx) says that the prices are already converted."""
    listings: ByTicker | None = None
    """A file of each ticker's currency, exchange, lot_size, broker_symbol and any groups, such as
    country (default: inferred from Yahoo's suffixes)."""
    exchange: str | None = None
    """The exchange, as a MIC such as XNYS, of stocks that have none in listings."""
    lot_size: Annotated[float, Field(ge=0)] | None = None
    """Shares in a lot, for stocks that have none in listings (default: fractional shares in a
    backtest, whole shares in live orders)."""
    return_days: Annotated[int, Field(ge=1, le=63)] | None = None
    """The length in rows of the overlapping returns that risk is measured from (default: 3 if the
    exchanges close over two hours apart, or else 1)."""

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
