"""Prices that are named by their files and read later, as commands and journals give them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd

from portclust.errors import DataError
from portclust.files.prices import read_prices
from portclust.files.quotes import located
from portclust.files.sample import sample_prices


class PriceFiles(NamedTuple):
    """Where an account's prices are, and how to read them. No paths stand for the sample."""

    paths: list[str]
    options: dict[str, Any]

    @classmethod
    def of(cls, source: Any) -> "PriceFiles | None":
        """The files behind a source of prices, with absolute paths. None for prices in memory."""
        paths, options = source if isinstance(source, cls) else (source, {})
        found = located(paths)
        return None if found is None else cls(found, options)

    @property
    def source(self) -> Any:
        """The paths as `read_prices` takes them, or without any, the sample."""
        return self.paths[0] if len(self.paths) == 1 else self.paths or sample_prices()

    def read(self) -> pd.DataFrame:
        """The prices, as `read_prices` gives them."""
        return read_prices(self.source, **self.options)

    def traded_value(self, tickers: Sequence[str]) -> pd.DataFrame:
        """The value traded, from the files' own columns of volume: dates by tickers."""
        if not self.paths:
            raise DataError("The bundled sample has no volume. Give price files that have one.")
        from portclust.files.volume import read_traded_value

        return read_traded_value(self.source, tickers, from_prices=True, **self.options)
