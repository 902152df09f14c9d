from typing import NamedTuple

import pandas as pd
import pytest

import portclust as pc
from tests.live.broker import Broker, made_up

STRATEGY = pc.Strategy(lookback=60, picks=6, max_weight=0.3, tranches=2, gate=False)
BANNED = ["S15"]


class Day(NamedTuple):
    date: pd.Timestamp
    broker: Broker
    """As it was on the eve."""
    flow: float
    found: pc.NextWeights


def run_a_year(market, strategy, journal, first, **settings):
    """With a deposit, a withdrawal and a missed day, and no flag but `flow`."""
    dates, days = market.closes.index, []
    date = dates[dates.searchsorted(first)]
    broker = Broker(market, date)
    while date < pd.Timestamp(first) + pd.DateOffset(years=1):
        broker.until_eve_of(date)
        flow = {4: 250_000, 15: -120_000}.get(len(days), 0)
        broker.cash += flow
        today = {"holdings": broker.export(), "journal": journal, "flow": flow, "trade_date": date}
        first_day = {} if days else {"strategy": strategy, **settings}
        found = pc.next_weights(market.adjusted(date), **today, **first_day)
        days.append(Day(date, broker.copy(), flow, found))
        broker.fill(found.orders)
        late = 3 if len(days) == 9 else 0
        row = dates.searchsorted(pd.Timestamp(found.next_trade_date)) + late
        date = dates[row] if row < len(dates) else pd.Timestamp.max
    return days


@pytest.fixture(scope="session")
def year(tmp_path_factory):
    """The market, the journal and the days."""
    market, journal = made_up(), tmp_path_factory.mktemp("year") / "journal"
    return market, journal, run_a_year(market, STRATEGY, journal, "2015-04-01", exclude=BANNED)
