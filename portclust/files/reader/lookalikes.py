"""Columns that would pass for stocks by their labels, and are given away by their numbers."""

from itertools import combinations

import numpy as np

from portclust.files.reader import words

_MOST_FIELDS = 24
_ROWS = 250


def may_be_fields(labels: list[str]) -> bool:
    """Whether the labels leave room for doubt that they are tickers."""
    tickers = all(map(words.looks_like_ticker, labels)) and not {"HIGH", "LOW"} <= set(labels)
    return 2 <= len(labels) <= _MOST_FIELDS and not tickers


def looks_like_one_stock(values: np.ndarray) -> bool:
    """Whether the columns are an open, high, low and close, or a volume, in any language."""
    recent = values[-_ROWS:]
    recent = recent[:, (recent > 0).mean(axis=0) > 0.5]
    recent = recent[(np.isfinite(recent) & (recent > 0)).all(axis=1)]
    if len(recent) < 5 or not recent.size:
        return False
    moves = np.median(np.abs(np.diff(np.log(recent), axis=0)), axis=0)
    counts = (recent == recent.round()).all(axis=0) & (np.median(recent, axis=0) > 1000)
    if (counts & (moves > 0.12) & (moves > 5 * moves.min(initial=np.inf))).any():
        return True
    above = (recent[:, :, None] >= recent[:, None, :]).mean(axis=0) > 0.95
    above &= ~above.T
    # A high and a low lie around two columns that cross, about as far apart as a day's move.
    means, steps = recent.mean(axis=0), np.abs(np.diff(recent, axis=0)).mean(axis=0)
    narrow = means[:, None] - means < 7 * steps[:, None]
    return any(
        not above[inner] and not above[inner[::-1]]
        for high, low in np.argwhere(above & narrow)
        for inner in combinations(np.flatnonzero(above[high] & above[:, low]), 2)
    )


def is_summary(label: str, values: np.ndarray, column: int) -> bool:
    """Whether a column is the total or the average of the others."""
    if words.word(label) not in ("total", "sum", "average", "avg", "mean") or values.shape[1] < 3:
        return False
    others = np.delete(values, column, axis=1)
    total, count = np.nansum(others, axis=1), np.maximum((~np.isnan(others)).sum(axis=1), 1)
    own = np.nan_to_num(values[:, column])
    return any(np.allclose(own, summary, rtol=0.01) for summary in (total, total / count))
