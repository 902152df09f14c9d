"""What a reader should know before trusting a run: exits, halts and doubtful prices."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from portclust.market.eligibility import REASONS, SPARSE, exclusions
from portclust.market.notes import Note
from portclust.results.runs import Run
from portclust.trading.orders import AFTER_HALT


def exit_notes(run: Run) -> Iterator[Note]:
    """Delisted holdings with their weights, what they missed if prices resume, and late sales."""
    panel, orders = run.panel, run.fills.orders
    for k, weight in zip(*run.exit_weights(), strict=True):
        row, column = orders.row[k], orders.column[k]
        where = panel.date(row), panel.tickers[column]
        paid = f"{run.terms.recovery[column]:.0%} of its last price"
        yield Note("delisted", f"Held at {weight:.1%} and paid {paid}.", *where, value=weight)
        later = panel.priced[row:, column]
        if later.any():
            back = row + int(later.argmax())
            missed = (
                weight * (panel.closes[back, column] - orders.price[k]) / panel.closes[row, column]
            )
            why = f"Priced again on {panel.date(back)}; the run left out {missed:+.2%} of equity."
            yield Note("resumed", why, *where, value=missed)
    for k in np.flatnonzero(orders.reason == AFTER_HALT):
        why = "It had no price on a trade day, and was sold on this one."
        yield Note("halted", why, panel.date(orders.row[k]), panel.tickers[orders.column[k]])


def suspect_notes(run: Run, suspects: pd.DataFrame) -> Iterator[Note]:
    """Each suspect move in a stock that was held, with the return that it gave the portfolio."""
    panel, orders = run.panel, run.fills.orders
    by_stock = np.argsort(orders.column, kind="stable")
    ends = np.searchsorted(orders.column[by_stock], np.arange(len(panel.tickers) + 1))
    rows, columns = (
        panel.dates.get_indexer(suspects["date"]),
        panel.tickers.get_indexer(suspects["ticker"]),
    )
    for row, column, kind, move in zip(
        rows, columns, suspects["kind"], suspects["move"], strict=True
    ):
        own = by_stock[ends[column] : ends[column + 1]]
        earlier = own[orders.row[own] < row]
        if len(earlier) and (shares := orders.shares[earlier[-1]]):
            value = shares * panel.closes[row - 1, column]
            effect = move * value / run.fills.equity[row - 1 - run.fills.first]
            why = f"A suspect move of {move:+.0%} ({kind}) changed equity by {effect:+.2%}."
            yield Note("suspect_move", why, panel.date(row), panel.tickers[column], value=effect)


def exclusion_notes(run: Run) -> Iterator[Note]:
    """Each stretch of trade days on which a stock with prices was not eligible, with the reason."""
    assert run.plan
    panel, schedule = run.panel, run.plan.path.schedule
    reasons = np.array([exclusions(panel, schedule, row) for row in schedule.rows.tolist()]).T
    tickers = panel.tickers.tolist()
    for column in np.flatnonzero(reasons.all(axis=1) & (reasons >= SPARSE).any(axis=1)):
        why = REASONS[reasons[column].max()]
        yield Note("never_eligible", f"Never eligible: {why}.", ticker=tickers[column])
    reasons[np.isnan(panel.closes[schedule.rows].T)] = 0  # It is not listed yet.
    columns, changes = np.nonzero(np.diff(reasons, prepend=0, append=0))
    for column, first, end in zip(columns, changes, changes[1:], strict=False):
        if first < reasons.shape[1] and (reason := reasons[column, first]):
            why = f"Not eligible up to {panel.date(schedule.rows[end - 1])}: {REASONS[reason]}."
            yield Note("excluded", why, panel.date(schedule.rows[first]), tickers[column])


def digest(notes: Sequence[Note]) -> list[str]:
    """A sentence or so for each kind of note that could change a reader's mind."""
    lines = [note.message for note in notes if note.kind in ("reading", "calendar", "survivorship")]
    groups: dict[tuple[str, str | None], list[Note]] = {}
    for note in notes:
        groups.setdefault((note.kind, note.strategy), []).append(note)
    for (kind, strategy), same in groups.items():
        count, values = len(same), np.array([note.value or 0.0 for note in same])
        largest = same[int(np.abs(values).argmax())]
        example = " on ".join(part for part in (largest.ticker, largest.date) if part)
        commonest = Counter(note.message.split(";")[0].rstrip(".") for note in same).most_common(1)
        sentence = {
            "dropped_row": f"Rows dropped as not trading days: {count}, the first on {example}.",
            "member_without_prices": f"Members without prices: {count}, such as {example}. "
            "The results have survivorship bias to that extent.",
            "market_move": f"Moves above +100% left out of the market's mean: {count}.",
            "never_eligible": f"Stocks with prices that are never eligible: {count}, such as "
            f"{example} ({largest.message.partition(': ')[2].rstrip('.')}).",
            "in_cash": f"trade days in cash for want of stocks: {count}.",
            "fallback": f"fallbacks: {count}. Most often: {commonest[0][0]}.",
            "delisted": f"holdings delisted: {count}, weighing {values.sum():.0%} in all.",
            "resumed": f"delisted holdings whose prices resume: {count}; "
            f"the run left out {values.sum():+.2%} of equity.",
            "suspect_move": f"suspect moves in stocks held: {count}, which changed final equity by "
            f"about {np.prod(1 + values) - 1:+.1%}. The largest is {example}; see portclust check.",
        }.get(kind)
        if sentence:
            lines.append(f"{strategy}: {sentence}" if strategy else sentence)
    return lines
