"""How well a volatility target's forecasts held, before and after their correction."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from portclust.decision.state import Choice
from portclust.decision.volatility_target import realised_over_forecast
from portclust.trading.plan import Plan
from portclust.trading.runs import Run

COLUMNS = ["strategy", "target", "bias_before", "bias_after", "capped"]
OFTEN = 0.05


def forecast_bias(runs: Sequence[Run]) -> pd.DataFrame:
    """A row for each run with a volatility target. `Result.forecast_bias` describes the columns."""
    rows = []
    for run in runs:
        if run.plan and (target := run.plan.strategy.volatility_target):
            periods = np.array(list(_periods(run.plan, target))).reshape(-1, 4)
            if periods[:, 0].sum():
                before, after, capped = np.average(periods[:, 1:], axis=0, weights=periods[:, 0])
                rows.append((run.name, target, before**0.5, after**0.5, capped))
    return pd.DataFrame(rows, columns=COLUMNS).set_index("strategy")


def forecast_sentence(table: pd.DataFrame, name: str) -> list[str]:
    """How well a run's volatility target held, in a sentence; nothing if it has none."""
    if name not in table.index:
        return []
    target, before, after, capped = table.loc[name]
    below = f" On {capped:.0%} of the days, max_leverage kept the risk below the target."
    return [
        f"It aimed at a volatility of {100 * target:.3g}%. Its realised volatility was "
        f"{before:.2f} times the plain forecast, and {after:.2f} times the forecast as corrected "
        f"by its own record.{below if capped >= OFTEN else ''}"
    ]


def _periods(plan: Plan, target: float) -> Iterator[tuple[float, float, float, bool]]:
    """Of each period that a tranche held a choice: its years, its realised variance over the plain
    and the corrected forecast, and whether the weights could not be scaled up to the target.
    """
    latest: dict[int, Choice] = {}
    for (row, tranche), choice in plan.choices.items():
        if (last := latest.get(tranche)) and last.record:
            ratio, years = realised_over_forecast(plan.view(row), last)
            variance = plan.panel.periods_per_year * last.record.corrected
            aimed_at = last.scale / last.liquidity_scale * variance**0.5
            yield years, ratio, ratio / last.record.bias, aimed_at < 0.999 * target
        latest[tranche] = choice
