"""How the core asks for a table that a setting names, without reading any file itself."""

from typing import Any, Literal, Protocol

import pandas as pd

from portclust._util.arrays import Floats

PerTicker = Literal["cost_bps", "min_weight", "max_weight"]


class SideFiles(Protocol):
    """Turns a setting's file, mapping or Series into values. Each panel has one, as `files`."""

    def spelled(self, ticker: str) -> str:
        """A ticker as the prices spell it, whatever its letter case and punctuation."""

    def by_ticker(self, setting: PerTicker, source: Any) -> Floats:
        """A value for each of the panel's stocks, or NaN where the source has none."""

    def delisting_returns(self, source: Any) -> Floats:
        """The return on delisting of each of the panel's stocks, or NaN where there is none."""

    def cash_rate(self, source: Any) -> pd.Series:
        """Effective yearly rates as fractions, each dated by the day from which it was known."""

    def flows(self, source: Any, currency: str | None) -> pd.Series:
        """Amounts by rising date: positive for a deposit, and negative for a withdrawal."""
