"""The defaults that follow from a table's exchanges: the rows in a year, and in a return."""

import numpy as np

from portclust._util.arrays import Bools, Ints
from portclust._util.text import listed
from portclust.inputs.listings import Listings
from portclust.market.calendar import EXCHANGE_DAYS, SAMPLE, WORLD_DAYS, Frequency, frequency_at
from portclust.market.exchanges import calendar_of, hours_between_closes
from portclust.market.holidays import other_holidays
from portclust.market.notes import Note
from portclust.settings.market import MarketSettings

FAR_APART = 2  # hours between closes, beyond which daily returns understate correlations
OVERLAPPING_ROWS = 3


def closing_times(
    listings: Listings,
    settings: MarketSettings,
    days: Ints,
    priced: Bools,
    start: int,
    all_priced: Bools,
) -> tuple[Frequency, int, list[Note]]:
    """The table's frequency, its `return_days`, and notes on what is in doubt about them.

    Both follow from the exchanges' closing times. Only the stocks that have a price by row `start`
    count, so that later rows change neither. `priced` is trading days by stocks, and `all_priced`
    also has the rows that were dropped as not trading days.
    """
    frequency, venues = frequency_at(days, start), listings.venues
    if not frequency.daily:
        return frequency, settings.return_days or 1, []
    if venues is None:
        return frequency, settings.return_days or 1, _on_unknown_exchanges(listings, all_priced)

    begun = priced[: max(start, SAMPLE)].any(axis=0)
    if frequency == EXCHANGE_DAYS and len(np.unique(venues[begun])) > 1:
        frequency = WORLD_DAYS
    if settings.return_days:
        return frequency, settings.return_days, []
    if hours_between_closes(listings.exchanges[begun]) > FAR_APART:
        return frequency, OVERLAPPING_ROWS, []

    untimed = [calendar_of(exchange) is None for exchange in listings.exchanges.tolist()]
    if hours_between_closes(listings.exchanges[priced.any(axis=0)]) > FAR_APART:
        doubt = "Exchanges that close hours apart from the others join after the start."
    elif any(untimed):
        stocks = listed(listings.tickers[untimed].tolist(), 3)
        doubt = f"No closing time is known for {stocks}: listings gives no exchange that has one."
    else:
        return frequency, 1, []
    remedy = (
        f"Daily returns understate the risk across time zones: set return_days={OVERLAPPING_ROWS}."
    )
    return frequency, 1, [Note("exchanges", f"{doubt} {remedy}")]


def _on_unknown_exchanges(listings: Listings, priced: Bools) -> list[Note]:
    others = listings.tickers[other_holidays(priced)].tolist()
    if not others:
        return []
    why = (
        f"The stocks seem to trade on several exchanges: {listed(others, 3)} keep other holidays "
        "than the rest. Their prices were taken as one currency and one closing time, which "
        "misstates return and risk if they are not. Give each stock's currency and exchange in "
        "listings."
    )
    return [Note("exchanges", why)]
