"""A folder's run.json, and how to tell the files that portclust wrote from all others."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any

from portclust.errors import OutputError

FORMAT_VERSION = 3
MANIFEST, PARTS = "run.json", "parts"
# Without checksums, times tell: run.json was written last. Copying a folder blurs them a little.
COPYING_SECONDS = 2


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def file_checksum(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def write_manifest(folder: Path, record: dict[str, Any]) -> None:
    record = {"format_version": FORMAT_VERSION, **record}
    text = json.dumps(record | {"checksum": _own_checksum(record)}, indent=1, allow_nan=False)
    (folder / MANIFEST).write_text(text, encoding="utf-8")


def read_manifest(folder: Path) -> dict[str, Any]:
    """The content of run.json. `OutputError` if it is missing, foreign or of a newer format."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format_version"] > FORMAT_VERSION:
            raise OutputError(f"{folder} was written by a newer portclust. Upgrade to open it.")
        valid = manifest["format_version"] in range(1, FORMAT_VERSION + 1) and _is_valid(manifest)
    except (OSError, ValueError, KeyError, TypeError):
        valid = False
    if not valid:
        raise OutputError(
            f"{folder} is not a folder that portclust wrote: it has no valid {MANIFEST}."
        )
    return dict(manifest)


def has_checksums(manifest: dict[str, Any]) -> bool:
    """Whether run.json records each file's checksum and each table's types. Version 1 did not."""
    return bool(manifest["format_version"] > 1)


def changed_files(folder: Path, manifest: dict[str, Any]) -> list[str]:
    """Those of a result's files that are there, but not as they were written."""
    present = [name for name in manifest["files"] if (folder / name).exists()]
    if not has_checksums(manifest):
        written = (folder / MANIFEST).stat().st_mtime + COPYING_SECONDS
        return [name for name in present if (folder / name).stat().st_mtime > written]
    checksums = manifest["checksums"]
    changed = [name for name in present if file_checksum(folder / name) != checksums[name]]
    return changed if manifest.get("checksum") == _own_checksum(manifest) else [*changed, MANIFEST]


def part_name(number: int, content: bytes) -> str:
    """A sweep has too many parts to list in run.json, so each has its checksum in its name."""
    return f"{number}-{checksum(content)[:16]}.npz"


def own_parts(folder: Path) -> list[Path]:
    """The files in which a sweep has stored its finished jobs, but for any that are damaged."""
    return [
        file
        for file in sorted((folder / PARTS).glob("*.npz"))
        if (named := re.fullmatch(r"([0-9]+)-[0-9a-f]{16}\.npz", file.name))
        and file.name == part_name(int(named[1]), file.read_bytes())
    ]


def _is_valid(manifest: dict[str, Any]) -> bool:
    names = manifest["files"]
    inside = isinstance(names, list) and all(Path(name).name == name != ".." for name in names)
    if not has_checksums(manifest):
        return inside and "kind" in manifest
    tables = {f"{name}.csv" for name in manifest["tables"]}
    return inside and "kind" in manifest and tables <= set(names) == set(manifest["checksums"])


def _own_checksum(record: dict[str, Any]) -> str:
    rest = {key: value for key, value in record.items() if key != "checksum"}
    return checksum(json.dumps(rest).encode())
