"""The model that a journal is compared with, and the comparison's figures and sentences."""

import datetime as dt
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from portclust._util.days import day_numbers, years_between
from portclust._util.progress import Progress
from portclust._util.text import listed
from portclust.decision.needs import require_inputs
from portclust.decision.schedule import covered_start, history_of
from portclust.errors import DataError
from portclust.inputs.panels import panel_of, up_to, with_volume
from portclust.live.market import price_table
from portclust.live.previous import PreviousRun, changed_settings
from portclust.settings.account import Account
from portclust.settings.strategy import Strategy
from portclust.studies.entries import Entry, Group, run_entries
from portclust.trading.runs import Role, Run
from portclust.trading.terms import account_terms
from portclust.trading.unit_value import irr

CAUSES = {
    "cash and rounding": "cash, lots, sizing on the eve's prices, and orders too small to send",
    "missed or unfilled": "days that were missed, and orders that did not fill",
    "own trades": "trades that no order asked for",
    "prices and costs": "fills away from the close, extra costs and taxes, and unpaid dividends",
}


def model_of(
    prices: Any,
    strategy: Strategy,
    account: Account,
    days: Sequence[PreviousRun],
    progress: Progress,
) -> Run:
    """The backtest from the journal's first day, on its equity, in fractions and without flows."""
    first, last = days[0].snapshot, days[-1].snapshot
    assert first and last
    table = price_table(prices)
    start, end = dt.date.fromisoformat(first.trade_date), dt.date.fromisoformat(last.price_date)
    if table.index[-1].date() < max(start, end):
        until = f"{table.index[-1]:%Y-%m-%d}"
        raise DataError(f"The prices end on {until}, and the journal's on {max(start, end)}.")
    account = with_volume(account, prices, table)
    account = account.replace(start=start, end=None, capital=max(1, first.equity / first.unit))
    panel = panel_of(up_to(table, max(start, end)), account)
    if account.market is None:
        panel.market = days[-1].memory.joined(panel.market)
    require_inputs(panel, strategy)

    row = int(panel.days.searchsorted(day_numbers(start)))
    if row < history_of(panel, strategy):
        raise DataError(
            f"The prices begin on {panel.date(0)}, and the model needs its window before the "
            f"journal's first day, {start}. Give longer prices: portclust review DIR FILE."
        )
    terms = account_terms(panel, account, row)
    terms = terms._replace(lots=0 * terms.lots, flows=0 * terms.flows)
    # Periods in rows are counted as the account did. Others have their dates, whatever the start.
    counted_from = dt.date.fromisoformat(days[0].memory.state["origin"])
    origin = covered_start(
        panel, [strategy], counted_from if isinstance(strategy.rebalance, int) else None
    )
    entries = {"model": Entry(Role.OWN, strategy)}
    return run_entries(panel, [Group(terms, row, entries)], origin, progress)[0]["model"]


def summary_of(periods: pd.DataFrame) -> pd.DataFrame:
    """The returns and final equity of the account and the model, from `attribution_periods`.

    The model is given the account's first equity and its flows.
    """
    days, flows = day_numbers(periods.index), periods["flow"].to_numpy()
    rows = {}
    for name in ("account", "model"):
        growth = (1 + periods[name]).cumprod().to_numpy()
        equity = growth * (periods["equity"].iloc[0] + np.cumsum(flows / growth))
        years = years_between(days)
        rows[name] = {
            "total_return": growth[-1] - 1,
            "cagr": growth[-1] ** (1 / years) - 1 if years else np.nan,
            "irr": irr(days, equity, flows) if years else np.nan,
            "final_equity": equity[-1],
        }
    return pd.DataFrame.from_dict(rows, orient="index")


def findings_of(summary: pd.DataFrame, attribution: pd.Series, periods: pd.DataFrame) -> list[str]:
    """The review's answer in sentences: both returns, and the largest part of their gap."""
    account, model = summary["total_return"]
    gap, largest = account - model, str(attribution.abs().idxmax())
    lines = [
        f"The account returned {account:.2%} and the model {model:.2%}, time-weighted: "
        f"{100 * abs(gap):.2f} points {'more' if gap > 0 else 'less'}.",
        f"The largest part is {100 * attribution[largest]:+.2f} points, from {CAUSES[largest]}.",
    ]
    flows = periods["flow"]
    if flows.any():
        lines.append(
            f"With {flows[flows > 0].sum():,.0f} paid in and {abs(flows[flows < 0].sum()):,.0f} "
            f"taken out, the money-weighted return is {summary.at['account', 'irr']:.2%} a year, "
            f"and the model's {summary.at['model', 'irr']:.2%}."
        )
    return lines


def caveats_of(
    periods: pd.DataFrame, days: Sequence[PreviousRun], strategy: Strategy, account: Account
) -> list[str]:
    """Sentences on what makes the account and its model less than comparable."""
    lines = []
    if changed := {
        each.name for d in days for each in changed_settings(d.record, strategy, account)
    }:
        names = listed(sorted(changed))
        lines.append(f"The model has one set of settings throughout. The journal varied {names}.")
    if count := int(periods["off_model"].sum()):
        lines.append(
            f"On {count} of the trade days the account's target was not the model's, as after a "
            "missed day, a start from other holdings, or revised prices. That counts as missed."
        )
    held = (day.snapshot.positions for day in days if day.snapshot)
    if outside := sorted({name for table in held for name in table.index[~table["priced"]]}):
        lines.append(f"Holdings without prices are left out, with their trades: {listed(outside)}.")
    if accepted := [
        d.record["trade_date"] for d in days if "cash" in d.record["journal"]["accepted"]
    ]:
        lines.append(
            f"A break in the cash was accepted on {listed(accepted)}. It counts as return."
        )
    if years_between(day_numbers(periods.index)) < 0.9:
        lines.append("The yearly figures stretch less than a year's return to a whole one.")
    return lines
