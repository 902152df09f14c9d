"""Breaks: the differences between two records of an account, which stop its orders."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from portclust._util.text import listed
from portclust.errors import ReconciliationError
from portclust.files.reader.words import ticker_key


class Break(NamedTuple):
    """A difference between two records of an account, which stops orders until it is accepted."""

    name: str
    """What `accept` calls it: a ticker, a setting, or a word such as cash."""
    text: str
    """What differs and its likely cause, in sentences."""


def require_accepted(breaks: Iterable[Break], accept: Sequence[str]) -> list[str]:
    """Raise one error for all the breaks that are not accepted, or else return a note for each."""
    breaks, accepted = list(breaks), set(map(ticker_key, accept))
    unsettled: dict[str, str] = {}
    for name, text in breaks:
        if ticker_key(name) not in accepted:
            unsettled[name] = f"{unsettled.get(name, '')} {text}".strip()
    if unsettled:
        count = "1 break" if len(unsettled) == 1 else f"{len(unsettled)} breaks"
        lines = [
            f"No orders were made, because of {count}:",
            *(f"- {name}: {text}" for name, text in unsettled.items()),
            "Correct the input. Or check a break, and if the input is right, go on with --accept "
            "NAME (in Python, accept=[NAME]), where NAME is what stands before its colon.",
        ]
        raise ReconciliationError("\n".join(lines), unsettled)
    notes = [f"Accepted, {name}: {text}" for name, text in breaks]
    names = {ticker_key(name) for name, _ in breaks}
    if unused := [name for name in accept if ticker_key(name) not in names]:
        notes.append(f"There was no break to accept for {listed(unused)}.")
    return notes
