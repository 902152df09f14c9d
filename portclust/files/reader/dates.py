"""A column of dates or times, as each row's local day."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from portclust.files.reader.cells import is_blank
from portclust.files.reader.spellings import ORDERS, half_converted, read_day, readings
from portclust.files.reader.table import Column, Dates, Table, as_text, distinct, matches
from portclust.files.reader.zones import local_days

_STAMP = (
    r"(?is)^\s*(?P<day>.*?)(?:[T\s,]+(?P<hour>\d\d?):(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d(?:\.\d+)?))?\s*(?P<half>[ap]m)?\s*(?P<zone>[a-z]{1,4})?\s*"
    r"(?:(?P<sign>[+-])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?)?\s*$"
)
_COMPACT = r"^((?:19|20)\d\d[01]\d[0-3]\d)T?([0-2]\d)([0-5]\d)(\d\d)?$"
_SERIAL = r"^\s*\d{5}([.,]\d+)?\s*$"  # a spreadsheet's count of days
_EPOCH = r"^\s*-?(\d{9,19}(\.\d+)?|\d(\.\d+)?e\+\d+)\s*$"
_NUMBERED = rf"{_SERIAL}|{_EPOCH}|{_COMPACT}|(19|20)\d\d[01]\d$"
_SERIAL_OF_1970 = 25_569
_ORDER_NAMES = {"dmy": "day/month/year", "mdy": "month/day/year", "ymd": "year/month/day"}


def is_date(cell: str) -> bool:
    """Whether a cell can be nothing but a date."""
    if re.fullmatch(r"\D*|\d{0,7}([.,]\d*)?", cell):
        return False
    stamp = re.match(_STAMP, cell)
    return stamp is not None and any(read_day(stamp["day"], order) for order in ORDERS)


def may_be_date(cell: str) -> bool:
    """Whether a cell is a date, or a number that may stand for one."""
    return bool(re.match(_NUMBERED, cell)) or is_date(cell)


def read_dates(table: Table, column: Column) -> Dates:
    codes, cells = distinct(column)
    if pa.types.is_timestamp(cells.type):
        stamps = pd.DatetimeIndex(cells.to_pandas())
        wall = stamps.tz_localize(None).to_numpy("datetime64[us]")
        utc = stamps.to_numpy("datetime64[us]") if stamps.tz else np.full_like(wall, "NaT")
    else:
        wall, utc = _from_text(table, as_text(cells))
    days = local_days(table, wall, utc)
    return Dates(codes, days, np.where(np.isnat(utc), wall, utc))


def days_in(table: Table, column: int) -> np.ndarray:
    """Each row's date in a column beside the table's own dates, with NaT for an empty cell."""
    cells = table.columns[column]
    if (blank := is_blank(cells)).all():
        return np.full(len(table), "NaT", "datetime64[D]")
    dates = read_dates(table, cells)
    days = dates.days[dates.codes]
    for row in map(int, np.flatnonzero(np.isnat(days) & ~blank)[:1]):
        raise table.error(f"{table.cell(row, column)!r} is not a date.", row, column)
    return days


def _from_text(table: Table, cells: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The time on the clock, and the time in UTC where a cell gives its zone."""
    utc = np.full(len(cells), "NaT", "datetime64[us]")
    with suppress(pa.ArrowInvalid):
        return np.asarray(cells.cast(pa.date32())).astype(utc.dtype), utc

    cells = cells.fill_null("")
    if matches(cells, _COMPACT).mean() > 0.9:
        cells = pc.replace_substring_regex(cells, _COMPACT, r"\1 \2:\3")
    part = pc.extract_regex(cells, _STAMP).field

    def number(name: str) -> np.ndarray:
        return np.asarray(pc.utf8_lpad(part(name), 1, "0").cast(pa.float64()))

    hour = np.where(matches(part("half"), "."), number("hour") % 12, number("hour"))
    hour += 12 * matches(part("half"), "(?i)p")
    codes, texts = distinct(pa.chunked_array([part("day")]))
    wall = _days(table, texts.to_pylist())[codes]
    wall = wall + _duration(3600 * hour + 60 * number("minute") + number("second"))
    east = np.where(matches(part("sign"), "-"), -1, 1)
    zoned = matches(part("sign"), ".") | matches(part("zone"), "(?i)^(z|utc|gmt)$")
    utc[zoned] = (wall - _duration(east * (3600 * number("hours") + 60 * number("minutes"))))[zoned]

    if (serial := matches(cells, _SERIAL)).any():
        seconds = (_values(cells, serial) - _SERIAL_OF_1970) * 86_400
        wall[serial] = np.datetime64(0, "us") + _duration(seconds.round())
    if matches(cells, _EPOCH).mean() > 0.5:
        epoch = matches(cells, rf"{_EPOCH}|^-?\d+$")
        seconds = _values(cells, epoch)
        while np.abs(seconds).max() > 1e10:  # milliseconds, microseconds or nanoseconds
            seconds = seconds / 1000
        wall[epoch] = utc[epoch] = np.datetime64(0, "us") + _duration(seconds.round(3))
    return wall, utc


def _values(cells: pa.Array, chosen: np.ndarray) -> np.ndarray:
    return np.array([float(cell.replace(",", ".")) for cell in cells.filter(chosen).to_pylist()])


def _duration(seconds: np.ndarray) -> np.ndarray:
    return (seconds * 1e6).round().astype("timedelta64[us]")


def _days(table: Table, texts: list[str]) -> np.ndarray:
    with suppress(pa.ArrowInvalid):
        return np.asarray(pa.array(texts).cast(pa.date32()))
    found = readings(texts, table.options.date_order)
    usual = table.options.inherited.get("date_order")
    if len(found) > 1 and usual not in found:
        rows = zip(texts, *found.values(), strict=True)
        example = next(text for text, *days in rows if len(set(days)) > 1)
        choices = " or ".join(f"--date-order {name} ({_ORDER_NAMES[name]})" for name in found)
        problem = f"the dates do not tell the day from the month, as in {example!r}"
        table.ambiguous("date_order", f"{problem}. Pass {choices}.")
    name = usual if usual in found else next(iter(found))
    days = found[name]
    if half_converted(texts, days):
        problem = "a spreadsheet seems to have swapped day and month in the dates up to the 12th"
        raise table.error(
            f"{problem}, which are spelled otherwise. Use the file as first exported."
        )
    if any(re.match(r"\d\d?\D\d\d?\D\d", text) for text in texts[:5]):
        table.notes.append(f"Dates were read as {_ORDER_NAMES[name]}.")
    return np.array(days, dtype="datetime64[D]")
