"""Strategy files: TOML, with the market and the account in an [account] table."""

import datetime as dt
import json
import tomllib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic.fields import FieldInfo

from portclust.errors import SettingsError
from portclust.settings.kinds import Mark, file_and_column, holds, items_of, spelling
from portclust.settings.presets import file_or_preset
from portclust.settings.sources import FileSpec
from portclust.settings.steps import anchored, step_name

_PORTFOLIOS = ("weights", "benchmark")  # Their tables are mixes, which make sense only whole.


@contextmanager
def in_file(path: str | PathLike[str]) -> Iterator[None]:
    """Name the file in any complaint about its settings."""
    try:
        yield
    except SettingsError as error:
        raise SettingsError(f"{path}: {error}") from None


def read_toml(
    path: str | PathLike[str], fields: Mapping[str, FieldInfo], within: tuple[Path, ...] = ()
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The file's decision and account settings, over those of any file or preset that it `extends`.

    Paths and modules are sought beside the file that names them. `within` are the files that extend
    this one.
    """
    file = Path(path)
    try:
        data = file.read_bytes()
        text = data.decode(json.detect_encoding(data))  # UTF-8, unless its first bytes say UTF-16
        decision = {spelling(key): value for key, value in tomllib.loads(text).items()}
    except OSError as error:
        raise SettingsError(f"{path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise SettingsError(f"{path} is not UTF-8 text, as TOML must be. Save it so.") from None
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(f'{path} is not valid TOML: {error}. Words need "quotes".') from None
    table = decision.pop("account", {})
    if not isinstance(table, dict):
        raise SettingsError(f"{path}: account must be a table, headed [account].")
    account = {spelling(key): value for key, value in table.items()}

    def beside(key: str, value: Any) -> Any:
        if isinstance(value, list):
            return [beside(key, item) for item in value]
        if isinstance(value, dict):
            return {name: beside(key, item) for name, item in value.items()}
        if not isinstance(value, str) or key not in fields:
            return value
        if holds(fields[key], Mark.STEP):
            return anchored(value, file.parent)
        if holds(fields[key], Mark.FILE):
            given = FileSpec.of(value)
            if file_and_column(file.parent / given.path)[0].exists():
                return given.at(file.parent / given.path)
        return value

    parent = decision.pop("extends", None)
    decision = {key: beside(key, value) for key, value in decision.items()}
    account = {key: beside(key, value) for key, value in account.items()}
    with in_file(path):
        if "extends" in account:
            raise SettingsError("extends goes at the top of the file, above [account].")
        if parent is None:
            return decision, account
        if not isinstance(parent, str):
            raise SettingsError('extends takes one preset or file, as in extends = "steady".')
        base, chain = file_or_preset(parent, file.parent), (*within, file.resolve())
        if base.resolve() in chain:
            raise SettingsError(f"it extends {parent}, which leads back to this file.")
        inherited = read_toml(base, fields, chain)
    return overridden(inherited[0], decision), overridden(inherited[1], account)


def overridden(settings: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`changes` win over `settings`: a file's over those that it extends, and flags over a file's.

    A table changes entry by entry, unless the change is empty or it is a portfolio's weights.
    Exclusions add up.
    """
    merged = {**settings, **changes}
    for name in changes.keys() & settings.keys():
        old, new = settings[name], changes[name]
        if name == "exclude":
            merged[name] = _excluded(old, new)
        elif isinstance(old, dict) and isinstance(new, dict) and new and name not in _PORTFOLIOS:
            merged[name] = overridden(old, new) if name.startswith("group_") else old | new
    return merged


def _excluded(old: Any, new: Any) -> list[Any]:
    """In a grid, `new` may be several lists, and each gains the old tickers."""
    items = items_of(new)
    if items and all(isinstance(item, list | tuple) for item in items):
        return [_excluded(old, item) for item in items]
    return [*items_of(old), *items]


def agreed(accounts: Iterable[Mapping[str, Any]], settled: Collection[str]) -> dict[str, Any]:
    """One account from those of several files. Only on `settled` settings may they differ."""
    account: dict[str, Any] = {}
    for name, value in (item for each in accounts for item in each.items()):
        if (
            isinstance(value, dict)
            and isinstance(account.get(name), dict)
            and name not in _PORTFOLIOS
        ):
            account[name], value = value | account[name], account[name] | value
        if account.setdefault(name, value) != value and name not in settled:
            raise SettingsError(f"The strategy files disagree on {name}. Set it with its flag.")
    return account


def plain(value: Any) -> Any:
    """A setting as JSON or TOML can hold it. An object in memory is only named, in <>."""
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [plain(item) for item in value]
    if isinstance(value, Path | FileSpec | dt.date):
        return str(value)
    if value is None or isinstance(value, str | int | float):
        return value
    return f"<{value!r}>" if hasattr(value, "get_params") else f"<{step_name(value)}>"


def toml_text(decision: Mapping[str, Any], account: Mapping[str, Any]) -> str:
    """The text of a strategy file with these settings."""
    import tomli_w

    def set_only(settings: Mapping[str, Any]) -> dict[str, Any]:
        return {key: plain(value) for key, value in settings.items() if value is not None}

    return tomli_w.dumps(set_only(decision) | {"account": set_only(account)})
