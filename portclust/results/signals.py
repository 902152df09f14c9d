"""How well each of the user's data tables predicted returns, and whether that is believable.

It reads the future, to measure a result; no decision sees it.
"""

import math
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from portclust._util.arrays import Floats
from portclust.decision.needs import tables_used
from portclust.decision.schedule import Schedule
from portclust.market.panel import Panel
from portclust.settings.strategy import Strategy

COLUMNS = ["information_coefficient", "t_value", "periods", "stocks", "ceiling", "alarm"]
FEWEST_STOCKS = 3
MOST_PERIODS = 1000  # Of more, an even sample says as much.
# The best known signals keep a monthly information coefficient of about 0.05, and none keeps twice
# that. Over longer periods it may be up to twice as high again.
MONTHLY_CEILING, LONGEST_MONTHS = 0.1, 4
# Among few assets, a fixed order (stocks, bonds, bills) can stay right for years: by up to this
# share of the scatter that chance gives one period's coefficient.
LASTING_SHARE = 0.6
CONFIDENCE = 0.999


def signals_table(panel: Panel, readers: Iterable[tuple[Strategy, Schedule]]) -> pd.DataFrame:
    """A row for each table of `data` that a strategy reads, on its first reader's trade days.

    `information_coefficient` is the mean rank correlation, among the eligible stocks, between the
    values that a decision knew and the returns from its trade day's close to the next's. `alarm`
    is true if its size is above `ceiling`, the most that a real signal keeps, beyond all chance.
    """
    rows: dict[str, tuple[float, float, int, float, float, bool]] = {}
    for strategy, schedule in readers:
        for name in tables_used(panel, strategy):
            if name not in rows:
                rows[name] = _assessed(panel, schedule, name)
    return pd.DataFrame(list(rows.values()), pd.Index(list(rows), "str", name="table"), COLUMNS)


def look_ahead_alarms(signals: pd.DataFrame) -> Iterator[str]:
    """A sentence for each table of data that predicts too well to be point-in-time."""
    for name, row in signals[signals["alarm"].astype(bool)].iterrows():
        yield (
            f"The data '{name}' probably has look-ahead: its rank correlation with the following "
            f"period's returns (information coefficient) is {row['information_coefficient']:+.2f}, "
            f"and real signals stay within {row['ceiling']:.2f}. Date each value by when it became "
            "known, or set data_lag. Until then, do not trust these results."
        )


def _assessed(
    panel: Panel, schedule: Schedule, name: str
) -> tuple[float, float, int, float, float, bool]:
    from scipy.special import stdtrit

    rows = [row for row, due in schedule.turns.items() if 0 in due] + [len(panel.dates) - 1]
    step = math.ceil(len(rows) / MOST_PERIODS)
    starts, ends = rows[:-1:step], rows[1::step]
    values = np.full((len(starts), len(panel.tickers)), np.nan)
    for known, view in zip(values, schedule.views(panel, starts), strict=True):
        known[view.eligible] = view.values(name, view.eligible)
    coefficients, stocks = _rank_correlations(values, panel.closes[ends] / panel.closes[starts])
    if not (periods := len(coefficients)):
        return np.nan, np.nan, 0, np.nan, np.nan, False

    mean, by_chance = coefficients.mean(), np.mean(1 / (stocks - 1)) ** 0.5
    months = 12 * np.mean(np.subtract(ends, starts)) / panel.periods_per_year
    ceiling = max(
        MONTHLY_CEILING * np.clip(months, 1, LONGEST_MONTHS) ** 0.5, LASTING_SHARE * by_chance
    )
    if periods < 2:
        return mean, np.nan, periods, stocks.mean(), ceiling, False
    own_error, chance_error = coefficients.std(ddof=1) / periods**0.5, by_chance / periods**0.5
    margin = max(
        stdtrit(periods - 1, CONFIDENCE) * own_error, stdtrit(np.inf, CONFIDENCE) * chance_error
    )
    t_value = mean / max(own_error, chance_error)
    return mean, t_value, periods, stocks.mean(), ceiling, bool(abs(mean) - margin > ceiling)


def _rank_correlations(values: Floats, growth: Floats) -> tuple[Floats, Floats]:
    """Spearman's, for each row of periods by stocks that has one, and the stocks that it is of."""
    both = ~np.isnan(values + growth)
    stocks = both.sum(axis=1)
    ranks = pd.DataFrame(np.where(both, [values, growth], np.nan).reshape(-1, both.shape[1]))
    centred = ranks.rank(axis=1).to_numpy().reshape(2, *both.shape) - (stocks[:, None] + 1) / 2
    ours, theirs = np.nan_to_num(centred)
    scale = np.sqrt((ours**2).sum(axis=1) * (theirs**2).sum(axis=1))
    kept = (stocks >= FEWEST_STOCKS) & (scale > 0)
    return (ours * theirs).sum(axis=1)[kept] / scale[kept], stocks[kept].astype(float)
