"""How to read a file where the file itself leaves a doubt."""

from typing import Any, Literal
from zoneinfo import available_timezones

from pydantic import Field, field_validator, model_validator

from portclust.settings.base import Settings

ReturnKind = Literal["simple", "percent", "log", "log_percent"]


class ReadOptions(Settings):
    """Each is needed only when a message asks for it."""

    price_column: str | None = None
    """The column that holds the prices. By default the adjusted close, or else the close."""

    ticker_column: str | None = None
    """The column of a long table that names the stock."""

    date_column: str | None = None
    """The column that holds the dates."""

    returns: ReturnKind | None = Field(default=None, json_schema_extra={"bare": "simple"})
    """The table holds returns: simple (fractions), percent, log or log_percent."""

    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    """The order of day, month and year in dates such as 01/02/03."""

    decimal: Literal["point", "comma"] | None = None
    """The decimal mark in numbers such as 1,234."""

    timezone: str | None = None
    """The exchange's time zone, such as Asia/Tokyo, for times that were saved in another."""

    sheet: str | None = None
    """The sheet of a workbook that holds the table."""

    @model_validator(mode="before")
    @classmethod
    def _short_forms(cls, values: dict[str, Any]) -> dict[str, Any]:
        short: dict[str, dict[Any, str | None]] = {
            "returns": {True: "simple", False: None},
            "decimal": {".": "point", ",": "comma"},
        }
        return {
            name: short.get(name, {}).get(value, value) if isinstance(value, str | bool) else value
            for name, value in values.items()
        }

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, zone: str | None) -> str | None:
        if zone is None:
            return None
        zones = {known.lower(): known for known in available_timezones()}
        if zone.lower() not in zones:
            raise ValueError("it must be a zone's name, such as UTC or America/New_York")
        return zones[zone.lower()]
