"""Summing many notes up in a few sentences."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from portclust.market.notes import Note

# The kinds of note that are given word for word. Any other is counted, or left to `Result.notes`.
PLAIN = (
    "reading", "calendar", "survivorship", "coverage", "setting", "size", "ruin", "offsets",
    "off_target", "flows", "lots", "exhausted", "exchanges", "unlabelled",
)  # fmt: skip
COVERED = 0.995  # a table with values for this share of the stocks needs no remark


def digest(notes: Sequence[Note]) -> list[str]:
    """Notes summed up in sentences, by kind and strategy. Those that say nothing are left out."""
    groups: dict[tuple[str, str | None], list[Note]] = {}
    for note in notes:
        if not (note.kind == "coverage" and (note.value or 0.0) >= COVERED):
            groups.setdefault((note.kind, note.strategy), []).append(note)
    return [
        f"{strategy}: {sentence}" if strategy else sentence[0].upper() + sentence[1:]
        for (kind, strategy), same in groups.items()
        for sentence in ([n.message for n in same] if kind in PLAIN else [_summed_up(kind, same)])
        if sentence
    ]


def suspect_effect(notes: Iterable[Note]) -> float:
    """The fraction by which the suspect moves among some notes changed the final unit value."""
    effects = np.array([note.value or 0.0 for note in notes if note.kind == "suspect_move"])
    return float((1 + effects).clip(min=0).prod()) - 1  # A short can lose more than there is.


def _summed_up(kind: str, notes: list[Note]) -> str | None:
    count, values = len(notes), np.array([note.value or 0.0 for note in notes])
    largest = notes[int(np.abs(values).argmax())]
    example = " on ".join(part for part in (largest.ticker, largest.date) if part)
    ((commonest, _),) = Counter(note.cause for note in notes).most_common(1)
    times = "once" if count == 1 else f"{count:,} times"
    return {
        "dropped_row": f"Dates dropped as not trading days: {count}, the first on {example}.",
        "unconfirmed": "Prices ignored for moving by a factor of 4 or more, until the next price "
        f"confirmed it: {count}, the first {example}.",
        "member_without_prices": f"Index members without prices: {count}, such as {example}. "
        "The results have survivorship bias to that extent.",
        "market_move": f"Moves above +100% left out of the market's mean: {count}.",
        "never_eligible": f"Stocks with prices that are never eligible: {count}, such as "
        f"{example} ({largest.cause}).",
        "in_cash": f"it held only cash after {count:,} of its trade days, mostly because "
        f"{commonest}.",
        "fallback": f"its weights needed a fallback rule {times}, mostly because {commonest}.",
        "delisted": f"holdings were delisted {times}, and cashed at their last price plus any "
        f"delisting return. Their weights add up to {np.abs(values).sum():.0%}.",
        "resumed": f"delisted holdings whose prices resume: {count}; "
        f"the run left out {values.sum():+z.2%} of equity.",
        "suspect_move": f"suspect moves in stocks held: {count}, which changed final equity by "
        f"about {suspect_effect(notes):+z.1%}. The largest is {example}; see portclust check.",
    }.get(kind)
