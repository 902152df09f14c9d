"""One day of a real account: from its statement and its last run to its orders and its snapshot."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from portclust._util.arrays import Bools, Ints
from portclust._util.text import listed
from portclust.decision.state import Holdings, Weights
from portclust.files.symbols import NEAR, UNITS
from portclust.live.breaks import Break
from portclust.live.decision import LiveDecision
from portclust.live.market import PreTradeMarket
from portclust.live.order_list import OrderList
from portclust.live.previous import PreviousRun
from portclust.live.reconciliation import Reconciliation, date_breaks, reconcile
from portclust.live.snapshot import COLUMNS, Snapshot
from portclust.live.valuation import Valuation, statement_of, value_account
from portclust.market.panel import Panel
from portclust.settings.strategy import Strategy


class LiveAccount(NamedTuple):
    """An account's statement, valued, and reconciled with its last run if that kept holdings."""

    panel: Panel
    now: Valuation
    last: PreviousRun | None
    since: Reconciliation | None
    flow: float
    breaks: list[Break]
    notes: list[str]

    @classmethod
    def of(
        cls,
        eve: PreTradeMarket,
        holdings: Any,
        cash: float | None,
        last: PreviousRun | None,
        flow: float,
    ) -> "LiveAccount":
        """Read and value `holdings`. `cash` overrides theirs; `flow` is since the `last` run."""
        panel, statement = eve.panel, statement_of(eve.panel, holdings)
        last, renamed = last.renamed(panel, statement) if last else (None, [])
        snapshot = last.snapshot if last else None
        unit = snapshot.unit if snapshot else None
        now = value_account(panel, statement, cash, unit, eve.doubtful)
        since = reconcile(panel, now, snapshot, flow) if snapshot else None
        dated = list(date_breaks(panel, now, snapshot))
        breaks = [*dated, *now.breaks, *(since.breaks if since else [])]
        if snapshot and since and since.split_quotes:  # They hold if the breaks are accepted.
            now = now.requoted(panel, since.split_quotes)
            since = reconcile(panel, now, snapshot, flow)
        return cls(
            panel, now, last, since, flow, breaks, [*statement.notes, *renamed, *_notes(panel, now)]
        )

    def holdings(self, strategy: Strategy) -> Holdings:
        """At the last prices that the decision reads, and in the panel's unit of money.

        The positions that must be closed are left out, so that no limit on turnover keeps them.
        So is the day's flow, which in a backtest arrives after the decision and trips no band.
        """
        panel, values = self.panel, self.now.values / self.now.unit
        values *= np.nan_to_num(
            panel.closes[max(-1 - strategy.lag, -len(panel.dates))] / panel.closes[-2]
        )
        allowed = (values != 0) if strategy.max_short else (values > 0)
        stocks = np.flatnonzero(allowed & ~panel.excluded)
        equity = self.now.cash / self.now.unit + float(values.sum())
        if self.last and self.flow / self.now.unit < equity:
            equity -= self.flow / self.now.unit
        return Holdings(equity, Weights(stocks, values[stocks]))

    @property
    def pending(self) -> Bools | None:
        """The stocks whose last orders did not fill or were left for later. None if unknown."""
        if not (self.since and self.last and self.last.snapshot):
            return None
        unfilled = self.since.trades["unfilled"] != 0
        left = self.last.snapshot.positions["pending"]
        return np.asarray(self.panel.tickers.isin([*unfilled.index[unfilled], *left.index[left]]))

    def unpriced_breaks(self, wanted: Bools | bool, all_new: bool) -> Iterator[Break]:
        """Holdings that have lost their prices, or may be cash or a `wanted` stock by another name.

        Any other that the last run knew has been settled. With `all_new`, each is a break once.
        """
        panel, unheld = self.panel, self.now.shares == 0
        then = self.last.snapshot.positions["priced"] if self.last and self.last.snapshot else {}
        near = 2e-3 if self.now.priced_on is not None else 2 * NEAR  # The export may be intraday.
        for name, other in self.now.statement.others.iterrows():
            price = other["price"] if other["price"] > 0 else other["value"] / other["shares"]
            alike = np.isclose(price, panel.local_closes[-1], rtol=near, atol=0.0051) & wanted
            alike |= panel.tickers == other["resembles"]
            left = "If accepted, it is left untouched, and outside the equity."
            if name in then and not then[name]:
                continue
            if twins := panel.tickers[alike & unheld].tolist():
                text = f"It has no prices, but may be {twins[0]}, which would then be bought twice."
                text += f" If so, give it as the broker_symbol of {twins[0]} in --listings."
            elif price == 1 and other["shares"] > 0 and not other["value"] > 2 * other["shares"]:
                text = "It has no prices and stands at 1.00. If it is a cash fund, name it CASH."
            elif name in then or all_new:
                text = "It has no prices. They may have been left out, or be under another ticker."
            else:
                continue
            yield Break(str(name), f"{text} {left}")

    def stopped_breaks(self, all_new: bool) -> Iterator[Break]:
        """Holdings whose prices have stopped: once as the strategy drops them, and once as they
        leave the equity. Without a last run or `all_new`, only if the broker has a newer price.
        """
        panel, now, snapshot = self.panel, self.now, self.last and self.last.snapshot
        stopped = np.flatnonzero((now.shares != 0) & ~panel.trading(len(panel.dates) - 2))
        for stock, age in zip(stopped, _ages(panel, stopped), strict=True):
            name, counts = panel.tickers[stock], bool(now.share_values[stock])
            at_broker = now.statement.positions.at[name, "price"] / panel.local_closes[-1, stock]
            moved = at_broker > 0 and not np.isclose(at_broker, UNITS, rtol=1e-3).any()
            if snapshot and name in snapshot.positions.index:
                then = snapshot.positions.loc[name]
                if then["age"] >= panel.trading_rows and bool(then["share_value"]) == counts:
                    continue
            elif not (moved or all_new or snapshot):
                continue
            end = f"end on {panel.date(-2 - age)}" if age < len(panel.dates) - 1 else "have ended"
            cause = "The broker has a newer one." if moved else "It may be halted or delisted."
            fate = "the strategy drops it" if counts else "it is outside the equity"
            text = f"Its prices {end}. {cause} If accepted, it gets no order, and {fate}."
            yield Break(name, text)

    def snapshot(self, decision: LiveDecision, orders: OrderList) -> Snapshot:
        """What the next run needs to reconcile with: today's positions, cash and orders."""
        panel, now, since = self.panel, self.now, self.since
        trading = panel.trading(len(panel.dates) - 2)
        trades = since.trades.reindex(panel.tickers, fill_value=0.0) if since else None
        columns = {
            "held": now.shares,
            "ordered": orders.shares,
            "price": now.quotes,
            "share_value": now.share_values,
            "weight": decision.weights,
            "pending": orders.pending,
            "priced": np.ones(len(panel.tickers), bool),
            "filled": 0 * now.shares if trades is None else trades["filled"].to_numpy(),
            "own_trade": 0 * now.shares if trades is None else trades["own_trade"].to_numpy(),
        }
        counts = [columns[name] for name in ("held", "ordered", "weight", "filled", "own_trade")]
        positions = pd.DataFrame(columns, panel.tickers)[np.any(counts, axis=0)]
        stocks = panel.tickers.get_indexer(positions.index)
        is_brokers = now.quotes[stocks] != np.nan_to_num(panel.local_closes[-1, stocks])
        positions.insert(3, "age", _ages(panel, stocks) * ~(is_brokers & trading[stocks]))
        if len(others := now.statement.others):
            outside = others[[]].assign(
                held=others["shares"], share_value=now.statement.share_values
            )
            outside = outside.reindex(columns=list(COLUMNS)).fillna(0.0).astype(COLUMNS)
            positions = pd.concat([positions, outside])
        return Snapshot(
            positions=positions.rename_axis("ticker"),
            trade_date=panel.date(-1),
            price_date=panel.date(-2),
            cash=now.cash,
            foreign_cash=now.foreign_cash,
            fx_gain=since.fx_gain if since else 0.0,
            costs=float(orders.table["cost"].sum()),
            flow=self.flow,
            transfer=since.transfer if since else 0.0,
            dividends_due=since.dividends_due if since else 0.0,
            unit=now.unit,
            universe=int(trading.sum()),
        )


def _ages(panel: Panel, stocks: Ints) -> Ints:
    """The rows from each stock's last price to the eve."""
    current = panel.current[-2::-1, stocks]
    return np.where(current.any(axis=0), current.argmax(axis=0), len(current))


def _notes(panel: Panel, now: Valuation) -> Iterator[str]:
    others = now.statement.others["shares"]
    if len(others):
        text = f"Held without any prices, and left untouched: {listed(others.index.tolist())}."
        unknown = others.index.difference(pd.Index(list(now.statement.share_values)))
        yield text + " Check that none is a pick under another ticker." * bool(len(unknown))
    if owed := others.index[others < 0].tolist():
        yield f"What is owed on {listed(owed)} is not known. Take it off the cash."
    if not now.cash_is_stated:
        yield "No cash was given (--cash), so the orders assume none."
    named = set(now.statement.cash) - {""}
    if now.unit != 1:
        yield "The prices are in a minor unit, such as pence. Values and cash are in the whole one."
    elif len(named) == 1 and not (panel.currency or now.statement.positions["currency"].any()):
        yield f"The prices are taken to be in {named.pop()}, as the cash is."
