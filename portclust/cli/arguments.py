"""Flags that follow from the settings' declarations, and the arguments that commands share."""

import datetime as dt
import os
import re
from argparse import SUPPRESS, Action, ArgumentParser, Namespace
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import partial
from glob import glob
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic.fields import FieldInfo

from portclust.errors import DataError, SettingsError
from portclust.files.locks import Locked
from portclust.files.output import Destination
from portclust.settings.account import Account, Baseline
from portclust.settings.base import Settings, explained
from portclust.settings.files import agreed, overridden
from portclust.settings.groups import COMMON, GROUPS
from portclust.settings.kinds import Mark, holds, spelling, takes, words_of
from portclust.settings.presets import file_or_preset, presets
from portclust.settings.reading import ReadOptions, ReturnKind
from portclust.settings.sources import OPTIONS_BEGIN, FileSpec
from portclust.settings.strategy import Strategy

if TYPE_CHECKING:
    import pandas as pd

    from portclust.files.price_files import PriceFiles


def add_settings(
    parser: ArgumentParser, model: type[Settings], title: str, only: Iterable[str] = ()
) -> None:
    """A flag for each field of a model. A flag that is not given leaves no attribute."""
    group = group_of(parser, title)
    for name in only or model.model_fields:
        field, flag = model.model_fields[name], f"--{name.replace('_', '-')}"
        text = explained(field).replace("%", "%%")
        add = partial(group.add_argument, dest=name, default=SUPPRESS)
        extra = field.json_schema_extra if isinstance(field.json_schema_extra, dict) else {}
        if field.annotation is bool:
            add(flag, action="store_true", help=text)
        elif field.default is True or "bare" in extra:
            add(flag, action=Bare, nargs="?", const=extra.get("bare", True), metavar="X", help=text)
        else:
            action = "append" if takes(field, dict) or takes(field, tuple) else "store"
            add(flag, action=action, metavar=_placeholder(field), help=text)
        if field.default is True:
            add(f"--no-{flag[2:]}", action="store_false", help=f"Run without the {name}.")
        elif name == "fx":
            add("--no-fx", action="store_false", help="The prices are already in one currency.")
        elif takes(field, bool) and takes(field, Mark.FILE):
            text = f"Take the {name} from the price files' own columns."
            add(f"{flag}-from-prices", action="store_true", help=text)


def group_of(parser: ArgumentParser, title: str) -> Any:
    """The section of the help with this title, which is added if it is new."""
    groups = vars(parser).setdefault("titled_groups", {})
    return groups.get(title) or groups.setdefault(title, parser.add_argument_group(title))


def flags_of(arguments: Namespace, model: type[Settings]) -> dict[str, Any]:
    """The flags given for a model's fields."""
    given = vars(arguments).items()
    fields = model.model_fields
    return {name: _value(fields[name], value) for name, value in given if name in fields}


def _placeholder(field: FieldInfo) -> str:
    if takes(field, dict) and not takes(field, float) and not takes(field, int):
        return "NAME=X"
    if takes(field, float) or words_of(field.annotation) or takes(field, Mark.STEP):
        return "X"
    if takes(field, int):
        return "N"
    return next((mark.value for mark in (Mark.FILE, Mark.DATE) if holds(field, mark)), "NAME")


def _value(field: FieldInfo, given: Any) -> Any:
    """A repeated flag adds to its list or its table. `a=1,b=2` is a table where one is taken."""
    if isinstance(given, list) and holds(field, Mark.FILE) and takes(field, tuple):
        return given
    text = ",".join(given) if isinstance(given, list) else given
    if not isinstance(text, str):
        return text
    may_be_file = takes(field, Mark.FILE)
    is_file = may_be_file and (os.path.exists(text) or "=" not in str(FileSpec.of(text).path))  # noqa: PTH110
    if may_be_file and not is_file and os.path.isfile(name := text.partition(",")[0]):  # noqa: PTH113
        raise SettingsError(f"A file's options follow a colon: '{name}:{text[len(name) + 1 :]}'.")
    if "=" in text and (takes(field, dict) or may_be_file) and not is_file:
        texts = given if isinstance(given, list) else [given]
        pairs = (entry.partition("=") for each in texts for entry in _entries(field, each))
        return {key.strip(): value for key, _, value in pairs}
    return given[-1] if isinstance(given, list) and not takes(field, tuple) else text


def _entries(field: FieldInfo, text: str) -> list[str]:
    """The parts of `a=1,b=2`. A file's own options, as in `a=x.csv:date=Day,value=EPS`, are one."""
    options = OPTIONS_BEGIN.search(text) if holds(field, Mark.FILE) else None
    end = options.start() if options else len(text)
    *entries, last = re.split(",(?=[^,]*=)", text[:end])
    return [*entries, last + text[end:]]


def add_strategy(
    parser: ArgumentParser, several: bool = False, without: Collection[str] = ()
) -> None:
    """The flags of a strategy and of its account, but for the settings `without`."""
    text = f"A strategy file, or a preset: {', '.join(presets())}. Flags override it."
    text += " Repeat it to compare several." if several else ""
    group_of(parser, COMMON).add_argument("--strategy", action="append", metavar="FILE", help=text)
    for title, names in GROUPS.items():
        for model in (Strategy, Account):
            if own := [name for name in names if name in model.model_fields.keys() - without]:
                add_settings(parser, model, title, own)


def strategies_of(arguments: Namespace) -> tuple[list[Strategy], Account]:
    """The flags apply to each. All of them run in one account, so their files must agree on it."""
    files = [file_or_preset(name) for name in arguments.strategy or ()]
    decisions = [Strategy.from_toml(file).given() for file in files] or [{}]
    flags = flags_of(arguments, Account)
    account = agreed((Account.from_toml(file).given() for file in files), flags)
    changes = flags_of(arguments, Strategy)
    strategies = [Strategy(**overridden(decision, changes)) for decision in decisions]
    return strategies, Account(**overridden(account, flags))


def strategy_of(arguments: Namespace) -> tuple[Strategy, Account]:
    if len(arguments.strategy or ()) > 1:
        raise SettingsError("This command takes one --strategy.")
    (strategy,), account = strategies_of(arguments)
    return strategy, account


def import_less(arguments: Namespace, strategies: list[Strategy]) -> bool:
    """Leave out the libraries' unused parts, unless other code than ours may run. Say if so."""
    from portclust._util.imports import postpone_unused, skip_vectorbt_inits
    from portclust.results.provenance import user_steps

    if not arguments.own_process or user_steps(strategies):
        return False
    postpone_unused()
    skip_vectorbt_inits()
    return True


def add_prices(
    parser: ArgumentParser,
    text: str = "Price files or a folder",
    default: str = "the bundled sample",
) -> None:
    described = f"{text} (default: {default})."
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


def price_files(arguments: Namespace) -> "PriceFiles":
    """The price files and their options. They are checked before pandas is imported."""
    paths, options = price_source(arguments)
    from portclust.files.price_files import PriceFiles

    return PriceFiles(paths, options)


def prices_of(arguments: Namespace) -> "pd.DataFrame":
    return price_files(arguments).read()


def volume_of(arguments: Namespace, volume: Any, prices: "pd.DataFrame") -> Any:
    """`volume`, or where it is true, the price files' traded value, read with their flags."""
    if volume is not True:
        return volume
    traded = price_files(arguments).traded_value(prices.columns)
    traded.attrs["from_prices"] = True  # A strategy file then says volume = true again.
    return traded


def with_own_volume(arguments: Namespace, account: Account, prices: "pd.DataFrame") -> Account:
    if account.volume is not True:
        return account
    return account.replace(volume=volume_of(arguments, True, prices))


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
        with suppress(Locked):
            if not reserve(arguments, name).path.exists():
                return name


def reserve(arguments: Namespace, folder: str | Path) -> Destination:
    """Keep other runs out of a folder until the command ends."""
    return arguments.held.enter_context(Destination(folder, arguments.force).reserved())


class Bare(Action):
    """A flag whose value may be left out. A path after it is the prices, not its value."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
        words = map(spelling, words_of(ReturnKind | Baseline))
        if isinstance(values, str) and spelling(values) not in words and Path(values).exists():
            namespace.more_prices = [*getattr(namespace, "more_prices", []), values]
            values = self.const
        setattr(namespace, self.dest, values)
