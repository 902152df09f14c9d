"""Replacing the result in a folder, so that it holds the old or the new one whole at every moment.

The folder itself stays, since it may hold other files or be somebody's working directory.

1. The old files move to a hidden backup folder, named by the checksum of the old run.json.
2. The new run.json joins them as `next.json`, and the new files move in.
3. `next.json` replaces run.json. That one atomic step is the commit.

So a backup that is named after the present run.json belongs to a swap that never committed.
`locate` reads through it, and `recover` undoes it. Any other backup is only a leftover.
"""

import json
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from portclust.errors import OutputError
from portclust.files.locks import PREFIX
from portclust.files.manifest import MANIFEST, PARTS, checksum, file_checksum

ARCHIVE = "version-1"  # where files go that have no checksums to prove them unchanged
_BACKUP, _NEXT = f"{PREFIX}replaced-", "next.json"


def swap(folder: Path, draft: Path, old_files: Iterable[Path], *, archive: bool = False) -> None:
    """Move the files of `draft` into `folder`, in place of `old_files`. The caller holds the lock.

    If any step fails, the old result is put back. With `archive` it is kept, in ARCHIVE.
    """
    backup = _backup_of(folder)
    try:
        backup.mkdir()
        for file in old_files:
            _move(file, backup / file.relative_to(folder))
        if archive:
            shutil.copy2(folder / MANIFEST, backup)
        (draft / MANIFEST).replace(backup / _NEXT)
        for file in sorted(draft.iterdir()):
            file.replace(folder / file.name)
        (backup / _NEXT).replace(folder / MANIFEST)
    finally:
        with suppress(OSError):  # Either result loads as it is, and the next run tries again.
            recover(folder)


def locate(folder: Path, name: str) -> Path:
    """Where a file of the folder's result is, even if a swap was interrupted."""
    moved = _backup_of(folder) / name
    return moved if moved.exists() else folder / name


def recover(folder: Path) -> None:
    """Undo a swap that did not commit, and clear up after any that did. It can be repeated."""
    for backup in list(folder.glob(f"{_BACKUP}*")):
        if backup == _backup_of(folder):
            _roll_back(folder, backup)
        elif (backup / MANIFEST).exists():
            backup.rename(folder / ARCHIVE)
        elif (backup / PARTS).exists():
            with suppress(OSError):  # It holds other files too.
                (folder / PARTS).rmdir()
        shutil.rmtree(backup, ignore_errors=True)


def _roll_back(folder: Path, backup: Path) -> None:
    if (backup / _NEXT).exists():
        for name, written in json.loads((backup / _NEXT).read_bytes())["checksums"].items():
            file = folder / Path(name).name
            is_new = (backup / name).exists() or name not in _files_of(folder)
            if is_new and file.exists() and file_checksum(file) == written:
                file.unlink()
        (backup / _NEXT).unlink()
    (backup / MANIFEST).unlink(missing_ok=True)
    for file in [file for file in backup.rglob("*") if file.is_file()]:
        place = folder / file.relative_to(backup)
        if not place.exists():
            _move(file, place)
        elif file_checksum(place) != file_checksum(file):  # Equal, if the two results are.
            raise OutputError(f"{place} has changed since a run was interrupted. Move it first.")


def _manifest_of(folder: Path) -> bytes:
    return (folder / MANIFEST).read_bytes() if (folder / MANIFEST).is_file() else b""


def _files_of(folder: Path) -> list[str]:
    return list(json.loads(_manifest_of(folder) or "{}").get("files", []))


def _backup_of(folder: Path) -> Path:
    return folder / f"{_BACKUP}{checksum(_manifest_of(folder))[:16]}"


def _move(file: Path, place: Path) -> None:
    place.parent.mkdir(exist_ok=True)
    file.replace(place)
