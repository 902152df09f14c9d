"""Writing files and folders whole or not at all, with users' text kept as text."""

import json
import shutil
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from portclust.errors import OutputError

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1
MANIFEST = "run.json"
FORMULA_START = ("=", "+", "-", "@", "\t", "\r", "'")


def check_destination(path: str | PathLike[str], force: bool) -> Path:
    """Refuse a folder that holds anything, unless it is an earlier result and `force` is set."""
    folder = Path(path).expanduser().resolve()
    if any(place.is_file() for place in (folder, *folder.parents)):
        raise OutputError(f"{path} cannot be a folder, because a file is in the way.")
    if folder.exists() and any(folder.iterdir()):
        if not force:
            raise OutputError(f"{path} is not empty. Choose another folder, or pass --force.")
        _written_files(folder)
    return folder


@contextmanager
def atomic_folder(
    path: str | PathLike[str], force: bool, kind: str, manifest: dict[str, Any]
) -> Iterator[Path]:
    """Yield a draft folder, which takes its place at `path` once the block has ended well.

    With `force`, an earlier result is replaced, and files that others put beside it are kept.
    """
    folder = check_destination(path, force)
    with _draft(folder) as draft:
        draft.mkdir()
        yield draft
        write_manifest(draft, kind, manifest, sorted(file.name for file in draft.iterdir()))
        if not folder.exists():
            draft.rename(folder)
            return
        # The folder may be somebody's working directory, so it stays. Its manifest goes first
        # and comes back last: a folder without one is never opened as a result.
        if any(folder.iterdir()):
            earlier = (MANIFEST, *_written_files(folder))
            for file in draft.iterdir():
                if file.name not in earlier and (folder / file.name).exists():
                    raise OutputError(f"{folder / file.name} is not portclust's. Move it first.")
            for name in earlier:
                (folder / name).unlink(missing_ok=True)
        for file in sorted(draft.iterdir(), key=lambda file: file.name == MANIFEST):
            shutil.move(file, folder / file.name)


def write_folder(
    path: str | PathLike[str],
    force: bool,
    kind: str,
    manifest: dict[str, Any],
    tables: Mapping[str, "pd.DataFrame"],
    report: Callable[[], str] | None = None,
) -> Path:
    """Write the tables, run.json and any report.html: all of them, or nothing."""
    with atomic_folder(path, force, kind, manifest) as draft:
        for name, table in tables.items():
            write_csv(table, draft / f"{name}.csv")
        if report:
            (draft / "report.html").write_text(report(), encoding="utf-8")
    return Path(path)


@contextmanager
def atomic_file(path: str | PathLike[str], force: bool) -> Iterator[Path]:
    """Yield a draft with the same suffixes, which becomes `path` once the block has ended well."""
    file = Path(path).expanduser()
    if file.exists() and not force:
        raise OutputError(f"{path} exists. Choose another name, or pass --force.")
    with _draft(file) as draft:
        yield draft
        draft.replace(file)


def write_manifest(folder: Path, kind: str, manifest: dict[str, Any], files: list[str]) -> None:
    """`files` are the ones that a forced run may remove."""
    record = {"format_version": FORMAT_VERSION, "kind": kind, **manifest, "files": files}
    with atomic_file(folder / MANIFEST, force=True) as draft:
        draft.write_text(json.dumps(record, indent=1, allow_nan=False), encoding="utf-8")


def read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        newer = manifest["format_version"] > FORMAT_VERSION
    except (OSError, ValueError, KeyError, TypeError):
        raise OutputError(
            f"{folder} is not a folder that portclust wrote: it has no valid {MANIFEST}."
        ) from None
    if newer:
        raise OutputError(f"{folder} was written by a newer portclust. Upgrade to open it.")
    return dict(manifest)


def write_csv(frame: "pd.DataFrame", path: str | PathLike[str]) -> None:
    """Write a table with its index, if that has a name. Numbers read back exactly.

    Text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    import pandas as pd
    import pyarrow as pa
    from pyarrow import csv

    def column(values: pd.Series) -> pa.Array:
        if values.dtype.kind == "M":
            return pa.array(values.to_numpy().astype("datetime64[D]"))
        if values.dtype.kind in "biuf":
            return pa.array(values, from_pandas=True)
        codes, texts = pd.factorize(values)
        return pa.array(map(as_text, texts), pa.string()).take(pa.array(codes, mask=codes < 0))

    table = frame.reset_index(allow_duplicates=True) if any(frame.index.names) else frame
    arrays = [column(values) for _, values in table.items()]
    content = pa.Table.from_arrays(arrays, names=[as_text(name) for name in table.columns])
    with pa.output_stream(str(path)) as stream:
        header = pd.DataFrame(columns=content.column_names).to_csv(index=False, lineterminator="\n")
        stream.write(header.encode())
        csv.write_csv(content, stream, csv.WriteOptions(include_header=False))


def as_text(value: object) -> str:
    text = str(value)
    return f"'{text}" if isinstance(value, str) and text.startswith(FORMULA_START) else text


def _written_files(folder: Path) -> list[str]:
    return [Path(name).name for name in read_manifest(folder).get("files", [])]


@contextmanager
def _draft(target: Path) -> Iterator[Path]:
    draft = target.with_name(f".draft-{uuid.uuid4().hex[:8]}-{target.name}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield draft
    except OSError as error:
        raise OutputError(f"Cannot write {target}: {error.strerror or error}.") from None
    finally:
        if draft.is_dir():
            shutil.rmtree(draft, ignore_errors=True)
        elif draft.exists():
            draft.unlink()
