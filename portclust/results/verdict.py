"""The answer in a few plain sentences, and whatever undermines it."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from portclust.decision.bounds import NO_SECTOR
from portclust.market.notes import Note
from portclust.results.audit import compounded, digest
from portclust.results.findings import IDLE_GATE, SAME_PICKS, WORDS, Case, Outcome, in_words
from portclust.trading.runs import Role, Run

MOVED = 0.01  # suspects that changed final equity by more than this come before all else
SHORT_YEARS, CONCENTRATED, WIDE_RANGE = 10, 0.4, 0.1
PHRASES = {
    Outcome.LOWER: "{a}reliably lower {what}",
    Outcome.HIGHER: "{a}reliably higher {what}",
    Outcome.UNCLEAR: "no reliable difference in {what}",
    Outcome.LUCK: "a difference in {what} that the trade day decides",
    Outcome.UNKNOWN: "too little data to compare {what}",
}
UNDERMINING = (
    "survivorship", "member_without_prices", "unconfirmed", "in_cash", "fallback", "delisted",
    "size", "setting", "coverage",
)  # fmt: skip


def alarms(name: str, notes: Sequence[Note]) -> list[str]:
    """What has to be said first about one run's notes: suspect prices that moved it, and ruin."""
    lines = [f"{name}: {note.message}" for note in notes if note.kind == "ruin"]
    suspects = [note for note in notes if note.kind == "suspect_move"]
    if abs(effect := compounded(suspects)) > MOVED:
        worst = max(suspects, key=lambda note: abs(note.value or 0.0))
        lines.insert(
            0,
            f"Suspect prices changed the final equity of {name} by about {effect:+.1%}, most of "
            f"all {worst.ticker} on {worst.date}. Check them first: portclust check.",
        )
    return lines


def answer(case: Case, benchmark: str | None, factors: pd.DataFrame) -> Iterator[str]:
    name, ours = case.name, case.figures.loc[case.name]
    risk = f" at a volatility of {ours['volatility']:.1%}" if pd.notna(ours["volatility"]) else ""
    ratio = f" Its Sharpe ratio was {ours['sharpe']:.2f}." if pd.notna(ours["sharpe"]) else ""
    yield (
        f"{name} returned {ours['cagr']:.1%} a year{risk}, and fell by at most "
        f"{-ours['max_drawdown'] + 0:.0%}.{ratio}"
    )
    if ours["final_equity"] == 0:  # Nothing makes up for that.
        return
    if benchmark and pd.notna(ours["information_ratio"]):
        yield (
            f"Against {benchmark}, its information ratio was {ours['information_ratio']:.2f}, with "
            f"a beta of {ours['beta']:z.2f} and a tracking error of {ours['tracking_error']:.1%}."
        )
    own = factors[(factors["strategy"] == name) & (factors["factor"] == "alpha")].dropna()
    for alpha, t in own[["loading", "t_value"]].to_numpy():
        sure = "reliably different from zero" if abs(t) >= 1.96 else "no reliable alpha"
        yield f"Beyond the factors it earned {alpha:+.1%} a year (t = {t:.1f}): {sure}."
    for other in case.others(Role.OWN, Role.EQUAL, Role.RIVAL):
        theirs = case.figures.loc[other]
        yield f"Beside {other} ({theirs['cagr']:.1%} a year), it had {_differences(case, other)}."
    linkages: dict[str, list[str]] = {}
    for other in case.others(Role.LINKAGE):
        phrase = SAME_PICKS if case.same_as(other) else _differences(case, other, ["sharpe"])
        linkages.setdefault(phrase, []).append(other)
    for phrase, others in linkages.items():
        yield f"Beside {in_words(others)} linkage, it had {phrase}."
    for ungated in case.others(Role.UNGATED):
        yield IDLE_GATE if case.same_as(ungated) else _on_the_gate(case, ungated)


def caveats(case: Case, run: Run, notes: Sequence[Note], shares: pd.DataFrame) -> Iterator[str]:
    """`notes` are those of the data and of the strategy under test."""
    ratios = case.sharpes(case.name)
    if len(ratios) > 1 and np.ptp(ratios) >= WIDE_RANGE:
        remedy = " Tranches narrow that." if run.decided.strategy.tranches == 1 else ""
        yield (
            f"Luck: on other trade days its Sharpe ratio runs from {ratios.min():.2f} to "
            f"{ratios.max():.2f}.{remedy}"
        )
    if run.years < SHORT_YEARS:
        yield (
            f"A short span: over {run.years:.2g} years, a Sharpe ratio is known only to within "
            f"about {1.96 / run.years**0.5:.1f}."
        )
    yield from digest([note._replace(strategy=None) for note in notes if note.kind in UNDERMINING])
    sectors = shares[(shares["strategy"] == case.name) & (shares["by"] == "sector")]
    crowded = sectors[(sectors["weight"].round(2) > CONCENTRATED) & (sectors["group"] != NO_SECTOR)]
    if len(crowded):
        top = crowded.loc[crowded["weight"].idxmax()]
        day, share = f"{top['date']:%Y-%m-%d}", f"{top['weight']:.0%}"
        yield f"On {day}, {share} of its stocks' value was in one sector: {top['group']}."


def on_baselines(notes: Mapping[str, Sequence[Note]]) -> Iterator[str]:
    """Suspect prices, or ruin, in what a strategy is set against. `notes` are by baseline."""
    effects = {name: compounded(own) for name, own in notes.items()}
    if moved := [f"{name} by {e:+.1%}" for name, e in effects.items() if abs(e) > MOVED]:
        yield f"Suspect prices changed the final equity of {in_words(moved)}: see portclust check."
    if ruined := [name for name, own in notes.items() if any(n.kind == "ruin" for n in own)]:
        yield f"The equity of {in_words(ruined)} reached zero."


def _on_the_gate(case: Case, ungated: str) -> str:
    change = case.figures["cagr"][case.name] - case.figures["cagr"][ungated]
    timing = "".join(
        f"; beside a constant exposure, it had {_differences(case, other, ['sharpe'])}"
        for other in case.others(Role.CONSTANT)
    )
    return f"The gate {'added' if change >= 0 else 'cost'} {abs(change):.1%} a year{timing}."


def _differences(case: Case, other: str, measures: Sequence[str] = ("volatility", "sharpe")) -> str:
    """What is reliable, and what is not, in a phrase."""
    alike: dict[Outcome, list[str]] = {}
    for measure in measures:
        alike.setdefault(case.outcome(other, measure), []).append(WORDS[measure])
    phrases = []
    for outcome, words in alike.items():
        what = in_words(words, "or" if outcome in (Outcome.UNCLEAR, Outcome.UNKNOWN) else "and")
        article = "a " if what == WORDS["sharpe"] else ""
        phrases.append(PHRASES[outcome].format(a=article, what=what))
    return " and ".join(phrases)
