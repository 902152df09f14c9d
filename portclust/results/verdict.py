"""The answer, in a few sentences that need no knowledge of portclust."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from portclust._util.text import in_words
from portclust.market.notes import Note
from portclust.results.benchmarks import SideBySide
from portclust.results.digest import suspect_effect
from portclust.results.findings import IDLE_GATE, SAME_PICKS, WORDS
from portclust.results.scorecard import Outcome, Scorecard
from portclust.trading.runs import Role

MOVED = 0.01  # suspects that changed final equity by more than this come before all else
NOTABLE_CASH = 0.05  # of equity, held or borrowed
PHRASES = {
    Outcome.LOWER: "{a}reliably lower {what}",
    Outcome.HIGHER: "{a}reliably higher {what}",
    Outcome.UNCLEAR: "no reliable difference in {what}",
    Outcome.LUCK: "a difference in {what} that depends on the day chosen for trading",
    Outcome.UNKNOWN: "too little data to compare the {what}",
}
RISKS = {
    "volatility": ("volatility", "{:.1%}".format),
    "max_drawdown": ("worst fall", lambda fall: f"{abs(fall):.0%}"),
    "sharpe": ("Sharpe ratio", "{:z.2f}".format),
}


def alarms(name: str, notes: Sequence[Note]) -> list[str]:
    """The sentences that come first if a run's notes call for them: suspect prices, and ruin."""
    lines = [f"{name}: {note.message}" for note in notes if note.kind in ("ruin", "exhausted")]
    suspects = [note for note in notes if note.kind == "suspect_move"]
    if abs(effect := suspect_effect(suspects)) > MOVED:
        worst = max(suspects, key=lambda note: abs(note.value or 0.0))
        lines.insert(
            0,
            f"Suspect prices changed the final equity of {name} by about {effect:+.1%}, most of "
            f"all {worst.ticker} on {worst.date}. Check them first: portclust check.",
        )
    return lines


def answer(card: Scorecard, benchmark: SideBySide | None, factors: pd.DataFrame) -> Iterator[str]:
    """Return and risk beside the benchmark, or else equal weight, and what differs reliably."""
    ours = card.of(card.name)
    if not _is_comparable(card):
        yield from _return_and_risk(card, None)
        return
    equal = [SideBySide(name, ours, card.of(name)) for name in card.others(Role.EQUAL)]
    beside = benchmark or next(iter(equal), None)
    yield from _return_and_risk(card, beside)
    if benchmark and not np.isnan(ours["information_ratio"] + ours["beta"]):
        yield (
            f"Against {benchmark.label}, its information ratio was "
            f"{ours['information_ratio']:z.2f}, with a beta of {ours['beta']:z.2f} and a tracking "
            f"error of {ours['tracking_error']:.1%}."
        )
    own = factors[(factors["strategy"] == card.name) & (factors["factor"] == "alpha")].dropna()
    for alpha, t in own[["loading", "t_value"]].to_numpy():
        sure = "reliably different from zero" if abs(t) >= 1.96 else "no reliable alpha"
        yield f"Beyond the factors it earned {alpha:+z.1%} a year (t = {t:z.1f}): {sure}."
    alike: dict[str, list[str]] = {}
    for other in [*card.others(Role.HELD), *card.others(Role.OWN, Role.EQUAL, Role.RIVAL)]:
        if beside and other in (beside.name, beside.run):
            alike.setdefault(_differences(card, other), []).append(beside.label)
        elif card.roles[other] is not Role.HELD:
            label = f"{other} ({card.of(other)['cagr']:z.1%} a year)"
            alike.setdefault(_differences(card, other), []).append(label)
    for phrase, others in alike.items():
        yield f"Beside {in_words(others)}, it had {phrase}."


def on_the_method(card: Scorecard) -> Iterator[str]:
    """What the choice of linkage and the regime gate did."""
    if not _is_comparable(card):
        return
    alike: dict[str, list[str]] = {}
    for other in card.others(Role.LINKAGE):
        phrase = SAME_PICKS if card.same_as(other) else _differences(card, other, ["sharpe"])
        alike.setdefault(phrase, []).append(other)
    for phrase, others in alike.items():
        yield f"Beside {in_words(others)} linkage, it had {phrase}."
    for ungated in card.others(Role.UNGATED):
        yield IDLE_GATE if card.same_as(ungated) else _on_the_gate(card, ungated)


def _is_comparable(card: Scorecard) -> bool:
    """Nothing makes up for ruin, and nothing follows from cash that was meant for stocks."""
    return card.filled(card.name) and card.of(card.name)["max_drawdown"] > -1


def _return_and_risk(card: Scorecard, beside: SideBySide | None) -> Iterator[str]:
    whole_run = card.of(card.name)
    ours, theirs = (beside.ours, beside.theirs) if beside else (whole_run, {})
    growth = f"{card.name} returned {ours['cagr']:z.1%} a year"
    if beside:
        lead = ours["cagr"] - theirs["cagr"]
        by = f"{'beat' if lead > 0 else 'trailed'} {beside.label} by {_points(lead)} a year"
        outcome = by if round(lead, 3) else f"kept level with {beside.label}"
        growth += f", and {outcome} ({beside.name} returned {theirs['cagr']:z.1%})"
        if beside.dates:
            growth = f"On the dates that it shares with {beside.label} ({beside.dates}), {growth}"
    yield f"{growth}."
    when = " over the whole run" if beside and beside.dates else ""
    risks = _risks(ours, theirs, beside.label if beside else "")
    yield f"{risks}{_cash(whole_run['exposure'], when)}."
    if abs(whole_run["irr"] - whole_run["cagr"]) > 1e-7:
        yield (
            "Money paid in or taken out counts as no gain or loss. Allowing for when it was, the "
            f"investor earned {whole_run['irr']:z.1%} a year{when} (the money-weighted return)."
        )


def _risks(ours: Mapping[str, float], theirs: Mapping[str, float], rival: str) -> str:
    parts: list[str] = []
    for figure, (word, written) in RISKS.items():
        if np.isnan(ours[figure]):
            continue
        part = f"ts {word} {'' if parts else 'was '}{written(ours[figure])}"
        if not np.isnan(theirs.get(figure, np.nan)):
            part += f" against {written(theirs[figure])}{'' if parts else f' for {rival}'}"
        parts.append(("i" if parts else "I") + part)
    return in_words(parts)


def _cash(exposure: float, when: str) -> str:
    if abs(1 - exposure) < NOTABLE_CASH:
        return ""
    held = "in cash" if exposure < 1 else "more than its equity in stocks"
    return f". On average it held {abs(1 - exposure):.0%} {held}{when}"


def _on_the_gate(card: Scorecard, ungated: str) -> str:
    change = card.of(card.name)["cagr"] - card.of(ungated)["cagr"]
    timing = "".join(
        f" Beside always holding {card.of(other)['exposure']:.0%} in stocks, it had "
        f"{_differences(card, other, ['sharpe'])}."
        for other in card.others(Role.CONSTANT)
    )
    return (
        "The regime gate, which moves money to cash when the market looks weak, "
        f"{'added' if change >= 0 else 'cost'} {_points(change)} a year.{timing}"
    )


def _points(difference: float) -> str:
    return f"{100 * abs(difference):.1f} points"


def _differences(
    card: Scorecard, other: str, measures: Sequence[str] = ("volatility", "sharpe")
) -> str:
    """What is reliable, and what is not, in a phrase."""
    alike: dict[Outcome, list[str]] = {}
    for measure in measures:
        alike.setdefault(card.outcome(other, measure), []).append(WORDS[measure])
    phrases = []
    for outcome, words in sorted(alike.items(), key=lambda item: item[0] is Outcome.UNKNOWN):
        what = in_words(words, "or" if outcome in (Outcome.UNCLEAR, Outcome.UNKNOWN) else "and")
        article = "a " if what == WORDS["sharpe"] else ""
        phrases.append(PHRASES[outcome].format(a=article, what=what))
    return ", and ".join(phrases) if Outcome.UNKNOWN in alike else " and ".join(phrases)
