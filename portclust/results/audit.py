"""What a reader should know before trusting a run: exits, halts and doubtful prices."""

from collections.abc import Iterator, Sequence

import numpy as np

from portclust._util.arrays import Floats
from portclust._util.text import listed
from portclust.decision.bounds import WeightLimits
from portclust.decision.compliance import on_unlabelled
from portclust.decision.needs import tables_used
from portclust.decision.pipeline import rebalance_of
from portclust.decision.schedule import late_period_ends
from portclust.market.eligibility import ELIGIBLE, REASONS, SPARSE
from portclust.market.notes import Note
from portclust.results.figures import exit_weights
from portclust.results.unfilled import off_target_notes
from portclust.trading.records import AFTER_HALT, DELISTED
from portclust.trading.runs import Run

LARGE_ORDER = 0.1  # of ADV, the average daily traded value


def run_notes(run: Run) -> list[Note]:
    """A run's fallbacks, exits, suspect moves, large and unfilled orders, and ruin."""
    notes = [note for choice in run.decided.choices.values() for note in choice.notes]
    for find in (_late_period_ends, _exits, suspect_notes, _size, _ruin, off_target_notes):
        notes += find(run)
    return [note._replace(strategy=run.name) for note in notes]


def _late_period_ends(run: Run) -> Iterator[Note]:
    strategy = run.decided.strategy
    if len(rows := late_period_ends(run.panel, strategy, run.fills.first + 1)):
        yield Note(
            "setting",
            f"With {strategy.rebalance}, a rebalance fell in the next month after a holiday, on "
            f"{listed([run.panel.date(row) for row in rows], 3)}. To trade on the last session, "
            "name the exchange: --exchange XNYS for US stocks.",
        )


def suspect_notes(run: Run) -> Iterator[Note]:
    """Each suspect move in a stock that was held, with the return that it gave the portfolio."""
    panel, suspects = run.panel, run.panel.suspects
    suspects = suspects[suspects["row"] > run.fills.first + 1]
    if not len(suspects):
        return
    eves = run.weights(suspects["row"] - 1 - run.fills.first)
    for move, weights in zip(suspects, eves, strict=True):
        if weights[move.column]:
            effect = move.move * weights[move.column]
            why = (
                f"A suspect move of {move.move:+.0%} ({move.kind}) changed equity by {effect:+.2%}."
            )
            yield Note("suspect_move", why, panel.date(move.row), move.ticker, value=effect)


def universe_notes(runs: Sequence[Run]) -> Iterator[Note]:
    """Who was not eligible for the first run, when and why, and what the side tables cover."""
    plan, panel = runs[0].decided, runs[0].panel
    rows = np.array([row for row, tranche in plan.choices if tranche == 0])
    reasons = np.array([view.exclusions() for view in plan.views(rows.tolist())]).T
    yield from _coverage(runs, rows, reasons == ELIGIBLE)
    if not rebalance_of(plan.strategy).scanner.screen.needs_eligibility:
        return
    tickers = panel.tickers.tolist()
    for column in np.flatnonzero(reasons.all(axis=1) & (reasons >= SPARSE).any(axis=1)):
        why = REASONS[reasons[column].max()]
        yield Note("never_eligible", f"Never eligible: {why}.", ticker=tickers[column], cause=why)
    reasons[np.isnan(panel.closes[rows].T)] = ELIGIBLE  # It is not listed yet.
    columns, changes = np.nonzero(np.diff(reasons, prepend=0, append=0))
    for column, first, end in zip(columns, changes, changes[1:], strict=False):
        if first < reasons.shape[1] and (reason := reasons[column, first]):
            why = f"Not eligible up to {panel.date(rows[end - 1])}: {REASONS[reason]}."
            yield Note("excluded", why, panel.date(rows[first]), tickers[column])


def setting_notes(run: Run) -> Iterator[Note]:
    """Settings that have no effect, or that leave something out."""
    strategy, lines = run.decided.strategy, []
    if strategy.max_leverage > 1 and not strategy.volatility_target:
        lines.append("max_leverage has no effect without a volatility_target.")
    if strategy.expected_returns and strategy.weights not in ("mean_variance", "max_sharpe"):
        lines.append("expected_returns serves only mean_variance and max_sharpe.")
    if run.exposure.max() > 1.05 and not run.terms.cash_rates.any():
        lines.append("Borrowed cash paid financing_bps alone, as cash_rate is 0. Give a cash_rate.")
    return (Note("setting", line, strategy=run.name) for line in lines)


def _exits(run: Run) -> Iterator[Note]:
    """Delisted holdings with their weights, what they missed if prices resume, and late orders."""
    panel, orders = run.panel, run.fills.orders
    for k, weight in zip(*exit_weights(run), strict=True):
        row, stock, price = orders[k].row, orders[k].stock, orders[k].price
        where, last = (panel.date(row), panel.tickers[stock]), panel.closes[row, stock]
        why = f"Held at {weight:.1%} and paid {price / last:.0%} of its last price."
        yield Note("delisted", why, *where, value=weight)
        if (later := panel.priced[row:, stock]).any():
            back = row + int(later.argmax())
            missed = weight * (panel.closes[back, stock] - price) / last
            why = f"Priced again on {panel.date(back)}; the run left out {missed:+.2%} of equity."
            yield Note("resumed", why, *where, value=missed)
    for order in orders[orders["reason"] == AFTER_HALT]:
        why = "Its order waited for a price, and was filled on this day."
        yield Note("halted", why, panel.date(order.row), panel.tickers[order.stock])


def participation(run: Run) -> Floats:
    """Each fill's share of its stock's ADV (average daily traded value)."""
    assert run.panel.liquidity
    orders = run.fills.orders
    adv = run.panel.liquidity.adv[orders["row"] - 1, orders["stock"]]
    traded = np.abs(run.fills.values) * (orders["reason"] < DELISTED)
    return np.divide(traded, adv, out=np.zeros(len(orders)), where=adv > 0)


def _size(run: Run) -> Iterator[Note]:
    if run.panel.liquidity is None or not len(run.fills.orders):
        return
    shares, traded = participation(run), np.abs(run.fills.values)
    if (large := traded[shares > LARGE_ORDER * (1 + 1e-9)].sum() / traded.sum()) > 0.01:
        why = (
            f"{large:.0%} of the value traded is in fills above {LARGE_ORDER:.0%} of average "
            f"daily volume, and the largest is {shares.max():.0%} of it. See max_participation."
        )
        yield Note("size", why, value=large)


def _ruin(run: Run) -> Iterator[Note]:
    if row := run.fills.ruined:
        debt = run.fills.daily["written_off"].sum()
        owing = f", owing {debt:,.0f} more" if debt >= 1 else ""
        day = run.panel.date(row)
        yield Note("ruin", f"equity reached zero on {day}{owing}, and the run ends there.", day)
    if run.exhausted:
        day, taken = f"{run.exhausted:%Y-%m-%d}", -run.flows[run.dates <= run.exhausted].clip(max=0)
        why = (
            f"withdrawals exhausted the account on {day}, after {taken.sum():,.0f} in all. While "
            "it is empty, the figures of return and risk follow the strategy without flows."
        )
        yield Note("exhausted", why, day)


def _coverage(runs: Sequence[Run], rows: np.ndarray, eligible: np.ndarray) -> Iterator[Note]:
    """`eligible` is stocks by `rows`."""
    plan, panel = runs[0].decided, runs[0].panel
    ever, stocks = eligible.any(axis=1), np.arange(len(panel.tickers))
    read = {name for run in runs for name in tables_used(panel, run.decided.strategy)}
    for name in panel.data:
        known = np.array([~np.isnan(plan.view(row).values(name, stocks)) for row in rows]).T
        shares = (known & eligible).sum(axis=0) / eligible.sum(axis=0).clip(1)
        since = np.datetime64(int(panel.data[name].days[0]), "D")
        if name not in read:
            yield Note("setting", f"The data '{name}' has no effect. No strategy reads it.")
            continue
        yield Note(
            "coverage",
            f"The data '{name}' is known from {since}, and covers {shares.mean():.0%} of the "
            f"eligible stocks on average ({shares.min():.0%} at least).",
            value=float(shares.mean()),
        )
    limited = [name for run in runs for name in WeightLimits.of(run.decided.strategy).by_grouping]
    for name in dict.fromkeys(["sector", *limited]):
        kind = "coverage" if name in limited else "unlabelled"  # Only a limit changes the result.
        yield from (Note(kind, line) for line in on_unlabelled(panel, [name], np.flatnonzero(ever)))
