"""Delimited text, split into cells. Nothing is converted here."""

import csv
import re
from collections import Counter

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.csv

from portclust._util import sizes
from portclust.errors import DataError
from portclust.files.reader.table import Column, Table, check_size, text_column
from portclust.files.reader.words import spaced

_SEPARATORS = "\t;|, "  # a tie goes to the earlier: the last two also occur inside cells
# Numbers give little to go on, so the choice is among the encodings that spreadsheets write.
_ENCODINGS = spaced("ascii utf_8 utf_16 utf_16_le utf_16_be utf_32 cp1252 cp932 gb18030 cp949")
_ANY_MESS = 10.0  # a table is no prose, and must not be rejected for its punctuation
_SAMPLE_BYTES = 1 << 19
_SAMPLE_LINES = 100
_LARGEST_BLOCK = 1 << 26


def split_text(data: bytes, name: str, stem: str) -> Table:
    data = _as_utf8(data, name)
    top = data[:_SAMPLE_BYTES].decode(errors="ignore")
    sample = [line for line in re.findall(r"[^\r\n]+", top)[:_SAMPLE_LINES] if line.strip()]
    if not sample:
        raise DataError(f"{name}: the file is empty. Export or download it again.")
    if re.match(r"(?i)\s*(<!doctype|<html|<\?xml|\{|\[\s*[\[{])", top):
        raise DataError(f"{name}: this is a web page, XML or JSON, not a table. Save it as CSV.")

    widths = {mark: [len(_cells(line, mark)) for line in sample] for mark in _SEPARATORS}
    separator = max(_SEPARATORS, key=lambda mark: _agreement(widths[mark]) / (1 + (mark == " ")))
    quoted = b'"' in data
    if separator == " ":
        data = re.sub(rb"(?m)^ +| +(?= |\r?$)", b"", data)
    elif f'{separator} "' in top:
        data = data.replace(f'{separator} "'.encode(), f'{separator}"'.encode())
    counts = Counter(widths[separator])
    usual = max(counts, key=lambda width: (width > 1, counts[width] * width))
    if len(data) > sizes.MAX_CELLS:  # a cell takes at least a byte
        check_size(name, data.count(b"\n"), usual, dated=False)

    columns, odd = _split(data, separator, usual, quoted, name)
    count = len(columns[0]) + len(odd)
    cells = np.broadcast_to(usual, count)
    if odd:
        cells = cells.copy()
        cells[[line - 1 for line in odd]] = [len(row) for row in odd.values()]
    return Table(
        name,
        stem,
        _with_rows(columns, odd),
        np.arange(1, count + 1, dtype=np.int32),
        widths=cells,
        unended=0 if data.endswith((b"\r", b"\n")) else count,
    )


def _as_utf8(data: bytes, name: str) -> bytes:
    evidence = data[:4096] if data.isascii() else data  # more of the same would only cost time
    found = charset_normalizer.from_bytes(
        evidence, threshold=_ANY_MESS, cp_isolation=_ENCODINGS
    ).best()
    if found is None or re.search("[\x01-\x08]|\0{64}", str(found)[:4096]):
        raise DataError(f"{name}: this is not text, Parquet or a workbook. Save it as CSV.")
    if found.encoding == "ascii":
        return data
    return data.decode(found.encoding, "replace").lstrip("\ufeff").encode()


def _cells(line: str, separator: str) -> list[str]:
    if '"' not in line:
        return line.split(None if separator == " " else separator)
    cells = csv.reader([re.sub("[\r\n]", " ", line)], delimiter=separator, skipinitialspace=True)
    try:
        return next(cells)
    except csv.Error:  # a quote that never closes
        return [line]


def _agreement(widths: list[int]) -> int:
    """How many lines are split into the same number of cells, more than one."""
    return max(Counter(width for width in widths if width > 1).values(), default=0)


def _split(
    data: bytes, separator: str, width: int, quoted: bool, name: str
) -> tuple[list[Column], dict[int, list[str]]]:
    """The lines that have the usual number of cells, as columns; the others by line number."""
    odd: dict[int, list[str]] = {}
    names = [str(column) for column in range(width)]
    # Each block costs something for each column, so a wide table has just one for each core.
    block = _SAMPLE_BYTES + min(len(data) // pa.cpu_count(), width << 20, _LARGEST_BLOCK)

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        odd[row.number] = _cells(row.text, separator)
        return "skip"

    def read(threads: bool) -> list[Column]:
        return pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(use_threads=threads, block_size=block, column_names=names),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=quoted,
                ignore_empty_lines=False,
                invalid_row_handler=None if threads else set_aside,
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        ).columns

    for threads in (True, False):  # only a single thread knows the number of an odd line
        try:
            return read(threads), odd
        except pa.ArrowInvalid:
            continue
    raise DataError(f"{name}: the text cannot be split into cells. Look for an unclosed quote.")


def _with_rows(columns: list[Column], odd: dict[int, list[str]]) -> list[Column]:
    """Put the odd lines back in their places, filled out with empty cells."""
    if not odd:
        return columns
    count, places = len(columns[0]), np.array(list(odd)) - 1
    order = np.insert(np.arange(count), places - np.arange(len(odd)), count + np.arange(len(odd)))
    blank = pa.chunked_array([pa.nulls(count, pa.string())])
    columns = columns + [blank] * (max(map(len, odd.values())) - len(columns))
    extra = [
        text_column(cells[column] if column < len(cells) else "" for cells in odd.values())
        for column in range(len(columns))
    ]
    return [
        pa.chunked_array(column.chunks + more.chunks, pa.string()).take(order)
        for column, more in zip(columns, extra, strict=True)
    ]
