"""How to read a file where the file itself leaves a doubt."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self
from zoneinfo import available_timezones

from pydantic import Field, field_validator, model_validator

from portclust.errors import SettingsError
from portclust.settings.base import Settings
from portclust.settings.kinds import spelling
from portclust.settings.sources import FileSpec, is_file

ReturnKind = Literal["simple", "percent", "log", "log_percent"]
_OPTION_OF_ROLE = {
    "ticker": "ticker_column",
    "date": "date_column",
    "price": "price_column",
    "value": "price_column",
}


class ReadOptions(Settings):
    """Each is needed only when a message asks for it."""

    price_column: str | None = None
    """The column of prices (default: the adjusted close, or else the close)."""

    ticker_column: str | None = None
    """The column of tickers in a long table; symbol,exchange joins two (default: inferred)."""

    date_column: str | None = None
    """The column of dates (default: inferred)."""

    where: dict[str, str] | None = None
    """Keep only the rows with these values: SERIES=EQ|BE,CURRENCY=INR keeps either series, in
    rupees."""

    returns: ReturnKind | None = Field(default=None, json_schema_extra={"bare": "simple"})
    """The table holds returns of this kind, not prices; simple means fractions."""

    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    """The order of day, month and year in dates such as 01/02/03 (default: inferred)."""

    dated: Literal["start", "end"] | None = None
    """Which end of its period a weekly or monthly row is dated by (default: inferred)."""

    decimal: Literal["point", "comma"] | None = None
    """The decimal mark in numbers such as 1,234 (default: inferred)."""

    encoding: str | None = None
    """The code page of text that is not Unicode, such as gbk or cp1251 (default: cp1252)."""

    timezone: str | None = None
    """The exchange's time zone, such as Asia/Tokyo, for times that were saved in another."""

    sheet: str | None = None
    """The sheet of a workbook that holds the table (default: the only one that does)."""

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

    @field_validator("where", mode="before")
    @classmethod
    def _conditions(cls, given: Any) -> Any:
        if isinstance(given, str):
            pairs = [condition.split("=", 1) for condition in given.split(",")]
            if any(len(pair) < 2 for pair in pairs):
                raise ValueError("it must be a column and its value, as in SERIES=EQ")
            given = dict(pairs)
        if not isinstance(given, Mapping):
            return given
        return {str(column): str(value).strip() for column, value in given.items()}

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        try:
            b"text".decode(encoding or "ascii", "replace")
        except (LookupError, ValueError):
            raise ValueError("it must be a code page's name, such as gbk or cp1251") from None
        return encoding

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, zone: str | None) -> str | None:
        if zone is None:
            return None
        zones = {known.lower(): known for known in available_timezones()}
        if zone.lower() not in zones:
            raise ValueError("it must be a zone's name, such as UTC or America/New_York")
        return zones[zone.lower()]


class FileOptions(ReadOptions):
    """The options of one reading, which may be of a file that goes with the prices."""

    inherited: dict[str, str] = Field(default_factory=dict)
    """The date order, decimal mark and encoding given for the prices. They only settle doubts."""

    columns: dict[str, str] = Field(default_factory=dict)
    """The heading of each column that the user has named, by its role: {"shares": "Aantal"}."""

    def of(self, source: Any) -> Self:
        """With the options that follow the name of `source`, if it is a file that has any."""
        if not is_file(source) or not (file := FileSpec.of(source)).options:
            return self
        own, columns = dict[str, Any](), dict[str, str]()
        for key, value in file.options:
            (own if spelling(key) in ReadOptions.model_fields else columns)[spelling(key)] = value
        implied = {option: role for role, option in _OPTION_OF_ROLE.items() if role in columns}
        try:
            return self.replace(**implied | own, columns=columns)
        except SettingsError as error:
            raise SettingsError(f"{file.path}: {error}") from None

    def ranked(self, names: Sequence[str]) -> Sequence[str]:
        """The words that may head a column, with any that the user has given a column first."""
        named = [word for role in self.columns if (word := role.replace("_", "")) in names]
        return [*named, *names] if named else names
