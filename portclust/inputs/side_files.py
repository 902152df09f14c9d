"""Reading the tables that a strategy or an account names, lined up with a panel's stocks."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from portclust._util.arrays import Floats
from portclust.files.flows import read_flows
from portclust.files.lookups import read_by_ticker, read_delisting_returns
from portclust.files.reader.words import match
from portclust.files.series import read_cash_rate
from portclust.files.side_files import read_beside
from portclust.market.side_files import PerTicker


@dataclass(frozen=True, eq=False)
class SideFileReader:
    """The `SideFiles` of one price table. `reading` is that table's `attrs["portclust"]`."""

    reading: Mapping[str, Any]
    tickers: pd.Index

    def spelled(self, ticker: str) -> str:
        return match([ticker], self.tickers)[0] or ticker

    def by_ticker(self, setting: PerTicker, source: Any) -> Floats:
        values = read_beside(self.reading, read_by_ticker, source, setting, self.tickers)
        return self._for_each_stock(values)

    def delisting_returns(self, source: Any) -> Floats:
        values = read_beside(self.reading, read_delisting_returns, source, self.tickers)
        return self._for_each_stock(values)

    def cash_rate(self, source: Any) -> pd.Series:
        return read_beside(self.reading, read_cash_rate, source).dropna()

    def flows(self, source: Any, currency: str | None) -> pd.Series:
        return read_beside(self.reading, read_flows, source, currency)

    def _for_each_stock(self, values: Mapping[str, float]) -> Floats:
        return np.array([values.get(ticker, np.nan) for ticker in self.tickers.tolist()])
