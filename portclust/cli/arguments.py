"""Flags that follow from the settings' declarations, and the arguments that commands share."""

import datetime as dt
from argparse import SUPPRESS, Action, ArgumentParser, Namespace
from collections.abc import Iterable
from contextlib import suppress
from glob import glob
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from portclust.errors import DataError
from portclust.files.claims import Taken
from portclust.files.output import Destination
from portclust.settings.account import Account, Baseline
from portclust.settings.base import Settings, spelling, words_of
from portclust.settings.files import STEPS
from portclust.settings.reading import ReadOptions, ReturnKind
from portclust.settings.strategy import Strategy

if TYPE_CHECKING:
    import pandas as pd

PLACEHOLDERS = {
    **dict.fromkeys(("market", "membership", "sectors"), "FILE"),
    **dict.fromkeys(("start", "end"), "DATE"),
    **dict.fromkeys(("name", "price_column", "ticker_column", "date_column", "sheet"), "NAME"),
}


def add_settings(
    parser: ArgumentParser, model: type[Settings], title: str, only: Iterable[str] = ()
) -> None:
    """A flag for each field of a model. A flag that is not given leaves no attribute."""
    group = parser.add_argument_group(title)
    for name in only or model.model_fields:
        field, flag = model.model_fields[name], f"--{name.replace('_', '-')}"
        text = (field.description or "").replace("\n", " ")
        kinds, words = str(field.annotation), words_of(field.annotation)
        choices = ["a number"] * ("[int," in kinds and bool(words)) + words
        choices += ["module:name"] * (name in STEPS)
        if choices and not all(choice in text for choice in choices):
            text += f" Takes: {', '.join(choices)}."
        if isinstance(field.default, str | int | float) and not isinstance(field.default, bool):
            shown = field.default if isinstance(field.default, str) else f"{field.default:g}"
            text += f" Default: {shown}."
        options: dict[str, Any] = {"default": SUPPRESS, "help": text.replace("%", "%%")}
        extra = field.json_schema_extra if isinstance(field.json_schema_extra, dict) else {}
        switch = bool in get_args(field.annotation) and field.default is True
        if switch or "bare" in extra:
            bare = extra.get("bare", True)
            group.add_argument(flag, action=_Bare, nargs="?", const=bare, metavar="X", **options)
        else:
            placeholder = PLACEHOLDERS.get(name, "N" if field.annotation is int else "X")
            group.add_argument(flag, metavar=placeholder, **options)
        if switch:
            off = {"dest": name, "default": SUPPRESS, "help": f"Run without the {name}."}
            group.add_argument(f"--no-{flag[2:]}", action="store_false", **off)  # type: ignore[arg-type]


def flags_of(arguments: Namespace, model: type[Settings]) -> dict[str, Any]:
    """The flags given for a model's fields. `a=1,b=2` becomes a table where a field takes one."""
    values = {name: value for name, value in vars(arguments).items() if name in model.model_fields}
    for name, value in values.items():
        if "dict[" in str(model.model_fields[name].annotation) and "=" in value:
            pairs = (pair.rpartition("=") for pair in value.split(","))
            values[name] = {key.strip(): number for key, _, number in pairs}
    return values


def overridden(settings: dict[str, Any], flags: dict[str, Any]) -> dict[str, Any]:
    """Flags win over a file's settings; in a table, entry by entry."""
    tables = {
        name: settings[name] | value
        for name, value in flags.items()
        if isinstance(value, dict) and isinstance(settings.get(name), dict)
    }
    return settings | flags | tables


def add_strategy(parser: ArgumentParser) -> None:
    parser.add_argument("--strategy", metavar="FILE", help="A strategy file. Flags override it.")
    add_settings(parser, Strategy, "strategy")
    add_settings(parser, Account, "market and account")


def strategy_of(arguments: Namespace) -> tuple[Strategy, Account]:
    file = arguments.strategy
    decision = Strategy.from_toml(file).given() if file else {}
    account = Account.from_toml(file).given() if file else {}
    return (
        Strategy(**overridden(decision, flags_of(arguments, Strategy))),
        Account(**overridden(account, flags_of(arguments, Account))),
    )


def add_prices(parser: ArgumentParser, text: str = "Price files or a folder") -> None:
    described = f"{text} (default: the bundled sample)."
    parser.add_argument("prices", nargs="*", metavar="PRICES", help=described)
    add_settings(parser, ReadOptions, "reading prices")


def price_source(arguments: Namespace) -> tuple[list[str], dict[str, Any]]:
    """The paths given, which exist, and the checked options for reading them."""
    paths = []
    for text in [*getattr(arguments, "more_prices", []), *arguments.prices]:
        found = [text] if Path(text).exists() else sorted(glob(text))  # noqa: PTH207
        if not found:
            raise DataError(f"{text}: there is no such file or folder.")
        paths += found
    return paths, ReadOptions(**flags_of(arguments, ReadOptions)).given()


def prices_of(arguments: Namespace) -> "pd.DataFrame":
    paths, options = price_source(arguments)
    from portclust.files.prices import read_prices
    from portclust.files.sample import sample_prices

    if not paths:
        return read_prices(sample_prices(), **options)
    return read_prices(paths[0] if len(paths) == 1 else paths, **options)


def add_output(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--out", metavar="DIR", help="The output folder (default: a new dated folder)."
    )
    parser.add_argument("--force", action="store_true", help="Replace an earlier result in it.")
    add_json(parser)


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="Print the result as JSON.")


def output_of(arguments: Namespace, kind: str) -> Path:
    """The folder to write, refused now if it could not be written later."""
    if arguments.out:
        reserve(arguments, arguments.out).check()
        return Path(arguments.out)
    stem = f"portclust-{kind}-{dt.datetime.now():%Y%m%d-%H%M%S}"
    names = (Path(f"{stem}-{number}" if number > 1 else stem) for number in count(1))
    while True:
        name = next(name for name in names if not name.exists())
        with suppress(Taken):
            if not reserve(arguments, name).path.exists():
                return name


def reserve(arguments: Namespace, folder: str | Path) -> Destination:
    """Keep other runs out of a folder until the command ends."""
    return arguments.held.enter_context(Destination(folder, arguments.force).reserved())


class _Bare(Action):
    """A flag whose value may be left out. A path after it is the prices, not its value."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
        words = map(spelling, words_of(ReturnKind | Baseline))
        if isinstance(values, str) and spelling(values) not in words and Path(values).exists():
            namespace.more_prices = [*getattr(namespace, "more_prices", []), values]
            values = self.const
        setattr(namespace, self.dest, values)
