"""A pandas object as a table of cells."""

import numpy as np
import pandas as pd
import pyarrow as pa

from portclust.files.reader.table import UNNAMED, Column, Table, check_size


def from_pandas(source: pd.DataFrame | pd.Series, name: str) -> Table:
    """The levels of the index become the first columns, and those of the columns the header."""
    frame = source
    if isinstance(source, pd.Series):
        frame = source.to_frame(UNNAMED if source.name is None else source.name)
    check_size(name, *frame.shape)
    index = frame.index
    levels = [] if isinstance(index, pd.RangeIndex) else range(index.nlevels)
    names = [_label(index.names[level]) for level in levels]
    labels = map(frame.columns.get_level_values, range(frame.columns.nlevels))
    head = [names + [_label(label) for label in row] for row in labels]
    columns = [_column(index.get_level_values(level)) for level in levels]
    columns += [_column(column) for _, column in frame.items()]
    facts = source.attrs.get("portclust", {})
    return Table(name, columns, np.arange(1, len(frame) + 1), head=head, facts=facts)


def _label(label: object) -> str:
    text = "" if label is None or label != label else str(label).strip()
    return "" if text.startswith("Unnamed: ") else text


def _column(values: pd.Series | pd.Index) -> Column:
    array = values.array
    if isinstance(array, pd.arrays.PeriodArray):
        array = array.to_timestamp(how="end").normalize()
    if array.dtype.kind == "f":
        width = np.float32 if values.dtype == np.float32 else float  # widened once, when read
        array = array.to_numpy(dtype=width, na_value=np.nan)
    elif len(array) and pd.api.types.is_list_like(array[0]):  # the members of an index
        array = [",".join(map(str, cell)) for cell in array]
    elif array.dtype.kind not in "iuM":
        array = pd.array(array, dtype="str")
    column = pa.array(array, from_pandas=True)
    return column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])
