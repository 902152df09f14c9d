"""Tables as CSV files that spreadsheets open safely and that read back equal, given their layout.

A layout is what a CSV file cannot say: which columns are the index, and the type of each.
"""

import datetime as dt
from ast import literal_eval
from collections.abc import Callable
from os import PathLike
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

FORMULA_START = ("=", "+", "-", "@", "\t", "\r", "'")
# How a value in a column of mixed types is read from its text. Any other stays text.
READERS: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(("bool", "int", "list", "tuple", "dict"), literal_eval),
    "float": float,
    "date": dt.date.fromisoformat,
    **dict.fromkeys(("datetime", "Timestamp"), dt.datetime.fromisoformat),
}
Layout = dict[str, Any]


def write_csv(frame: "pd.DataFrame", path: str | PathLike[str]) -> None:
    """Write a table, with its index unless that only counts the rows. Numbers read back exactly.

    Text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    import pandas as pd
    import pyarrow as pa
    from pyarrow import csv

    index = _index_levels(frame)
    names = [as_text(level.name) if level.name is not None else "" for level in index]
    names += _cells(frame.columns.to_flat_index()).cast(pa.string()).to_pylist()
    arrays = [_cells(values) for values in (*index, *(column for _, column in frame.items()))]
    # Ending the line with both characters makes a name with either one be quoted.
    header = pd.DataFrame(columns=names).to_csv(index=False, lineterminator="\r\n")
    with pa.output_stream(str(path)) as stream:
        stream.write(header.removesuffix("\r\n").encode() + b"\n")
        content = pa.Table.from_arrays(arrays, names=list(map(str, names)))
        csv.write_csv(content, stream, csv.WriteOptions(include_header=False))


def as_text(value: object) -> str:
    text = str(value)
    return f"'{text}" if isinstance(value, str) and text.startswith(FORMULA_START) else text


def layout_of(frame: "pd.DataFrame") -> Layout:
    return {
        "index": [_axis_type(level) for level in _index_levels(frame)],
        "header": _axis_type(frame.columns),
        "columns": [_type(column) for _, column in frame.items()],
    }


def read_csv(content: bytes, layout: Layout) -> "pd.DataFrame":
    import pandas as pd
    import pyarrow as pa
    from pyarrow import csv

    levels = len(layout["index"])
    places = [str(place) for place in range(levels + len(layout["columns"]))]
    if not places:
        return pd.DataFrame(columns=_axis(pa.array([], pa.string()), layout["header"]))
    texts = csv.read_csv(
        pa.BufferReader(content),
        csv.ReadOptions(column_names=places, block_size=min(len(content), 2**30)),
        csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
        csv.ConvertOptions(
            column_types=dict.fromkeys(places, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    )
    names = pa.array([column[0].as_py() or "" for column in texts.columns[levels:]], pa.string())
    cells = texts[1:].columns
    columns = map(_values, cells[levels:], layout["columns"])
    frame = pd.DataFrame(dict(enumerate(columns)), pd.RangeIndex(len(texts) - 1))
    frame.columns = _axis(names, layout["header"])
    index = list(map(_axis, cells[:levels], layout["index"]))
    if index:
        frame.index = pd.MultiIndex.from_arrays(index) if levels > 1 else index[0]
    return frame


def _index_levels(frame: "pd.DataFrame") -> list["pd.Index"]:
    import pandas as pd

    index = frame.index
    counts_rows = index.dtype == "int64" and index.equals(pd.RangeIndex(len(index)))
    if counts_rows and index.name is None:
        return []
    return [index.get_level_values(level) for level in range(index.nlevels)]


def _cells(values: "pd.Series | pd.Index") -> "pa.Array":
    import pandas as pd
    import pyarrow as pa

    if values.dtype.kind in "biuf":
        return pa.array(values, from_pandas=True)
    if pd.api.types.is_datetime64_dtype(values):
        moments = values.to_numpy()
        days = moments.astype("datetime64[D]")
        return pa.array(days if ((days == moments) | pd.isna(days)).all() else moments)
    if values.dtype == "object":  # 1, 1.0 and True would count as one value, and lists as none.
        texts = (
            None if gone else as_text(v) for v, gone in zip(values, values.isna(), strict=True)
        )
        return pa.array(texts, pa.string())
    codes, distinct = pd.factorize(values)
    return pa.array(map(as_text, distinct), pa.string()).take(pa.array(codes, mask=codes < 0))


def _type(values: "pd.Series | pd.Index") -> Layout:
    import numpy as np

    dtype = values.dtype
    found: Layout = {"type": str(dtype)}
    if dtype == "category":
        texts = [as_text(category) for category in dtype.categories]
        found |= {"categories": texts, "of": _type(dtype.categories), "ordered": dtype.ordered}
    elif dtype == "object":
        missing = values.isna()
        plain = (v.item() if isinstance(v, np.generic) else v for v in values[~missing])
        found["not_text"] = {str(v): type(v).__name__ for v in plain if type(v).__name__ in READERS}
        found["missing"] = "None" if all(value is None for value in values[missing]) else "NaN"
    return found


def _values(cells: "pa.Array", layout: Layout) -> "pd.Series":
    import pandas as pd
    import pyarrow as pa

    if layout["type"] == "category":
        categories = _values(pa.array(layout["categories"], pa.string()), layout["of"])
        places = pd.Index(layout["categories"]).get_indexer(cells.to_pandas())
        return pd.Series(pd.Categorical.from_codes(places, categories, layout["ordered"]))
    dtype = pd.api.types.pandas_dtype(layout["type"])
    if dtype.kind in "biuf" or pd.api.types.is_datetime64_dtype(dtype):
        numbers = cells.cast(pa.from_numpy_dtype(getattr(dtype, "numpy_dtype", dtype)))
        return numbers.to_pandas(integer_object_nulls=True).astype(dtype)
    if dtype != "object":
        return cells.to_pandas().astype("str").str.removeprefix("'").astype(dtype)

    def value(text: str | None) -> Any:
        if text is None:
            return None if layout["missing"] == "None" else float("nan")
        kind = layout["not_text"].get(text)
        return READERS[kind](text) if kind else text.removeprefix("'")

    return pd.Series(map(value, cells.to_pylist()), dtype=object)


def _axis_type(axis: "pd.Index") -> Layout:
    found = {"names": list(axis.names), **_type(axis.to_flat_index())}
    if axis.dtype.kind == "M" and axis.freq:
        found["frequency"] = axis.freqstr
    return found


def _axis(cells: "pa.Array", layout: Layout) -> "pd.Index":
    import pandas as pd

    values = _values(cells, layout)
    if len(layout["names"]) > 1:
        return pd.MultiIndex.from_tuples(values, names=layout["names"])
    axis = pd.Index(values, dtype=values.dtype, tupleize_cols=False).set_names(layout["names"])
    return pd.DatetimeIndex(axis, freq=layout["frequency"]) if "frequency" in layout else axis
