"""The value traded of each stock on each date."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from portclust._util.days import day_numbers, typical_gap
from portclust._util.text import listed
from portclust.errors import DataError
from portclust.files.clean_frames import already_clean
from portclust.files.periods import dated_at_ends
from portclust.files.reader import compustat, crsp, words
from portclust.files.reader.body import dated
from portclust.files.reader.cells import read_numbers
from portclust.files.reader.layout import Layout, read_layout
from portclust.files.reader.matrix import Matrix, join
from portclust.files.reader.sources import open_tables
from portclust.files.reader.table import UNNAMED
from portclust.files.tables import MULTIPLES, by_ticker
from portclust.settings.reading import FileOptions

_VALUES = words.spaced("""
    tradedvalue valuetraded tradingvalue dollarvolume dollarvol dvol tottrdval ttltrfval dlyprcvol
    mthprcvol
""")
_SHARES = words.spaced("""
    volume vol pxvolume dlyvol mthvol cshtrd cshtrm tottrdqty ttltradgvol acvoluns sharevolume
    sharestraded shares quantity qty volumen volym wolumen antal stück 成交量 出来高
""")
_CLOSES = [*words.CLOSES, "last", "prc"]
_SCALED = re.compile(r"(?i)thousand|illion|\b(mn|mm|bn|lakhs?|lacs?|crores?|cr)\b|000s?\b|\W[km]\)")
_NO_VOLUME = "Give a table of traded value by date and ticker, or prices with a close and a volume."


def read_traded_value(
    source: Any, tickers: Sequence[str], *, from_prices: bool = False, **options: Any
) -> pd.DataFrame:
    """The value traded: dates by those of `tickers` that the source has, in the prices' currency.

    The source is a table of traded value, or price files whose volume is multiplied by their
    unadjusted close. With `from_prices`, it must be the second.
    """
    settings = FileOptions(**options).of(source)
    matrix = None if from_prices else already_clean(source, settings)
    if not matrix or len(matrix.tickers) < 2 or _look_like_prices(matrix.values):
        layouts = map(read_layout, dated(open_tables(source, settings)))
        matrix = join([_traded_value(layout, from_prices) for layout in layouts])
    if (negative := matrix.values < 0).any():
        row, column = np.argwhere(negative)[0]
        raise matrix.error(
            f"{matrix.tickers[column]} has a traded value of {matrix.values[row, column]:g} on "
            f"{matrix.days[row]}. It cannot be negative: correct it, or leave the cell empty."
        )
    return by_ticker(dated_at_ends(matrix, settings.dated), tickers)


def _traded_value(layout: Layout, from_prices: bool) -> Matrix:
    table = layout.table
    if layout.wide:
        columns = [column for (column,) in layout.groups]
        headings = {row[column] for row in table.head for column in columns}
        for heading in headings - set(layout.tickers if len(columns) > 1 else []):
            if words.word(heading) in _SHARES:
                raise _shares_alone(layout, heading)
        matrix = layout.matrix(_by_day(layout, read_numbers(table, columns, MULTIPLES)))
        if from_prices or _look_like_prices(matrix.values):
            raise table.error(
                f"these are prices, with no column known as their volume. {_NO_VOLUME}"
            )
        return matrix
    values = [_of_group(layout, fields, from_prices) for fields in layout.groups]
    return layout.matrix(_by_day(layout, np.column_stack(values)))


def _by_day(layout: Layout, values: np.ndarray) -> np.ndarray:
    """Give each intraday row the sum of its day, since only the day's last row is kept."""
    codes, days, instants = layout.table.dates
    if len(np.unique(days)) == len(np.unique(instants)):
        return values
    keys = pd.DataFrame({"day": days[codes], "instant": instants[codes]})
    keys["owner"] = 0 if layout.ticker_codes is None else layout.ticker_codes
    once = pd.DataFrame(np.where(keys.duplicated().to_numpy()[:, None], np.nan, values))
    return once.groupby([keys["day"], keys["owner"]]).transform("sum", min_count=1).to_numpy()


def _of_group(layout: Layout, fields: dict[int, str], from_prices: bool) -> np.ndarray:
    """The traded value in each row of one stock's columns, or of a long table."""
    table, columns, labels = layout.table, list(fields), list(fields.values())

    def numbers(place: int) -> np.ndarray:
        if _SCALED.search(labels[place]):
            problem = f"{labels[place]!r} is in thousands, millions or the like"
            raise table.error(f"{problem}. Multiply it out, and take the unit from its name.")
        return read_numbers(table, [columns[place]], MULTIPLES)[:, 0]

    if (
        value := words.find(labels, ["value"] if "value" in table.options.columns else _VALUES)
    ) is not None:
        return numbers(value)
    asked = words.word(table.options.price_column or "")
    shares, close = (
        words.find(labels, table.options.ranked(names))
        for names in (_SHARES, [*_CLOSES, asked or "close"])
    )
    if shares is None:
        label, *more = labels
        is_price = words.price_rank(label) is not None and words.word(label) != "value"
        if from_prices or more or (is_price and label != UNNAMED):
            naming = "" if from_prices else f" {table.how_to_name('volume', 'close')}"
            raise table.error(f"it has {listed(labels)}, and no volume. {_NO_VOLUME}{naming}")
        return numbers(0)
    if close is None:
        raise _shares_alone(layout, labels[shares])

    volume = numbers(shares)
    if words.word(labels[close]) in crsp.QUOTES:
        volume = np.where(volume == -99, np.nan, volume)
        days = np.unique(table.days())
        if words.word(labels[shares]) == "vol" and typical_gap(day_numbers(days)) > 20:
            volume = 100 * volume  # CRSP's older monthly files count in hundreds.
    quotes = crsp.unsigned(table, columns[close], numbers(close))
    traded = volume * compustat.per_share(table, columns[close], quotes)
    if (amount := words.find(labels, ["amount"])) is not None:
        _check_units(layout, traded, numbers(amount), labels[shares])
    return traded


def _check_units(layout: Layout, traded: np.ndarray, stated: np.ndarray, label: str) -> None:
    both = (traded > 0) & (stated > 0)
    if both.any() and not 0.5 < np.median(traded[both] / stated[both]) < 2:
        raise layout.table.error(
            f"{label!r} times the close is far from the amount beside it, so one is in lots or "
            "thousands. Add a column 'traded value' in the prices' currency."
        )


def _shares_alone(layout: Layout, label: str) -> DataError:
    return layout.table.error(
        f"{label!r} counts shares, and there is no unadjusted close beside it. Multiply it by "
        "that close, or if it already is a value, name it 'traded value'."
    )


def _look_like_prices(values: np.ndarray) -> bool:
    """Prices are small, and move far less from row to row than trading does."""
    recent = np.where(values[-250:] > 0, values[-250:], np.nan)
    moves = np.abs(np.diff(np.log(recent), axis=0))
    moves = moves[np.isfinite(moves)]
    return bool(len(moves) and 0 < np.median(moves) < 0.1 and np.nanmedian(recent) < 5_000)
