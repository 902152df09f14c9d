"""Every test of a backtest in plain sentences, wins and losses alike."""

from collections.abc import Iterator, Mapping

import numpy as np

from portclust._util.formatting import p_text
from portclust.results.scorecard import Outcome, Scorecard
from portclust.trading.runs import Role

WORDS = {
    "pick_correlation": "pick correlation",
    "volatility": "volatility",
    "sharpe": "Sharpe ratio",
}
FORMS = {"pick_correlation": ".3f", "volatility": ".1%", "sharpe": ".2f"}
RISKS = {"volatility": "volatility", "max_drawdown": "the worst drawdown"}
SAME_PICKS = "the very same picks, as can happen among few stocks"
IDLE_GATE = "The regime gate never changed the share held in stocks."


def findings(card: Scorecard) -> list[str]:
    """A sentence or two for each strategy that the first is compared with."""
    name, ours, lines = card.name, card.of(card.name), []
    for other in card.others():
        theirs, role = card.of(other), card.roles[other]
        growth = f"{ours['cagr']:.1%} a year against {theirs['cagr']:.1%}"
        tests = "; ".join(_tests(card, other)) or "too little data to compare more"
        if role is Role.LINKAGE and card.same_as(other):
            lines.append(f"{name} against {other} linkage: {SAME_PICKS}.")
        elif role is Role.LINKAGE:
            lines.append(f"{name} against {other} linkage: {tests}.{_flips(card, other)}")
        elif role is Role.UNGATED and card.same_as(other):
            lines.append(IDLE_GATE)
        elif role is Role.UNGATED:
            change = _by_return(ours, theirs, "cost", "did not change the", "added")
            risks = ", and ".join(
                f"{word} from {theirs[figure]:.1%} to {ours[figure]:.1%}"
                for figure, word in RISKS.items()
                if not np.isnan(ours[figure])
            )
            lines.append(f"The regime gate {change} return ({growth} without it). It took {risks}.")
        elif role is Role.CONSTANT:
            lines.append(
                f"The regime gate against a constant exposure of {theirs['exposure']:.0%}, its own "
                f"average in hindsight: {growth}; {tests}."
            )
        else:
            outcome = _by_return(ours, theirs, "lost to", "tied with", "beat")
            lines.append(
                f"{name} {outcome} {other} on return ({growth}); {tests}.{_flips(card, other)}"
            )
    return lines


def _by_return(
    ours: Mapping[str, float], theirs: Mapping[str, float], less: str, same: str, more: str
) -> str:
    lead = ours["cagr"] - theirs["cagr"]
    return same if abs(lead) < 1e-9 else less if lead < 0 else more


def _tests(card: Scorecard, other: str) -> Iterator[str]:
    ours, theirs = card.of(card.name), card.of(other)
    for measure, word in WORDS.items():
        test = card.test(other, measure)
        if test is None or np.isnan(ours[measure] + theirs[measure]):
            continue
        form, p, outcome = FORMS[measure], test.p_value, card.outcome(other, measure)
        pair = f"{ours[measure]:{form}} against {theirs[measure]:{form}}"
        side = "lower" if test.difference < 0 else "higher"
        if outcome is Outcome.UNKNOWN:
            yield f"too little data to compare the {word} ({pair})"
        elif outcome is Outcome.UNCLEAR:
            yield f"no reliable difference in {word} ({pair}, {p_text(p)})"
        elif outcome is Outcome.LUCK:
            yield (
                f"{side} {word} on this trade day ({pair}, {p_text(p)}) but not between the "
                "blends, so the trade day decides it"
            )
        else:
            yield f"reliably {side} {word} ({pair}, {p_text(p)})"


def _flips(card: Scorecard, other: str) -> str:
    ahead, days = card.days_ahead(other)
    if not 0 < ahead < days:
        return ""
    return f" The trade day decides whose Sharpe ratio is higher: it leads on {ahead} of {days}."
