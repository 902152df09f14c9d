"""A 60/40 mix with monthly savings and a daily band, beside bt on the same rules."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import bt
import numpy as np
import pandas as pd

import portclust as pc
from backtests.reference import reference
from backtests.speed.timing import Row, best_of

MIX, BAND, SAVINGS, CAPITAL = {"SPY": 0.6, "AGG": 0.4}, 0.05, 1000.0, 100_000.0


def rows() -> Iterator[Row]:
    prices = pd.read_parquet(reference("data/etfs_2007_2026.parquet"))[list(MIX)].dropna()
    prices = pc.read_prices(prices)
    ours, equity = best_of(partial(_ours, prices), 7)
    theirs, values = best_of(partial(_theirs, prices.loc[equity.index[1] :]), 2)
    np.testing.assert_allclose(equity[1:], values[1:], rtol=1e-9)
    yield Row("60/40 with savings and a daily band, 19 years", "bt", ours, theirs)


def _ours(prices: pd.DataFrame) -> pd.Series:
    model = pc.Strategy(weights=MIX, band=BAND, rebalance=1)
    return pc.backtest(prices, model, flows=SAVINGS, cost_bps=0, baselines=False).equity["model"]


class _Saver(bt.Algo):
    """It is true on the days to rebalance: the first, and after a close outside the band."""

    month, due = 0, True

    def __call__(self, target: Any) -> bool:
        saves, self.month = self.month not in (0, target.now.month), target.now.month
        if saves:
            target.adjust(SAVINGS, flow=True)
        if self.due:
            self.due = False
            return True
        if saves:
            gaps = {t: max(w * target.value - target[t].value, 0) for t, w in MIX.items()}
            for ticker, gap in gaps.items():
                target.allocate(SAVINGS * gap / sum(gaps.values()), ticker)
        self.due = any(abs(target[t].weight - w) > BAND for t, w in MIX.items())
        return False


def _theirs(prices: pd.DataFrame) -> pd.Series:
    steps = [_Saver(), bt.algos.WeighSpecified(**MIX), bt.algos.Rebalance()]
    strategy = bt.Strategy("saver", steps)
    test = bt.Backtest(strategy, prices, initial_capital=CAPITAL, integer_positions=False)
    test.run()
    return test.strategy.values
