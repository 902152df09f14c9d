"""What a backtest shows in plain sentences, wins and losses alike."""

from collections.abc import Iterable, Iterator
from enum import Enum, auto
from typing import NamedTuple

import pandas as pd

from portclust._util.formatting import p_text
from portclust.results.bootstrap import LEVEL
from portclust.trading.runs import Role

WORDS = {
    "pick_correlation": "pick correlation",
    "volatility": "volatility",
    "sharpe": "Sharpe ratio",
}
FORMS = {"pick_correlation": ".3f", "volatility": ".1%", "sharpe": ".2f"}
RISKS = {"volatility": "volatility", "max_drawdown": "the worst drawdown"}
SAME_PICKS = "the very same picks, as happens when there are no more stocks than clusters"
IDLE_GATE = "The gate never changed the exposure."
BLEND = "blend"


class Outcome(Enum):
    UNKNOWN = auto()
    """There is too little data."""
    UNCLEAR = auto()
    LUCK = auto()
    """Reliable on the trade day chosen, but not between the blends of trade days."""
    LOWER = auto()
    HIGHER = auto()


class Case(NamedTuple):
    """The strategy under test, which comes first, and all that it was set against."""

    roles: dict[str, Role]
    figures: pd.DataFrame
    evidence: pd.DataFrame
    blend_evidence: pd.DataFrame
    offsets: pd.DataFrame

    @property
    def name(self) -> str:
        return next(iter(self.roles))

    def others(self, *roles: Role) -> list[str]:
        return [name for name, role in list(self.roles.items())[1:] if not roles or role in roles]

    def same_as(self, other: str) -> bool:
        ours, theirs = self.figures.loc[[self.name, other], "final_equity"]
        return bool(ours == theirs > 0)

    def outcome(self, other: str, measure: str) -> Outcome:
        own, blend = (_test(t, other, measure) for t in (self.evidence, self.blend_evidence))
        if own is None or pd.isna(own["p_value"]):
            return Outcome.UNKNOWN
        if own["p_value"] > LEVEL:
            return Outcome.UNCLEAR
        if (
            blend is None
            or not blend["p_value"] <= LEVEL
            or blend["difference"] * own["difference"] < 0
        ):
            return Outcome.LUCK
        return Outcome.LOWER if own["difference"] < 0 else Outcome.HIGHER

    def sharpes(self, name: str) -> pd.Series:
        """On each trade day that was tried."""
        own = self.offsets[(self.offsets["strategy"] == name) & (self.offsets["offset"] != BLEND)]
        return own["sharpe"].dropna().reset_index(drop=True)

    def days_ahead(self, other: str) -> tuple[int, int]:
        """On how many of how many trade days its Sharpe ratio is the higher."""
        ours, theirs = self.sharpes(self.name), self.sharpes(other)
        leads = (ours - (theirs if len(theirs) else self.figures.at[other, "sharpe"])).dropna()
        return int((leads > 0).sum()), len(leads)


def findings(case: Case) -> list[str]:
    name, ours, lines = case.name, case.figures.loc[case.name], []
    for other in case.others():
        theirs, role = case.figures.loc[other], case.roles[other]
        growth = f"{ours['cagr']:.1%} a year against {theirs['cagr']:.1%}"
        tests = "; ".join(_tests(case, other)) or "too little data to compare more"
        if role is Role.LINKAGE and case.same_as(other):
            lines.append(f"{name} against {other} linkage: {SAME_PICKS}.")
        elif role is Role.LINKAGE:
            lines.append(f"{name} against {other} linkage: {tests}.{_flips(case, other)}")
        elif role is Role.UNGATED and case.same_as(other):
            lines.append(IDLE_GATE)
        elif role is Role.UNGATED:
            change = by_return(ours, theirs, "cost", "did not change the", "added")
            risks = ", and ".join(
                f"{word} from {theirs[figure]:.1%} to {ours[figure]:.1%}"
                for figure, word in RISKS.items()
                if pd.notna(ours[figure])
            )
            lines.append(f"The gate {change} return ({growth} without it). It took {risks}.")
        elif role is Role.CONSTANT:
            lines.append(
                f"The gate against a constant exposure of {theirs['exposure']:.0%}, its own "
                f"average in hindsight: {growth}; {tests}."
            )
        else:
            outcome = by_return(ours, theirs, "lost to", "tied with", "beat")
            lines.append(
                f"{name} {outcome} {other} on return ({growth}); {tests}.{_flips(case, other)}"
            )
    return lines


def in_words(names: Iterable[str], last_word: str = "and") -> str:
    """a, b and c"""
    *others, last = names
    return f"{', '.join(others)} {last_word} {last}" if others else last


def by_return(ours: pd.Series, theirs: pd.Series, less: str, same: str, more: str) -> str:
    lead = ours["cagr"] - theirs["cagr"]
    return same if abs(lead) < 1e-9 else less if lead < 0 else more


def _test(evidence: pd.DataFrame, other: str, measure: str) -> pd.Series | None:
    rows = evidence[(evidence["against"] == other) & (evidence["measure"] == measure)]
    return rows.iloc[0] if len(rows) else None


def _tests(case: Case, other: str) -> Iterator[str]:
    ours, theirs = case.figures.loc[case.name], case.figures.loc[other]
    for measure, word in WORDS.items():
        test = _test(case.evidence, other, measure)
        if test is None or pd.isna(ours[measure]) or pd.isna(theirs[measure]):
            continue
        form, p, outcome = FORMS[measure], test["p_value"], case.outcome(other, measure)
        pair = f"{ours[measure]:{form}} against {theirs[measure]:{form}}"
        side = "lower" if test["difference"] < 0 else "higher"
        if outcome is Outcome.UNKNOWN:
            yield f"too little data to compare {word} ({pair})"
        elif outcome is Outcome.UNCLEAR:
            yield f"no reliable difference in {word} ({pair}, {p_text(p)})"
        elif outcome is Outcome.LUCK:
            yield (
                f"{side} {word} on this trade day ({pair}, {p_text(p)}) but not between the "
                "blends, so the trade day decides it"
            )
        else:
            yield f"reliably {side} {word} ({pair}, {p_text(p)})"


def _flips(case: Case, other: str) -> str:
    ahead, days = case.days_ahead(other)
    if not 0 < ahead < days:
        return ""
    return f" The trade day decides whose Sharpe ratio is higher: it leads on {ahead} of {days}."
