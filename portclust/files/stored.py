"""Opening a folder that portclust wrote. A table that is not as it was written is refused."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import pandas as pd

from portclust.errors import OutputError
from portclust.files import version_1
from portclust.files.manifest import MANIFEST, checksum, has_checksums, read_manifest
from portclust.files.swap import locate
from portclust.files.typed_csv import read_csv

DAMAGED = (
    "has been cut short or changed since portclust wrote it. Restore it, or delete it and run the "
    "command again."
)


def open_folder(
    folder: Path, only: Collection[str] | None = None
) -> tuple[dict[str, Any], dict[str, pd.DataFrame]]:
    """The content of run.json, and all the tables or `only` some, as they were written."""
    run = read_manifest(folder)
    read = _checked_table if has_checksums(run) else _unchecked_table
    tables = {}
    for name in (name for name in run["files"] if name.endswith(".csv")):
        file = folder / name
        if only is not None and file.stem not in only:
            continue
        try:
            table = read(run, file, locate(folder, name).read_bytes())
        except OSError as error:
            raise OutputError(f"Cannot read {file}: {error.strerror}.") from None
        except (ValueError, KeyError, TypeError) as error:
            raise OutputError(
                f"{file} is not the table that {MANIFEST} describes: {error}"
            ) from None
        if table is None:
            raise OutputError(f"{file} {DAMAGED}")
        tables[file.stem] = table
    for name, witness in () if has_checksums(run) else version_1.disagreements(run, tables):
        raise OutputError(f"{folder / name} does not agree with {witness}: a table {DAMAGED}")
    return run, tables


def _checked_table(run: dict[str, Any], file: Path, content: bytes) -> pd.DataFrame | None:
    """None if it is not as it was written."""
    is_whole = checksum(content) == run["checksums"][file.name]
    return read_csv(content, run["tables"][file.stem]) if is_whole else None


def _unchecked_table(_: dict[str, Any], file: Path, content: bytes) -> pd.DataFrame | None:
    """None if a row is broken."""
    return version_1.read_table(file.stem, content) if version_1.is_whole(content) else None
