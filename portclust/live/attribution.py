"""An account's return beside its model's, and the parts of the gap between them.

Each period runs from one trade day's close to the next, and the last to the last prices in the
journal. Within it, each part is what one difference in the positions earned. What is left is the
prices at which orders filled, and the costs. A period's parts are scaled by the account's growth
before it and the model's after it (Frongello's linking), so that they add up to the gap exactly.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from portclust._util.arrays import Floats, Ints
from portclust._util.days import day_numbers
from portclust.live.positions import price_row
from portclust.live.snapshot import Snapshot
from portclust.trading.runs import Run

PARTS = ("cash and rounding", "missed or unfilled", "own trades", "prices and costs")
OTHER_TARGET = 0.1  # Weights that differ from the model's by more, in all, were decided otherwise.


def attribution_periods(model: Run, days: Sequence[Snapshot]) -> pd.DataFrame:
    """The account against its model, from each trade day of a journal to the next.

    Each row has the account's `equity` and the `flow` in it. For the period that ends there it has
    the returns of the `account` and the `model`, the PARTS of their difference, and whether the
    day's target was `off_model`.
    """
    panel = model.panel
    closes = np.nan_to_num(panel.closes, nan=0.0)
    eves = [price_row(panel, day) for day in days]
    marks = [int(panel.days.searchsorted(day_numbers(day.trade_date))) for day in days[:-1]]
    marks.append(max(eves[-1], marks[-1]))

    def growth(since: int | Ints, until: int | Ints) -> Floats:
        """Between two rows, which may differ by stock."""
        first, last = (closes[row, np.arange(closes.shape[1])] for row in (since, until))
        return np.divide(last, first, where=first > 0, out=np.ones(len(first)))

    def by_stock(values: pd.Series) -> Floats:
        return values.reindex(panel.tickers, fill_value=0.0).to_numpy(float)

    # The row of each price in a snapshot. It is before the eve if that had none, or a doubtful one.
    ages = (by_stock(day.positions["age"]).astype(int) for day in days)
    quoted = [(eve - age).clip(0) for eve, age in zip(eves, ages, strict=True)]

    def valued(number: int, shares: str) -> Floats:
        """At the day's mark."""
        positions = days[number].positions
        values = by_stock(positions[shares] * positions["share_value"])
        return values * growth(quoted[number], marks[number])

    def equity_of(number: int) -> float:
        positions = days[number].positions
        gone = positions[positions["priced"] & ~positions.index.isin(panel.tickers)]
        unpriced_now = float(gone["held"] @ gone["share_value"])
        return days[number].cash + float(valued(number, "held").sum()) + unpriced_now

    def model_weights(start: int, end: int) -> Floats:
        """At a mark. An order for a shut exchange counts as filled, as the account's does."""
        filled = start + panel.tradable[start : max(end, start + 1)].argmax(axis=0)
        fill_rows, place = np.unique(filled, return_inverse=True)
        values = model.positions(fill_rows - model.fills.first)[place, np.arange(len(place))]
        return values / growth(start, filled) / model.unit_value[start - model.fills.first]

    equity = [equity_of(number) for number in range(len(days))]
    rows = np.array(marks) - model.fills.first
    before_costs = model.unit_value[rows] + model.order_fees[rows]
    before_costs[-1] = model.unit_value[rows[-1]]

    periods: list[dict[str, Any]] = [{"equity": equity[0], "flow": 0.0}]
    own = np.zeros(len(panel.tickers))
    for number, (day, following) in enumerate(pairwise(days)):
        start, end = marks[number], marks[number + 1]
        earned, back = (growth(start, end) - 1) / equity[number], growth(start, quoted[number + 1])
        held, ordered = valued(number, "held"), valued(number, "ordered")
        filled, traded = (by_stock(following.positions[c]) / back for c in ("filled", "own_trade"))
        kept_own = np.where(ordered == 0, own, 0.0)  # An order takes a stock back to its target.
        aimed = equity[number] * model_weights(start, end)
        target = equity[number] * by_stock(day.positions["weight"])
        state = next(state for state in reversed(model.decided.states) if state.row <= start)
        decided = equity[number] * state.drifted(panel, start).of(np.arange(len(target)))
        off_model = np.abs(target - decided).sum() > OTHER_TARGET * equity[number]
        target = target if off_model else aimed

        flow = following.flow + following.transfer
        account = (equity[number + 1] - flow) / equity[number] - 1
        returned = before_costs[number + 1] / before_costs[number] - 1
        missed = (filled - ordered + target - aimed) @ earned
        targets = model.decided.targets.rows
        if (
            (start < targets) & (targets < end)
        ).any():  # The model traded on a day that was missed.
            missed += aimed @ earned - (
                before_costs[number + 1] / model.unit_value[rows[number]] - 1
            )
        parts = [
            (held + ordered - kept_own - target) @ earned + following.fx_gain / equity[number],
            missed,
            (kept_own + traded) @ earned,
        ]
        parts.append(account - returned - sum(parts))
        figures = {"equity": equity[number + 1], "flow": flow, "off_model": off_model}
        returns = {"account": account, "model": returned}
        periods.append(figures | returns | dict(zip(PARTS, parts, strict=True)))
        own = (kept_own + traded) * growth(start, end)
    table = pd.DataFrame(periods, panel.dates[marks].rename("date"))
    return table.assign(off_model=table["off_model"].eq(True)).fillna(0.0)


def linked_attribution(periods: pd.DataFrame) -> pd.DataFrame:
    """Dates by PARTS: what each has added to the gap in total return so far."""
    grown = (1 + periods["account"]).cumprod().shift(fill_value=1.0)
    model = (1 + periods["model"]).cumprod()
    return periods[list(PARTS)].mul(grown / model, axis=0).cumsum().mul(model, axis=0)
