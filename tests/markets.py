"""Made-up markets, and an obvious share ledger to check equity against."""

import numpy as np
import pandas as pd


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


def ledger(prices, targets, cost=0.001, rate=0.0, delisting=0.0, after=21, capital=100_000.0):
    """Equity, one row and one holding at a time. `targets` is trade days by tickers."""
    first = prices.index.get_loc(targets.index[0])
    cash, shares, last, missing, stuck = capital, {}, {}, {}, set()
    equity = [capital]
    for date, row in prices.iloc[first:].iterrows():
        cash *= (1 + rate) ** (1 / 252)
        quotes = row.dropna().to_dict()
        last |= quotes
        for ticker in list(shares):
            missing[ticker] = 0 if ticker in quotes else missing.get(ticker, 0) + 1
            if missing[ticker] == after:
                cash += shares.pop(ticker) * last[ticker] * (1 + delisting)
                missing[ticker] = 0
            elif ticker in stuck and ticker in quotes and date not in targets.index:
                cash += shares.pop(ticker) * quotes[ticker] * (1 - cost)
        stuck &= set(shares)
        if date in targets.index:
            stuck = set(shares) - set(quotes)
            held = np.array([shares.get(t, 0) * quotes[t] for t in quotes])
            weights = targets.loc[date, list(quotes)].to_numpy()
            low, high = 0.0, cash + held.sum()
            value = high
            for _ in range(100):
                left = (low + high) / 2
                short = left + cost * np.abs(weights * left - held).sum() < value
                low, high = (left, high) if short else (low, left)
            bought = {t: w * left / quotes[t] for t, w in zip(quotes, weights, strict=True) if w}
            cash, shares = left * (1 - weights.sum()), bought | {t: shares[t] for t in stuck}
        equity.append(cash + sum(count * last[ticker] for ticker, count in shares.items()))
    return pd.Series(equity, prices.index[first - 1 :])
