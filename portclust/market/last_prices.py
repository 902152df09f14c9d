"""Whether the last prices of a panel with a next day are good enough to trade on."""

import pandas as pd

from portclust._util.arrays import Bools, Ints
from portclust._util.text import listed
from portclust.market.calendar import MEMORY
from portclust.market.panel import Panel
from portclust.market.suspects import LARGE, suspect_moves

STALE_DAYS = 7
LACKING, FEWEST_LACKING = 0.2, 3  # the share and the number of stocks that a last row may not lack


def doubtful_prices(panel: Panel) -> Bools:
    """Whether each stock's last move is so large that only the next price can confirm it."""
    moves = panel.closes[-2] / panel.closes[max(len(panel.dates) - 3, 0)]
    return (moves > LARGE) | (moves < 1 / LARGE)


def suspects_among(panel: Panel, stocks: Ints, lookback: int) -> list[str]:
    """The suspect moves of some stocks in the last window, latest first."""
    window = slice(max(0, len(panel.dates) - 2 - lookback), None)
    moves = suspect_moves(panel.prices(window))
    moves = moves[moves["ticker"].isin(panel.tickers[stocks])][::-1]
    return [f"{m.ticker} {m.move:+.0%} on {m.date:%Y-%m-%d}" for m in moves.itertuples()]


def why_stale(panel: Panel, table: pd.DataFrame, date_given: bool) -> str | None:
    """Why the last prices will not do, if they will not. `table` has the rows that were dropped."""
    longest = STALE_DAYS + (0 if panel.frequency.daily else 366 // panel.frequency.periods_per_year)
    if date_given and (age := panel.days[-1] - panel.days[-2]) >= longest:
        return f"The prices end on {panel.date(-2)}, {age} days before the trade date."
    fresh = len(panel.dates) - 2
    while fresh > 0 and _repeats(panel, fresh):
        fresh -= 1
    if panel.days[-2] - panel.days[fresh] >= longest:
        return f"The prices repeat those of {panel.date(fresh)}, as if they were filled forward."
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


def _repeats(panel: Panel, row: int) -> bool:
    priced = panel.priced[row]
    moved = panel.closes[row, priced] != panel.closes[row - 1, priced]
    return bool(moved.sum() < LACKING * len(moved))
