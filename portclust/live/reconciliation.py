"""Setting the account against its last snapshot: its date, each position, and then the cash.

The cash must be what the trades that the positions show, the declared flow and dividends leave.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from portclust._util.days import YEAR, day_numbers
from portclust._util.text import listed
from portclust.live.breaks import Break
from portclust.live.positions import DUST, PositionChanges, price_row
from portclust.live.snapshot import Snapshot
from portclust.live.valuation import Valuation, rate_on
from portclust.market.panel import Panel

# What may move the cash unexplained:
CASH_TOLERANCE = 0.003  # of equity, on any run: a quarter's fees
SLIPPAGE = 0.005  # of the value traded
COMMISSION = 10.0  # for each fill, which only matters to a small account
OWN_PRICE = 0.05  # of the value of a trade without an order, whose day is not known
FEES, INCOME, INTEREST = 0.03, 0.06, 0.1  # a year: of equity, of equity, and of what is borrowed

DIVIDEND_DAYS = 120  # The dividends that the prices show are expected for about so long.
MATERIAL = 0.005  # Orders for less of the equity than this are not missed if none fills.
OLD_ROWS = 3  # A statement this much older than the prices is not today's.


class Reconciliation(NamedTuple):
    """What happened since the last snapshot. Money is the account's, at today's prices."""

    trades: pd.DataFrame
    """By ticker: the value `filled` of the last order, left `unfilled`, and of any `own_trade`."""
    transfer: float
    """The value of shares transferred in, and the money from trades in holdings without prices."""
    dividends_due: float
    """Those that the prices show, and that the cash has not shown yet."""
    fx_gain: float
    """What the cash in other currencies has gained from their rates."""
    split_quotes: dict[str, float]
    """For an export without prices: the broker's, as splits that only one side has imply them."""
    breaks: list[Break]


class ExpectedCash(NamedTuple):
    """The cash that the trades, the flow and the exchange rates leave, and what blurs that."""

    cash: float
    dividends_due: float
    fx_doubt: float
    """What the day of converting a balance may have changed."""
    years: float
    """Since the last snapshot."""


def reconcile(panel: Panel, now: Valuation, last: Snapshot, flow: float) -> Reconciliation:
    """Explain the positions and the cash `now` from the `last` snapshot, or else give breaks.

    `flow` is the deposits less the withdrawals that the user declares since then.
    """
    stocks, (fx_gain, fx_doubt) = PositionChanges(panel, now, last), _fx_gain(panel, now, last)
    declared, flow = flow, flow + fx_gain
    if stocks.unsplit.any():  # A special dividend adjusts the prices as a split does, but pays.
        paid = PositionChanges(panel, now, last, paid_out=stocks.unsplit)
        arrived = now.cash - _expected_cash(paid, last, flow)
        stocks = paid if 0 < 0.6 * (paid.dividends - stocks.dividends) < arrived else stocks

    days = int(panel.days[-2] - day_numbers(last.price_date))
    due = last.dividends_due * np.exp(-days / DIVIDEND_DAYS) + stocks.dividends
    expected, own = _expected_cash(stocks, last, flow), stocks.own_trade
    transfer = -float((own * ~stocks.priced) @ stocks.at_trade)
    # Shares that came or went without cash were transferred, and not traded.
    unpaid = expected + float(own @ stocks.at_trade)
    split_quotes = {}
    if abs(now.cash - unpaid) < abs(now.cash - expected):
        split_quotes = stocks.split_quotes()
        expected, transfer, own = unpaid, float((own * stocks.priced) @ stocks.at_today), 0 * own
    breaks = [
        *stocks.breaks(split_quotes),
        *_cash_breaks(
            stocks, now, last, ExpectedCash(expected, due, fx_doubt, days / YEAR), declared
        ),
    ]
    shares = {
        "filled": stocks.filled,
        "unfilled": (stocks.ordered - stocks.filled) * stocks.unfinished,
        "own_trade": own,
    }
    values = {name: count * stocks.at_today * stocks.priced for name, count in shares.items()}
    return Reconciliation(
        pd.DataFrame(values, stocks.names),
        transfer=transfer,
        dividends_due=float(due - np.clip(now.cash - expected, min(due, 0), max(due, 0))),
        fx_gain=fx_gain,
        split_quotes=split_quotes,
        breaks=breaks or list(_nothing_filled(stocks, now, last)),
    )


def date_breaks(panel: Panel, now: Valuation, last: Snapshot | None) -> Iterator[Break]:
    """A statement that is older than the last orders or the prices, or newer than the trade."""
    stated = now.statement.date and str(now.statement.date)
    priced = None if now.priced_on is None else panel.date(now.priced_on)
    shown = f"has the prices of {priced}" if priced else f"is dated {stated}"
    if not (date := priced or stated):
        return
    if last and date < last.trade_date <= panel.date(-2) and last.positions["ordered"].any():
        problem = f"so it is older than the orders of {last.trade_date}"
        yield Break("date", f"The export {shown}, {problem}. Export the positions again.")
    elif date <= panel.date(max(-2 - OLD_ROWS, -len(panel.dates))):
        problem = f"and the prices run to {panel.date(-2)}"
        yield Break("date", f"The export {shown}, {problem}. Export the positions again.")
    elif date > panel.date(-1):
        problem = f"after the trade date, {panel.date(-1)}"
        yield Break("date", f"The export {shown}, {problem}. Bring the prices up to date.")


def already_filled_breaks(panel: Panel, now: Valuation, replaced: Snapshot) -> Iterator[Break]:
    """A day that is run again after its orders have filled would be lost from the journal."""
    ordered = replaced.positions[replaced.positions["ordered"] != 0]
    shares = pd.Series(now.shares, panel.tickers).reindex(ordered.index)
    if len(ordered) and np.isclose(shares, ordered["held"] + ordered["ordered"]).mean() > 0.5:
        text = (
            f"The orders of {replaced.trade_date} have been filled, and this run would replace "
            "that day. Bring the prices up to date, or give the next --trade-date."
        )
        yield Break("date", text)


def _expected_cash(stocks: PositionChanges, last: Snapshot, flow: float) -> float:
    """Had the trades been at the trade day's close, without dividends."""
    bought = (stocks.filled + stocks.own_trade) @ stocks.at_trade
    filled, ordered = np.abs([stocks.filled, stocks.ordered]) @ stocks.at_trade
    return float(last.cash + flow - bought - last.costs * filled / (ordered or 1.0))


def _fx_gain(panel: Panel, now: Valuation, last: Snapshot) -> tuple[float, float]:
    """Had the balances changed on the trade day; and by how much another day would alter that."""
    today, gain, doubt = len(panel.dates) - 2, 0.0, 0.0
    traded = min(today, int(panel.days.searchsorted(day_numbers(last.trade_date))))
    for currency in last.foreign_cash.keys() | now.foreign_cash.keys():
        rates = [rate_on(panel, currency, row) for row in (price_row(panel, last), traded, today)]
        balances = [each.foreign_cash.get(currency, 0.0) for each in (last, now)]
        if all(rates):
            gain += float(np.diff(rates) @ balances)
            doubt += abs(balances[1] - balances[0]) * float(np.ptp(rates))
    return gain, doubt


def _cash_breaks(
    stocks: PositionChanges,
    now: Valuation,
    last: Snapshot,
    expected_cash: ExpectedCash,
    flow: float,
) -> Iterator[Break]:
    expected, due, fx_doubt, years = expected_cash
    equity, changes = _equity(stocks, last), stocks.filled
    traded = float(np.abs(changes) @ stocks.at_trade)
    borrowed = max(0.0, -now.cash) - float(now.values.clip(max=0).sum())
    # The fills may have been at any time from the eve of the trade day to the day after it.
    early, late = (changes * (stocks.at_trade - other) for other in (stocks.at_eve, stocks.at_next))
    timing = [0.0, early.sum(), late.sum()]
    slack = CASH_TOLERANCE * equity + SLIPPAGE * traded + last.costs + fx_doubt
    slack += max(float(np.linalg.norm(early)), stocks.daily_move)  # as for fills at the open
    own_moves = np.abs(stocks.at_today - stocks.at_trade) + OWN_PRICE * stocks.at_trade
    slack += np.abs(stocks.own_trade) @ own_moves
    residual = float(stocks.residual @ stocks.at_today)
    commissions = COMMISSION * np.count_nonzero(changes)
    fees = years * (FEES * equity + INTEREST * borrowed) + commissions
    lower = min(timing) + min(due, 0) - slack - fees - max(residual, 0)
    upper = max(timing) + max(due, 0) + slack + years * INCOME * equity - min(residual, 0)

    # A line that is missing looks like a purchase that did not fill, or like a sale that did. But
    # the cash has paid for the one, and lacks the proceeds of the other.
    moved, absent = now.cash - expected, (stocks.shares == 0) & (stocks.own_trade == 0)
    worth = np.where(stocks.held == 0, stocks.ordered, stocks.held) * stocks.at_trade
    least = SLIPPAGE / 2 * traded + np.where(stocks.held == 0, 0.1, 1) * CASH_TOLERANCE * equity
    least += fx_doubt + (stocks.held != 0) * (stocks.daily_move + commissions)  # Sales are usual.
    missing = stocks.names[
        absent & (np.maximum(least, worth / 4) < -moved) & (-moved < 1.5 * worth)
    ]
    if lower <= moved <= upper and not len(missing):
        return
    if not now.cash_is_stated:
        cause = "The export states no cash. Give it with --cash."
    elif len(missing):
        cause = f"The line of {listed(missing.tolist(), 4)} may be missing from the export. Or if "
        cause += f"about {-moved:,.0f} was withdrawn, declare that with --flow."
    elif len(unsplit := stocks.names[stocks.unsplit & (stocks.shares != 0)]):
        cause = (
            f"The prices of {listed(unsplit.tolist(), 4)} show a split that the export may lack."
        )
    elif stocks.own_trade.any():
        cause = "The positions that differ may be the cause."
    elif flow:
        cause = f"--flow is {flow:+,.0f}, but the cash shows about {flow + moved:+,.0f}. Declare "
        cause += "a flow once, when the cash shows it, and a withdrawal as negative."
    else:
        kind = "deposited" if moved > 0 else "withdrawn"
        cause = f"If about {abs(moved):,.0f} was {kind}, declare that with --flow."
        cause += " Or the orders filled far from the close." * (abs(moved) < OWN_PRICE * traded)
    found = f"It is {now.cash:,.2f}, where the trades since {last.trade_date} and any --flow"
    yield Break("cash", f"{found} leave {expected:,.2f}. {cause}")


def _nothing_filled(stocks: PositionChanges, now: Valuation, last: Snapshot) -> Iterator[Break]:
    """The last export, given again, looks just like orders of which none filled."""
    ordered = np.abs(stocks.ordered) @ stocks.at_trade
    is_dated = now.priced_on is not None or now.statement.date is not None
    is_same = (np.abs(stocks.filled) <= DUST).all() and abs(now.cash - last.cash) < 0.01
    if is_same and not is_dated and ordered > MATERIAL * _equity(stocks, last):
        text = (
            f"The positions and the cash are just as before the orders of {last.trade_date}. "
            "Either this is the old export, or none of them filled. If accepted, they are redone."
        )
        yield Break("unfilled", text)


def _equity(stocks: PositionChanges, last: Snapshot) -> float:
    return last.cash + float((stocks.held * stocks.priced) @ stocks.at_eve)
