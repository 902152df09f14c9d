"""The next trade day's weights, from a replay of the backtest with that day added."""

import datetime as dt
import math
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from portclust.decision.targets import holdings_on
from portclust.errors import DataError, SettingsError
from portclust.files.lookups import read_holdings
from portclust.files.output import write_folder
from portclust.files.prices import read_prices
from portclust.files.side_files import read_beside
from portclust.market.calendar import trading_days
from portclust.market.panel import Panel, build_panel, up_to
from portclust.market.schedule import Schedule, period_starts, schedule
from portclust.results.audit import digest
from portclust.results.provenance import provenance
from portclust.settings.account import Account, parse_day
from portclust.settings.strategy import Strategy, checked_settings
from portclust.trading.runner import Plan, Progress, plan, silent
from portclust.trading.terms import account_terms
from portclust.trading.whole_shares import order_table

STALE_DAYS = 7


@dataclass
class NextWeights:
    """What `next_weights` returns."""

    weights: pd.Series
    """By ticker, after the gate. The rest is cash."""
    trade_date: dt.date
    last_price_date: dt.date
    regime: str | None
    exposure: float
    orders: pd.DataFrame | None
    """By ticker, sales first: action, shares, price, value, held, target."""
    cash_after: float | None
    notes: list[str]
    provenance: dict[str, Any]

    @property
    def facts(self) -> dict[str, Any]:
        dates = {"trade_date": str(self.trade_date), "last_price_date": str(self.last_price_date)}
        names = ("regime", "exposure", "cash_after", "notes")
        return dates | {name: getattr(self, name) for name in names}

    def save(self, folder: str | PathLike[str], *, force: bool = False) -> Path:
        """Write weights.csv, run.json and, if there are holdings or cash, orders.csv."""
        tables = {"weights": self.weights.to_frame()}
        if self.orders is not None:
            tables["orders"] = self.orders
        return write_folder(folder, force, "weights", self.provenance | self.facts, tables)


def next_weights(
    prices: Any,
    strategy: Strategy | None = None,
    *,
    trade_date: Any = None,
    holdings: Any = None,
    cash: float | None = None,
    progress: Progress = silent,
    **account: Any,
) -> NextWeights:
    """What the backtest would hold after trading on `trade_date`, from the prices before it.

    The date defaults to the next day of the week on which the market opens. With `holdings`
    (a file, or shares by ticker) or `cash`, it also gives orders at the last prices. The other
    keywords are those of `backtest`.
    """
    strategy, settings = checked_settings(strategy, account)
    if cash is not None and not (math.isfinite(cash) and cash >= 0):
        raise SettingsError(f"cash must be 0 or more, not {cash}.")
    table = read_prices(prices)
    day = _trade_day(table, settings, trade_date)
    eve = min(settings.end or day.date(), (day - pd.Timedelta(days=1)).date())
    panel = build_panel(table, settings.model_copy(update={"end": eve}), next_day=day)
    row = len(panel.dates) - 1
    ordering = holdings is not None or cash is not None
    if ordering and panel.reading["from_returns"]:
        raise DataError(
            "Orders in shares need quoted prices, but these were compounded from returns."
        )
    held, file_cash = ({}, None) if holdings is None else _priced_holdings(panel, holdings)

    days, rebalances, notes = _schedule(panel, strategy, settings)
    terms = account_terms(panel, settings, int(days.rows[0]))
    (decided,) = plan(panel, days, [strategy], terms, progress)
    weights, regime, exposure = _last_targets(panel, decided)
    notes += [note.message for note in decided.path.notes if note.date == panel.date(row)]
    notes += _price_doubts(panel, weights)
    if settings.end and table.index[-1].date() > settings.end == eve:
        notes.append(f"end hides the prices after {settings.end}.")

    orders = cash_after = None
    if ordering:
        if cash is None and file_cash is None:
            notes.append("No cash was given (--cash), so the orders assume none.")
        funds = (file_cash or 0.0) if cash is None else cash
        orders, cash_after, short = order_table(panel, weights, held, funds, terms.cost)
        if not rebalances and decided.targets.rows[-1] != row and any(held.values()):
            notes.append("The exposure is unchanged, so the backtest makes no trade on this day.")
            orders, cash_after = orders.iloc[:0], funds
        elif short:
            notes.append(
                f"Whole shares leave these under half of their targets: {', '.join(short)}."
            )
    notes = [*digest(panel.notes), *notes]
    dates = day.date(), panel.dates[row - 1].date()
    made_by = provenance(panel, strategy, settings)
    return NextWeights(weights, *dates, regime, exposure, orders, cash_after, notes, made_by)


def _trade_day(table: pd.DataFrame, account: Account, wanted: Any) -> pd.Timestamp:
    if wanted is not None:
        try:
            day = pd.Timestamp(parse_day(wanted))
        except ValueError as error:
            raise SettingsError(f"trade_date cannot be '{wanted}': {error}.") from None
        if day <= table.index[0]:
            raise DataError(f"There are no prices before the trade date, {day:%Y-%m-%d}.")
        return day
    known = up_to(table, account.end)
    calendar = trading_days(known)
    sessions = np.bincount(known.index[calendar.kept][-30:].day_of_week, minlength=7)
    daily = calendar.frequency.periods_per_year > 52 and sessions.max() > 1
    weekmask = sessions > 1 if daily else np.arange(7) < 5
    return pd.Timestamp(np.busday_offset(known.index[-1].date(), 1, "backward", weekmask))


def _schedule(
    panel: Panel, strategy: Strategy, account: Account
) -> tuple[Schedule, bool, list[str]]:
    """The trade days, whether the added day is one of them, and a note if it was not due."""
    days, row = schedule(panel, strategy, account.start, last_too=True), len(panel.dates) - 1
    if days.last_was_due:
        return days, True, []
    weekly = strategy.gate is not False and strategy.gate_every == "week"
    if weekly and len(days.rows) > 1 and row in period_starts(panel.days, "week"):
        note = "Only the gate is read on this day: these are the drifted holdings."
        return days._replace(rows=days.rows[:-1]), False, [note]
    note = (
        f"The backtest would not rebalance on {panel.date(row)} (rebalance is "
        f"{strategy.rebalance}). These are the weights that it would take if it did."
    )
    return days, True, [note]


def _priced_holdings(panel: Panel, source: Any) -> tuple[dict[str, float], float | None]:
    held, cash = read_beside(panel.reading, read_holdings, source, panel.tickers)
    for ticker in held:
        if ticker not in panel.tickers[panel.priced[-2]]:
            raise DataError(
                f"{ticker} is held, but has no price on {panel.date(-2)}. "
                "Add its price, or take it out of the holdings."
            )
    return held, cash


def _last_targets(panel: Panel, decided: Plan) -> tuple[pd.Series, str | None, float]:
    rows = np.union1d(decided.targets.rows, [len(panel.dates) - 1])
    holdings = holdings_on(panel, decided.path, rows.tolist())[-1]
    regime, exposure = decided.regime_on(rows[-1])
    tickers = panel.tickers[holdings.columns].rename("ticker")
    weights = pd.Series(holdings.weights * (exposure * holdings.invested), tickers, name="weight")
    return weights[weights > 0], regime, exposure


def _price_doubts(panel: Panel, weights: pd.Series) -> list[str]:
    unpriced = panel.tickers[~panel.priced[-2]].intersection(weights.index)
    doubts = [
        f"{t} has no price on {panel.date(-2)}. Check that it still trades." for t in unpriced
    ]
    age = int(panel.days[-1] - panel.days[-2])
    if age > STALE_DAYS + 365 / panel.frequency.periods_per_year:
        doubts.append(f"The last prices are {age} days older than the trade date.")
    return doubts
