"""What to hold on the next trade day, and the orders that get there."""

import datetime as dt
import math
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from portclust._util.progress import Progress, silent
from portclust.api.journals import load_previous, previous_day, with_stored_settings
from portclust.errors import SettingsError
from portclust.files.output import write_folder
from portclust.files.price_files import PriceFiles
from portclust.live.day import LiveRequest, run_day
from portclust.live.journal import Journal
from portclust.live.market import first_needed_row, price_table, trade_day
from portclust.live.memory import Memory
from portclust.live.previous import PreviousRun
from portclust.live.snapshot import Snapshot
from portclust.results.provenance import provenance
from portclust.settings.account import Account
from portclust.settings.keywords import AccountKeywords
from portclust.settings.kinds import items_of
from portclust.settings.signatures import takes_settings
from portclust.settings.strategy import Strategy, checked_account, checked_strategy


@dataclass
class NextWeights:
    """What `next_weights` returns. It is also the next call's `previous`."""

    weights: pd.Series
    """The target by ticker, as shares of equity, after the regime gate. The rest is cash."""
    trade_date: dt.date
    """The day at whose close to trade."""
    last_price_date: dt.date
    """The date of the last prices read."""
    regime: str | None
    """The market's regime on that date, or None without a gate."""
    exposure: float
    """The share of equity that the regime gate allows in stocks today, from 0 to 1."""
    orders: pd.DataFrame | None
    """By ticker, grouped by exchange with sales first: action, shares, price (the local quote),
    value, held, target, reason, cost, with volume participation, and broker_symbol, exchange and
    currency (the quote's). Value and cost are in the account's currency. None without holdings."""
    cash_after: float | None
    """The cash after the orders and their costs, at the last prices."""
    notes: list[str]
    """What to know before trading."""
    provenance: dict[str, Any] = field(repr=False)
    """The settings, a hash of the data, and the versions of the libraries."""
    memory: Memory = field(repr=False)
    """Each tranche's picks, weights and dates."""
    overdue: bool = False
    """Whether the trade date was the default one, and is already past."""
    tranches: tuple[int, ...] = ()
    """The tranches whose turn it is, counted from 1."""
    made_up_for: tuple[dt.date, ...] = ()
    """The rebalance days that were missed, and that this one makes up for."""
    next_trade_date: dt.date | None = None
    """The next day on which to run. It allows for holidays where the exchange is known."""
    schedule: str = field(default="", repr=False)
    """The last three in sentences."""
    snapshot: Snapshot | None = field(default=None, repr=False)
    """The holdings, the cash and the orders, which the next call is reconciled with."""

    def __repr__(self) -> str:
        tables = [self.weights.round(4).to_frame().to_string()]
        if self.orders is not None:
            shown = self.orders[["action", "shares", "price", "value", "reason"]]
            tables.append(shown.round({"value": 2}).to_string() if len(shown) else "No orders.")
        return "\n".join([*self.heading, *tables, *self.notes])

    def _repr_html_(self) -> str:
        from portclust.report.notebook import weights_html

        return weights_html(self.heading, self.weights, self.orders, self.notes)

    @property
    def heading(self) -> list[str]:
        """The dates, the regime and whose turn it is, in sentences."""
        regime = f"Regime {self.regime}" if self.regime else "No gate"
        past = ", which is already past" if self.overdue else ""
        remedy = " Bring the prices up to date." if self.overdue else ""
        exposure, invested = f"{self.exposure:.0%}", f"{self.weights.sum():.0%}"
        if invested == exposure:
            share = f"exposure {exposure}"
        else:
            allowed = (
                f" (the gate reads {exposure} today)" if self.regime or self.exposure < 1 else ""
            )
            share = f"the target invests {invested}{allowed}"
        return [
            f"Trade on {self.trade_date}{past}, from prices up to {self.last_price_date}.{remedy}",
            f"{regime}; {share}.",
            self.schedule,
        ]

    @property
    def facts(self) -> dict[str, Any]:
        """Its plain values, as run.json holds them."""
        dates = {"trade_date": str(self.trade_date), "last_price_date": str(self.last_price_date)}
        names = ("overdue", "regime", "exposure", "cash_after", "notes")
        turn = {
            "tranches": list(self.tranches),
            "made_up_for": list(map(str, self.made_up_for)),
            "next_trade_date": self.next_trade_date and str(self.next_trade_date),
        }
        return dates | {name: getattr(self, name) for name in names} | turn

    def save(self, folder: str | PathLike[str], *, force: bool = False) -> Path:
        """Write weights.csv, any orders.csv, and the state and holdings that `previous` reads."""
        tables = {"weights": self.weights.reset_index()}
        record = self.provenance | self.facts | {"state": self.memory.state}
        if self.orders is not None and self.snapshot:
            tables["orders"] = self.orders.reset_index()
            tables["holdings"] = self.snapshot.positions.reset_index()
            record["snapshot"] = self.snapshot.facts
        if self.memory.market is not None:
            tables["market"] = self.memory.market.rename_axis("date").to_frame("level")
        return write_folder(folder, force, "weights", record, tables)


@takes_settings(Account)
def next_weights(
    prices: Any = None,
    strategy: Strategy | None = None,
    *,
    trade_date: dt.date | str | None = None,
    holdings: Any = None,
    cash: float | None = None,
    journal: str | PathLike[str] | None = None,
    previous: NextWeights | str | PathLike[str] | None = None,
    flow: float = 0.0,
    cash_buffer: float | None = None,
    accept: str | Sequence[str] = (),
    accept_prices: bool = False,
    account: Account | None = None,
    progress: Progress = silent,
    **settings: Unpack[AccountKeywords],
) -> NextWeights:
    """What to hold after trading on `trade_date`, from the prices before it.

    The strategy's state comes from `journal` or `previous`, or else from `holdings`. With none, the
    backtest is replayed to find it. The holdings are first reconciled with the prices and with the
    last run, and any break raises `ReconciliationError`.

    Parameters
    ----------
    prices
        Anything that `read_prices` takes. By default the journal's files.
    strategy
        By default the journal's, or else `Strategy()`.
    trade_date
        By default the next day on which the market opens.
    holdings
        A broker's export, or shares by ticker. With it or with `cash`, there are orders too.
    cash
        In the account's currency; it may be negative. By default, that in the holdings file.
    journal
        A folder that keeps the account's settings and each day's state, holdings and orders. The
        day is written to it, in place of any earlier run for the same day.
    previous
        The last trade day's result, or its folder. It can start a journal.
    flow
        Deposits less withdrawals since the last run, which the cash already shows.
    cash_buffer
        The share of equity that the orders leave in cash (default: 3% of the value traded).
    accept
        The names of the breaks that you have checked: tickers, settings, or words such as cash.
    accept_prices
        Go on with last prices that are old, that lack many stocks, or that have just leapt.
    account
        The settings below as one object. A keyword overrides it, and both override the journal's.
    progress
        Called with a task's name, the steps done and the steps in all.

    Returns
    -------
    NextWeights
        The weights, any orders, and the state for the next call.

    Examples
    --------
    >>> prices = pc.sample_prices()
    >>> may = pc.next_weights(prices, trade_date="2022-05-02", cash=100_000, journal="acct")
    >>> held = may.orders["target"]
    >>> june = pc.next_weights(
    ...     prices, trade_date="2022-06-01", holdings=held, cash=may.cash_after, journal="acct"
    ... )
    """
    _check_amounts(cash=cash, flow=flow, cash_buffer=cash_buffer)
    book, account = journal and Journal(journal), checked_account(account, settings)
    last: PreviousRun | None
    if isinstance(previous, NextWeights):
        last = PreviousRun(previous.provenance | previous.facts, previous.memory, previous.snapshot)
    else:
        last = load_previous(previous)
    if holdings is None and cash is None and (book or flow):
        raise SettingsError(f"{'A journal' if book else 'flow'} needs the holdings, or the cash.")

    with book.locked() if book else nullcontext():
        latest = None
        if book:
            latest = book.latest() or (last.record if last else None)
            prices, strategy, account = with_stored_settings(latest, prices, strategy, account)
            if cash_buffer is None and latest and "journal" in latest:
                cash_buffer = latest["journal"]["cash_buffer"]
        if prices is None:
            raise SettingsError(f"Give the prices{': the last run names no files' * bool(latest)}.")
        strategy, memory = checked_strategy(strategy), last.memory if last and not book else None
        table = price_table(prices, first_needed_row(prices, memory, strategy, account))
        day, replaced = trade_day(table, account, trade_date), None
        if book:
            last, replaced = previous_day(book, f"{day:%Y-%m-%d}", last)
        request = LiveRequest(
            prices=prices,
            table=table,
            strategy=strategy,
            account=account,
            day=day,
            date_given=trade_date is not None,
            holdings=holdings,
            cash=cash,
            flow=float(flow or 0),
            cash_buffer=cash_buffer,
            accept=[str(name) for name in items_of(accept or ())],
            accept_prices=accept_prices,
            last=last,
            settings_of=latest or (last.record if last else None),
            replaced=replaced,
            in_journal=bool(book),
        )
        found = _result(request, progress)
        if book:
            kept = (latest or {}).get("journal", {})
            founded_on = previous if isinstance(previous, str | PathLike) else None
            found.provenance["journal"] = {
                "strategy": book.kept(strategy),
                "account": book.kept(account),
                "prices": PriceFiles.of(prices) or kept.get("prices"),
                "cash_buffer": cash_buffer,
                "accepted": request.accept,
                "previous": str(Path(founded_on).resolve()) if founded_on else kept.get("previous"),
            }
            found.save(book.folder / str(found.trade_date), force=True)
    return found


def _check_amounts(**amounts: Any) -> None:
    for name, amount in amounts.items():
        is_number = isinstance(amount, int | float | np.number) and math.isfinite(amount)
        if name == "cash_buffer" and amount is not None and not (is_number and 0 <= amount < 1):
            raise SettingsError(f"{name} must be a share from 0 to below 1, not {amount!r}.")
        if amount is not None and not is_number:
            raise SettingsError(f"{name} must be a number, not {amount!r}.")


def _result(request: LiveRequest, progress: Progress) -> NextWeights:
    today, day = run_day(request, progress), request.day.date()
    panel, decision, orders = today.panel, today.decision, today.orders
    weights = pd.Series(decision.target, panel.tickers.rename("ticker"), name="weight")
    mean_market = panel.market.iloc[:-1] if request.account.market is None else None
    return NextWeights(
        weights=weights[weights != 0],
        trade_date=day,
        last_price_date=panel.dates[-2].date(),
        regime=decision.signal.regime,
        exposure=decision.signal.exposure,
        orders=orders.table if orders else None,
        cash_after=orders.cash_after if orders else None,
        notes=today.notes,
        provenance=provenance(panel, decision.terms, [request.strategy], request.account),
        memory=Memory.of(panel, decision.after, decision.origin, mean_market),
        overdue=not request.date_given and day < dt.date.today(),
        tranches=tuple(tranche + 1 for tranche in decision.due),
        made_up_for=tuple(map(dt.date.fromisoformat, decision.made_up)),
        next_trade_date=decision.next_day,
        schedule=decision.summary,
        snapshot=today.snapshot,
    )
