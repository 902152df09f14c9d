"""The settings that describe the market and the account: the keywords of `backtest`."""

import datetime as dt
import re
from collections.abc import Mapping
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator
from pydantic_core import PydanticCustomError

from portclust.errors import SettingsError, suggest
from portclust.settings.base import Settings, spelling, words_of
from portclust.settings.files import in_file, read_toml

Baseline = Literal["hausdorff", "single", "complete", "average", "ward", "ungated", "equal-weight"]
DEFAULT_BASELINES: tuple[Baseline, ...] = (
    "hausdorff", "single", "complete", "ungated", "equal-weight",
)  # fmt: skip


def parse_day(value: Any, last: bool = False) -> dt.date:
    """A date with its year first. A year or a month alone means its first day, or its `last`."""
    text = re.sub("[/.]", "-", re.split("[T ]", str(value).strip())[0])
    for form, days in (("%Y", 366), ("%Y-%m", 31), ("%Y-%m-%d", 0), ("%Y%m%d", 0)):
        with suppress(ValueError):
            day = dt.datetime.strptime(text, form).date()
            if days and last:
                return (day + dt.timedelta(days)).replace(day=1) - dt.timedelta(1)
            if form != "%Y%m%d" or len(text) == 8:
                return day
    raise ValueError("it must be a real date with the year first, as in 2005-01-31")


def _source(value: Any) -> Any:
    if isinstance(value, Mapping) or hasattr(value, "to_numpy"):
        return value
    if not isinstance(value, str | PathLike):
        raise PydanticCustomError("source", "It must be a file or a pandas object")
    path = Path(value).expanduser()
    if not path.exists():
        raise ValueError("there is no such file")
    return path.resolve()


Source = Annotated[Any, AfterValidator(_source)]


class Account(Settings):
    """Where a strategy runs, what it pays, and what it is compared with."""

    start: dt.date | None = None
    """The first date of the run (YYYY-MM-DD); earlier rows serve as history."""
    end: dt.date | None = None
    """The last date to use (YYYY-MM-DD)."""
    capital: float = Field(default=100_000.0, ge=1, le=1e15)
    """Starting equity."""
    cost_bps: float = Field(default=10.0, ge=0, le=1000)
    """The cost of a trade, in basis points of its value."""
    cash_rate: Annotated[float, Field(ge=-0.1, lt=1)] | Source = 0.0
    """Yearly interest on cash, as a fraction (0.04), or a FRED or Ken French file."""
    market: Source | None = None
    """An index for the gate, also shown held throughout (default: the mean of all stocks)."""
    membership: Source | None = None
    """Spells of index membership (ticker, start, end); only members are eligible."""
    sectors: Source | None = None
    """The sector of each ticker (ticker, sector)."""
    delisting_return: Annotated[float, Field(ge=-1, le=10)] | Source = 0.0
    """The return on a delisted holding, or a file with one for each ticker."""
    delist_after: Annotated[int, Field(ge=1)] | None = None
    """Rows without a price after which a holding is delisted (default: about a month)."""
    periods_per_year: Annotated[float, Field(ge=1)] | None = None
    """Rows in a year (default: 252, 365, 52 or 12, inferred from the dates)."""
    baselines: bool | tuple[Baseline, ...] = True
    """What to compare with, separated by commas (default: all but average and ward)."""

    @classmethod
    def from_toml(cls, path: str | PathLike[str]) -> "Account":
        """Read the [account] table of a strategy file."""
        account = read_toml(path)[1]
        with in_file(path):
            return cls(**account)

    @field_validator("start", "end", mode="before")
    @classmethod
    def _day(cls, value: Any, info: ValidationInfo) -> Any:
        return None if value is None else parse_day(value, last=info.field_name == "end")

    @field_validator("baselines", mode="before")
    @classmethod
    def _listed(cls, value: Any) -> Any:
        if not isinstance(value, str | list | tuple):
            return value
        known = words_of(Baseline)
        names = value.split(",") if isinstance(value, str) else value
        names = [spelling(str(name)).replace("_", "-") for name in names]
        for name in set(names) - set(known):
            raise ValueError(f"there is no baseline '{name}'. {suggest(name, known)}")
        return tuple(dict.fromkeys(names))

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.start and self.end and self.start > self.end:
            raise SettingsError(f"start ({self.start}) is after end ({self.end}).")
        return self
