"""What was tested, in a line."""

from portclust.market.calendar import EXCHANGE_DAYS
from portclust.settings.models import is_model
from portclust.trading.runs import Run


def description(run: Run) -> str:
    """The universe, the dates and the costs, and whatever is unusual about the calendar."""
    panel, costs = run.panel, run.terms.costs
    tranches, turns = run.decided.strategy.tranches, run.decided.schedule.turns
    days, skipped = len(turns), len(turns.keys() - {row for row, _ in run.decided.choices})
    bps = "-".join(dict.fromkeys(f"{1e4 * x:g}" for x in (costs.spread.min(), costs.spread.max())))
    weights = run.decided.strategy.weights
    count, noun = (len(weights), "holding") if is_model(weights) else (len(panel.tickers), "stock")
    parts = [
        f"{count:,} {noun}{'s' * (count > 1)}{f' in {panel.currency}' if panel.currency else ''}",
        f"{run.dates[1]:%Y-%m-%d} to {panel.date(-1)}",
        f"{days:,} trade day{'s' if days > 1 else ''}"
        f"{f' in {tranches} tranches' if tranches > 1 else ''}"
        f"{f' ({skipped:,} skipped)' if skipped else ''}",
    ]
    if panel.periods_per_year != EXCHANGE_DAYS.periods_per_year:
        parts.append(f"{panel.periods_per_year:g} prices a year ({panel.frequency.name})")
    if panel.return_days > 1:
        parts.append(f"risk from {panel.return_days}-day returns")
    impact = f" and market impact on {run.terms.capital:,.0f}" if costs.impact else ""
    return ", ".join([*parts, f"costs of {bps} bps{impact}"])
