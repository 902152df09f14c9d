"""How a source of prices was read, and what looks wrong in it."""

from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
import pandas as pd

from portclust._util.days import day_numbers
from portclust.files.prices import read_prices
from portclust.market.calendar import Frequency, frequency_at, trading_days
from portclust.market.suspects import has_left, survivorship, suspect_moves
from portclust.settings.keywords import ReadKeywords
from portclust.settings.reading import ReadOptions
from portclust.settings.signatures import takes_settings

STALE_ROWS = 20  # equal prices in a row


@dataclass(frozen=True)
class Findings:
    """Nothing here has been corrected: `prices` is the table as `read_prices` gives it."""

    prices: pd.DataFrame
    notes: list[str]
    frequency: Frequency
    moves: pd.DataFrame
    """`date, ticker, kind, move`: likely splits, spikes and other huge jumps."""
    stale: pd.DataFrame
    """`ticker, start, end, rows`: runs of one price, longest first."""
    gaps: pd.DataFrame
    """`ticker, start, end, rows`: trading days without a price between two that have one."""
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
            "stale": _records(self.stale),
            "gaps": _records(self.gaps),
            "dropped": _days(self.dropped),
            "late": self.late,
            "ended": self.ended,
        }


@takes_settings(ReadOptions)
def check(source: Any, **options: Unpack[ReadKeywords]) -> Findings:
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
    prices = read_prices(source, **options)
    days = day_numbers(prices.index)
    calendar = trading_days(days, prices.notna().to_numpy())
    frequency = frequency_at(days[calendar.kept], int(calendar.kept.sum()))
    traded = prices[calendar.kept]
    values = traded.to_numpy()
    priced = ~np.isnan(values)
    begun = np.logical_or.accumulate(priced)
    unfinished = np.logical_or.accumulate(priced[::-1])[::-1]
    repeated = np.zeros_like(priced)
    repeated[1:] = values[1:] == values[:-1]
    ended = list(prices.columns[has_left(traded.index, priced)])

    warnings = survivorship(traded.index, priced)
    if calendar.mixed:
        warnings.append("Seven-day and exchange-day series are mixed: backtests skip weekends.")
    holes = np.diff(traded.index.to_numpy()) / np.timedelta64(1, "D")
    longest = max(14, 2.5 * 365.25 / frequency.periods_per_year)
    for row in np.flatnonzero(holes > longest)[:5]:
        before, after = _days(traded.index[row : row + 2])
        warnings.append(f"There is no trading day between {before} and {after}.")
    return Findings(
        prices=prices,
        notes=prices.attrs["portclust"]["notes"],
        frequency=frequency,
        moves=suspect_moves(prices),
        stale=_runs(traded, repeated, least=STALE_ROWS, before=1),
        gaps=_runs(traded, begun & unfinished & ~priced, least=1, before=0),
        dropped=prices.index[calendar.dropped],
        late=list(prices.columns[~priced[0]]),
        ended=ended,
        warnings=warnings,
    )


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
