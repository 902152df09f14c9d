"""The guard on everything that a command prints, whatever prints it."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TextIO

# Control characters but for tabs and newlines, and those that reverse the direction of text.
UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str, stream: object) -> str:
    """What would steer a terminal, or what the stream's encoding lacks, is spelt as in Python."""
    encoding = getattr(stream, "encoding", None) or "utf-8"
    text = UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)
    return text.encode(encoding, "backslashreplace").decode(encoding)


class Guarded:
    """A stream that writes only `printable` text and never raises, so the command's work goes on.

    `failure` says why text was lost. A reader that has seen enough, as `head` has, is no failure.
    """

    def __init__(self, stream: TextIO | None) -> None:
        self.unguarded = stream
        self.failure: str | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self.unguarded, name)

    def isatty(self) -> bool:
        return bool(self.unguarded and not self.unguarded.closed and self.unguarded.isatty())

    def write(self, text: str) -> int:
        if self.unguarded is None:
            self.failure = "it is closed"
        self._attempt(lambda stream: stream.write(printable(text, stream)))
        return len(text)

    def flush(self) -> None:
        self._attempt(lambda stream: stream.flush())

    def _attempt(self, action: Callable[[TextIO], object]) -> None:
        if self.unguarded is None or self.failure:
            return
        try:
            action(self.unguarded)
        except (OSError, ValueError) as error:
            if not isinstance(error, BrokenPipeError):
                self.failure = getattr(error, "strerror", None) or str(error)
            # Python flushes the stream once more as it exits, so lead it nowhere.
            with suppress(OSError, ValueError), Path(os.devnull).open("wb") as nowhere:
                os.dup2(nowhere.fileno(), self.unguarded.fileno())
