"""A strategy's limits on weights, over all stocks, and on any set of picks."""

from typing import Any

import numpy as np

from portclust._util.arrays import Floats, Ints
from portclust.errors import SettingsError, suggest
from portclust.files.lookups import read_by_ticker
from portclust.files.side_files import read_beside
from portclust.market.panel import Panel
from portclust.settings.strategy import OBJECTIVES, SPREADING, Strategy
from portclust.weights.limits import Limits, Sectors

NO_SECTOR = "(no sector)"


class Bounds:
    def __init__(self, panel: Panel, strategy: Strategy) -> None:
        self._short = strategy.max_short
        least = by_ticker(panel, "min_weight", strategy.min_weight, -1, 1)
        self._least = None if isinstance(least, float) and least == 0 else least
        self._most = by_ticker(panel, "max_weight", strategy.max_weight, 0, 1)
        self._sectors = _sector_limits(panel, strategy)
        concentrates = strategy.weights in OBJECTIVES and strategy.weights not in SPREADING
        self.has_default_cap = (
            concentrates and strategy.picks != "all" and not isinstance(self._most, float)
        )

    def default_cap(self, picks: int) -> float | None:
        return min(1.0, 2 / picks) if self.has_default_cap else None

    def on(self, columns: Ints, default_cap: float | None, liquid: Floats | None) -> Limits:
        """`liquid` is a further cap on the size of each of all the stocks."""
        most = _among(self._most, columns, default_cap or 1 + self._short)
        if self._most is None and liquid is None and self._least is None and not self._sectors:
            return Limits(-most if self._short else 0.0, most, None, self._short)
        least = _among(self._least, columns, -most if self._short else 0.0)
        if liquid is not None:
            most = np.minimum(most, liquid[columns])
            least = np.maximum(least, -liquid[columns])
        sectors = self._sectors
        sectors = sectors and sectors._replace(members=sectors.members[:, columns])
        return Limits(least if self._short else np.maximum(least, 0.0), most, sectors, self._short)


def by_ticker(panel: Panel, setting: str, given: Any, low: float, high: float) -> Any:
    """A setting's one number, or an array over all stocks with NaN for those that it leaves out."""
    if given is None or isinstance(given, float):
        return given
    values = read_beside(panel.reading, read_by_ticker, given, setting, panel.tickers)
    for ticker, value in values.items():
        if not low <= value <= high:
            raise SettingsError(f"{setting} of {ticker} must be from {low} to {high}: {value:g}.")
    return np.array([values.get(ticker, np.nan) for ticker in panel.tickers.tolist()])


def _among(given: Any, columns: Ints, otherwise: Any) -> Any:
    if isinstance(given, np.ndarray):
        return np.where(np.isnan(given[columns]), otherwise, given[columns])
    return otherwise if given is None else given


def _sector_limits(panel: Panel, strategy: Strategy) -> Sectors | None:
    """Over all stocks. Those without a sector are one more sector."""
    if not panel.sectors or not (strategy.sector_min or strategy.sector_max):
        return None
    of_column = np.array([panel.sectors.get(ticker, NO_SECTOR) for ticker in panel.tickers])
    names = np.unique(of_column).tolist()
    folded = [name.lower() for name in names]

    def each(limit: dict[str, float] | float | None, default: float) -> Floats:
        values = np.full(len(names), limit if isinstance(limit, float) else default)
        for name, value in limit.items() if isinstance(limit, dict) else ():
            if name.lower() not in folded:
                raise SettingsError(f"No stock is in the sector '{name}'. {suggest(name, folded)}")
            values[folded.index(name.lower())] = value
        return values

    members = (np.array(names)[:, None] == of_column).astype(np.float64)
    floor, ceiling = (-np.inf, np.inf) if strategy.max_short else (0.0, 1.0)
    least, most = each(strategy.sector_min, floor), each(strategy.sector_max, ceiling)
    return Sectors(names, members, least, most)
