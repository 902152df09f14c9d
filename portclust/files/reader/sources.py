"""Whatever a user points at, opened as tables of cells."""

import bz2
import gzip
import lzma
import os
import re
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from io import BytesIO, IOBase
from itertools import chain, islice
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from zipfile import BadZipFile, ZipFile

import pandas as pd
from pyarrow import ArrowException, BufferReader, CompressedInputStream
from python_calamine import CalamineError

from portclust._util.text import listed
from portclust.errors import DataError
from portclust.files.reader import words
from portclust.files.reader.delimited import split_text
from portclust.files.reader.frames import from_pandas
from portclust.files.reader.naming import with_named_columns
from portclust.files.reader.table import UNNAMED, Table, check_size
from portclust.files.reader.workbooks import check_extent, read_sheet
from portclust.settings.reading import FileOptions
from portclust.settings.sources import FileSpec

MAX_BYTES = 4 << 30  # of one file, unpacked
_MOST_GROWTH, _ANY_GROWTH = 100, 1 << 25  # Real tables unpack to about 4 times their size.

_SUFFIXES = re.compile(r"(?i)(\.([ct]sv|tab|txt|dat|parquet|pq|xls[xmb]?|ods|gz|bz2|xz|zst|zip))+$")
_NOT_DATA = re.compile(r"(?i)[._]|~\$|(readme|licen[cs]e)\b")
_UNPACKERS: dict[bytes, Callable[[BytesIO], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh9": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": lambda packed: CompressedInputStream(packed, "zstd"),
}
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, BadZipFile, ArrowException, CalamineError)


def open_tables(source: Any, options: FileOptions) -> Iterator[Table]:
    """One table for each file or frame, opened only when its turn comes."""
    tables = _open(source, options)
    first = list(islice(tables, 2))
    return (replace(table, alone=len(first) == 1) for table in chain(first, tables))


def open_table(source: Any, options: FileOptions) -> Table:
    table = next(open_tables(source, options), None)
    if table is None or not table.alone:
        raise DataError(f"{source}: give exactly one file here.")
    return table


def _open(source: Any, options: FileOptions, stem: str = UNNAMED) -> Iterator[Table]:
    if isinstance(source, pd.DataFrame | pd.Series):
        name = f"the {type(source).__name__}" + ("" if stem == UNNAMED else f" of {stem}")
        yield replace(from_pandas(source, name), stem=stem, options=options)
    elif isinstance(source, str | os.PathLike):
        yield from map(with_named_columns, _open_path(FileSpec.of(source).path, options.of(source)))
    elif hasattr(source, "to_pandas"):  # polars and Arrow
        yield from _open(source.to_pandas(), options, stem)
    elif isinstance(frames := getattr(source, "data", source), Mapping):  # .data: vectorbt's Data
        for ticker, item in frames.items():
            yield from _open(item, options, str(ticker))
    elif isinstance(source, list | tuple | set | Iterator) and not isinstance(source, IOBase):
        for item in source:
            yield from _open(item, options)
    else:
        remedy = "Give a file, a folder, a list of files, or a pandas DataFrame or Series"
        raise DataError(f"Data of type {type(source).__name__} cannot be read. {remedy}.")


def _is_data(path: Path) -> bool:
    return bool(_SUFFIXES.search(path.name)) and not _NOT_DATA.match(path.name)


def _files(folder: Path) -> list[Path]:
    """A folder's own data files, or if it has none, those of the folders in it."""
    entries = sorted(entry for entry in folder.iterdir() if not _NOT_DATA.match(entry.name))
    own = [entry for entry in entries if _is_data(entry) and not entry.is_dir()]
    return own or [file for entry in entries if entry.is_dir() for file in _files(entry)]


def _open_path(path: Path, options: FileOptions) -> Iterator[Table]:
    file = path
    try:
        files = _files(path) if path.is_dir() else [path]
        if not files:
            raise DataError(f"{path}: the folder holds no CSV, Parquet or Excel file.")
        filled = [file for file in files if file.stat().st_size] or files
        empty = sorted(file.name for file in set(files) - set(filled))
        notes = [f"Empty files were left out: {listed(empty)}."] if empty else []
        for file in filled:
            _check_growth(file.stat().st_size, MAX_BYTES, file)
            for table in _open_bytes(file.read_bytes(), file, options):
                table.notes.extend(notes)
                yield replace(table, file=path.name)
    except _DAMAGE as error:
        if isinstance(error, OSError) and error.filename:
            raise DataError(f"{error.filename}: {str(error.strerror).lower()}.") from None
        problem = f"the file is damaged or cut short ({str(error).splitlines()[0]})"
        raise DataError(f"{file}: {problem}. Export or download it again.") from None


def _stem(path: Path) -> str:
    """The file's name, or the ticker in a partition's path: `ticker=AAPL/part-0.parquet`."""
    for key, named, value in (part.partition("=") for part in path.parent.parts):
        if named and words.word(key) in words.TICKERS:
            return unquote(value)
    return _SUFFIXES.sub("", path.name)


def _check_growth(size: int, packed: int, path: Path) -> None:
    if size > min(MAX_BYTES, max(_ANY_GROWTH, _MOST_GROWTH * packed)):
        limit = f"{MAX_BYTES / 2**30:g} GB, or of {_MOST_GROWTH} times its packed size"
        raise DataError(f"{path}: larger than the limit of {limit}. Unpack it, or split it.")


def _unpack(stream: Any, packed: int, path: Path) -> bytes:
    data = BytesIO()
    while block := stream.read(1 << 24):
        data.write(block)
        _check_growth(data.tell(), packed, path)
    return data.getvalue()


def _open_bytes(data: bytes, path: Path, options: FileOptions) -> Iterator[Table]:
    """The first bytes tell the format, since a file's name often doesn't."""
    name, packed = str(path), len(data)
    for magic, unpacker in _UNPACKERS.items():
        if data.startswith(magic):
            data = _unpack(unpacker(BytesIO(data)), packed, path)
    archive = ZipFile(BytesIO(data)) if data.startswith(b"PK\x03\x04") else None
    members = sorted(archive.namelist()) if archive else []
    if archive and not {"[Content_Types].xml", "mimetype"} & set(members):
        for member in [member for member in members if _is_data(Path(member))] or members:
            if archive.getinfo(member).flag_bits & 1:
                raise DataError(f"{name}: the archive has a password. Unpack it first.")
            content = _unpack(archive.open(member), packed, path)
            yield from _open_bytes(content, path / member, options)
        return
    if archive or data.startswith(b"\xd0\xcf\x11\xe0"):
        for member in members:
            if archive and re.fullmatch(r"xl/worksheets/.*\.xml", member):
                _check_growth(size := archive.getinfo(member).file_size, packed, path)
                check_extent(archive.open(member), size, name)
        table = read_sheet(data, name, options.sheet, merges="mimetype" not in members)
    elif data.startswith(b"PAR1"):
        from pyarrow.parquet import read_metadata

        shape = read_metadata(BufferReader(data))
        check_size(name, shape.num_rows, shape.num_columns)
        _check_growth(shape.num_rows * shape.num_columns, packed, path)
        table = from_pandas(pd.read_parquet(BufferReader(data)), name)
    else:
        table = split_text(data, name, options.encoding or options.inherited.get("encoding"))
    yield replace(table, stem=_stem(path), options=options)
