"""A file with its own reading options, written after its name: `a.xlsx:ticker=Code,sheet=May`."""

import re
from dataclasses import dataclass, replace
from os import PathLike, fspath
from os.path import exists
from pathlib import Path
from typing import Any, Self

_BEFORE_KEY = r"\s*(?=[\w^][\w .&-]*=)"  # A key may be a model's ticker: VWRL.L or ^GSPC.
OPTIONS_BEGIN = re.compile(":" + _BEFORE_KEY)
_NEXT_OPTION = re.compile("[,;]" + _BEFORE_KEY)


@dataclass(frozen=True)
class FileSpec:
    """A path, and how to read that one file. It opens as its path, and prints as it was typed."""

    path: Path
    options: tuple[tuple[str, str], ...] = ()
    """Pairs of a reading option and its value, or of a column's role and its heading."""

    @classmethod
    def of(cls, source: str | PathLike[str]) -> "FileSpec":
        """Part a file's name from its options, unless they belong to the name of a real file."""
        if isinstance(source, FileSpec):
            return source
        text = fspath(source)
        name, *rest = [text] if exists(text) else OPTIONS_BEGIN.split(text, maxsplit=1)  # noqa: PTH110
        pairs = [item.partition("=") for part in rest for item in _NEXT_OPTION.split(part)]
        return cls(Path(name).expanduser(), tuple((k.strip(), v.strip()) for k, _, v in pairs))

    def at(self, path: Path) -> Self | Path:
        """Another path with these options. Without any, it is a plain path."""
        return replace(self, path=path) if self.options else path

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        options = ",".join(f"{key}={value}" for key, value in self.options)
        return f"{self.path}:{options}" if options else str(self.path)


def is_file(source: Any) -> bool:
    """Whether a source is given by its path, and not as an object in memory."""
    return isinstance(source, str | PathLike)
