"""A few plain sentences on what a backtest shows, wins and losses alike."""

from collections.abc import Iterator

import pandas as pd

from portclust._util.formatting import p_text
from portclust.clustering.trees import METHODS
from portclust.results.bootstrap import LEVEL
from portclust.results.evidence import CONSTANT_EXPOSURE

WORDS = {
    "pick_correlation": "pick correlation",
    "volatility": "volatility",
    "sharpe": "Sharpe ratio",
}
FORMS = {"pick_correlation": ".3f", "volatility": ".1%", "sharpe": ".2f"}


def findings(figures: pd.DataFrame, evidence: pd.DataFrame) -> list[str]:
    """`figures` has a row for the strategy under test, then one for each run set against it."""
    name, *others = figures.index
    ours, lines = figures.loc[name], []

    def against(other: str) -> str:
        return "; ".join(
            _verdicts(ours, figures.loc[other], evidence[evidence["against"] == other])
        )

    for other in others:
        theirs = figures.loc[other]
        growth = f"{ours['cagr']:.1%} a year against {theirs['cagr']:.1%}"
        if other in METHODS:
            lines.append(f"{name} against {other} linkage: {against(other)}.")
        elif other == f"{name}-ungated":
            change = _by_return(ours, theirs, "cost", "did not change the", "added")
            lines.append(
                f"The gate {change} return ({growth} without it). It took volatility from "
                f"{theirs['volatility']:.1%} to {ours['volatility']:.1%}, and the worst drawdown "
                f"from {theirs['max_drawdown']:.1%} to {ours['max_drawdown']:.1%}."
            )
        elif other == CONSTANT_EXPOSURE:
            lines.append(
                f"The gate against a constant exposure of {theirs['exposure']:.0%}, its own "
                f"average in hindsight: {growth}; {against(other)}."
            )
        else:
            outcome = _by_return(ours, theirs, "lost to", "tied with", "beat")
            lines.append(f"{name} {outcome} {other} on return ({growth}); {against(other)}.")
    return lines


def _by_return(ours: pd.Series, theirs: pd.Series, less: str, same: str, more: str) -> str:
    lead = ours["cagr"] - theirs["cagr"]
    return same if abs(lead) < 1e-9 else less if lead < 0 else more


def _verdicts(ours: pd.Series, theirs: pd.Series, tests: pd.DataFrame) -> Iterator[str]:
    p_values = dict(zip(tests["measure"], tests["p_value"], strict=True))
    for measure, word in WORDS.items():
        if measure not in p_values or pd.isna(ours[measure]) or pd.isna(theirs[measure]):
            continue
        form, p = FORMS[measure], p_values[measure]
        pair = f"{ours[measure]:{form}} against {theirs[measure]:{form}}"
        if pd.isna(p):
            yield f"too little data to compare {word} ({pair})"
        elif p > LEVEL:
            yield f"no reliable difference in {word} ({pair}, p = {p:.2f})"
        else:
            side = "lower" if ours[measure] < theirs[measure] else "higher"
            yield f"reliably {side} {word} ({pair}, {p_text(p)})"
