"""Strategy files: TOML, with the market and the account in an [account] table."""

import datetime as dt
import json
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic.fields import FieldInfo

from portclust.errors import SettingsError
from portclust.settings.kinds import Mark, file_and_column, holds, spelling
from portclust.settings.sources import FileSpec
from portclust.settings.steps import anchored, step_name


@contextmanager
def in_file(path: str | PathLike[str]) -> Iterator[None]:
    """Name the file in any complaint about its settings."""
    try:
        yield
    except SettingsError as error:
        raise SettingsError(f"{path}: {error}") from None


def read_toml(
    path: str | PathLike[str], fields: Mapping[str, FieldInfo]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The file's decision and account settings. Paths and modules are sought beside it."""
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

    return (
        {key: beside(key, value) for key, value in decision.items()},
        {key: beside(key, value) for key, value in account.items()},
    )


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
