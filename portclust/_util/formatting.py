"""How figures are headed and written, in the terminal and on pages alike."""

import datetime as dt
from collections.abc import Collection
from typing import Any

P_VALUE = "p"  # a format of its own, since a p-value is never 0
# For each column: its heading and its format.
SUMMARY = {
    "cagr": ("Return a year", ".1%"),
    "volatility": ("Volatility", ".1%"),
    "sharpe": ("Sharpe ratio", ".2f"),
    "max_drawdown": ("Worst fall", ".1%"),
    "turnover": ("Turnover", ".0%"),
    "exposure": ("Invested", ".0%"),
    "pick_correlation": ("Pick correlation", ".2f"),
    "final_equity": ("Final value", ",.0f"),
}
IRR = {"irr": ("Money-weighted return", ".1%")}
UNFILLED = {"unfilled": ("Left unfilled", ".0%")}
# What the headings mean, where they do not say it themselves.
MEANINGS = {
    "volatility": "Volatility: how much returns vary in a year.",
    "sharpe": "Sharpe ratio: the return above cash, for each unit of volatility.",
    "max_drawdown": "Worst fall: the maximum drawdown from a peak.",
    "beta": "Beta: its move when the benchmark moves by 1. Tracking error: how far it strays from "
    "the benchmark in a year. Information ratio: its lead, for each unit of tracking error.",
    "irr": "Money-weighted return: the yearly return on the money as it was paid in (IRR).",
    "unfilled": "Left unfilled: the average share that orders which did not fill left in cash.",
    "range": "On other days: the Sharpe ratio's range as the trade day moves.",
    "turnover": "Turnover: the share of the account replaced in a year.",
    "exposure": "Invested: the average share in stocks.",
    "pick_correlation": "Pick correlation: how far the picks moved together in the next quarter.",
    "fallbacks": "Fallbacks: trade days on which a simpler rule stood in.",
}
DOWNSIDE = {
    "sortino": ("Sortino", ".2f"),
    "calmar": ("Calmar", ".2f"),
    "cvar": ("CVaR 95%", ".2%"),
    "under_water": ("Days under water", ",.0f"),
}
RELATIVE = {
    "tracking_error": ("Tracking error", ".1%"),
    "information_ratio": ("Information ratio", ".2f"),
    "beta": ("Beta", ".2f"),
    "alpha": ("Alpha", "+.1%"),
    "up_capture": ("Up capture", ".0%"),
    "down_capture": ("Down capture", ".0%"),
    "relative_drawdown": ("Worst relative fall", ".1%"),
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
CURRENCIES = {
    "weight": ("Weight", ".0%"),
    "return": ("Return added", "+z.1%"),
    "risk_share": ("Share of risk", "z.0%"),
}
SIGNALS = {
    "information_coefficient": ("Information coefficient", "+.3f"),
    "t_value": ("t", "+.1f"),
    "periods": ("Periods", ",.0f"),
    "ceiling": ("Most that is credible", ".2f"),
}
REVIEW = {
    "total_return": ("Time-weighted return", ".2%"),
    "cagr": ("The same a year", ".2%"),
    "irr": ("Money-weighted, a year", ".2%"),
    "final_equity": ("Final equity", ",.0f"),
}
ATTRIBUTION = {"return": ("Return", "+.2%"), "cause": ("What it is", "")}
EVIDENCE = {
    "measure": ("Measure", ""),
    "difference": ("Difference", "+.3f"),
    "low": ("95% from", "+.3f"),
    "high": ("to", "+.3f"),
    "p_value": ("p", P_VALUE),
}


def cell(value: Any, form: str = "") -> str:
    """A value as the text of a table's cell, in a format such as ".1%". A missing one is "-"."""
    if value is None or value != value:
        return "-"
    if isinstance(value, dt.date):
        return f"{value:%Y-%m-%d}"
    if form == P_VALUE:
        return "<0.001" if value < 0.001 else f"{value:.3f}"
    if isinstance(value, str) or not form:
        return str(value)
    text = format(value, form)
    return text if text.strip("-0.%") else format(abs(value), form)  # never -0.00


def legend_for(columns: Collection[str]) -> str:
    """A sentence for each of these columns whose heading needs one."""
    return " ".join(meaning for name, meaning in MEANINGS.items() if name in columns)


def summary_formats(summary: Any) -> dict[str, tuple[str, str]]:
    """Fallbacks get a column only if there were any."""
    return SUMMARY | ({"fallbacks": ("Fallbacks", ".0f")} if summary["fallbacks"].any() else {})


def with_ranges(summary: Any, offsets: Any) -> tuple[Any, dict[str, tuple[str, str]]]:
    """The summary and its formats, with each Sharpe ratio's range over the trade days beside it."""
    formats = summary_formats(summary)
    if offsets is None:
        return summary, formats
    days = offsets[offsets["offset"] != "blend"].groupby("strategy")["sharpe"]
    if not (days.count() > 1).any():
        return summary, formats
    ranges = {
        name: f"{own.min():z.2f} to {own.max():z.2f}" for name, own in days if own.count() > 1
    }
    columns = list(formats.items())
    columns.insert(list(formats).index("sharpe") + 1, ("range", ("On other days", "")))
    return summary.assign(range=summary.index.map(ranges)), dict(columns)


def p_text(p: float) -> str:
    """A p-value for a sentence, such as "p = 0.042" or "p < 0.001"."""
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def amount(value: float) -> str:
    """An amount of money in short: 1,500 as it is, and 2,500,000 as 2.5M."""
    for unit, letter in ((1e12, "T"), (1e9, "B"), (1e6, "M")):
        if abs(value) >= unit:
            return f"{value / unit:,.7g}{letter}"
    return f"{value:,.8g}"
