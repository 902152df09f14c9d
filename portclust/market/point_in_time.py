"""A user's own tables, point-in-time: as they were known on each day."""

from typing import Any

import numpy as np
import pandas as pd

from portclust._util.arrays import Floats, Ints
from portclust._util.days import day_numbers
from portclust.errors import SettingsError, suggest


class PointInTimeTable:
    """A user's table of dates by tickers, which shows only what was known on a given day.

    A value is known from `lag` days after its date, and for `max_age` days from then.
    """

    def __init__(self, table: pd.DataFrame, tickers: pd.Index, lag: int, max_age: int) -> None:
        table = table.dropna(how="all").reindex(columns=tickers)
        self.days, self.values = day_numbers(table.index) + lag, table.to_numpy(np.float64)
        self._tickers, self._max_age = tickers, max_age
        rows = np.arange(len(table), dtype=np.int32)[:, None]
        self._latest = np.maximum.accumulate(np.where(np.isnan(self.values), 0, rows))

    def on(self, day: int, columns: Ints) -> Floats:
        """The latest value known on a day for each of these columns, or NaN."""
        known = int(self.days.searchsorted(day, side="right"))
        if not known:
            return np.full(len(columns), np.nan)
        return self._fresh(self._latest[known - 1, columns], columns, day)

    def until(self, day: int, columns: Ints) -> pd.DataFrame:
        """The latest values on each of the table's dates so far. The last row is as of `day`."""
        known = int(self.days.searchsorted(day, side="right"))
        as_of = self.days[:known].copy()
        as_of[-1:] = day
        values = self._fresh(self._latest[:known, columns], columns, as_of[:, None])
        dates = pd.DatetimeIndex(self.days[:known].astype("datetime64[D]"), name="date")
        return pd.DataFrame(values, dates.as_unit("us"), self._tickers[columns], copy=False)

    def lapses(self, days: Ints) -> Ints:
        """Those of the days on which it has begun, and all of its values have expired."""
        known = self.days.searchsorted(days, side="right")
        return days[(known > 0) & (days - self.days[known - 1] > self._max_age)]

    def _fresh(self, rows: np.ndarray, columns: Ints, day: Any) -> Floats:
        return np.where(day - self.days[rows] <= self._max_age, self.values[rows, columns], np.nan)


def unknown_table_error(setting: str, name: str, known: list[str]) -> SettingsError:
    """The error for a setting that names a table which is not in `data`."""
    remedy = f"Give it as data: --data {name}=FILE."
    return SettingsError(
        f"{setting} names '{name}', which is neither built in nor in data. "
        f"{suggest(name, known, remedy)}"
    )
