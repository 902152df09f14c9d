"""Made-up markets."""

import numpy as np
import pandas as pd

from portclust._util.days import day_numbers
from portclust.market.exchanges import sessions


def market(stocks=12, rows=420, seed=0, freq="B", start="2015-01-01"):
    """Prices driven by a market factor and three sectors."""
    random = np.random.default_rng(seed)
    sectors = random.normal(0, 0.008, (rows, 3))[:, np.arange(stocks) % 3]
    own = random.normal(0.0003, 1, (rows, stocks)) * random.uniform(0.005, 0.02, stocks)
    returns = random.normal(0.0004, 0.008, (rows, 1)) + sectors + own
    dates = pd.date_range(start, periods=rows, freq=freq, name="date")
    names = [f"S{i:02}" for i in range(stocks)]
    return pd.DataFrame(50 * np.exp(returns.cumsum(axis=0)), dates, names)


def ragged(stocks=16, rows=420, seed=0):
    """With late listings, halts short and long, exits, and a nearly empty day."""
    prices, random = market(stocks, rows, seed), np.random.default_rng(seed + 1000)
    columns = iter(random.permutation(stocks))
    for _ in range(2):
        prices.iloc[: random.integers(20, rows // 2), next(columns)] = np.nan
        prices.iloc[random.integers(rows // 3, rows - 30) :, next(columns)] = np.nan
    for length in (1, 3, 12, 15, 20, 21, 35):
        first = random.integers(rows // 4, rows - 40)
        prices.iloc[first : first + length, next(columns)] = np.nan
    prices.iloc[random.integers(rows // 2, rows), 1:] = np.nan
    return prices


def traded_value(prices, usual=2e6, seed=0):
    """Some stocks trade thirty times as much as others."""
    random = np.random.default_rng(seed + 2000)
    levels = usual * 30 ** random.uniform(-0.5, 0.5, prices.shape[1])
    return (prices * 0 + levels) * random.lognormal(0, 0.5, prices.shape)


def signal(prices, seed=0):
    """Positive values at each month's end, with gaps."""
    random = np.random.default_rng(seed + 3000)
    dates = pd.date_range(prices.index[0], prices.index[-1], freq="ME")
    values = pd.DataFrame(random.uniform(0.02, 0.2, (len(dates), prices.shape[1])), dates)
    return values.set_axis(prices.columns, axis=1).mask(random.random(values.shape) < 0.1)


WORLD = {
    **dict.fromkeys(["7201.T", "7202.T", "7203.T"], ("XTKS", "JPY")),
    **dict.fromkeys(["AAA", "BBB"], ("XNYS", "USD")),
    "BP.L": ("XLON", "GBX"),
    "CCC": ("XNYS", "USD"),
    "SAP.DE": ("XETR", "EUR"),
    "VOD.L": ("XLON", "GBX"),
}


def world():
    """Local prices for 2019 on four exchanges, each with its real holidays."""
    prices = market(len(WORLD), 258, start="2019-01-04").set_axis(list(WORLD), axis=1)
    for ticker, (exchange, _) in WORLD.items():
        prices.loc[~sessions(exchange, day_numbers(prices.index))[0], ticker] = np.nan
    return prices.dropna(how="all")


def euro_rates():
    """As the ECB gives them: the units of each currency that a euro costs, with some days off."""
    walks = market(3, 265, seed=7, start="2019-01-01").set_axis(["USD", "JPY", "GBP"], axis=1)
    return ((walks / 50) ** 0.3 * [1.1, 125, 0.85]).drop(walks.index[[9, 80, 81]])
