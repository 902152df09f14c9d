"""Setting the account against its last snapshot: each position, and then the cash.

A position may be anywhere from what was held to what the order asked for, since partial fills are
normal. Positions are compared by value, so a split that both the broker and the prices have is no
difference. The cash must then be what those trades, the declared flow and dividends leave.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from portclust._util.days import YEAR, day_numbers
from portclust._util.text import listed
from portclust.live.breaks import Break
from portclust.live.snapshot import Snapshot
from portclust.live.valuation import Valuation, split_of
from portclust.market.panel import Panel

# How much the prices' history of a stock may have been adjusted without a change in its shares.
LEAST_ADJUSTMENT, MOST_ADJUSTMENT = 0.82, 1.22
SHARE_TOLERANCE = 0.03  # of a position: dividends that were reinvested, or that came with a split
# What may move the cash unexplained:
CASH_TOLERANCE = 0.003  # of equity, on any run: a quarter's fees
SLIPPAGE = 0.005  # of the value traded
FEES, INCOME, INTEREST = 0.03, 0.06, 0.1  # a year: of equity, of equity, and of what is borrowed
FX_MOVE = 0.05  # of the cash in other currencies
DIVIDEND_DAYS = 120  # The dividends that the prices show are expected for about so long.
MATERIAL = 0.005  # Orders for less of the equity than this are not missed if none fills.
OLD_ROWS = 3  # A statement this much older than the prices is not today's.


class Reconciled(NamedTuple):
    """What happened since the last snapshot. Money is the account's, at today's prices."""

    trades: pd.DataFrame
    """By ticker: the value `filled` of the last order, left `unfilled`, and of any `own_trade`."""
    transfer: float
    """The money that came from trades in holdings without prices."""
    dividends_due: float
    breaks: list[Break]


def reconcile(panel: Panel, now: Valuation, last: Snapshot, flow: float) -> Reconciled:
    """`flow` is the deposits less the withdrawals that the user declares since `last`."""
    table = _side_by_side(panel, now, last)
    cash = _expected_cash(table, last, flow)
    # A spin-off or a special dividend adjusts the prices as a split does, but it pays cash.
    unsplit = table["split"] & table["shares"].between(table["lower"], table["upper"])
    if unsplit.any():
        paid = _side_by_side(panel, now, last, paid_out=table.index[unsplit])
        owed = paid["dividends"].sum() - table["dividends"].sum()
        if 0 < 0.6 * owed < now.cash - (cash_if_paid := _expected_cash(paid, last, flow)):
            table, cash = paid, cash_if_paid

    days = int(panel.days[-2] - day_numbers(last.price_date))
    due = last.dividends_due * np.exp(-days / DIVIDEND_DAYS) + table["dividends"].sum()
    breaks = [*_position_breaks(table, last), *_cash_breaks(table, now, last, cash, due, days)]
    if not breaks:
        breaks += _nothing_filled(table, now, last)
    shares = table[["filled", "unfilled", "own_trade"]]
    trades = shares.mul(table["value_now"] * table["priced"], axis=0)
    outside = table[~table["priced"]]
    return Reconciled(
        trades,
        transfer=-float(outside["own_trade"] @ outside["value_traded"]),
        dividends_due=float(due - np.clip(now.cash - cash, min(due, 0), max(due, 0))),
        breaks=breaks,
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


def already_filled(panel: Panel, now: Valuation, replaced: Snapshot) -> Iterator[Break]:
    """A day that is run again after its orders have filled would be lost from the journal."""
    ordered = replaced.positions[replaced.positions["ordered"] != 0]
    shares = pd.Series(now.shares, panel.tickers).reindex(ordered.index)
    if len(ordered) and np.isclose(shares, ordered["held"] + ordered["ordered"]).mean() > 0.5:
        text = (
            f"The orders of {replaced.trade_date} have been filled, and this run would replace "
            "that day. Bring the prices up to date, or give the next --trade-date."
        )
        yield Break("date", text)


def _side_by_side(
    panel: Panel, now: Valuation, last: Snapshot, paid_out: pd.Index | None = None
) -> pd.DataFrame:
    """A row for each holding then or now. `shares` is today's count, and all other counts of
    shares, and the values of a share, are in the shares of the last snapshot.
    """
    others, then = now.statement.others, last.positions
    today = pd.Series(now.shares, panel.tickers).loc[lambda shares: shares != 0]
    today = pd.concat([today, others["shares"]])
    names = then.index.union(today.index)
    table = then[["held", "ordered", "price", "share_value"]].reindex(names, fill_value=0.0)
    table["shares"] = today.reindex(names, fill_value=0.0)
    columns = panel.tickers.get_indexer(names)
    table["priced"] = columns >= 0

    def on(row: int, values: np.ndarray) -> np.ndarray:
        return np.where(columns >= 0, values[min(row, len(values) - 2)][columns], np.nan)

    eve = max(0, int(panel.days.searchsorted(day_numbers(last.price_date), "right")) - 1)
    traded = int(panel.days.searchsorted(day_numbers(last.trade_date)))
    # Splits and dividends since then have divided the prices' history by this.
    factor = (table["price"] / on(eve, panel.local_closes)).where(table["price"] > 0).fillna(1.0)
    if day_numbers(last.price_date) < panel.days[0]:
        factor[:] = 1.0
    split = ~factor.between(LEAST_ADJUSTMENT, MOST_ADJUSTMENT)
    table["split"] = split & ~names.isin([] if paid_out is None else paid_out)
    table["factor"] = factor
    counted = table["shares"] / factor.where(table["split"], 1.0)

    # Where the shares were not kept, today's will do, unless a stock of some weight is absent.
    unknown = table["held"].isna()
    absent = unknown & (counted == 0) & (then["weight"].reindex(names).abs() > 0.01)
    table["held"] = table["held"].fillna(counted)
    table["vanished"] = absent

    outside = (others["value"] / others["shares"]).fillna(others["price"]).reindex(names)
    outside = outside.fillna(table["share_value"])
    rows = {"eve": eve, "traded": traded, "next": traded + 1, "now": len(panel.dates)}
    for name, row in rows.items():
        values = on(row, panel.closes) * factor * now.unit
        table[f"value_{name}"] = values.fillna(outside)

    then_shares = table["held"] + table["ordered"]
    table["lower"] = np.minimum(table["held"], then_shares) - 1e-9
    table["upper"] = np.maximum(table["held"], then_shares) + 1e-9
    explained = counted.clip(table["lower"] + 1e-9, table["upper"] - 1e-9)
    extra = counted - explained
    # A split may round the shares down, and reinvested dividends add to them.
    room = (SHARE_TOLERANCE + np.where(table["split"], 0, factor.clip(1) - 1)) * explained.abs()
    rounding = np.where(table["split"], room + 1 / factor, 0.0)
    tolerated = extra.between(-rounding - 1e-6, np.maximum(rounding, room) + 1e-6)
    table["own_trade"] = extra.where(~tolerated, 0.0)
    table["reinvested"] = extra.where(tolerated, 0.0)
    full = table["split"] & ((explained - then_shares).abs() <= rounding)
    table["filled"] = (explained - table["held"]).where(~full, table["ordered"])
    table["unfilled"] = table["ordered"] - table["filled"]
    yielded = (1 - 1 / factor).where(~table["split"], 0.0).clip(lower=0)
    table["dividends"] = counted * table["value_now"] * yielded
    return table


def _expected_cash(table: pd.DataFrame, last: Snapshot, flow: float) -> float:
    """Had the trades been at the trade day's close, without dividends."""
    bought = (table["filled"] + table["own_trade"]) @ table["value_traded"]
    ordered = table["ordered"].abs() @ table["value_traded"]
    costs = last.costs * (table["filled"].abs() @ table["value_traded"]) / (ordered or 1.0)
    return float(last.cash + flow - bought - costs)


def _position_breaks(table: pd.DataFrame, last: Snapshot) -> Iterator[Break]:
    broken = table[table["own_trade"] != 0]
    many = len(broken) > max(3, (table["shares"] != 0).sum() / 4)
    for name in table.index[table["vanished"]]:
        text = f"It was a target on {last.trade_date}. Its line may be missing from the export."
        yield Break(name, text)
    for name, row in broken.iterrows():
        scale = row["factor"] if row["split"] else 1.0
        after, shares = row["held"] + row["ordered"], row["shares"]
        ends = dict.fromkeys(f"{round(n * scale, 2):,.10g}" for n in sorted([row["held"], after]))
        split = next((split_of(shares / n) for n in (after, row["held"]) if n * shares > 0), None)
        twins = broken.index[(broken["own_trade"] + row["own_trade"]).abs() < 1e-6]
        if many:
            cause = f"So many differ that {last.trade_date} may not be this account's last run."
        elif len(twins) and not (row["shares"] and after):
            cause = f"It may have been renamed: {twins[0]} differs by as many shares."
        elif not row["shares"]:
            cause = "Its line may be missing from the export, or it was sold or taken over."
        elif row["split"] and row["lower"] <= row["shares"] <= row["upper"]:
            cause = "The prices have been adjusted for a split that the export lacks."
        elif split and not row["split"]:
            cause = f"That looks like a {split} split that the prices lack."
        else:
            cause = "It may be a trade of your own, a transfer, or a corporate action."
        text = f"{row['shares']:,.10g} shares are held, where {' to '.join(ends)} were expected."
        yield Break(str(name), f"{text} {cause}")


def _cash_breaks(
    table: pd.DataFrame, now: Valuation, last: Snapshot, expected: float, due: float, days: int
) -> Iterator[Break]:
    equity, years = _equity(table, last), days / YEAR
    changes = table["filled"] + table["own_trade"]
    traded = float(changes.abs() @ table["value_traded"])
    borrowed = max(0.0, -now.cash) - float(now.values.clip(max=0).sum())
    # The fills may have been at any time from the eve of the trade day to the day after it.
    savings = [changes * (table["value_traded"] - table[f"value_{on}"]) for on in ("eve", "next")]
    timing = [0.0, *(float(saved.sum()) for saved in savings)]
    slack = CASH_TOLERANCE * equity + SLIPPAGE * traded + float(np.linalg.norm(savings[0]))
    slack += last.costs + FX_MOVE * max(now.foreign_cash, last.foreign_cash)
    slack += float(table["own_trade"].abs() @ (table["value_now"] - table["value_traded"]).abs())
    reinvested = float(table["reinvested"] @ table["value_now"])
    fees = years * (FEES * equity + INTEREST * borrowed)
    lower = min(timing) + min(due, 0) - slack - fees - max(reinvested, 0)
    upper = max(timing) + max(due, 0) + slack + years * INCOME * equity - min(reinvested, 0)

    moved = now.cash - expected
    # A line that is missing looks like an order that did not fill, but the cash has paid for it.
    absent = table[(table["shares"] == 0) & (table["own_trade"] == 0)]
    worth = (absent["held"] + absent["unfilled"]).where(absent["held"] == 0, absent["held"])
    worth *= absent["value_traded"]
    least = SLIPPAGE / 2 * traded + np.where(absent["held"] == 0, 0.1, 1) * CASH_TOLERANCE * equity
    missing = absent.index[(-moved > least) & (-moved / worth).between(0.25, 1.5)].tolist()
    if lower <= moved <= upper and not missing:
        return
    if not now.cash_is_stated:
        cause = "The export states no cash. Give it with --cash."
    elif missing:
        cause = f"The line of {listed(missing, 4)} may be missing from the export."
        cause += f" If money was withdrawn, declare it with --flow (about {moved:.0f})."
    elif (table["own_trade"] != 0).any():
        cause = "The positions that differ may be the cause."
    else:
        kind = "deposit" if moved > 0 else "withdrawal"
        cause = f"If that is a {kind}, declare it with --flow (about {moved:.0f} more than given)."
    found = (
        f"It is {now.cash:,.2f}, where the trades since {last.trade_date} leave {expected:,.2f}."
    )
    yield Break("cash", f"{found} {cause}")


def _nothing_filled(table: pd.DataFrame, now: Valuation, last: Snapshot) -> Iterator[Break]:
    """The last export, given again, looks just like orders of which none filled."""
    ordered = table["ordered"].abs() @ table["value_traded"]
    is_dated = now.priced_on is not None or now.statement.date is not None
    is_same = not table["filled"].abs().gt(1e-6).any() and abs(now.cash - last.cash) < 0.01
    if is_same and not is_dated and ordered > MATERIAL * _equity(table, last):
        text = (
            f"The positions and the cash are just as before the orders of {last.trade_date}. "
            "Either this is the old export, or none of them filled. If accepted, they are redone."
        )
        yield Break("unfilled", text)


def _equity(table: pd.DataFrame, last: Snapshot) -> float:
    return last.cash + float((table["held"] * table["value_eve"])[table["priced"]].sum())
