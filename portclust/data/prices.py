"""One checked table of prices."""

from typing import Any

import numpy as np
import pandas as pd

from portclust.settings.reading import ReadOptions


def read_prices(source: Any, **options: Any) -> pd.DataFrame:
    """Prices as dates by tickers."""
    ReadOptions(**options)
    if isinstance(source, pd.Series):
        source = source.to_frame()
    if not isinstance(source, pd.DataFrame):
        if str(source).endswith(".parquet"):
            source = pd.read_parquet(source)
        else:
            source = pd.read_csv(source, index_col=0, parse_dates=True)
    frame = source.rename(columns=str).sort_index().sort_index(axis=1)
    values = np.ascontiguousarray(frame.to_numpy(dtype=float))
    dates = pd.DatetimeIndex(frame.index, name="date").as_unit("us")
    prices = pd.DataFrame(values, dates, list(frame.columns), copy=False)
    prices.attrs["portclust"] = source.attrs.get(
        "portclust", {"notes": [], "vendor_delistings": []}
    )
    return prices
