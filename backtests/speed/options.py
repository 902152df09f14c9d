"""What each option costs on 507 stocks. There is no target: the work should explain the ratio."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import portclust as pc
from backtests.reference import reference
from backtests.speed.inputs import LARGE
from backtests.speed.timing import Row, best_of

OPTIONS: list[dict[str, Any]] = [
    {"rebalance": "week"},
    {"lookback": 756},
    {"distance": "spearman"},
    {"distance": "residual"},
    {"clusters": "auto"},
    {"representative": "medoid"},
    {"linkage": "ward"},
    {"covariance": "exponential"},
    {"max_turnover": 0.2},
    {"gate_every": "week"},
    {"jump_penalty": 5},
    {"picks": "all"},
]


def rows() -> Iterator[Row]:
    prices = pc.read_prices(reference(LARGE))
    default, result = best_of(partial(pc.backtest, prices), 3)
    jobs = {
        ", ".join(f"`{name}={value}`" for name, value in option.items()): partial(
            pc.backtest, prices, pc.Strategy(**option)
        )
        for option in OPTIONS
    }
    jobs["`result.skill(100)`"] = partial(result.skill, 100)
    jobs["`pc.next_weights`"] = partial(pc.next_weights, prices)
    for work, job in jobs.items():
        yield Row(work, "The default backtest", best_of(job, 1)[0], default, 0)
