"""How figures are headed and written, in the terminal and on pages alike."""

import datetime as dt
from typing import Any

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
EVIDENCE = {
    "measure": ("Measure", ""),
    "difference": ("Difference", "+.3f"),
    "low": ("95% from", "+.3f"),
    "high": ("to", "+.3f"),
    "p_value": ("p", ".3f"),
}


def cell(value: Any, form: str = "") -> str:
    if value is None or value != value:
        return "-"
    if isinstance(value, dt.date):
        return f"{value:%Y-%m-%d}"
    return str(value) if isinstance(value, str) or not form else format(value, form)


def summary_formats(summary: Any) -> dict[str, tuple[str, str]]:
    """Fallbacks get a column only if there were any."""
    return SUMMARY | ({"fallbacks": ("Fallbacks", ".0f")} if summary["fallbacks"].any() else {})


def p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
