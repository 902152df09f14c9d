"""Each limit of a strategy, and the worst that the whole account really reached.

Limits bind the target weights of one tranche on its trade day. The account then drifts with prices,
and may not have been filled. This measures its positions at every close.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from portclust._util.arrays import Floats, Ints
from portclust._util.text import listed
from portclust.decision.bounds import Bounds, WeightLimits
from portclust.decision.compliance import LimitUse, limit_uses, worst_of
from portclust.decision.groups import clusters_by_stock
from portclust.results.benchmarks import with_benchmark
from portclust.results.performance import overlapping
from portclust.trading.runs import Run

COLUMNS = ["strategy", "setting", "by", "group", "limit", "worst", "date", "breached"]
BLOCK = 512  # rows of positions that are in memory at once
IN_CASH = 0.01  # With a smaller share of equity meant for stocks, their weights mean nothing.


def limits_table(runs: Iterable[Run]) -> pd.DataFrame:
    """A row for each limit of each run's strategy. It leaves out caps on groups never held."""
    rows = [
        (run.name, *use[:5], run.dates[use.row], use.breached)
        for run in runs
        for use in (*_of_positions(run), *_of_account(run))
        if np.isfinite(use.worst) and (use.worst or use.is_floor or not use.by)
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def on_limits(table: pd.DataFrame, name: str) -> Iterator[str]:
    """The caveat for a strategy that passed a limit, with the worst case of each setting."""
    breached = table[(table["strategy"] == name) & table["breached"].astype(bool)]
    if breached.empty:
        return
    excess = (breached["worst"] - breached["limit"]).abs()
    phrases = []
    for row in excess.groupby([breached["setting"], breached["by"]], sort=False).idxmax():
        _, setting, by, group, limit, worst, date, _ = breached.loc[row]
        form = "{:.3g} x ADV" if setting == "max_volume_days" else "{:.1%}"
        subject = LimitUse(setting, by, group, limit, worst, 0).subject
        verb = "reached" if worst > limit else "fell to"
        phrases.append(
            f"{subject} {verb} {form.format(worst)} on {date:%Y-%m-%d} "
            f"({setting} {form.format(limit)})"
        )
    yield f"Limits bind only the targets, and the holdings breached them: {listed(phrases)}."


def _of_positions(run: Run) -> list[LimitUse]:
    """The limits on stocks, groups and shorts. Their rows are the equity's."""
    strategy = run.decided.strategy
    bounds, days = WeightLimits.of(strategy).bounds(run.panel), strategy.max_volume_days
    if not (bounds.any_set or days):
        return []
    # Weights are shares of the money in stocks, and of any that is still waiting to buy them.
    waiting, stocks = run.unfilled, run.traded_stocks
    invested = run.fills.invested + waiting.clip(0) * run.fills.equity
    (rows,) = np.nonzero((run.exposure + waiting > IN_CASH) & (run.fills.invested > 0))
    blocks = []
    for start in range(0, len(rows), BLOCK):
        own = rows[start : start + BLOCK]
        values, clusters = run.positions(own, stocks), _clusters(run, bounds, own)
        uses = list(limit_uses(bounds, stocks, values / invested[own, None], clusters))
        if days:
            uses.append(_days_of_volume(run, own, stocks, values, days))
        blocks.append([use._replace(row=own[use.row]) for use in uses])
    return [max(same, key=lambda use: use.excess) for same in zip(*blocks, strict=True)]


def _clusters(run: Run, bounds: Bounds, rows: Ints) -> Ints | None:
    """Rows by all the panel's stocks: their clusters on the latest trade day of any tranche."""
    if not bounds.on_clusters:
        return None
    choices, count = list(run.decided.choices.values()), len(run.panel.tickers)
    latest = np.searchsorted([each.row for each in choices], rows + run.fills.first, "right") - 1
    used, place = np.unique(latest, return_inverse=True)
    labels = [clusters_by_stock(count, choices[k].pool, choices[k].labels) for k in used]
    return np.array(labels)[place]


def _days_of_volume(run: Run, rows: Ints, stocks: Ints, values: Floats, limit: float) -> LimitUse:
    """The largest position, in days of the ADV that a decision on its row would read."""
    adv = np.array([run.decided.view(run.fills.first + row).adv(stocks) for row in rows])
    days = np.divide(np.abs(values), adv, out=np.zeros(adv.shape), where=adv > 0)
    ticker = run.panel.tickers[stocks[days.max(axis=0).argmax()]]
    return worst_of("max_volume_days", "ticker", ticker, limit, days.max(axis=1))


def _of_account(run: Run) -> Iterator[LimitUse]:
    strategy = run.decided.strategy
    if strategy.max_turnover:
        yield worst_of("max_turnover", "", "", strategy.max_turnover, _turnover(run))
    if strategy.max_tracking_error:
        yield worst_of("max_tracking_error", "", "", strategy.max_tracking_error, _tracking(run))
    if strategy.volatility_target and strategy.max_leverage > 1:
        yield worst_of("max_leverage", "", "", strategy.max_leverage, run.exposure)


def _turnover(run: Run) -> Floats:
    """On each row, the purchases that sales paid for, as a share of the money in stocks.

    The rest of a day's trades is a change of exposure or a flow, which the limit does not count.
    """
    fills, count = run.fills, len(run.days)
    bought = np.bincount(fills.rows, fills.values.clip(0), count)
    sold = np.bincount(fills.rows, -fills.values.clip(max=0), count)
    invested = np.maximum(fills.invested, fills.invested - bought + sold)
    return np.divide(np.minimum(bought, sold), invested, out=np.zeros(count), where=invested > 0)


def _tracking(run: Run) -> Floats:
    """The realised tracking error of the year up to each row, or of a shorter run as a whole."""
    found, spans = np.full(len(run.days), -np.inf), with_benchmark(run)
    if spans and len(spans.ends) > spans.return_days:
        days, per_year = spans.return_days, spans.periods_per_year
        active = pd.Series(overlapping(spans.of(run)[0], days) - overlapping(spans.returns, days))
        errors = active.rolling(min(max(round(per_year), 2), len(active))).std()
        found[spans.ends[days - 1 :]] = (errors * (per_year / days) ** 0.5).fillna(-np.inf)
    return found
