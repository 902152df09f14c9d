"""The list of orders that takes a real account to a live decision's target."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from portclust._util.arrays import Bools, Floats
from portclust._util.text import listed
from portclust.decision.state import ALL, NO_TRANCHE
from portclust.live.decision import LiveDecision
from portclust.live.last_prices import last_session_rows
from portclust.live.reasons import reasons_for
from portclust.live.valuation import Valuation, quote_currencies
from portclust.market.exchanges import open_on
from portclust.market.panel import Panel
from portclust.trading.ledger import Ledger
from portclust.trading.orders import Orders, orders
from portclust.trading.terms import Terms

RESTING = 0.1  # A stock of resting tranches alone is not traded unless it is this far off.
ADRIFT = 0.1  # An account whose invested share is this far from the target's has missed a trade.


class OrderList(NamedTuple):
    """A day's orders. Amounts are in the account's currency, and arrays are over all stocks."""

    table: pd.DataFrame
    shares: Floats
    pending: Bools
    """The stocks whose trade is left for a later day, in whole or in part."""
    cash_after: float
    notes: list[str]


def order_list(
    panel: Panel,
    now: Valuation,
    decision: LiveDecision,
    pending: Bools | None,
    flow: float,
    buffer: float | None,
) -> OrderList:
    """The orders that take an account from its valuation `now` to a decision's target.

    `pending` marks the stocks whose last orders were not completed, or is None if that is unknown.
    `flow` is the net deposit since the last run, and `buffer` the share of equity to keep in cash.
    """
    stocks, weights = np.arange(len(panel.tickers)), decision.weights
    ledger = ledger_of(panel, decision.terms, now)
    if pending is None:
        adrift = abs(now.values.sum() / now.equity - weights.sum()) > ADRIFT
        pending = np.full(len(stocks), adrift and decision.holds)
    moving = ~_resting(now, decision) | pending | panel.excluded

    planned_cash = min(1 - weights.sum(), 0.0) * ledger.equity
    overdrawn = not planned_cash and now.cash < 0
    if decision.holds and not (moving & (now.values != weights * now.equity)).any():
        amount = ledger.cash if overdrawn and flow >= 0 else flow / now.unit
        undrifted = decision.after.target(panel, ledger.row).of(stocks)
        found = orders(ledger, undrifted, buffer=buffer if amount else 0.0, flow=amount)
    else:
        moving |= flow != 0
        found = orders(ledger, weights, untouched=~moving, buffer=buffer)
        if found.cash_after < planned_cash - 1e-6 and (overdrawn or not decision.holds):
            found = orders(ledger, weights, buffer=buffer)  # The resting stocks must pay too.

    blocked = ~ledger.panel.tradable[-2] & ((weights != 0) | (now.shares != 0))
    waiting = (blocked & moving) | (found.waiting > 0)
    reasons = reasons_for(now, decision, found.shares, pending, flow)
    return OrderList(
        table=order_table(panel, now, found, reasons),
        shares=found.shares,
        pending=waiting | _short_of_cash(now, weights, found, blocked),
        cash_after=found.cash_after * now.unit,
        notes=list(_notes(panel, now, decision, found, blocked)),
    )


def ledger_of(panel: Panel, terms: Terms, now: Valuation) -> Ledger:
    """A valued account as a ledger, for the order sizer. Its money is in the unit of the closes."""
    # A stock whose exchange was shut on the last row is as tradable as on its last session.
    tradable = panel.tradable.copy()
    tradable[-2] = panel.tradable[last_session_rows(panel), np.arange(len(panel.tickers))]
    cash, prices = now.cash / now.unit, now.share_values / now.unit
    return Ledger.of_account(replace(panel, tradable=tradable), terms, now.shares, cash, prices)


def _resting(now: Valuation, decision: LiveDecision) -> Bools:
    """The stocks that the backtest would leave alone, and that are near their targets."""
    before, after, weights = decision.before, decision.after, decision.weights
    if decision.holds:
        return np.ones(len(weights), bool)
    if before is None or after.traded == ALL:
        return np.zeros(len(weights), bool)
    unsold = ~np.isin(np.arange(len(weights)), after.sold)
    if after.traded == NO_TRANCHE:
        return unsold
    gap = np.abs(now.values - weights * now.equity)
    near = gap <= np.maximum(RESTING * np.abs(weights) * now.equity, now.share_values)
    near &= (weights != 0) & unsold
    for state in (before, after):
        near[state.tranches[after.traded].weights.normalised().columns] = False
    return near


def _short_of_cash(now: Valuation, weights: Floats, found: Orders, blocked: Bools) -> Bools:
    """The purchases that were cut because a sale has to wait."""
    gaps = weights * now.equity - (now.shares + found.shares) * now.share_values
    sale_waits = ((blocked | (found.waiting > 0)) & (gaps < 0)).any()
    return np.asarray(sale_waits & (gaps > RESTING * np.abs(weights) * now.equity))


def order_table(panel: Panel, now: Valuation, found: Orders, reasons: np.ndarray) -> pd.DataFrame:
    """The orders by ticker, in the columns of `NextWeights.orders`. Each stock has a reason."""
    symbols = pd.Series(panel.broker_symbols, panel.tickers, object)
    as_exported = now.statement.positions["symbol"].reindex(panel.tickers)
    columns: dict[str, object] = {
        "action": np.where(found.shares > 0, "buy", "sell"),
        "shares": found.shares,
        "price": now.quotes,
        "value": found.shares * now.share_values,
        "held": now.shares,
        "target": now.shares + found.shares,
        "reason": reasons,
        "cost": found.costs * now.unit,
    }
    if panel.liquidity is not None:
        columns["participation"] = found.participation
    columns |= {
        "broker_symbol": symbols.where(symbols != panel.tickers, as_exported.fillna(symbols)),
        "exchange": panel.exchanges,
        "currency": quote_currencies(panel),
    }
    table = pd.DataFrame(columns, panel.tickers).rename_axis("ticker")[found.shares != 0]
    table = table.astype({"broker_symbol": str})
    return table.sort_values(["exchange", "action"], ascending=[True, False], kind="stable")


def _notes(
    panel: Panel, now: Valuation, decision: LiveDecision, found: Orders, blocked: Bools
) -> Iterator[str]:
    def named(stocks: Bools) -> str:
        return listed(panel.tickers[stocks].tolist())

    halted = blocked & panel.priced[last_session_rows(panel), np.arange(len(blocked))]
    for stocks, why in (
        (blocked & ~halted, f"the price of {panel.date(-2)} is missing or doubtful"),
        (halted, f"there was no volume on {panel.date(-2)}, so trading may be halted"),
    ):
        if stocks.any():
            yield f"No order for {named(stocks)}: {why}. What is held is left untouched."
    if found.waiting.any():
        yield (
            f"max_participation leaves {found.waiting.sum() * now.unit:,.0f} of "
            f"{named(found.waiting > 0)} for the following days."
        )
    reached = np.abs((now.shares + found.shares) * now.share_values) + found.waiting * now.unit
    short = (reached < np.abs(decision.weights) * now.equity / 2) & ~blocked
    if short.any() and not decision.holds:
        yield f"The orders leave these under half of their targets: {named(short)}."

    is_open, known = open_on(panel.exchanges, int(panel.days[-1]))
    if (shut := known & ~is_open & (found.shares != 0)).any():
        exchanges = listed(np.unique(panel.exchanges[shut]).tolist())
        yield f"Shut on {panel.date(-1)}: {exchanges}. Send those orders for the next session."
        raised = -float((found.shares * now.share_values)[shut].sum())
        if raised > max(found.cash_after * now.unit, 0) and found.cash_after >= 0:
            lacking = raised - found.cash_after * now.unit
            yield f"Until those sales fill, the other purchases lack {lacking:,.0f} in cash."
