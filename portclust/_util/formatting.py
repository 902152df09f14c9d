"""How figures are headed and written, in the terminal and on pages alike."""

import datetime as dt
from typing import Any

P_VALUE = "p"  # a format of its own, since a p-value is never 0
# For each column: its heading and its format.
SUMMARY = {
    "cagr": ("CAGR", ".1%"),
    "volatility": ("Vol", ".1%"),
    "sharpe": ("Sharpe", ".2f"),
    "max_drawdown": ("Max DD", ".1%"),
    "turnover": ("Turn", ".2f"),
    "exposure": ("Expo", ".0%"),
    "pick_correlation": ("Corr", ".2f"),
    "final_equity": ("Final", ",.0f"),
}
LEGEND = (
    "Vol: volatility. Max DD: worst drawdown. Turn: one-way turnover a year. Expo: mean exposure. "
    "Corr: mean correlation of the picks over the following quarter."
)
RANGE_LEGEND = "Other days: the Sharpe ratio's range as the trade day moves."
DOWNSIDE = {
    "sortino": ("Sortino", ".2f"),
    "calmar": ("Calmar", ".2f"),
    "cvar": ("CVaR 95%", ".2%"),
    "under_water": ("Days under water", ",.0f"),
}
RELATIVE = {
    "tracking_error": ("Tracking error", ".1%"),
    "information_ratio": ("Info ratio", ".2f"),
    "beta": ("Beta", ".2f"),
    "alpha": ("Alpha", "+.1%"),
    "up_capture": ("Up", ".0%"),
    "down_capture": ("Down", ".0%"),
    "relative_drawdown": ("Relative DD", ".1%"),
}
COSTS = {
    kind: (kind.capitalize(), ".2%")
    for kind in ("spread", "impact", "commission", "borrowing", "financing", "fee")
}
LOADINGS = {"factor": ("Factor", ""), "loading": ("Loading", "+.3f"), "t_value": ("t", "+.1f")}
CAPACITY = {
    "cagr": SUMMARY["cagr"],
    "sharpe": SUMMARY["sharpe"],
    "costs": ("Costs a year", ".2%"),
    "exposure": SUMMARY["exposure"],
}
ORDERS = {
    "action": ("Action", ""),
    "shares": ("Shares", "+,.10g"),
    "price": ("Price", ",.6g"),
    "value": ("Value", "+,.2f"),
    "held": ("Held", ",.10g"),
    "target": ("Then", ",.10g"),
    "cost": ("Cost", ",.2f"),
    "participation": ("Of volume", ".2%"),
    "reason": ("Why", ""),
}
EVIDENCE = {
    "measure": ("Measure", ""),
    "difference": ("Difference", "+.3f"),
    "low": ("95% from", "+.3f"),
    "high": ("to", "+.3f"),
    "p_value": ("p", P_VALUE),
}


def cell(value: Any, form: str = "") -> str:
    if value is None or value != value:
        return "-"
    if isinstance(value, dt.date):
        return f"{value:%Y-%m-%d}"
    if form == P_VALUE:
        return "<0.001" if value < 0.001 else f"{value:.3f}"
    return str(value) if isinstance(value, str) or not form else format(value, form)


def summary_formats(summary: Any) -> dict[str, tuple[str, str]]:
    """Fallbacks get a column only if there were any."""
    return SUMMARY | ({"fallbacks": ("Fallbacks", ".0f")} if summary["fallbacks"].any() else {})


def with_ranges(summary: Any, offsets: Any) -> tuple[Any, dict[str, tuple[str, str]]]:
    """The summary and its formats, with each Sharpe ratio's range over the trade days beside it."""
    formats = summary_formats(summary)
    days = offsets[offsets["offset"] != "blend"].groupby("strategy")["sharpe"]
    if not (days.count() > 1).any():
        return summary, formats
    ranges = {name: f"{own.min():.2f} to {own.max():.2f}" for name, own in days if own.count() > 1}
    columns = list(formats.items())
    columns.insert(list(formats).index("sharpe") + 1, ("range", ("Other days", "")))
    return summary.assign(range=summary.index.map(ranges)), dict(columns)


def p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def amount(value: float) -> str:
    """1,500 as it is, and 2,500,000 as 2.5M."""
    for unit, letter in ((1e12, "T"), (1e9, "B"), (1e6, "M")):
        if value >= unit:
            return f"{value / unit:,.7g}{letter}"
    return f"{value:,.8g}"
