"""Moves that are more likely faults in the data than events in the market."""

import numpy as np
import pandas as pd

from portclust._util.days import YEAR

LARGE = 1.4  # a move by less than this factor, up or down, is never a suspect
HUGE = 1.9  # a move by more is always one
FEWEST_EXITS = 0.01  # the share of the listed stocks that leave in a year, in a table without bias
_SPLITS = np.log([1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30, 40, 50, 100, 1000])
_NEAR = 0.04  # how close to a split's ratio, in logs and net of the market
_CALM = 0.04  # the mean size of the moves around a split; a crash is followed by wilder ones
_AROUND = 5


def suspect_moves(prices: pd.DataFrame) -> pd.DataFrame:
    """Columns `date`, `ticker`, `kind` and `move`, for a table from `read_prices`.

    `move` is the simple return from the previous available price. `kind` is `spike` for both legs
    of a move that is undone on the next priced row, `split` for one by the ratio of a split among
    calm days, and `jump` for any other that about doubles or halves the price.
    """
    values = prices.to_numpy()
    found = []
    for column, rows in _candidates(values).items():
        series = values[:, column]
        priced = np.flatnonzero(~np.isnan(series))
        moves = np.diff(np.log(series[priced]))
        kinds: dict[int, str] = {}
        for at in np.searchsorted(priced, rows) - 1:
            if at in kinds or at < 0 or abs(moves[at]) < np.log(LARGE):
                continue
            around = np.delete(moves[max(at - _AROUND, 0) : at + _AROUND + 2], min(at, _AROUND))
            if _is_spike(moves, at):
                kinds[at] = kinds[at + 1] = "spike"
            elif _is_split(moves[at], around, values[priced[at : at + 2]]):
                kinds[at] = "split"
            elif abs(moves[at]) > np.log(HUGE):
                kinds[at] = "jump"
        found += [(priced[at + 1], column, kind, np.expm1(moves[at])) for at, kind in kinds.items()]
    table = np.array(sorted(found), "i8, i8, U5, f8")
    return pd.DataFrame(
        {
            "date": prices.index[table["f0"]],
            "ticker": prices.columns[table["f1"]],
            "kind": table["f2"],
            "move": table["f3"],
        }
    )


def _candidates(values: np.ndarray) -> dict[int, list[int]]:
    """By column, the rows with a large move or with a price after a row without one."""
    found: dict[int, list[int]] = {}
    step = max(1, 100_000 // values.shape[1])  # blocks that stay in the processor's cache
    for top in range(1, len(values), step):
        now = values[top : top + step]
        ratio = now / values[top - 1 : top - 1 + len(now)]
        unusual = (now > 0) & ~((ratio < LARGE) & (ratio > 1 / LARGE))
        for cell in np.flatnonzero(unusual).tolist():
            row, column = divmod(cell, values.shape[1])
            found.setdefault(column, []).append(top + row)
    return found


def _is_spike(moves: np.ndarray, at: int) -> bool:
    return at + 1 < len(moves) and abs(moves[at] + moves[at + 1]) < 0.15 * min(abs(moves[at]), 2)


def _is_split(move: float, around: np.ndarray, two_rows: np.ndarray) -> bool:
    others = np.log(two_rows[1] / two_rows[0])
    others = others[~np.isnan(others)]
    market = np.median(others) if len(others) > 4 else 0.0
    size = abs(move - (market if abs(market) < 0.25 else 0))
    unrest = np.abs(around).mean() if len(around) else 0.0
    if size < np.log(HUGE):  # so many real falls are by a third that 3-for-2 must fit closely
        return bool(move < 0 and abs(size - _SPLITS[0]) < 0.75 * _NEAR and unrest < _CALM / 2)
    return bool(np.abs(size - _SPLITS).min() < _NEAR + min(unrest, _CALM) and unrest < 1.5 * _CALM)


def has_ended(dates: pd.Index, priced: np.ndarray) -> np.ndarray:
    """For each stock, whether it has no price in the table's last month."""
    return ~priced[dates >= dates[-1] - pd.Timedelta(days=30)].any(axis=0)


def survivorship(dates: pd.Index, priced: np.ndarray) -> list[str]:
    """A warning if 20 or more stocks, in three or more years, leave far too seldom."""
    stocks, years = priced.shape[1], (dates[-1] - dates[0]).days / YEAR
    if stocks < 20 or years < 3:
        return []
    exits = np.count_nonzero(has_ended(dates, priced) & priced.any(axis=0))
    rate = exits / (years * np.count_nonzero(priced) / len(priced))
    if rate >= FEWEST_EXITS:
        return []
    who = f"only {exits:,}" if exits else "none"
    seldom = f": {rate:.2%} a year, where real markets lose several percent" if exits else ""
    return [
        f"Survivorship: {who} of the {stocks:,} stocks {'leave' if exits > 1 else 'leaves'} in "
        f"{years:.0f} years{seldom}. "
        "A table of survivors overstates returns; add the stocks that were delisted."
    ]
