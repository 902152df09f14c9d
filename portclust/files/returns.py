"""Returns, compounded into prices."""

import numpy as np

from portclust.errors import DataError
from portclust.files.reader.matrix import Matrix

BASE = 100.0
REMNANT = 1e-10  # the share that is left after a return of -100%, since no price may be 0

MISSING_CODES = [-99.99, -999]  # Ken French's


def compound(matrix: Matrix, kind: str) -> np.ndarray:
    """Levels that start from 100, on the row before a stock's first return if there is one."""
    given = np.where(np.isin(matrix.values, MISSING_CODES), np.nan, matrix.values)
    if not matrix.holds_returns:
        _check_units(matrix, given, kind)
    returns = given / 100 if "percent" in kind else given
    with np.errstate(over="ignore"):  # an infinite price is refused later, by name
        growth = np.exp(returns) if "log" in kind else 1 + returns
        for row, column in np.argwhere(growth < 0)[:1]:
            raise DataError(
                f"{matrix.name}: {matrix.tickers[column]} has a return of {given[row, column]:g} "
                f"on {matrix.days[row]}, a loss of more than everything. Correct it, or if the "
                "returns are in percent or logs, pass --returns percent or --returns log."
            )
        known = ~np.isnan(growth)
        levels = BASE * np.cumprod(np.where(known, np.maximum(growth, REMNANT), 1), axis=0)
    levels[~known] = np.nan
    if not matrix.holds_returns:
        first = known.argmax(axis=0)
        levels[first[first > 0] - 1, first > 0] = BASE
        matrix.notes.append(f"Returns ({kind.replace('_', ', ')}) were compounded from {BASE:g}.")
        if known[0].any():
            matrix.notes.append("The first row's returns have no earlier date, and set the base.")
    return levels


def _check_units(matrix: Matrix, values: np.ndarray, kind: str) -> None:
    sample = values[:: max(1, values.size // 1_000_000)]
    sample = sample[np.isfinite(sample) & (sample != 0)]
    if len(sample) < 10:
        return
    typical = np.median(np.abs(sample))
    if sample.min() > 0 and typical > 0.5 and (len(sample) > 50 or typical > 5):
        problem = "none is negative, so they look like prices or 1 + returns. Leave out --returns"
        problem += " for prices, or subtract 1"
    elif "percent" not in kind and typical > 0.25:
        flag = "log_percent" if kind == "log" else "percent"
        problem = f"they look like percent. Pass --returns {flag}"
    elif "percent" in kind and typical < 0.03 and len(sample) > 100 and np.abs(sample).max() < 1:
        flag = "log" if "log" in kind else "simple"
        problem = f"they look like fractions, not percent. Pass --returns {flag}"
    else:
        return
    raise DataError(f"{matrix.name}: the returns are typically {typical:.3g}, and {problem}.")
