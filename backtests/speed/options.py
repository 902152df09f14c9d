"""What each option costs on 507 stocks."""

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
    {"picks": "all", "max_short": 0.3},
    {"tranches": 4},
    {"keep_lowest": {"volatility": 0.5}},
    {"max_weight": 0.03},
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
    jobs["`result.offsets`, with the backtest"] = lambda: pc.backtest(prices).offsets
    for work, job in jobs.items():
        yield Row(work, "The default backtest", best_of(job, 1)[0], default)

    previous = pc.next_weights(prices, trade_date="2024-08-01")
    live = partial(pc.next_weights, prices, trade_date="2024-09-03")
    ours, replay = best_of(partial(live, previous=previous), 5)[0], best_of(live, 3)[0]
    yield Row("`pc.next_weights` with `previous`", "The replay", ours, replay)
