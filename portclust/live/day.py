"""A live run from start to end: check the prices, reconcile, decide, and make the orders."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd

from portclust._util.progress import Progress
from portclust._util.text import listed
from portclust.errors import DataError, PortclustError, SettingsError
from portclust.inputs.panels import with_volume
from portclust.live.account import LiveAccount
from portclust.live.breaks import Break, require_accepted
from portclust.live.checks import data_fault_breaks, input_notes
from portclust.live.decision import LiveDecision, decide_live
from portclust.live.last_prices import why_incomplete
from portclust.live.market import PreTradeMarket, pre_trade_market, prices_before, scaled_to_quotes
from portclust.live.memory import Memory
from portclust.live.order_list import OrderList, order_list
from portclust.live.previous import (
    PreviousRun,
    changed_setting,
    changed_settings,
    off_target_breaks,
    previous_run_breaks,
    universe_breaks,
)
from portclust.live.reconciliation import already_filled_breaks
from portclust.live.snapshot import Snapshot
from portclust.market.panel import Panel
from portclust.results.digest import digest
from portclust.settings.account import Account
from portclust.settings.models import is_model
from portclust.settings.strategy import Strategy

OF_THE_PAST = ("survivorship", "market_move")  # notes that say nothing about the next trade


class LiveRequest(NamedTuple):
    """The arguments of `next_weights`, checked and completed."""

    prices: Any
    table: pd.DataFrame
    """The prices, read."""
    strategy: Strategy
    account: Account
    day: pd.Timestamp
    date_given: bool
    holdings: Any
    cash: float | None
    flow: float
    cash_buffer: float | None
    accept: list[str]
    accept_prices: bool
    last: PreviousRun | None
    settings_of: Mapping[str, Any] | None
    """The record of the run whose settings these should be."""
    replaced: Snapshot | None
    """That of the journal's earlier run for the same day."""
    in_journal: bool

    @property
    def for_orders(self) -> bool:
        return self.holdings is not None or self.cash is not None

    @property
    def replays(self) -> bool:
        """Whether only a backtest can give the state."""
        return not (self.last or self.in_journal) and self.holdings is None


class LiveDay(NamedTuple):
    """The outcome of a live run. Without holdings or cash it has no orders and no snapshot."""

    panel: Panel
    decision: LiveDecision
    orders: OrderList | None
    snapshot: Snapshot | None
    notes: list[str]


def run_day(request: LiveRequest, progress: Progress) -> LiveDay:
    """Check the prices, reconcile the account, decide, and size the orders.

    Any breaks that are not accepted are raised together, and no orders are returned.
    """
    strategy, eve = request.strategy, _eve(request)
    panel, breaks, notes, last = eve.panel, list(eve.breaks), list(eve.notes), request.last
    changed, said = _changed(request)
    notes += said
    if not request.for_orders:
        notes += require_accepted(breaks, request.accept)
        decision = _decided(request, panel, last, None, progress)
        doubted = (eve.doubtful | ~panel.current[-2]) & (decision.weights != 0)
        if tickers := listed(panel.tickers[doubted].tolist()):
            notes.append(f"The price of {panel.date(-2)} is missing or doubtful: {tickers}.")
        return LiveDay(panel, decision, None, None, _notes(request, panel, decision, None, notes))

    live = LiveAccount.of(eve, request.holdings, request.cash, last, request.flow)
    now, last = live.now, live.last
    breaks += already_filled_breaks(panel, now, request.replaced) if request.replaced else []
    if last and last.snapshot and not is_model(strategy.weights):
        breaks += universe_breaks(panel, last.snapshot)
    all_new = request.in_journal and not live.since
    breaks += [*changed, *live.breaks, *live.stopped_breaks(all_new)]
    try:
        if not now.equity > 0:
            raise DataError(
                "The holdings and the cash are worth nothing, so nothing can be bought."
            )
        decision = _decided(request, panel, last, live, progress)
    except PortclustError:
        breaks += live.unpriced_breaks(False, all_new)
        require_accepted(breaks, request.accept)  # They are the likelier cause.
        raise
    orders = order_list(panel, now, decision, live.pending, request.flow, request.cash_buffer)
    breaks += previous_run_breaks(panel, now, last, decision.made_up) if last else []
    if last and not last.snapshot and decision.before:
        breaks += off_target_breaks(panel, now, decision.before, last.record["trade_date"])
    breaks += live.unpriced_breaks(decision.weights != 0, all_new)
    picked = last.memory.tickers if last else set()
    breaks += data_fault_breaks(panel, strategy, decision, now.shares * orders.shares < 0, picked)
    notes += [*require_accepted(breaks, request.accept), *live.notes, *orders.notes]
    notes = _notes(request, panel, decision, live, notes)
    return LiveDay(panel, decision, orders, live.snapshot(decision, orders), notes)


def _eve(request: LiveRequest) -> PreTradeMarket:
    account, day, last = request.account, request.day, request.last
    if last and last.memory.state["date"] >= f"{day:%Y-%m-%d}":
        raise SettingsError(
            f"previous is for {last.memory.state['date']}, which is not before the trade date, "
            f"{day:%Y-%m-%d}. Give that of the trade day before, or newer prices."
        )
    table, hidden = prices_before(request.table, day, account.end)
    table, adjusted = scaled_to_quotes(table, request.prices) if request.for_orders else (table, [])
    account = with_volume(account, request.prices, table)
    if not request.replays:
        account = account.model_copy(update={"start": (day - pd.Timedelta(days=1)).date()})
    eve = pre_trade_market(
        table,
        account,
        day,
        date_given=request.date_given,
        for_orders=request.for_orders,
        accept=request.accept,
        accept_prices=request.accept_prices,
    )
    if last and not request.accept_prices and (hole := why_incomplete(eve.panel, last.memory)):
        eve.breaks.append(Break("prices", f"{hole} A file may be missing, or be another."))
    if last and account.market is None:
        eve.panel.market = last.memory.joined(eve.panel.market)
    return eve._replace(notes=[*hidden, *adjusted, *eve.notes])


def _changed(request: LiveRequest) -> tuple[list[Break], list[str]]:
    """The changes of settings that must be confirmed, and a note on any others.

    Without a journal each run states all its settings, so only one that is left out is a slip.
    """
    if not (record := request.settings_of):
        return [], []
    changed = changed_settings(record, request.strategy, request.account)
    if request.in_journal and "journal" in record:
        buffers = record["journal"]["cash_buffer"], request.cash_buffer
        changed += [changed_setting(record, "cash_buffer", *buffers)] * (len(set(buffers)) > 1)
    stated = {*request.strategy.given(), *request.account.given()}
    if set(record["account"].get("exclude", ())) - set(request.account.exclude):
        stated.discard("exclude")
    meant = [name for name, _ in changed if name in stated or not request.for_orders]
    if request.in_journal or not meant:
        return changed, []
    forgotten = [each for each in changed if each.name not in meant]
    return forgotten, [f"previous had other settings: {listed(meant)}."]


def _decided(
    request: LiveRequest,
    panel: Panel,
    last: PreviousRun | None,
    live: LiveAccount | None,
    progress: Progress,
) -> LiveDecision:
    strategy = request.strategy
    memory = last.memory if last else None
    if memory and live and "tranches" in request.accept:  # They start again from the holdings.
        memory = memory if len(memory.state["tranches"]) in (1, strategy.tranches) else None
    return decide_live(
        panel,
        strategy,
        request.account,
        memory,
        live.holdings(strategy) if live else None,
        replay=request.replays,
        on_schedule=request.in_journal,
        progress=progress,
    )


def _notes(
    request: LiveRequest,
    panel: Panel,
    decision: LiveDecision,
    live: LiveAccount | None,
    more: list[str],
) -> list[str]:
    row, last = len(panel.dates) - 1, live.last if live else request.last
    choices = [t.choice for t in decision.after.tranches if t.choice.row == row]
    return [
        *digest([note for note in panel.notes if note.kind not in OF_THE_PAST]),
        *input_notes(panel, request.strategy, decision, live.now.shares if live else None),
        *more,
        *_source(request, panel, last.memory if last else None),
        *decision.notes,
        *dict.fromkeys(note.message for choice in choices for note in choice.notes),
    ]


def _source(request: LiveRequest, panel: Panel, memory: Memory | None) -> list[str]:
    """Where the state came from."""
    if memory:
        lost = sorted(memory.tickers.difference(panel.tickers))
        unpriced = f" Its {listed(lost)} no longer have any prices." if lost else ""
        return [f"The state is that of {memory.state['date']}.{unpriced}"]
    if request.in_journal:
        return ["This is the journal's first day."]
    if request.replays:
        return [
            "Without previous or holdings, the backtest was replayed to guess the previous picks. "
            "For a real account, keep a journal (--journal DIR)."
        ]
    return [
        "The previous picks are the holdings, and nothing checks them against a last run. For a "
        "real account, keep a journal (--journal DIR)."
    ]
