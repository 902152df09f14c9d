"""The short way for a DataFrame that is already a table of dates by tickers."""

from typing import Any

import numpy as np
import pandas as pd

from portclust.files.reader import words
from portclust.files.reader.lookalikes import looks_like_one_stock, may_be_fields
from portclust.files.reader.matrix import Matrix
from portclust.files.reader.table import check_size
from portclust.settings.reading import FileOptions


def already_clean(source: Any, options: FileOptions) -> Matrix | None:
    """A copy of a frame that needs no reading: numbers by distinct days and plain tickers."""
    if not isinstance(source, pd.DataFrame) or source.empty:
        return None
    if any(value for name, value in options if name != "inherited"):
        return None
    index, labels = source.index, source.columns.tolist()
    if not (
        isinstance(index, pd.DatetimeIndex)
        and index.tz is None
        and all(isinstance(label, str) for label in labels)
        and len(set(labels)) == len(labels)
        and all(dtype in (np.float64, np.float32) for dtype in set(source.dtypes))
    ):
        return None
    stamps = index.to_numpy()
    days = stamps.astype("datetime64[D]")
    if not ((days == stamps).all() and (days[1:] > days[:-1]).all()):
        return None
    check_size("the DataFrame", *source.shape, dated=True)
    # R's missing value is a signalling NaN, which numpy's fmin and fmax do not skip. Arithmetic
    # makes it an ordinary one.
    with np.errstate(invalid="ignore"):
        values = np.multiply(source.to_numpy(), 1.0, dtype=float, order="C")
    if not all(map(words.is_plain_ticker, labels)):
        return None
    if may_be_fields(labels) and looks_like_one_stock(values):
        return None
    if labels != (tickers := sorted(labels)):
        values = values[:, sorted(range(len(labels)), key=labels.__getitem__)]
    return Matrix("the DataFrame", days, tickers, values)
