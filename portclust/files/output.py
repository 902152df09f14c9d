"""Writing files and folders whole or not at all, by one run at a time, over nobody else's work."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from portclust.errors import OutputError
from portclust.files.claims import PREFIX, claim, reservation, tidy, writing
from portclust.files.manifest import (
    MANIFEST,
    PARTS,
    changed_files,
    file_checksum,
    own_parts,
    part_name,
    read_manifest,
    write_manifest,
)
from portclust.files.typed_csv import layout_of, write_csv

if TYPE_CHECKING:
    import pandas as pd

Contents = Mapping[str, "str | pd.DataFrame"]  # by file name
SET_ASIDE = (
    "version-1"  # Without checksums nothing proves a file unchanged, so it is never deleted.
)


class Destination:
    """A result's folder, which no other run can write while this is entered."""

    def __init__(self, path: str | PathLike[str], force: bool) -> None:
        self.shown, self.force = path, force
        self.path = Path(path).expanduser().resolve()
        self._claims = ExitStack()
        self._claimed = Path()

    def __enter__(self) -> Self:
        with ExitStack() as self._claims, writing(self.shown):
            if any(place.is_file() for place in (self.path, *self.path.parents)):
                raise OutputError(f"{self.shown} cannot be a folder, because a file is in the way.")
            tidy(self.path.parent)
            self._claim()
            self._claims = self._claims.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._claims.close()

    @contextmanager
    def reserved(self) -> Iterator[Self]:
        """Hold the folder from the start of a command, for the function that will write it."""
        with self, reservation(self._claimed):
            yield self

    def check(self, names: Collection[str] = ()) -> dict[str, Any] | None:
        """Refuse what forbids a new result with these files. Return any earlier one's manifest."""
        with writing(self.shown):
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
        self.require_free([*names, SET_ASIDE] if earlier["format_version"] == 1 else names, earlier)
        return earlier

    def require_free(self, names: Collection[str], earlier: dict[str, Any]) -> None:
        for name in names:
            if name not in earlier["files"] and os.path.lexists(self.path / name):
                raise OutputError(f"{Path(self.shown, name)} is not portclust's. Move it first.")

    def replace(self, record: dict[str, Any], contents: Contents) -> None:
        """Write a new result, in place of any earlier one. Other files stay."""
        with writing(self.shown):
            self._claim()
            draft = self._draft(record, contents, {"checksums": {}, "tables": {}})
            if not self.path.exists():
                draft.rename(self.path)
                return
            # The folder may be somebody's working directory, so it stays.
            if earlier := self.check(contents):
                self._remove(earlier)
            self._move_in(draft, contents)

    def complete(self, record: dict[str, Any], contents: Contents) -> None:
        """Add to the result that is there the files that it lacks."""
        with writing(self.shown):
            self._claim()
            earlier = read_manifest(self.path)
            self.require_free(contents, earlier)
            missing = {name: contents[name] for name in contents if not (self.path / name).exists()}
            self._move_in(self._draft(record, missing, earlier), missing)

    def add_part(self, number: int, content: bytes) -> None:
        with writing(self.shown):
            self._claim()
            draft = self._drafts / part_name(number, content)
            draft.write_bytes(content)
            (self.path / PARTS).mkdir(exist_ok=True)
            draft.replace(self.path / PARTS / draft.name)

    def _claim(self) -> None:
        """A folder that exists is claimed from within, since its parent may not be writable."""
        target = self.path / MANIFEST if self.path.is_dir() else self.path
        if target != self._claimed:
            self._drafts = self._claims.enter_context(claim(target, self.shown))
            self._claimed = target
            self._claim()  # The folder may have appeared meanwhile.

    def _draft(self, record: dict[str, Any], contents: Contents, kept: dict[str, Any]) -> Path:
        draft = self._drafts / "result"
        draft.mkdir(exist_ok=True)
        checksums, tables = dict(kept["checksums"]), dict(kept["tables"])
        for name, content in contents.items():
            if isinstance(content, str):
                (draft / name).write_text(content, encoding="utf-8")
            else:
                write_csv(content, draft / name)
                tables[name.removesuffix(".csv")] = layout_of(content)
            checksums[name] = file_checksum(draft / name)
        files = {"files": sorted(checksums), "checksums": checksums, "tables": tables}
        write_manifest(draft, record | files)
        return draft

    def _remove(self, earlier: dict[str, Any]) -> None:
        """All but its run.json, so that the folder is portclust's at whatever moment a run dies."""
        files = [self.path / name for name in earlier["files"] if (self.path / name).exists()]
        if earlier["format_version"] == 1:
            aside = self.path / SET_ASIDE
            aside.mkdir()
            for file in files:
                file.rename(aside / file.name)
            (aside / MANIFEST).write_bytes((self.path / MANIFEST).read_bytes())
            return
        parts = own_parts(self.path)
        for file in (*files, *parts):
            file.unlink()
        if parts:
            with suppress(OSError):  # It holds other files too.
                (self.path / PARTS).rmdir()

    def _move_in(self, draft: Path, names: Collection[str]) -> None:
        """run.json goes first: no file is ever there unlisted, and none is missing unnoticed."""
        for name in (MANIFEST, *names):
            (draft / name).replace(self.path / name)


def write_folder(
    path: str | PathLike[str],
    force: bool,
    kind: str,
    manifest: dict[str, Any],
    tables: Mapping[str, "pd.DataFrame"],
    report: Callable[[], str] | None = None,
) -> Path:
    """Write the tables, run.json and any report.html: all of them, or nothing."""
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

    with claim(file, path) as drafts, writing(path):
        require_room()
        draft = drafts / Path(path).name
        yield draft
        require_room()
        draft.replace(file)
