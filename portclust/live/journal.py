"""A journal: a folder with one result of `portclust weights` for each trade day of an account.

Each day's folder is written whole or not at all, and holds all that the next day needs. So there is
no index to keep in step, and a crash loses nothing.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, Self

import pandas as pd

from portclust.errors import OutputError, SettingsError
from portclust.files.locks import lock_for_writing
from portclust.files.manifest import MANIFEST, read_manifest
from portclust.files.output import atomic_file
from portclust.settings.account import Account
from portclust.settings.base import Settings
from portclust.settings.files import plain
from portclust.settings.strategy import Strategy

INPUTS = "inputs"  # the folder for tables that were given in memory


class Journal:
    """An account's folder of live runs, with a subfolder for each trade date."""

    def __init__(self, folder: str | PathLike[str]) -> None:
        self.shown, self.folder = folder, Path(folder).expanduser().resolve()

    @contextmanager
    def locked(self) -> Iterator[Self]:
        """Keep other runs out, from reading the last day until the new one is written."""
        if self.folder.is_file():
            raise OutputError(f"{self.shown} is a file, so it cannot be a journal.")
        with lock_for_writing(self.folder / "journal", self.shown):
            present = {file.name for file in self.folder.iterdir() if file.name[0] != "."}
            if present - {INPUTS} and not (self.days or self.founding_run):
                raise OutputError(f"{self.shown} is neither empty nor a journal. Choose another.")
            yield self

    @property
    def days(self) -> list[str]:
        """The trade dates that it holds, in order."""
        names = (folder.name for folder in self.folder.glob("[0-9]*") if folder.is_dir())
        return sorted(name for name in names if re.fullmatch(r"\d{4}-\d\d-\d\d", name))

    @property
    def founding_run(self) -> Path | None:
        """The folder itself, if it holds a result of `portclust weights` to start from."""
        is_result = (self.folder / MANIFEST).exists()
        return (
            self.folder if is_result and read_manifest(self.folder)["kind"] == "weights" else None
        )

    def latest(self, previous: str | PathLike[str] | None = None) -> dict[str, Any] | None:
        """The run.json of its last day, or else of the run that it is to start from."""
        folder = self.folder / self.days[-1] if self.days else previous or self.founding_run
        return read_manifest(Path(folder).expanduser()) if folder else None

    def kept(self, settings: Settings) -> dict[str, Any]:
        """The given settings as plain values. A table in memory is saved, and named by its path."""

        def saved(name: str, value: Any) -> Any:
            if isinstance(value, pd.Series) and pd.api.types.is_string_dtype(value.index):
                return value.dropna().to_dict()  # a fact for each ticker
            if isinstance(value, Mapping):
                return {key: saved(f"{name}-{n}", v) for n, (key, v) in enumerate(value.items())}
            if isinstance(value, tuple):
                return [saved(f"{name}-{number}", item) for number, item in enumerate(value)]
            if not isinstance(value, pd.DataFrame | pd.Series):
                return value
            file = self.folder / INPUTS / f"{name}.parquet"
            with atomic_file(file, force=True) as draft:
                table = value.to_frame(value.name or name) if value.ndim == 1 else value
                table.rename(columns=str).to_parquet(draft)
            return file

        given = {name: value for name, value in settings.given().items() if name != "end"}
        return dict(plain({name: saved(name, value) for name, value in given.items()}))


def stored_settings(record: Mapping[str, Any] | None) -> tuple[dict[str, Any], dict[str, Any]]:
    """The strategy's and the account's settings that a run was given, as plain values."""
    if record is None:
        return {}, {}
    if "journal" in record:
        return dict(record["journal"]["strategy"]), dict(record["journal"]["account"])

    def not_default(model: type[Settings], values: Mapping[str, Any]) -> dict[str, Any]:
        defaults = plain(dict(model()))
        return {k: v for k, v in values.items() if k != "end" and v != defaults.get(k, v)}

    return not_default(Strategy, record["strategy"]), not_default(Account, record["account"])


def checked_stored(settings: dict[str, Any], remedy: str) -> dict[str, Any]:
    """Stored settings, unless one only names an object in memory, such as a function."""
    for name, value in settings.items():
        if re.search(r"(^|['\"])<.*>($|['\"])", str(value), re.S):
            raise SettingsError(f"The journal cannot keep {name}, which was {value}. {remedy}")
    return settings
