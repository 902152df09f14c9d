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
INTERNAL = (
    "_", "model_", "set_", "parameters", "described", "key", "market_settings", "estimates_risk",
    "needs_window",
)  # fmt: skip
# These can be passed on, but what they hold may change in any release.
OPAQUE = ("Memory", "Run", "Snapshot")
FirstUse = dict[tuple[str, str], str]  # who first had a parameter or member of this name and text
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
        yield f"\n## {title.capitalize()}\n\n"
        for name in names:
            owner = " (account)" if name in pc.Account.model_fields else ""
            yield f"- `{name}`{owner}: {explained(FIELDS[name])}\n"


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
    first_use: FirstUse = {}
    for title, objects in sections.items():
        yield f"\n## {title}\n"
        for name, value in sorted(objects.items()):
            summary, entries, returned = _parsed(inspect.getdoc(value) or "")
            if inspect.isclass(value) and value.__name__ not in OPAQUE:
                entries |= dict(attributes_of(value)) | _described(members(value))
            if hasattr(value, "get_params"):  # an estimator
                summary = f"`{value.__name__}{_arguments(value)}`\n\n{summary}"
            yield f"\n### `{name}`\n\n{summary}\n"
            yield from _listed(entries, name, first_use)
            yield from (f"\nReturns `{kind}`: {text}\n" for kind, text in returned.items())
    yield "\n## Figures\n"
    yield from _listed(_described(i for i in public.items() if i[0].startswith("plot.")), "", {})
    yield "\n## Errors\n"
    yield from _listed(_described(errors.items()), "", {})


def own_classes(kind: type) -> list[type]:
    """A class, and those of its bases that are portclust's."""
    return [base for base in kind.__mro__ if base.__module__.startswith("portclust")]


def members(kind: type) -> Iterator[tuple[str, Any]]:
    for owner in own_classes(kind):
        fields = getattr(owner, "_fields", ())  # A named tuple's are among its attributes.
        for name in (name for name in vars(owner) if name not in fields):
            member = getattr(kind, name, None)
            described = (
                callable(member) or inspect.isdatadescriptor(member) or hasattr(member, "func")
            )
            if described and not name.startswith(INTERNAL) and vars(owner)[name].__doc__:
                yield name, member


def attributes_of(kind: type) -> Iterator[tuple[str, str]]:
    """Those that are followed by a docstring. Settings have their own page."""
    for owner in [] if issubclass(kind, Settings) else own_classes(kind):
        (declared,) = ast.parse(inspect.getsource(owner)).body
        for first, second in pairwise(declared.body):
            if isinstance(first, ast.AnnAssign) and isinstance(second, ast.Expr):
                yield first.target.id, " ".join(second.value.value.split())


def _described(members: Iterable[tuple[str, Any]]) -> dict[str, str]:
    entries = {}
    for name, member in members:
        if inspect.isroutine(member) and callable(member):
            name += _arguments(member)
        entries[name] = " ".join((inspect.getdoc(member) or "").split())
    return entries


def _arguments(function: Any) -> str:
    """In brackets, with their defaults and without their types."""
    signature = inspect.signature(function)
    plain = [p.replace(annotation=p.empty) for n, p in signature.parameters.items() if n != "self"]
    return re.sub("<function .*?>", "...", str(inspect.Signature(plain)))


def _parsed(docstring: str) -> tuple[str, dict[str, str], dict[str, str]]:
    """A numpy docstring's summary, Parameters and Returns. Its examples are left to `help`."""
    summary, *parts = re.split(r"\n\n(\w+)\n-+\n", docstring)
    sections = {
        title: {
            n: " ".join(t.split()) for n, t in re.findall(r"^(\S.*)\n((?: .*\n?)+)", body, re.M)
        }
        for title, body in zip(parts[::2], parts[1::2], strict=True)
    }
    return summary, sections.get("Parameters", {}), sections.get("Returns", {})


def _listed(entries: dict[str, str], owner: str, first_use: FirstUse) -> Iterator[str]:
    """Each description is given once: a setting's on its own page, any other at its first use."""
    elsewhere: dict[str, list[str]] = {}
    yield "\n" if entries else ""
    for name, text in entries.items():
        if name in FIELDS and text == explained(FIELDS[name]):
            elsewhere.setdefault("[Settings](settings.md)", []).append(name)
        elif (first := first_use.setdefault((name, text), owner)) != owner:
            anchor = first.replace(".", "").lower()
            elsewhere.setdefault(f"As in [`{first}`](#{anchor})", []).append(name)
        else:
            yield f"- `{name}`: {text}\n"
    for place, names in elsewhere.items():
        yield f"- {place}: {_names(names)}.\n"


def _names(names: list[str]) -> str:
    for model in (pc.Strategy, pc.Account):
        missing = [name for name in model.model_fields if name not in names]
        if len(missing) < len(names) and set(names) <= set(model.model_fields):
            return f"all of `{model.__name__}`'s" + (f" but {_names(missing)}" if missing else "")
    return ", ".join(f"`{name}`" for name in names)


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
