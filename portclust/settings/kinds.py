"""The kinds of value that settings take, and what a field's type says about it."""

import datetime as dt
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from enum import Enum
from numbers import Real
from os import PathLike
from os.path import exists
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import AfterValidator, BeforeValidator, Field
from pydantic.fields import FieldInfo
from pydantic_core import PydanticCustomError

from portclust.settings.models import model_weights
from portclust.settings.sources import FileSpec


class Mark(Enum):
    """Marks a type whose values need more than conversion. Each is named as in a flag's help."""

    FILE = "FILE"
    STEP = "module:name"
    DATA = "a name in data"
    DATE = "DATE"
    BY_TICKER = "a table by ticker, without dates"


def spelling(word: str) -> str:
    """`Min-Variance` and `min variance` both spell `min_variance`."""
    return word.strip().lower().replace("-", "_").replace(" ", "_")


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


def currency_code(text: str) -> str:
    """An ISO 4217 code, in capitals."""
    if not re.fullmatch("[A-Za-z]{3}", text.strip()):
        raise ValueError("give a currency's three-letter code, such as EUR")
    return text.strip().upper()


def begins_with_date(value: Any) -> bool:
    """This tells a list of dates from a number of rows."""
    return bool(re.match(r"\d{4}[-/.]\d", str(value)))


def alternatives(annotation: Any) -> Iterator[Any]:
    """The types, literals and marks that a type allows, without those of a container's items."""
    origin = get_origin(annotation)
    if origin in (dict, tuple):
        yield origin
    elif origin in (Literal, None):
        yield annotation
    else:
        for part in get_args(annotation):
            yield from alternatives(part)


def takes(field: FieldInfo, kind: type | Mark) -> bool:
    """Whether a setting can be of this kind."""
    return any(part is kind for part in (*field.metadata, *alternatives(field.annotation)))


def holds(field: FieldInfo, mark: Mark) -> bool:
    """Whether a setting, or an item of it, can be of this kind."""

    def within(annotation: Any) -> bool:
        return annotation is mark or any(map(within, get_args(annotation)))

    return takes(field, mark) or within(field.annotation)


def words_of(annotation: Any) -> list[str]:
    """The literal words that a type accepts."""
    if get_origin(annotation) is Literal:
        return [word for word in get_args(annotation) if isinstance(word, str)]
    return [word for part in get_args(annotation) for word in words_of(part)]


def items_of(value: Any) -> list[Any]:
    """The items of a list, or of text that separates them by commas."""
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    return list(value) if hasattr(value, "__iter__") else [value]


def numbers_by_name(text: str) -> dict[str, str] | None:
    """The table in text such as `SPY=0.6,AGG=0.4`, if it is one."""
    entries = [re.fullmatch(r"([^=:/]+)= *(-?[\d.]+ ?%?)", item) for item in items_of(text)]
    return {e[1].strip(): e[2] for e in entries if e} if entries and all(entries) else None


def _source(value: Any) -> Any:
    if isinstance(value, Mapping) or hasattr(value, "to_numpy"):
        return value
    if not isinstance(value, str | PathLike):
        raise PydanticCustomError("source", "It must be a file or a pandas object")
    file = FileSpec.of(value)
    if not file.path.exists():
        form = ". Its options follow a colon, as in FILE:ticker=COLUMN,date=COLUMN"
        has_options = re.search("[:=]", file.path.name)
        raise ValueError(f"there is no such file{form if has_options else ''}")
    return file.at(file.path.resolve())


def file_and_column(path: Path) -> tuple[Path, str | None]:
    """`funds.csv:SPY` is a column of a file, unless it is a file's own name."""
    name, _, column = path.name.partition(":")
    return (path.with_name(name), column) if name and column and not path.exists() else (path, None)


def _is_a_weight(name: Any, value: Any) -> bool:
    """As opposed to a level on a date, or a whole table under its name."""
    return isinstance(name, str) and not begins_with_date(name) and isinstance(value, str | Real)


def _index(value: Any) -> Any:
    if isinstance(value, str) and not exists(value):  # noqa: PTH110
        is_ticker = re.fullmatch(r"\^?[A-Z\d]+([-.][A-Z]{1,2})?", value)
        value = {value: 1.0} if is_ticker else numbers_by_name(value) or value
    if hasattr(value, "items") and all(_is_a_weight(*entry) for entry in value.items()):
        return model_weights(value)
    if not isinstance(value, str | PathLike):
        return _source(value)
    given = FileSpec.of(value)
    file, column = file_and_column(given.path)
    return given.at(Path(f"{_source(file)}:{column}") if column else _source(file))


Index = Annotated[Any, AfterValidator(_index), Mark.FILE]
Source = Annotated[Any, AfterValidator(_source), Mark.FILE]
ByTicker = Annotated[Source, Mark.BY_TICKER]
# Any, so that a type checker takes the text and the numbers that stand for dates.
FirstDay = Annotated[Any, BeforeValidator(parse_day), Mark.DATE]
LastDay = Annotated[Any, BeforeValidator(lambda value: parse_day(value, last=True)), Mark.DATE]
Fraction = Annotated[float, Field(ge=0, le=1)]
PositiveFraction = Annotated[float, Field(gt=0, le=1)]
Days = Annotated[int, Field(ge=0, le=36_500)]
