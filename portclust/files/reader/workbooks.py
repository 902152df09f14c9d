"""One sheet of a workbook, as a table of cells."""

import re
from io import BytesIO
from typing import IO

import numpy as np
from python_calamine import CalamineWorkbook, CellError, SheetVisibleEnum

from portclust._util.text import listed
from portclust.errors import DataError
from portclust.files.reader.table import Table, check_size, text_column

_EXTENT = rb'<dimension ref="\w+:([A-Z]+)(\d+)"'  # as stated, which counts mere formats
_FILLED = rb'c r="([A-Z]+)(\d+)"[^>]*(?<!/)>(?!</)'


def check_extent(sheet: IO[bytes], size: int, name: str) -> None:
    """Calamine allots every cell up to a sheet's furthest, so a stray one would fill the memory."""
    for pattern, length in ((_EXTENT, 4096), (_FILLED, size)):
        sheet.seek(0)
        corners = re.findall(pattern, sheet.read(length))
        rows = max((int(row) for _, row in corners), default=0)
        letters = max((column for column, _ in corners), key=lambda c: (len(c), c), default=b"")
        columns = sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))
        if (corners or pattern is _FILLED) and rows * columns <= max(size, 4_000_000):
            return
    problem = f"a sheet reaches row {rows:,} and column {letters.decode()}, but is nearly empty"
    raise DataError(f"{name}: {problem}. Delete the stray cells far from its table.")


def read_sheet(data: bytes, name: str, wanted: str | None, *, merges: bool) -> Table:
    """The sheet that is asked for, or else the only visible one that holds a table."""
    book = CalamineWorkbook.from_filelike(BytesIO(data))
    if wanted is None:
        names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    else:
        names = [sheet for sheet in book.sheet_names if sheet.casefold() == wanted.casefold()]
    sheets = [book.get_sheet_by_name(sheet, load_merged_cells=merges) for sheet in names]
    sheets = [sheet for sheet in sheets if sheet.height and sheet.width > 1]
    if names and not sheets:
        raise DataError(f"{name}: the sheet holds no table. Export it again.")
    if len(sheets) != 1:
        remedy = f"name one of its sheets with --sheet: {listed(book.sheet_names)}"
        raise DataError(f"{name}: {remedy}. If each holds one stock, save each as a file.")

    (sheet,) = sheets
    check_size(name, sheet.total_height, sheet.total_width)
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    cells = np.array([[_text(cell) for cell in row] for row in rows], dtype=object)
    for (top, left), (bottom, right) in (sheet.merged_cell_ranges or []) if merges else []:
        merged = cells[top : bottom + 1, left : right + 1]
        merged[:] = merged[:1, :1]
    return Table(name, [text_column(column) for column in cells.T], np.arange(1, len(cells) + 1))


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return str(cell).removesuffix(".0")
    if isinstance(cell, bool):  # what Excel makes of the ticker TRUE
        return str(cell).upper()
    return cell.value if isinstance(cell, CellError) else str(cell)
