"""A real account beside a live decision: which stocks may be traded, and the list of orders."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from portclust._util.arrays import Bools, Floats
from portclust._util.text import listed
from portclust.decision.state import ALL, Holdings, Weights
from portclust.errors import DataError
from portclust.market.panel import Panel
from portclust.trading.costs import usual_volume
from portclust.trading.live import Decision
from portclust.trading.live_orders import Orders, Position, orders_for

RESTING = 0.1  # a stock of resting tranches alone is not traded unless it is this far off


class OrderList(NamedTuple):
    table: pd.DataFrame
    cash_after: float
    notes: list[str]


def position_of(panel: Panel, held: dict[str, float], cash: float) -> Position:
    """A stock that has not traded lately is given no value, unless it is owed."""
    row = len(panel.dates) - 1
    shares = np.array([held.get(ticker, 0.0) for ticker in panel.tickers.tolist()], np.float64)
    trading = panel.trading(row - 1)
    now = Position(row, shares, np.nan_to_num(panel.closes[-1]) * (trading | (shares < 0)), cash)
    if not now.equity > 0:
        raise DataError("The holdings and the cash are worth nothing, so nothing can be bought.")
    return now


def holdings_of(panel: Panel, now: Position, may_short: bool) -> Holdings:
    """Without the positions that must be closed, whatever the limits on turnover."""
    values = now.shares * now.prices
    stocks = np.flatnonzero(((values != 0) if may_short else (values > 0)) & ~panel.excluded)
    return Holdings(now.equity, Weights(stocks, values[stocks]) if len(stocks) else None)


def order_list(
    panel: Panel,
    now: Position,
    decision: Decision,
    target: Weights,
    doubtful: Bools,
    buffer: float | None,
) -> OrderList:
    """`doubtful` marks the stocks on whose last price no order may rest."""
    weights, costs, notes = target.of(np.arange(len(now.shares))), decision.terms.costs, []
    if blocked := panel.tickers[doubtful & ((weights != 0) | (now.shares != 0))].tolist():
        notes.append(
            f"No order for {listed(blocked)}: the price of {panel.date(-2)} is missing or "
            "doubtful. What is held is left untouched."
        )
    orders = orders_for(now, weights, costs, doubtful | _resting(now, decision, weights), buffer)
    if orders.cash_after < min(1 - weights.sum(), 0.0) * now.equity - 1e-6:
        orders = orders_for(now, weights, costs, doubtful, buffer)
    elif decision.after is decision.before and now.shares.any() and now.cash >= 0:
        notes.append("The exposure is unchanged, so the backtest makes no trade on this day.")
        orders = orders_for(now, weights, costs, doubtful | ~panel.excluded, 0.0)

    if waiting := panel.tickers[orders.waiting > 0].tolist():
        notes.append(
            f"max_participation leaves {orders.waiting.sum():,.0f} of {listed(waiting)} for the "
            "following days."
        )
    reached = np.abs((now.shares + orders.shares) * now.prices) + orders.waiting
    if short := panel.tickers[(reached < abs(weights) * now.equity / 2) & ~doubtful].tolist():
        notes.append(f"The orders leave these under half of their targets: {listed(short)}.")
    return OrderList(_table(panel, now, decision, weights, orders), orders.cash_after, notes)


def _resting(now: Position, decision: Decision, weights: Floats) -> Bools:
    """The stocks that the day's tranche neither held nor wants, and that are near their targets."""
    before, after = decision.before, decision.after
    if before is None or after.traded == ALL:
        return np.zeros(len(weights), bool)
    gap = np.abs(now.shares * now.prices - weights * now.equity)
    near = (gap <= np.maximum(RESTING * np.abs(weights) * now.equity, now.prices)) & (weights != 0)
    for state in (before, after):
        near[state.tranches[after.traded].weights.normalised().columns] = False
    return near


def _table(
    panel: Panel, now: Position, decision: Decision, weights: Floats, orders: Orders
) -> pd.DataFrame:
    values = orders.shares * now.prices
    columns = {
        "action": np.where(orders.shares > 0, "buy", "sell"),
        "shares": orders.shares,
        "price": now.prices,
        "value": values,
        "held": now.shares,
        "target": now.shares + orders.shares,
        "reason": _reasons(now, decision, weights, orders),
        "cost": orders.costs,
    }
    table = pd.DataFrame(columns, panel.tickers.rename("ticker"))
    if panel.liquidity is not None:
        usual = [usual_volume(decision.terms.costs, now.row, s) for s in range(len(values))]
        table["participation"] = np.abs(values) / usual
    return table[orders.shares != 0].sort_values("action", ascending=False, kind="stable")


def _reasons(now: Position, decision: Decision, weights: Floats, orders: Orders) -> np.ndarray:
    """new pick, dropped, gate or drift."""
    gated_out, is_chosen = np.zeros((2, len(weights)), bool)
    change = 0.0
    for tranche in decision.after.tranches:
        is_chosen[tranche.weights.normalised().columns] = True
    if decision.before:
        for old, new in zip(decision.before.tranches, decision.after.tranches, strict=True):
            gated_out[old.weights.normalised().columns] |= old.exposure == 0
            change += new.exposure - old.exposure
    with_gate = orders.shares * np.sign(weights + now.shares) * change > 0
    is_new = (now.shares == 0) & ~(gated_out & with_gate)
    return np.select([~is_chosen, is_new, with_gate], ["dropped", "new pick", "gate"], "drift")
