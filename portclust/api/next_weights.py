"""What to hold on the next trade day, and the orders that get there."""

import datetime as dt
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from portclust._util.days import day_numbers, weekdays
from portclust._util.progress import Progress, silent
from portclust.api.load import load
from portclust.decision.needs import tables_used
from portclust.decision.schedule import lookback_of
from portclust.errors import DataError, OutputError, SettingsError
from portclust.files.holdings import read_holdings
from portclust.files.output import write_folder
from portclust.files.prices import read_prices
from portclust.files.reader.table import listed
from portclust.files.side_files import read_beside
from portclust.inputs.panels import panel_of, up_to, with_volume
from portclust.market.calendar import SAMPLE, frequency_at, trading_days
from portclust.market.last_prices import doubtful_prices, suspects_among, why_stale
from portclust.market.panel import Panel
from portclust.results.audit import NO_SECTOR_NOTE, digest
from portclust.results.provenance import provenance
from portclust.settings.account import Account
from portclust.settings.files import plain
from portclust.settings.keywords import AccountKeywords
from portclust.settings.kinds import parse_day
from portclust.settings.signatures import takes_settings
from portclust.settings.steps import is_own
from portclust.settings.strategy import Strategy, checked_account, checked_strategy
from portclust.trading.live import Decision, decide_live
from portclust.trading.live_orders import Position
from portclust.trading.memory import Memory
from portclust.trading.order_list import holdings_of, order_list, position_of

OF_THE_PAST = ("survivorship", "market_move")  # notes that say nothing about the next trade


@dataclass
class NextWeights:
    """What `next_weights` returns. It is also the next call's `previous`."""

    weights: pd.Series
    """By ticker, after the gate. The rest is cash."""
    trade_date: dt.date
    """The day at whose close to trade."""
    last_price_date: dt.date
    """That of the last prices read."""
    regime: str | None
    """None without a gate."""
    exposure: float
    """The gate's."""
    orders: pd.DataFrame | None
    """By ticker, sales first: action, shares, price, value, held, target, reason, cost, and with
    volume, participation."""
    cash_after: float | None
    """After the orders and their costs, at the last prices."""
    notes: list[str]
    """What to know before trading."""
    provenance: dict[str, Any] = field(repr=False)
    memory: Memory = field(repr=False)
    """Each tranche's picks, weights and dates."""
    overdue: bool = False
    """Whether the trade date was the default one, and is already past."""

    def _repr_html_(self) -> str:
        from portclust.report.notebook import weights_html

        return weights_html(self.heading, self.weights, self.orders, self.notes)

    @property
    def heading(self) -> list[str]:
        """The dates and the regime, in sentences."""
        regime = f"Regime {self.regime}" if self.regime else "No gate"
        past = ", which is already past" if self.overdue else ""
        remedy = " Bring the prices up to date." if self.overdue else ""
        return [
            f"Trade on {self.trade_date}{past}, from prices up to {self.last_price_date}.{remedy}",
            f"{regime}; exposure {self.exposure:.0%}.",
        ]

    @property
    def facts(self) -> dict[str, Any]:
        """Its plain values, as run.json holds them."""
        dates = {"trade_date": str(self.trade_date), "last_price_date": str(self.last_price_date)}
        names = ("overdue", "regime", "exposure", "cash_after", "notes")
        return dates | {name: getattr(self, name) for name in names}

    def save(self, folder: str | PathLike[str], *, force: bool = False) -> Path:
        """Write weights.csv, any orders.csv, and the state that `previous` reads."""
        tables = {"weights": self.weights.reset_index()}
        if self.orders is not None:
            tables["orders"] = self.orders.reset_index()
        if self.memory.market is not None:
            tables["market"] = self.memory.market.rename_axis("date").to_frame("level")
        record = self.provenance | self.facts | {"state": self.memory.state}
        return write_folder(folder, force, "weights", record, tables)


@takes_settings(Account)
def next_weights(
    prices: Any,
    strategy: Strategy | None = None,
    *,
    trade_date: dt.date | str | None = None,
    holdings: Any = None,
    cash: float | None = None,
    previous: NextWeights | str | PathLike[str] | None = None,
    cash_buffer: float | None = None,
    accept_prices: bool = False,
    account: Account | None = None,
    progress: Progress = silent,
    **settings: Unpack[AccountKeywords],
) -> NextWeights:
    """What to hold after trading on `trade_date`, from the prices before it.

    The strategy's state comes from `previous`, or else from `holdings`. With neither, the
    backtest is replayed to find it.

    Parameters
    ----------
    prices
        Anything that `read_prices` takes.
    strategy
        By default `Strategy()`.
    trade_date
        By default the next day of the week on which the market opens.
    holdings
        A file, or shares by ticker. With it or with `cash`, there are orders too.
    cash
        It may be negative. By default, that in the holdings file.
    previous
        The last trade day's result, or its folder.
    cash_buffer
        The share of equity that the orders leave in cash (default: 3% of the value traded).
    accept_prices
        Go on with last prices that are old, that lack many stocks, or that have just leapt.
    account
        The settings below as one object. A keyword overrides it.
    progress
        Called with a task's name, the steps done and the steps in all.

    Returns
    -------
    NextWeights
        The weights, any orders, and the state for the next call.

    Examples
    --------
    >>> prices = pc.sample_prices()
    >>> may = pc.next_weights(prices, trade_date="2022-05-02", cash=100_000)
    >>> held = may.orders["target"]
    >>> june = pc.next_weights(
    ...     prices, trade_date="2022-06-01", previous=may, holdings=held, cash=may.cash_after
    ... )
    """
    strategy, account = checked_strategy(strategy), checked_account(account, settings)
    if cash is not None and not (isinstance(cash, int | float | np.number) and math.isfinite(cash)):
        raise SettingsError(f"cash must be a number, not {cash!r}.")
    if cash_buffer is not None and not (
        isinstance(cash_buffer, int | float | np.number) and 0 <= cash_buffer < 1
    ):
        raise SettingsError(f"cash_buffer must be a share from 0 to below 1, not {cash_buffer!r}.")
    memory, notes = _recall(previous, strategy)
    table = _read_from(prices, _first_needed(prices, memory, strategy, account))
    day = _trade_day(table, account, trade_date)
    if memory and memory.state["date"] >= f"{day:%Y-%m-%d}":
        raise SettingsError(
            f"previous is for {memory.state['date']}, which is not before the trade date, "
            f"{day:%Y-%m-%d}. Give that of the trade day before, or newer prices."
        )
    eve = (day - pd.Timedelta(days=1)).date()
    if account.end and account.end < min(eve, table.index[-1].date()):
        notes.append(f"end hides the prices after {account.end}.")
    table, replay = up_to(table, min(account.end or eve, eve)), not memory and holdings is None
    today = account if replay else account.model_copy(update={"start": eve})
    today = with_volume(today, prices, table)
    panel = panel_of(table, today, next_day=day)
    if stale := why_stale(panel, table, trade_date is not None):
        if not accept_prices:
            raise DataError(f"{stale} Bring them up to date, or pass --accept-prices.")
        notes.append(stale)
    trades, doubtful = holdings is not None or cash is not None, doubtful_prices(panel)
    if trades and doubtful.any() and not accept_prices:  # No other order may rest on them either.
        table = table.copy()
        table.loc[panel.dates[-2], doubtful] = np.nan
        panel = panel_of(table, today, next_day=day)
    if memory and account.market is None:
        panel.market = memory.joined(panel.market)

    now = None
    if trades:
        held, cash = _held(panel, holdings, cash, notes)
        now = position_of(panel, held, cash)
    real = holdings_of(panel, now, strategy.max_short > 0) if now else None
    decision = decide_live(panel, strategy, account, memory, real, replay, progress)
    row = len(panel.dates) - 1
    target = decision.after.target(panel, row - strategy.lag)
    notes += [_source(panel, strategy, memory, replay), *decision.notes]
    choices = {id(t.choice.notes): t.choice for t in decision.after.tranches if t.choice.row == row}
    notes += [note.message for choice in choices.values() for note in choice.notes]

    doubtful = ~panel.priced[-2] | (doubtful & (not accept_prices))
    orders = cash_after = None
    if now:
        orders, cash_after, said = order_list(panel, now, decision, target, doubtful, cash_buffer)
        notes += said
    elif doubted := panel.tickers[target.columns[doubtful[target.columns]]].tolist():
        notes.append(f"The price of {panel.date(-2)} is missing or doubtful: {listed(doubted)}.")
    notes = [*_on_the_inputs(panel, strategy, decision, now), *notes]
    mean_market = panel.market.iloc[:-1] if account.market is None else None
    return NextWeights(
        weights=pd.Series(
            target.values, panel.tickers[target.columns].rename("ticker"), name="weight"
        ),
        trade_date=day.date(),
        last_price_date=panel.dates[-2].date(),
        regime=decision.reading.regime,
        exposure=decision.reading.exposure,
        orders=orders,
        cash_after=cash_after,
        notes=[*digest([n for n in panel.notes if n.kind not in OF_THE_PAST]), *notes],
        provenance=provenance(panel, decision.terms, [strategy], account),
        memory=Memory.of(panel, decision.after, decision.origin, mean_market),
        overdue=trade_date is None and day.date() < dt.date.today(),
    )


def _recall(previous: Any, strategy: Strategy) -> tuple[Memory | None, list[str]]:
    """The memory, and a note if it is another strategy's."""
    if previous is None:
        return None, []
    if isinstance(previous, NextWeights):
        memory, record = previous.memory, previous.provenance
    elif not isinstance(previous, str | PathLike):
        raise SettingsError("previous must be the result of next_weights, or its folder.")
    else:
        stored = load(previous)
        record, tables = stored.run, stored.tables
        if record.get("kind") != "weights":
            raise OutputError(f"{previous} holds no result of portclust weights.")
        if "state" in record:
            memory = Memory(
                record["state"], tables["market"]["level"] if "market" in tables else None
            )
        else:
            weights = tables["weights"].set_index("ticker")["weight"]
            facts = record["trade_date"], record["exposure"], strategy.tranches
            memory = Memory.of_weights(weights, *facts)
    ours = plain(dict(strategy))
    changed = [name for name, value in record["strategy"].items() if ours.get(name) != value]
    return memory, [f"previous had other settings: {listed(changed)}."] if changed else []


def _first_needed(prices: Any, memory: Memory | None, strategy: Strategy, account: Account) -> int:
    """With a memory, the earlier rows of a frame that is already in order do not matter."""
    dates = getattr(prices, "index", None)
    remembers_market = memory and (memory.market is not None or account.market is not None)
    if not (memory and remembers_market and isinstance(dates, pd.DatetimeIndex)):
        return 0
    if dates.tz or not dates.is_monotonic_increasing or is_own(strategy.gate):
        return 0
    if memory.earliest <= dates[0] or (dates != dates.normalize()).any() or dates.has_duplicates:
        return 0
    known = int(dates.searchsorted(memory.earliest))
    window = strategy.lookback or frequency_at(day_numbers(dates), known).lookback
    return max(0, known - 2 * (window + strategy.lag) - SAMPLE)


def _read_from(prices: Any, row: int) -> pd.DataFrame:
    """Stocks that left before the row stay known, since settings may name them."""
    if not row or prices.ndim != 2 or prices.columns.nlevels > 1:
        return read_prices(prices)
    recent = prices.iloc[row:]
    gone = recent.isna().all().to_numpy()
    table = read_prices(recent.loc[:, ~gone] if gone.any() else recent)
    return table.reindex(columns=table.columns.union(prices.columns[gone].astype(str)))


def _trade_day(table: pd.DataFrame, account: Account, wanted: Any) -> pd.Timestamp:
    if wanted is not None:
        try:
            day = pd.Timestamp(parse_day(wanted))
        except ValueError as error:
            raise SettingsError(f"trade_date cannot be '{wanted}': {error}.") from None
        if day <= table.index[0]:
            raise DataError(f"There are no prices before the trade date, {day:%Y-%m-%d}.")
        return day
    known = up_to(table, account.end).iloc[-2 * SAMPLE :]
    days = day_numbers(known.index)
    days = days[trading_days(days, known.notna().to_numpy()).kept]
    sessions = np.bincount(weekdays(days[-30:]), minlength=7)
    daily = frequency_at(days, len(days)).daily and sessions.max() > 1
    weekmask = sessions > 1 if daily else np.arange(7) < 5
    return pd.Timestamp(np.busday_offset(known.index[-1].date(), 1, "backward", weekmask))


def _held(
    panel: Panel, source: Any, cash: float | None, notes: list[str]
) -> tuple[dict[str, float], float]:
    if panel.reading["from_returns"]:
        raise DataError(
            "Orders in shares need quoted prices, but these were compounded from returns."
        )
    held, own_cash = dict[str, float](), None
    if source is not None:
        statement = read_beside(panel.reading, read_holdings, source, panel.tickers)
        if len(statement.cash) > 1:
            raise DataError(f"The holdings have cash in {listed(list(statement.cash))}.")
        held, own_cash = statement.shares, next(iter(statement.cash.values()), None)
    if unknown := [ticker for ticker in held if ticker not in panel.tickers]:
        notes.append(f"Held without any prices, and left untouched: {listed(unknown)}.")
    if owed := [ticker for ticker in unknown if held[ticker] < 0]:
        notes.append(f"What is owed on {listed(owed)} is not known. Take it off the cash.")
    if cash is None and own_cash is None:
        notes.append("No cash was given (--cash), so the orders assume none.")
    return held, float((own_cash or 0.0) if cash is None else cash)


def _on_the_inputs(
    panel: Panel, strategy: Strategy, decision: Decision, now: Position | None
) -> Iterator[str]:
    """What may be wrong or old among the inputs of the stocks that were or are picked, or held."""
    states = filter(None, (decision.before, decision.after))
    picks = [tranche.choice.picks for state in states for tranche in state.tranches]
    stocks = np.unique(np.concatenate([*picks, *([now.shares.nonzero()[0]] if now else [])]))
    if moves := suspects_among(panel, stocks, lookback_of(panel, strategy)):
        yield f"Suspect prices sway these weights: {listed(moves, 5)}. See portclust check."
    for name in tables_used(panel, strategy):
        days = panel.data[name].days
        latest = days[days <= panel.days[-1 - strategy.lag]][-1]
        yield f"The latest of the data '{name}' is known from {np.datetime64(int(latest), 'D')}."
    if panel.sectors and (strategy.sector_min or strategy.sector_max):
        lacking = [ticker for ticker in panel.tickers[stocks] if ticker not in panel.sectors]
        yield from [f"{NO_SECTOR_NOTE}: {listed(lacking)}."] if lacking else ()


def _source(panel: Panel, strategy: Strategy, memory: Memory | None, replay: bool) -> str:
    """Where the state came from."""
    if memory:
        lost = sorted(memory.tickers.difference(panel.tickers))
        unpriced = f" Its {listed(lost)} no longer have any prices." if lost else ""
        return f"The state is that of {memory.state['date']}.{unpriced}"
    if replay:
        return (
            "Without previous or holdings, the backtest was replayed to guess the previous picks. "
            "Next time, pass this result as previous."
        )
    split = ", split evenly among the tranches" if strategy.tranches > 1 else ""
    return f"The previous picks are the holdings{split}. Next time, also pass this as previous."
