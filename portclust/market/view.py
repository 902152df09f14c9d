"""What a decision knows: the market up to its last row, and nothing of the trade day."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from portclust._util.arrays import Bools, Floats, Ints
from portclust.market.eligibility import ELIGIBLE, exclusions
from portclust.market.panel import Panel
from portclust.market.volatility import deviations


class Windows:
    """The windows of `lookback` returns up to several rising rows, which are measured together."""

    def __init__(self, panel: Panel, lasts: Sequence[int], lookback: int) -> None:
        self._panel, self._lasts, self._lookback = panel, lasts, lookback

    @cached_property
    def exclusions(self) -> dict[int, np.ndarray]:
        """By each window's last row, as is `volatility`."""
        return self._by_last(exclusions(self._panel, np.array(self._lasts), self._lookback))

    @cached_property
    def volatility(self) -> dict[int, Floats]:
        returns = self._panel.log_returns
        return self._by_last(deviations(returns, np.array(self._lasts), self._lookback))

    def _by_last(self, table: np.ndarray) -> dict[int, Any]:
        return dict(zip(self._lasts, table, strict=True))


class View:
    """The market, point in time, for a trade on `row`: the `lookback` returns up to row `last`.

    Its methods take `columns`, the positions of some stocks among the panel's tickers. `windows`
    that include its own make many views faster, and change no answer.
    """

    __slots__ = ("_eligible", "_windows", "last", "lookback", "memo", "panel", "row")

    def __init__(
        self, panel: Panel, row: int, lag: int, lookback: int, windows: Windows | None = None
    ) -> None:
        self.panel, self.row, self.last, self.lookback = panel, row, row - lag, lookback
        self.memo: dict[Hashable, Any] = {}
        """What steps have worked out from this view, by the step and all of its other inputs."""
        self._eligible: Ints | None = None
        self._windows = windows or Windows(panel, [self.last], lookback)

    @property
    def eligible(self) -> Ints:
        """The columns of the stocks whose prices are good enough to estimate their risk."""
        if self._eligible is None:
            self._eligible = (self.exclusions() == ELIGIBLE).nonzero()[0]
        return self._eligible

    @property
    def volatility(self) -> Floats:
        """The standard deviation of every stock's log returns in the window, per row."""
        return self._windows.volatility[self.last]

    @property
    def pegged(self) -> Bools:
        """For every stock, whether its volatility has collapsed, as under a takeover bid."""
        return self.panel.pegged_variances[self.last] > 0

    def exclusions(self) -> np.ndarray:
        """For every stock, the code of why it is not eligible, or ELIGIBLE."""
        return self._windows.exclusions[self.last]

    def returns(self, columns: Ints) -> Floats:
        """A copy of the window's simple returns: rows by columns."""
        return self.panel.returns(self.last, self.lookback, columns)

    def overlapping_returns(self, columns: Ints) -> Floats:
        """The simple returns over each run of `return_days` rows in the window, scaled to one row.

        Covariances come from these, since exchanges that close at other times share only part of
        a day.
        """
        days = self.panel.return_days
        if days == 1:
            return self.returns(columns)
        closes = self.panel.closes[self.last - self.lookback : self.last + 1].take(columns, axis=1)
        return (closes[days:] / closes[:-days] - 1) / days**0.5

    def overlapping_log_returns(self) -> Floats:
        """`overlapping_returns` in logs, for every stock and uncopied, for distances."""
        first = self.last - self.lookback + self.panel.return_days
        return overlapping_log_returns(self.panel)[first : self.last + 1]

    def frame(self, returns: Floats, columns: Ints) -> pd.DataFrame:
        """Returns that end with the window, as dates by tickers."""
        dates = self.panel.dates[self.last - len(returns) + 1 : self.last + 1].copy(deep=True)
        return pd.DataFrame(returns, dates, self.panel.tickers[columns], copy=False)

    def growth(self, columns: Ints) -> Floats:
        """The last price over the window's first: momentum, as a factor."""
        closes = self.panel.closes
        return closes[self.last, columns] / closes[self.last - self.lookback, columns]

    def adv(self, columns: Ints) -> Floats:
        """The average daily traded value (ADV), as an amount of money."""
        assert self.panel.liquidity is not None
        frequency = self.panel.frequency
        rows_a_day = 1.0 if frequency.daily else frequency.periods_per_year / 252
        return self.panel.liquidity.adv[self.last, columns] * rows_a_day

    def values(self, name: str, columns: Ints) -> Floats:
        """The latest values in one of the user's tables, with NaN where there is none."""
        return self.panel.data[name].on(self.panel.days[self.last], columns)

    def data(self, columns: Ints) -> Mapping[str, pd.DataFrame]:
        """The user's tables as known so far, by name: dates by tickers."""
        return _DataSoFar(self.panel, int(self.panel.days[self.last]), columns)


def overlapping_log_returns(panel: Panel) -> Floats:
    """Rows by stocks: the log return over the last `return_days` rows, scaled to one row."""
    days = panel.return_days
    if days == 1:
        return panel.log_returns
    if (found := panel.memo.get(overlapping_log_returns)) is None:
        found = np.full(panel.closes.shape, np.nan)
        found[days:] = np.log(panel.closes[days:] / panel.closes[:-days]) / days**0.5
        panel.memo[overlapping_log_returns] = found
    return found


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
