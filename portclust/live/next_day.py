"""The next trade day's weights, from a replay of the backtest with that day added."""

import datetime as dt
import math
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from portclust.data.calendar import SEVEN_DAYS, trading_days
from portclust.data.lookups import read_holdings
from portclust.data.prices import read_prices
from portclust.data.side_files import read_beside
from portclust.engine.panel import Panel, build_panel
from portclust.engine.runner import Plan, Progress, plan, silent
from portclust.engine.schedule import period_starts, schedule
from portclust.engine.terms import account_terms
from portclust.errors import DataError, SettingsError
from portclust.live.shares import whole_share_orders
from portclust.output import atomic_folder, write_csv
from portclust.results.provenance import provenance
from portclust.settings.account import Account, parse_day
from portclust.settings.strategy import REGIME_OF, Strategy, checked_settings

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
        with atomic_folder(folder, force, "weights", self.provenance | self.facts) as draft:
            write_csv(self.weights.to_frame(), draft / "weights.csv")
            if self.orders is not None:
                write_csv(self.orders, draft / "orders.csv")
        return Path(folder)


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

    The date defaults to the next weekday, or the next day in a seven-day market. With `holdings`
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

    days = schedule(panel, strategy, settings.start, last_too=True)
    notes = []
    if not days.last_was_due:
        weekly = strategy.gate is not False and strategy.gate_every == "week"
        if weekly and len(days.rows) > 1 and row in period_starts(panel.days, "week"):
            days = days._replace(rows=days.rows[:-1])
            notes.append("Only the gate is read on this day: these are the drifted holdings.")
        else:
            notes.append(
                f"The backtest would not rebalance on {panel.date(row)} (rebalance is "
                f"{strategy.rebalance}). These are the weights that it would take if it did."
            )
    terms = account_terms(panel, settings, int(days.rows[0]))
    (decided,) = plan(panel, days, [strategy], terms, progress)
    weights, regime, exposure = _last_targets(panel, decided)
    notes += [note.message for note in decided.path.notes if note.date == panel.date(row)]
    notes += _price_doubts(panel, weights)

    orders = cash_after = None
    if ordering:
        if cash is None and file_cash is None:
            notes.append("No cash was given (--cash), so the orders assume none.")
        funds = (file_cash or 0.0) if cash is None else cash
        orders, cash_after = _orders(panel, weights, held, funds, terms.cost)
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
    known = table.loc[: account.end and pd.Timestamp(account.end)]
    if known.empty:
        raise DataError(f"end is before the first price, on {table.index[0]:%Y-%m-%d}.")
    every_day = trading_days(known).frequency == SEVEN_DAYS
    return known.index[-1] + (pd.Timedelta(days=1) if every_day else pd.offsets.BDay())


def _priced_holdings(panel: Panel, source: Any) -> tuple[dict[str, float], float | None]:
    held, cash = read_beside(panel.reading, read_holdings, source, panel.tickers)
    for ticker in panel.tickers[~panel.priced[-2]]:
        if held.get(ticker):
            raise DataError(
                f"{ticker} is held, but has no price on {panel.date(-2)}. "
                "Add its price, or take it out of the holdings."
            )
    return held, cash


def _last_targets(panel: Panel, decided: Plan) -> tuple[pd.Series, str | None, float]:
    row, since = len(panel.dates) - 1, int(decided.path.schedule.rows[-1])
    holdings = decided.path.holdings[-1]
    holdings = (
        holdings if since == row else holdings.drifted(panel, since, row, decided.path.schedule.lag)
    )
    regime, exposure = None, 1.0
    if decided.readings:
        name, exposure = decided.readings.classes[-1], float(decided.readings.exposures[-1])
        regime = REGIME_OF.get(name, name)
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


def _orders(
    panel: Panel, weights: pd.Series, holdings: dict[str, float], cash: float, cost: float
) -> tuple[pd.DataFrame, float]:
    tickers = weights.index.union([t for t in holdings if holdings[t]]).rename("ticker")
    held = np.array([holdings.get(ticker, 0.0) for ticker in tickers], np.float64)
    prices = panel.closes[-1, panel.tickers.get_indexer(tickers)]
    if cash + held @ prices * (1 - cost) <= 0:
        raise DataError("The holdings and the cash are worth nothing, so nothing can be bought.")
    wanted = weights.reindex(tickers, fill_value=0.0).to_numpy()
    shares = whole_share_orders(wanted, held, prices, cash, cost)
    values = shares * prices
    columns = {
        "action": np.where(shares > 0, "buy", "sell"),
        "shares": shares,
        "price": prices,
        "value": values,
        "held": held,
        "target": held + shares,
    }
    orders = pd.DataFrame(columns, tickers)[shares != 0]
    left = float(cash - values.sum() - cost * np.abs(values).sum())
    return orders.sort_values("action", ascending=False, kind="stable"), left
