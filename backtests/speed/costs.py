"""Equal weight with impact beside cvxportfolio's simulator, from the same inputs.

Ours sizes orders so that the targets hold after costs. Theirs sizes them before costs, and pays
from cash, which goes negative. So its orders are larger by the day's costs as a share of equity.
"""

from collections.abc import Iterator
from functools import partial
from tempfile import TemporaryDirectory

import cvxportfolio as cvx
import numpy as np
import pandas as pd

import portclust as pc
from backtests.reference import reference
from backtests.speed.inputs import LARGE
from backtests.speed.timing import Row, best_of

CAPITAL, SPREAD, WINDOW = 2e8, 0.001, 63
EQUAL = pc.Strategy(picks="all", weights="equal", gate=False)


def rows() -> Iterator[Row]:
    prices = pc.read_prices(reference(LARGE)).loc["2018-09":].dropna(axis=1).iloc[:, :300]
    volume = pd.read_parquet(reference("data/us_stocks_2005_2024_traded_value.parquet"))
    volume = volume.reindex_like(prices).astype(float)
    ours, result = best_of(partial(_ours, prices, volume), 7)
    theirs, simulated = best_of(partial(_theirs, prices, volume, result.targets()), 1)

    paid = result.trades.groupby("date")["cost"].sum()
    gaps = simulated.costs["TransactionCost"][paid.index] / paid - 1
    assert gaps.abs().max() < 0.005, gaps.describe()
    gap = float(gaps @ paid / paid.sum())
    dates = simulated.v.index  # Its value on a date is that before the day's costs.
    equity = result.equity.iloc[:, 0][dates] + paid.reindex(dates, fill_value=0)
    np.testing.assert_allclose(simulated.v, equity, rtol=1e-3)

    work = f"Equal weight with impact, 300 stocks x 5 years (costs agree within {abs(gap):.2%})"
    yield Row(work, "cvxportfolio's simulator", ours, theirs)


def _ours(prices: pd.DataFrame, volume: pd.DataFrame) -> pc.Result:
    result = pc.backtest(prices, EQUAL, volume=volume, capital=CAPITAL, baselines=False)
    result.equity  # noqa: B018  (made when first asked for)
    return result


class _Targets(cvx.policies.Policy):
    """It trades on our trade days, and holds on the others."""

    def __init__(self, targets: pd.DataFrame) -> None:
        self.targets = targets.assign(cash=0.0)

    def values_in_time(self, t: pd.Timestamp, current_weights: pd.Series, **_: object) -> pd.Series:
        return self.targets.loc[t] if t in self.targets.index else current_weights


def _theirs(
    prices: pd.DataFrame, volume: pd.DataFrame, targets: pd.DataFrame
) -> cvx.result.BacktestResult:
    """Its return on a date is that to the next close."""
    returns = prices.pct_change()
    sigma, usual = returns.rolling(WINDOW).std().shift(), volume.rolling(WINDOW).mean().shift()
    with TemporaryDirectory() as scratch:
        market = cvx.UserProvidedMarketData(
            returns.shift(-1).assign(cash=0.0),
            usual,
            cash_key="cash",
            min_history=pd.Timedelta(0),
            base_location=scratch,
        )
        costs = [cvx.TransactionCost(a=SPREAD, b=1.0, sigma=sigma)]
        simulator = cvx.MarketSimulator(market_data=market, costs=costs, base_location=scratch)
        return simulator.backtest(_Targets(targets), targets.index[0], initial_value=CAPITAL)
