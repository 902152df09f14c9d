"""Opening a folder that portclust wrote."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from portclust.errors import OutputError
from portclust.files.output import read_manifest

TEXT = ("strategy", "ticker", "against", "sector", "account", "error", "name")
INDEX = {"summary": "strategy", "equity": "date", "trials": "trial"}


@dataclass
class Stored:
    """`run` is the content of run.json. Each table is also an attribute: `stored.summary`."""

    run: dict[str, Any]
    tables: dict[str, pd.DataFrame]

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name not in vars(self).get("tables", ()):
            raise AttributeError(f"The folder has no table '{name}'.")
        return self.tables[name]


def load(folder: str | PathLike[str]) -> Stored:
    """Open the folder of a backtest, a sweep or any other command."""
    folder = Path(folder).expanduser()
    manifest = read_manifest(folder)
    files = [folder / Path(name).name for name in manifest["files"] if name.endswith(".csv")]
    return Stored(manifest, {file.stem: _table(file) for file in files})


def _table(file: Path) -> pd.DataFrame:
    try:
        table = pd.read_csv(
            file,
            dtype=dict.fromkeys(TEXT, "str") if file.stem != "equity" else None,
            keep_default_na=False,
            na_values=[""],
        )
    except (OSError, ValueError) as error:
        raise OutputError(f"Cannot read {file}: {error}") from None
    table.columns = table.columns.str.removeprefix("'")
    for name in table.select_dtypes("str"):
        column = table[name]
        table[name] = pd.to_datetime(column) if name == "date" else column.str.removeprefix("'")
    return table.set_index(INDEX[file.stem]) if file.stem in INDEX else table
