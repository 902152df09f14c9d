"""Whether the last prices of a panel with a next day are good enough to trade on."""

import pandas as pd

from portclust._util.arrays import Bools
from portclust.files.reader.table import listed
from portclust.market.calendar import MEMORY
from portclust.market.panel import Panel
from portclust.market.suspects import HUGE

STALE_DAYS = 7
LACKING, FEWEST_LACKING = 0.2, 3  # the share and the number of stocks that a last row may not lack


def doubtful_prices(panel: Panel) -> Bools:
    """Whether each stock's last price has about doubled or halved, as a wrong one would have."""
    moves = panel.closes[-2] / panel.closes[max(len(panel.dates) - 3, 0)]
    return (moves > HUGE) | (moves < 1 / HUGE)


def why_stale(panel: Panel, table: pd.DataFrame, date_given: bool) -> str | None:
    """Why the last prices will not do, if they will not. `table` has the rows that were dropped."""
    age, spacing = panel.days[-1] - panel.days[-2], 366 // panel.frequency.periods_per_year
    if date_given and age >= STALE_DAYS + (0 if panel.frequency.daily else spacing):
        return f"The prices end on {panel.date(-2)}, {age} days before the trade date."
    dropped = [
        n.date for n in panel.notes if n.kind == "dropped_row" and str(n.date) > panel.date(-2)
    ]
    expected = panel.priced[-2 - MEMORY : -2].any(axis=0) & ~panel.excluded
    if panel.members is not None:
        expected &= panel.members[-2]
    last = str(dropped[-1]) if dropped else panel.date(-2)
    lacking = expected & table.loc[last].isna().to_numpy()
    if dropped or lacking.sum() >= max(FEWEST_LACKING, LACKING * expected.sum()):
        return (
            f"The last row, {last}, lacks {lacking.sum()} of the {expected.sum()} stocks that were "
            f"priced just before: {listed(panel.tickers[lacking].tolist())}."
        )
    return None
