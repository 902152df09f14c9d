"""Opening a folder that portclust wrote. A table that is not as it was written is refused."""

from pathlib import Path
from typing import Any

import pandas as pd

from portclust.errors import OutputError
from portclust.files import version_1
from portclust.files.manifest import MANIFEST, checksum, read_manifest
from portclust.files.typed_csv import read_csv

DAMAGED = (
    "has been cut short or changed since portclust wrote it. Restore it, or delete it and run the "
    "command again."
)


def open_folder(folder: Path) -> tuple[dict[str, Any], dict[str, pd.DataFrame]]:
    """The content of run.json, and the tables by name."""
    run = read_manifest(folder)
    files = [folder / name for name in run["files"] if name.endswith(".csv")]
    tables = {file.stem: _table(file, run) for file in files}
    if run["format_version"] == 1:
        for name, witness in version_1.disagreements(run, tables):
            raise OutputError(f"{folder / name} does not agree with {witness}: a table {DAMAGED}")
    return run, tables


def _table(file: Path, run: dict[str, Any]) -> pd.DataFrame:
    try:
        content = file.read_bytes()
        if run["format_version"] == 1:
            if version_1.is_whole(content):
                return version_1.read_table(file.stem, content)
        elif checksum(content) == run["checksums"][file.name]:
            return read_csv(content, run["tables"][file.stem])
    except OSError as error:
        raise OutputError(f"Cannot read {file}: {error.strerror}.") from None
    except (ValueError, KeyError, TypeError) as error:
        raise OutputError(f"{file} is not the table that {MANIFEST} describes: {error}") from None
    raise OutputError(f"{file} {DAMAGED}")
