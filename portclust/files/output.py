"""Writing files and folders whole or not at all, by one run at a time, over nobody else's work."""

import os
import shutil
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from portclust._util.threads import cores, in_order
from portclust.errors import OutputError
from portclust.files.locks import (
    PREFIX,
    as_output_error,
    lock_for_writing,
    reentrant,
    remove_stale_locks,
)
from portclust.files.manifest import (
    MANIFEST,
    PARTS,
    changed_files,
    file_checksum,
    has_checksums,
    own_parts,
    part_name,
    read_manifest,
    write_manifest,
)
from portclust.files.swap import ARCHIVE, recover, swap
from portclust.files.typed_csv import layout_of, write_csv

if TYPE_CHECKING:
    import pandas as pd

Contents = Mapping[str, "str | pd.DataFrame"]  # by file name


class Destination:
    """A result's folder. Inside `with`, it is locked, and any interrupted swap has been undone.

    `force` allows an earlier result to be replaced. Files that portclust did not write never are.
    """

    def __init__(self, path: str | PathLike[str], force: bool) -> None:
        self.shown, self.force = path, force
        self.path = Path(path).expanduser().resolve()
        self._locks = ExitStack()
        self._locked = Path()

    def __enter__(self) -> Self:
        with ExitStack() as self._locks, as_output_error(self.shown):
            if any(place.is_file() for place in (self.path, *self.path.parents)):
                raise OutputError(f"{self.shown} cannot be a folder, because a file is in the way.")
            remove_stale_locks(self.path.parent)
            self._lock()
            self._locks = self._locks.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._locks.close()

    @contextmanager
    def reserved(self) -> Iterator[Self]:
        """Hold the folder from the start of a command, for the function that will write it."""
        with self, reentrant(self._locked):
            yield self

    def check(self, names: Collection[str] = ()) -> dict[str, Any] | None:
        """Refuse what forbids a new result with these files. Return any earlier one's manifest."""
        with as_output_error(self.shown):
            present = self.path.iterdir() if self.path.is_dir() else ()
            if all(file.name.startswith(PREFIX) for file in present):
                return None
            if not self.force:
                raise OutputError(
                    f"{self.shown} is not empty. Choose another folder, or pass --force."
                )
            earlier = read_manifest(self.path)
            if changed := changed_files(self.path, earlier):
                raise OutputError(
                    f"In {self.shown}, --force would replace what has changed since portclust "
                    f"wrote it: {', '.join(changed)}. Move that away, or choose another folder."
                )
        self.require_free(names if has_checksums(earlier) else [*names, ARCHIVE], earlier)
        return earlier

    def require_free(self, names: Collection[str], earlier: dict[str, Any]) -> None:
        for name in names:
            if name not in earlier["files"] and os.path.lexists(self.path / name):
                raise OutputError(f"{Path(self.shown, name)} is not portclust's. Move it first.")

    def replace(self, record: dict[str, Any], contents: Contents) -> None:
        """Write a new result, in place of any earlier one. Other files stay."""
        with as_output_error(self.shown):
            self._lock()
            draft = self._draft(record, contents, {"checksums": {}, "tables": {}})
            if self.path.exists():
                self._swap(draft, self.check(contents))
            else:
                draft.rename(self.path)

    def complete(self, record: dict[str, Any], contents: Contents) -> None:
        """Add to the result that is there the files that it lacks."""
        with as_output_error(self.shown):
            self._lock()
            earlier = read_manifest(self.path)
            self.require_free(contents, earlier)
            missing = {name: contents[name] for name in contents if not (self.path / name).exists()}
            swap(self.path, self._draft(record, missing, earlier), [])

    def add_part(self, number: int, content: bytes) -> None:
        with as_output_error(self.shown):
            self._lock()
            draft = self._drafts / part_name(number, content)
            draft.write_bytes(content)
            (self.path / PARTS).mkdir(exist_ok=True)
            draft.replace(self.path / PARTS / draft.name)

    def _lock(self) -> None:
        """A folder that exists is locked from within, since its parent may not be writable."""
        target = self.path / MANIFEST if self.path.is_dir() else self.path
        if target != self._locked:
            self._drafts = self._locks.enter_context(lock_for_writing(target, self.shown))
            self._locked = target
            if target != self.path:
                recover(self.path)
            self._lock()  # The folder may have appeared meanwhile.

    def _draft(self, record: dict[str, Any], contents: Contents, kept: dict[str, Any]) -> Path:
        draft = self._drafts / "result"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        checksums, tables = dict(kept["checksums"]), dict(kept["tables"])

        def write(name: str) -> str:
            if isinstance(content := contents[name], str):
                (draft / name).write_text(content, encoding="utf-8")
            else:
                write_csv(content, draft / name)
            return file_checksum(draft / name)

        # Arrow and the hash release the GIL, so threads write several tables at once.
        checksums |= zip(contents, list(in_order(write, list(contents), cores())), strict=True)
        for name, content in contents.items():
            if not isinstance(content, str):
                tables[name.removesuffix(".csv")] = layout_of(content)
        files = {"files": sorted(checksums), "checksums": checksums, "tables": tables}
        write_manifest(draft, record | files)
        return draft

    def _swap(self, draft: Path, earlier: dict[str, Any] | None) -> None:
        """Replace the earlier result. If that fails it stays, and the new one is kept inside it."""
        old_files = [self.path / name for name in earlier["files"]] if earlier else []
        old_files = [*filter(Path.exists, old_files), *(own_parts(self.path) if earlier else [])]
        try:
            swap(self.path, draft, old_files, archive=bool(earlier and not has_checksums(earlier)))
        except OSError as error:
            if not earlier:
                raise
            kept = "The earlier result is unchanged."
            with suppress(OSError, OutputError):
                if read_manifest(draft)["files"]:  # Nothing has left the draft yet.
                    names = (f"new-result-{number}" for number in count(1))
                    name = next(name for name in names if not (self.path / name).exists())
                    draft.rename(self.path / name)
                    kept += f" The new one is in {Path(self.shown, name)}."
            file = Path(self.shown, Path(error.filename or "").name)
            raise OutputError(
                f"Cannot replace {file}: {error.strerror or error}. Close any program that has it "
                f"open. {kept}"
            ) from None


def write_folder(
    path: str | PathLike[str],
    force: bool,
    kind: str,
    manifest: dict[str, Any],
    tables: Mapping[str, "pd.DataFrame"],
    report: Callable[[], str] | None = None,
) -> Path:
    """Save a result: each table as NAME.csv, run.json, and any report.html. All of it, or nothing.

    `kind` and `manifest` go into run.json, and `report` makes the page. With `force`, an earlier
    result in the folder is replaced.
    """
    with Destination(path, force) as destination:
        destination.check()
        contents = {f"{name}.csv": table for name, table in tables.items()}
        page = {"report.html": report()} if report else {}
        destination.replace({"kind": kind, **manifest}, contents | page)
    return Path(path)


@contextmanager
def atomic_file(path: str | PathLike[str], force: bool) -> Iterator[Path]:
    """Yield a draft of the same name, which becomes `path` once the block has ended well."""
    file = Path(path).expanduser().resolve()

    def require_room() -> None:
        if file.is_dir():
            raise OutputError(f"{path} is a folder. Choose another name.")
        if file.exists() and not force:
            raise OutputError(f"{path} exists. Choose another name, or pass --force.")

    with lock_for_writing(file, path) as drafts, as_output_error(path):
        require_room()
        draft = drafts / Path(path).name
        yield draft
        require_room()
        draft.replace(file)
