"""Opening a folder that portclust wrote."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from portclust.files.stored import open_folder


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
    """Open the folder of a backtest, a sweep or any other command.

    A table that has been cut short or changed is refused. Other files may be edited or added.
    """
    return Stored(*open_folder(Path(folder).expanduser()))
