"""Delimited text, split into cells. Nothing is converted here."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice

import numpy as np
import pyarrow as pa
import pyarrow.csv

from portclust.errors import DataError
from portclust.files.reader.table import WESTERN, Column, Table, check_size, text_column

_SEPARATORS = "\t;|, "  # a tie goes to the earlier: the last two also occur inside cells
_SAMPLE_BYTES = 1 << 19
_LARGEST_PIECE = 1 << 26
_MOST_ODD_LINES = 1_000_000


def split_text(data: bytes, name: str, encoding: str | None) -> Table:
    data, notes = _as_utf8(data, encoding)
    top = data[:_SAMPLE_BYTES].decode(errors="ignore")
    sample = [line[0] for line in islice(re.finditer(r"[^\r\n]+", top), 100) if line[0].strip()]
    if not sample:
        raise DataError(f"{name}: the file is empty. Export or download it again.")
    if re.search("[\x01-\x08]|\0{64}", top[:4096]):
        raise DataError(f"{name}: this is not text, Parquet or a workbook. Save it as CSV.")
    if re.match(r"(?i)\s*(<!doctype|<html|<\?xml|\{|\[\s*[\[{])", top):
        raise DataError(f"{name}: this is a web page, XML or JSON, not a table. Save it as CSV.")

    separator, usual = _separator_and_width(sample)
    if separator == " ":
        data = re.sub(rb"(?m)^ +| +(?= |\r?$)", b"", data)
    elif f'{separator} "' in top:
        data = data.replace(f'{separator} "'.encode(), f'{separator}"'.encode())
    check_size(name, _count(data, "\n" if "\n" in top else "\r"), usual)
    columns, odd = _split(data, separator, usual, name)
    lines = np.arange(1, len(columns[0]) + len(odd) + 1, dtype=np.int32)
    widths = np.broadcast_to(usual, len(lines))
    if odd:
        widths = widths.copy()
        widths[list(odd)] = [len(cells) for cells in odd.values()]
        check_size(name, len(lines), int(widths.max()))
        columns = _with_rows(columns, odd)
    unended = 0 if data.endswith((b"\r", b"\n")) else len(lines)
    return Table(name, columns, lines, notes, separator, widths, unended)


def _as_utf8(data: bytes, code_page: str | None) -> tuple[bytes, list[str]]:
    """Unicode is never read as anything else. The rest is in the code page, or Windows-1252."""
    form = json.detect_encoding(data)  # UTF-8, 16 or 32, by the first bytes
    if form == "utf-8" and data.isascii():
        return data, []
    try:
        return data.decode(form, "strict" if form == "utf-8" else "replace").encode(), []
    except UnicodeDecodeError:
        text = data.decode(code_page or "cp1252", "replace")
        return text.encode(), [] if code_page else [WESTERN]


def _count(data: bytes | memoryview, sign: str) -> int:
    """Several times as fast as `bytes.count`."""
    blocks = np.array_split(np.frombuffer(data, np.uint8), len(data) // _SAMPLE_BYTES + 1)
    return sum(int(np.count_nonzero(block == ord(sign))) for block in blocks)


def _cells(line: str, separator: str) -> list[str]:
    if '"' not in line:
        return line.split(None if separator == " " else separator)
    cells = csv.reader([re.sub("[\r\n]", " ", line)], delimiter=separator, skipinitialspace=True)
    try:
        return next(cells)
    except csv.Error:  # a quote that never closes
        return [line]


def _separator_and_width(lines: list[str]) -> tuple[str, int]:
    """The mark that splits the most lines alike, and the usual number of cells that it gives."""
    widths = {mark: Counter(len(_cells(line, mark)) for line in lines) for mark in _SEPARATORS}
    alike = {mark: max(n * (width > 1) for width, n in widths[mark].items()) for mark in widths}
    separator = max(_SEPARATORS, key=lambda mark: alike[mark] / (2 if mark == " " else 1))
    counts = widths[separator]
    return separator, max(counts, key=lambda width: (width > 1, counts[width] * width))


def _split(
    data: bytes, separator: str, width: int, name: str
) -> tuple[list[Column], dict[int, list[str]]]:
    """The lines that have the usual number of cells, as columns; the others by their position."""
    names, quoted, odd_count = [str(column) for column in range(width)], b'"' in data, count()
    # Each piece costs something for each column, so a wide table has just one for each core.
    size = _SAMPLE_BYTES + min(len(data) // pa.cpu_count(), width << 20, _LARGEST_PIECE)

    def read(piece: pa.Buffer) -> tuple[pa.Table, dict[int, str]]:
        aside: dict[int, str] = {}

        def set_aside(row: pyarrow.csv.InvalidRow) -> str:
            aside[row.number - 1] = row.text  # Arrow's own threads would not know the number
            return "skip" if next(odd_count) < _MOST_ODD_LINES else "error"

        reading = pyarrow.csv.ReadOptions(
            use_threads=False, block_size=2 * size, column_names=names
        )
        parsing = pyarrow.csv.ParseOptions(delimiter=separator, invalid_row_handler=set_aside)
        parsing.newlines_in_values, parsing.ignore_empty_lines = quoted, False
        as_text = pyarrow.csv.ConvertOptions(check_utf8=False, strings_can_be_null=True)
        as_text.column_types, as_text.null_values = dict.fromkeys(names, pa.string()), [""]
        return pyarrow.csv.read_csv(pa.BufferReader(piece), reading, parsing, as_text), aside

    try:
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            parts = list(pool.map(read, _pieces(data, size, quoted)))
    except pa.ArrowInvalid:
        problem = "Look for an unclosed quote, or for rows of very unequal length"
        raise DataError(f"{name}: the text cannot be split into cells. {problem}.") from None
    odd, above = {}, 0
    for part, aside in parts:
        odd.update({above + row: _cells(text, separator) for row, text in aside.items()})
        above += len(part) + len(aside)
    return pa.concat_tables(part for part, _ in parts).columns, odd


def _pieces(data: bytes, size: int, quoted: bool) -> Iterator[pa.Buffer]:
    """Runs of whole lines, never cut inside quotes."""
    start = 0
    while start < len(data):
        stop = data.find(b"\n", start + size) + 1 or len(data)
        if quoted and _count(memoryview(data)[start:stop], '"') % 2:
            stop = len(data)
        yield pa.py_buffer(data)[start:stop]
        start = stop


def _with_rows(columns: list[Column], odd: dict[int, list[str]]) -> list[Column]:
    """Put the odd lines back in their places, filled out with empty cells."""
    height, added = len(columns[0]), np.arange(len(odd))
    order = np.insert(np.arange(height), np.array(list(odd)) - added, height + added)
    blank = pa.chunked_array([pa.nulls(height, pa.string())])
    columns = columns + [blank] * (max(map(len, odd.values())) - len(columns))
    for number, column in enumerate(columns):
        more = text_column(cells[number] if number < len(cells) else "" for cells in odd.values())
        columns[number] = pa.chunked_array(column.chunks + more.chunks, pa.string()).take(order)
    return columns
