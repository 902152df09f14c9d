"""Write the files that follow from the settings and the docstrings: `python -m tools.generate`.

A test fails if one of them is out of date.
"""

import ast
import inspect
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

import portclust as pc
from portclust.plugins import skfolio, vectorbt
from portclust.settings.analysis import (
    GLOBAL_SETTINGS,
    ClusterOptions,
    DiagnosisOptions,
    RegimeOptions,
)
from portclust.settings.base import Settings, explained
from portclust.settings.groups import GROUPS
from portclust.settings.kinds import Mark, alternatives
from portclust.settings.reading import ReadOptions
from portclust.settings.strategy import FIELDS

ROOT = Path(__file__).parents[1]
MARKER = "<!-- tools/generate.py writes the rest of this page. -->\n"
INTERNAL = ("_", "model_", "set_", "parameters", "described", "key", "market_settings")
# These can be passed on, but what they hold may change in any release.
OPAQUE = ("Memory", "Run", "Snapshot")
TYPES = {
    Mark.FILE: "Table",
    Mark.DATE: "dt.date | str | int",
    Mark.STEP: "UserStep",
    Mark.DATA: "str",
    dict: "Mapping[str, Any]",
    tuple: "Sequence[Any] | Table",
    type(None): "None",
}
HEAD = '''"""The settings as typed keywords. tools/generate.py writes this file."""

import datetime as dt
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, Literal, Protocol, TypedDict

from portclust.settings.steps import UserStep


class Frame(Protocol):
    """A pandas object, or one like it."""

    def to_numpy(self) -> Any: ...


Table = str | PathLike[str] | Mapping[Any, Any] | Frame
'''


def keywords() -> str:
    def of(options: Any) -> dict[str, FieldInfo]:
        borrowed = (*options.OF_STRATEGY, *options.OF_ACCOUNT)
        return options.model_fields | {name: FIELDS[name] for name in borrowed}

    groups = {
        "StrategyKeywords": pc.Strategy.model_fields,
        "AccountKeywords": pc.Account.model_fields,
        "ReadKeywords": ReadOptions.model_fields,
        "CheckKeywords": ReadOptions.model_fields | {n: FIELDS[n] for n in GLOBAL_SETTINGS},
        "ClusterKeywords": of(ClusterOptions),
        "RegimeKeywords": of(RegimeOptions),
        "DiagnosisKeywords": of(DiagnosisOptions),
    }
    classes = {name: {k: _type(f) for k, f in fields.items()} for name, fields in groups.items()}
    classes["SweepKeywords"] = dict.fromkeys(FIELDS, "Any")
    text = HEAD + "".join(
        f"\n\nclass {name}(TypedDict, total=False):\n"
        + "".join(f"    {key}: {kind}\n" for key, kind in fields.items())
        for name, fields in classes.items()
    )
    command = [sys.executable, "-m", "ruff", "format", "-"]
    return subprocess.run(command, input=text, capture_output=True, text=True, cwd=ROOT).stdout


def _type(field: FieldInfo) -> str:
    kinds = []
    for part in (*field.metadata, *alternatives(field.annotation)):
        if get_origin(part) is Literal:
            kinds.append(f"Literal[{', '.join(map(repr, get_args(part)))}]")
        elif part in (bool, int, float, str):
            kinds.append(part.__name__)
        elif isinstance(part, Mark | type) and part in TYPES:
            kinds.append(TYPES[part])
    if field is FIELDS["weights"]:  # A model portfolio may be a Series.
        kinds.append("Frame")
    if isinstance(field.json_schema_extra, dict) and "bare" in field.json_schema_extra:
        kinds.insert(0, "bool")
    return " | ".join(dict.fromkeys(kinds))


def settings() -> Iterator[str]:
    for title, names in GROUPS.items():
        yield f"\n## {title.capitalize()}\n\n| Setting | Of | Meaning |\n| --- | --- | --- |\n"
        for name in names:
            owner = "Strategy" if name in pc.Strategy.model_fields else "Account"
            yield f"| `{name}` | {owner} | {explained(FIELDS[name])} |\n"


def reference() -> Iterator[str]:
    public = {name: getattr(pc, name) for name in pc.__all__ if name != "plot"}
    public |= {f"plot.{name}": getattr(pc.plot, name) for name in pc.plot.__all__}
    errors = {n: v for n, v in public.items() if inspect.isclass(v) and issubclass(v, Exception)}
    sections = {
        "Functions": {n: v for n, v in public.items() if inspect.isfunction(v) and "." not in n},
        "Classes": {n: v for n, v in public.items() if inspect.isclass(v) and n not in errors},
    }
    plugins = [skfolio.HausdorffTree, skfolio.StrategyOptimizer, vectorbt.order_arguments]
    sections = {title: {f"pc.{n}": v for n, v in own.items()} for title, own in sections.items()}
    sections["Plugins"] = {f"{each.__module__}.{each.__name__}": each for each in plugins}
    for title, objects in sections.items():
        yield f"\n## {title}\n"
        for name, value in sorted(objects.items()):
            yield f"\n### `{name}`\n\n{_markdown(inspect.getdoc(value) or '')}\n"
            if inspect.isclass(value) and value.__name__ not in OPAQUE:
                yield from _listed(members(value), attributes_of(value))
    yield "\n## Figures\n"
    yield from _listed((n, v) for n, v in public.items() if n.startswith("plot."))
    yield "\n## Errors\n"
    yield from _listed(errors.items())


def members(kind: type) -> Iterator[tuple[str, Any]]:
    for owner in (base for base in kind.__mro__ if base.__module__.startswith("portclust")):
        for name in vars(owner):
            member = getattr(kind, name, None)
            described = (
                callable(member) or inspect.isdatadescriptor(member) or hasattr(member, "func")
            )
            if described and not name.startswith(INTERNAL) and member.__doc__:
                yield name, member


def attributes_of(kind: type) -> Iterator[tuple[str, str]]:
    """Those that are followed by a docstring. Settings have their own page."""
    (declared,) = ast.parse(inspect.getsource(kind)).body
    for first, second in pairwise([] if issubclass(kind, Settings) else declared.body):
        if isinstance(first, ast.AnnAssign) and isinstance(second, ast.Expr):
            yield first.target.id, " ".join(second.value.value.split())


def _listed(
    members: Iterable[tuple[str, Any]], attributes: Iterable[tuple[str, str]] = ()
) -> Iterator[str]:
    lines = {name: f"- `{name}`: {text}\n" for name, text in attributes}
    for name, member in members:
        call = ""
        if inspect.isroutine(member) and callable(member):
            call = f"({', '.join(p for p in inspect.signature(member).parameters if p != 'self')})"
        lines[name] = f"- `{name}{call}`: {' '.join((inspect.getdoc(member) or '').split())}\n"
    yield from ["\n", *lines.values()] if lines else ()


def _markdown(docstring: str) -> str:
    """Numpy's sections as lists and code. Settings have their own page."""
    summary, *parts = re.split(r"\n\n(\w+)\n-+\n", docstring)
    blocks = [summary]
    for title, body in zip(parts[::2], parts[1::2], strict=True):
        if title == "Examples":
            blocks.append(f"```pycon\n{body}\n```")
            continue
        entries = {
            n: " ".join(t.split()) for n, t in re.findall(r"^(\S.*)\n((?: .*\n?)+)", body, re.M)
        }
        shared = [n for n, text in entries.items() if n in FIELDS and text == explained(FIELDS[n])]
        items = [f"- `{name}`: {text}" for name, text in entries.items() if name not in shared]
        if shared:
            items.append(f"- These [settings](settings.md): {', '.join(f'`{n}`' for n in shared)}.")
        blocks.append(f"{title}:\n\n" + "\n".join(items))
    return "\n\n".join(blocks)


def page(name: str, lines: Iterable[str]) -> str:
    head = (ROOT / name).read_text(encoding="utf-8").partition(MARKER)[0]
    return head + MARKER + "".join(lines)


FILES = {
    "portclust/settings/keywords.py": keywords,
    "docs/settings.md": lambda: page("docs/settings.md", settings()),
    "docs/api.md": lambda: page("docs/api.md", reference()),
}

if __name__ == "__main__":
    for path, content in FILES.items():
        (ROOT / path).write_text(content(), encoding="utf-8")
