"""What a decision knows: the market up to its last row, and nothing of the trade day."""

from collections.abc import Hashable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from portclust._util.arrays import Floats, Ints
from portclust.clustering.distances import standardise
from portclust.errors import DataError
from portclust.market.eligibility import ELIGIBLE, exclusions
from portclust.market.panel import Panel


class Window(NamedTuple):
    """The eligible stocks' standardised log returns, and the deviation of each."""

    scaled: Floats
    volatility: Floats


class View:
    """The `lookback` returns up to row `last`, for a trade on `row`."""

    __slots__ = ("_eligible", "_window", "last", "lookback", "memo", "panel", "row")

    def __init__(self, panel: Panel, row: int, lag: int, lookback: int) -> None:
        self.panel, self.row, self.last, self.lookback = panel, row, row - lag, lookback
        self.memo: dict[Hashable, Any] = {}
        """What the strategies that share this view have worked out from it."""
        self._eligible: Ints | None = None
        self._window: Window | None = None

    @property
    def eligible(self) -> Ints:
        if self._eligible is None:
            self._eligible = (self.exclusions() == ELIGIBLE).nonzero()[0]
        return self._eligible

    @property
    def window(self) -> Window:
        if self._window is None:
            returns = self.panel.log_returns[self.last - self.lookback + 1 : self.last + 1]
            scaled = returns.take(self.eligible, axis=1)
            self._window = Window(scaled, standardise(scaled))
        return self._window

    def release(self) -> None:
        """Free the window's memory. It is made again if it is needed."""
        self._window = None

    def exclusions(self) -> np.ndarray:
        return exclusions(self.panel, self.last, self.lookback)

    def returns(self, columns: Ints) -> Floats:
        """A copy of the window's simple returns."""
        return self.panel.returns(self.last, self.lookback, columns)

    def frame(self, columns: Ints) -> pd.DataFrame:
        """The same as dates by tickers."""
        dates = self.panel.dates[self.last - self.lookback + 1 : self.last + 1].copy(deep=True)
        return pd.DataFrame(self.returns(columns), dates, self.panel.tickers[columns], copy=False)

    def growth(self, columns: Ints) -> Floats:
        closes = self.panel.closes
        return closes[self.last, columns] / closes[self.last - self.lookback, columns]

    def volume(self, columns: Ints) -> Floats:
        """The usual traded value of a day."""
        assert self.panel.liquidity is not None
        frequency = self.panel.frequency
        rows_a_day = 1.0 if frequency.daily else frequency.periods_per_year / 252
        return self.panel.liquidity.volume[self.last, columns] * rows_a_day

    def benchmark_returns(self) -> Floats:
        levels = self.panel.benchmark_levels[self.last - self.lookback : self.last + 1]
        if np.isnan(levels).any():
            raise DataError(
                f"To track the benchmark on {self.panel.date(self.row)}, it must cover "
                f"{self.panel.date(self.last - self.lookback)} to {self.panel.date(self.last)}. "
                "Give a fuller series, or set start and end."
            )
        return levels[1:] / levels[:-1] - 1

    def values(self, name: str, columns: Ints) -> Floats:
        """The latest values in one of the user's tables, with NaN where there is none."""
        return self.panel.data[name].on(self.panel.days[self.last], columns)

    def data(self, columns: Ints) -> Mapping[str, pd.DataFrame]:
        return _DataSoFar(self.panel, int(self.panel.days[self.last]), columns)


class _DataSoFar(Mapping[str, pd.DataFrame]):
    """Each table is copied out when it is asked for."""

    def __init__(self, panel: Panel, day: int, columns: Ints) -> None:
        self._tables, self._day, self._columns = panel.data, day, columns

    def __getitem__(self, name: str) -> pd.DataFrame:
        return self._tables[name].until(self._day, self._columns)

    def __iter__(self) -> Iterator[str]:
        return iter(self._tables)

    def __len__(self) -> int:
        return len(self._tables)
