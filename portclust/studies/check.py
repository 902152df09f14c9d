"""How a source of prices was read, and what looks wrong in it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
import pandas as pd

from portclust._util.days import YEAR, day_numbers
from portclust.errors import PortclustError
from portclust.files.prices import read_prices
from portclust.inputs.closing_times import closing_times
from portclust.inputs.conversion import Conversion
from portclust.inputs.listings import Listings, listings_of
from portclust.market.calendar import (
    MEMORY,
    Frequency,
    other_spacing,
    other_weeks,
    trading_days,
)
from portclust.market.holidays import on_holiday
from portclust.market.quotes import confirmed, read_only
from portclust.market.suspects import has_ended, survivorship, suspect_moves
from portclust.settings.analysis import GLOBAL_SETTINGS
from portclust.settings.keywords import CheckKeywords
from portclust.settings.market import MarketSettings
from portclust.settings.reading import ReadOptions
from portclust.settings.signatures import takes_settings

UNKNOWN = "unknown"
STALE_ROWS = 20  # equal prices in a row


@dataclass(frozen=True)
class Findings:
    """What `check` found in a table of prices: how it was read, and its suspect values.

    Nothing has been corrected: `prices` is the table as `read_prices` gives it. `frequency`
    has the `name` of its kind of rows, and their `periods_per_year`.
    """

    prices: pd.DataFrame
    notes: list[str]
    """How the files were read, in sentences."""
    frequency: Frequency
    moves: pd.DataFrame
    """`date, ticker, kind, move`: likely splits, spikes and other huge jumps."""
    unconfirmed: pd.DataFrame
    """`date, ticker, price`: leaps by a factor of 4 or more. A backtest leaves these out."""
    stale: pd.DataFrame
    """`ticker, start, end, rows`: runs of one price, longest first."""
    gaps: pd.DataFrame
    """`ticker, start, end, rows`: trading days without a price between two that have one.
    The holidays of a stock's own exchange are no gaps."""
    dropped: pd.DatetimeIndex
    """Dates on which too few stocks have a price for a backtest to trade."""
    late: list[str]
    """Tickers whose prices begin after the table does."""
    ended: list[str]
    """Tickers whose prices end more than a month before the table does."""
    warnings: list[str]
    """About the table as a whole, such as survivorship."""

    def to_dict(self) -> dict[str, Any]:
        """Everything but the prices, ready for `json.dumps`."""
        first, last = _days(self.prices.index[[0, -1]])
        return {
            "rows": len(self.prices),
            "tickers": list(self.prices.columns),
            "first_date": first,
            "last_date": last,
            "frequency": self.frequency.name,
            "periods_per_year": self.frequency.periods_per_year,
            "notes": self.notes,
            "warnings": self.warnings,
            "moves": _records(self.moves),
            "unconfirmed": _records(self.unconfirmed),
            "stale": _records(self.stale),
            "gaps": _records(self.gaps),
            "dropped": _days(self.dropped),
            "late": self.late,
            "ended": self.ended,
        }


@takes_settings(MarketSettings, GLOBAL_SETTINGS)
@takes_settings(ReadOptions)
def check(source: Any, **options: Unpack[CheckKeywords]) -> Findings:
    """Read prices as `read_prices` does, and look for faults in them.

    Parameters
    ----------
    source
        Anything that `read_prices` takes.

    Returns
    -------
    Findings
        The prices, how they were read, and their suspect `moves`, `stale` runs and `gaps`.

    Examples
    --------
    >>> moves = pc.check(pc.sample_prices()).moves
    """
    reading: dict[str, Any] = dict(options)
    settings = MarketSettings(**{n: reading.pop(n) for n in GLOBAL_SETTINGS if n in reading})
    prices = read_prices(source, **reading)
    listings = listings_of(prices, settings)
    quotes = read_only(prices.to_numpy())
    accepted = confirmed(quotes)
    calendar = trading_days(day_numbers(prices.index), accepted, listings.venues)
    traded = prices[calendar.kept]
    days, values = day_numbers(traded.index), traded.to_numpy()
    priced = ~np.isnan(values)
    frequency, _, doubts = closing_times(listings, settings, days, priced, 0, accepted)
    holiday = on_holiday(days, priced, listings.venues if frequency.daily else None)
    missing = ~priced
    if holiday is not None:  # It is no gap, and does not end a run of one price.
        missing &= ~holiday
        values = np.where(holiday, traded.ffill().to_numpy(), values)
    begun = np.logical_or.accumulate(priced)
    unfinished = np.logical_or.accumulate(priced[::-1])[::-1]
    repeated = np.zeros_like(priced)
    repeated[1:] = values[1:] == values[:-1]
    ended = list(prices.columns[has_ended(traded.index, priced)])

    warnings = [*(note.message for note in doubts), *_on_currencies(prices, listings, settings)]
    warnings += survivorship(traded.index, priced)
    if calendar.mixed:
        warnings.append("Seven-day and exchange-day series are mixed: backtests skip weekends.")
    warnings += _on_spacing(traded.index, frequency)
    rows, columns = np.nonzero((quotes > 0) & ~accepted)
    leaps = {"date": prices.index[rows], "ticker": prices.columns[columns]}
    return Findings(
        prices=prices,
        notes=[*prices.attrs["portclust"]["notes"], *_on_listings(listings)],
        frequency=frequency,
        moves=suspect_moves(prices),
        unconfirmed=pd.DataFrame(leaps | {"price": quotes[rows, columns]}),
        stale=_runs(traded, repeated, least=STALE_ROWS, before=1),
        gaps=_runs(traded, begun & unfinished & missing, least=1, before=0),
        dropped=prices.index[calendar.dropped],
        late=list(prices.columns[_starts_late(priced, listings.venues)]),
        ended=ended,
        warnings=warnings,
    )


def _starts_late(priced: np.ndarray, venues: np.ndarray | None) -> np.ndarray:
    """An exchange may be shut on the first rows, so a stock is set against its own exchange."""
    first = pd.Series(priced.argmax(axis=0))
    opens = 0 if venues is None else first.groupby(venues).transform("min").clip(upper=MEMORY)
    return (first > opens).to_numpy()


def _on_listings(listings: Listings) -> Iterator[str]:
    """How many stocks have each currency and each exchange."""
    for title, labels in (("Currencies", listings.quoted_in), ("Exchanges", listings.exchanges)):
        if (labels != "").any():
            counts = Counter(labels.tolist()).most_common()
            yield f"{title}: {', '.join(f'{label or UNKNOWN} {n:,}' for label, n in counts)}."


def _on_currencies(prices: pd.DataFrame, listings: Listings, settings: MarketSettings) -> list[str]:
    """Why a backtest would refuse to convert the prices, or what it would assume."""
    try:
        conversion = Conversion(listings, settings, prices.attrs["portclust"])
        conversion.covered(prices)
    except PortclustError as refusal:
        return [f"A backtest would refuse this. {refusal}"]
    return [note.message for note in conversion.notes]


def _on_spacing(dates: pd.Index, frequency: Frequency) -> Iterator[str]:
    """Holes in the dates, or a change of calendar."""
    days = day_numbers(dates)
    changes = other_spacing(days, frequency)
    if not len(changes) and frequency.daily:
        changes = other_weeks(days, frequency)
    for day in _days(dates[changes[:1]]):
        yield f"The calendar changes about {day}: a backtest must keep to one side of that."
    until = changes[0] + 1 if len(changes) else len(days)
    longest = max(14, 2.5 * YEAR / frequency.periods_per_year)
    for row in np.flatnonzero(np.diff(days[:until]) > longest)[:5]:
        before, after = _days(dates[row : row + 2])
        yield f"There is no trading day between {before} and {after}."


def _runs(prices: pd.DataFrame, flags: np.ndarray, *, least: int, before: int) -> pd.DataFrame:
    """The runs of True down each column, each extended by `before` rows at its start."""
    columns, edges = np.nonzero(np.diff(flags.T, prepend=False, append=False))
    starts, stops = edges[::2] - before, edges[1::2]
    runs = pd.DataFrame(
        {
            "ticker": prices.columns[columns[::2]],
            "start": prices.index[starts],
            "end": prices.index[stops - 1],
            "rows": stops - starts,
        }
    )
    runs = runs[runs["rows"] >= least]
    return runs.sort_values("rows", ascending=False, kind="stable", ignore_index=True)


def _days(dates: Any) -> list[str]:
    return list(pd.DatetimeIndex(dates).strftime("%Y-%m-%d"))


def _records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    dates = {name: _days(frame[name]) for name in frame.select_dtypes("datetime")}
    return list(frame.assign(**dates).to_dict("records"))
