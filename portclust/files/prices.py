"""Any source of prices, as one checked table."""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from portclust._util.text import listed
from portclust.errors import DataError
from portclust.files.clean_frames import already_clean
from portclust.files.periods import dated_at_ends
from portclust.files.quotes import located, quote_column
from portclust.files.reader.body import dated
from portclust.files.reader.closes import read_closes
from portclust.files.reader.layout import read_layout
from portclust.files.reader.matrix import Matrix, join
from portclust.files.reader.sources import open_tables
from portclust.files.returns import compound
from portclust.settings.keywords import ReadKeywords
from portclust.settings.reading import FileOptions, ReadOptions
from portclust.settings.signatures import takes_settings

_INHERITED = {"date_order", "decimal", "encoding"}  # by side files


@takes_settings(ReadOptions)
def read_prices(source: Any, **options: Unpack[ReadKeywords]) -> pd.DataFrame:
    """Read prices in a wide or a long layout. What would need a guess raises `DataError`.

    Parameters
    ----------
    source
        A file, a folder, a list of files, a DataFrame or a Series.

    Returns
    -------
    DataFrame
        Dates by tickers: float64, both axes sorted, NaN where there is no price. Its
        `attrs["portclust"]` holds `notes` on how it was read, `vendor_delistings` (the tickers
        whose prices include a delisting return), `from_returns` (whether the prices are compounded
        levels, not quotes) and `spelling` (the options that side files inherit). Where the source
        has them, it also holds `quotes` (how live orders read its unadjusted closes) and
        `currencies` (by ticker).

    Examples
    --------
    >>> pc.sample_prices().to_csv("prices.csv", sep=";", decimal=",")
    >>> prices = pc.read_prices("prices.csv")
    """
    settings = FileOptions(**options).of(source)
    if matrix := already_clean(source, settings):
        return _finished(matrix, source.attrs.get("portclust", {}), settings)

    matrices, facts, unadjusted = [], {}, None
    for table in dated(open_tables(source, settings)):
        layout = read_layout(table)
        matrices.append(read_closes(layout))
        unadjusted = unadjusted or quote_column(layout)
        facts = dict(table.facts) if table.alone else {}
        del table, layout  # The cells are larger than the numbers.
    matrix = join(matrices)
    if spelling := settings.model_dump(include=_INHERITED, exclude_none=True):
        facts["spelling"] = spelling
    if unadjusted:
        reading = dict(options) | {"price_column": unadjusted}
        facts["quotes"] = {"files": located(source), "options": reading}
    if settings.returns or matrix.holds_returns:
        matrix.values = compound(matrix, settings.returns or "simple")
        facts["from_returns"] = True
    return _finished(matrix, facts, settings)


def _finished(matrix: Matrix, facts: dict[str, Any], options: FileOptions) -> pd.DataFrame:
    values, days, tickers, notes = matrix.values, matrix.days, matrix.tickers, matrix.notes
    lowest, highest = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=1)
    columns, rows = ~np.isnan(lowest), ~np.isnan(highest)
    if not rows.any():
        raise DataError(f"{matrix.name}: there is no price in it. Export or download it again.")
    if lowest[columns].min() <= 0 or highest[rows].max() == np.inf:
        raise _not_prices(matrix)
    if lowest[columns].min() > 0.2 and highest[rows].max() < 5 and _are_growth_factors(values):
        raise DataError(
            f"{matrix.name}: the values scatter around 1, so they look like 1 + returns, not "
            "prices. Subtract 1 and pass --returns."
        )
    if not columns.all():
        empty = [tickers[column] for column in np.flatnonzero(~columns)]
        notes.append(f"Tickers without any price were left out: {listed(empty)}.")
        tickers = [tickers[column] for column in np.flatnonzero(columns)]
        values = values.compress(columns, axis=1)
    if not rows.all():
        notes.append(f"Dates without any price were left out: {listed(list(days[~rows]), 3)}.")
        values, days = values[rows], days[rows]

    matrix = replace(matrix, days=days, tickers=tickers, values=values)
    matrix = dated_at_ends(matrix, options.dated or facts.get("dated"))
    values = np.require(matrix.values, requirements=["C_CONTIGUOUS", "WRITEABLE"])
    prices = pd.DataFrame(values, matrix.index(), tickers, copy=False)
    delistings = {*facts.get("vendor_delistings", []), *matrix.vendor_delistings}
    prices.attrs["portclust"] = {
        "notes": list(dict.fromkeys([*facts.get("notes", []), *matrix.notes])),
        "vendor_delistings": sorted(delistings.intersection(tickers)),
        "from_returns": facts.get("from_returns", False),
        "spelling": facts.get("spelling", {}),
    }
    if "quotes" in facts:
        prices.attrs["portclust"]["quotes"] = facts["quotes"]
    if currencies := matrix.currencies or facts.get("currencies"):
        prices.attrs["portclust"]["currencies"] = currencies
    if options.dated or "dated" in facts:  # so that another reading leaves the dates alone
        prices.attrs["portclust"]["dated"] = "end"
    return prices


def _not_prices(matrix: Matrix) -> DataError:
    values = matrix.values
    known = values[~np.isnan(values)]
    if np.count_nonzero(known < 0) > max(1, len(known) / 5):
        flag = "--returns" if np.median(np.abs(known)) < 0.25 else "--returns percent"
        return DataError(
            f"{matrix.name}: {np.mean(known < 0):.0%} of the values are negative, so they look "
            f"like returns, not prices. Pass {flag} (in Python, read_prices(..., returns=...))."
        )
    bad = np.argwhere((values <= 0) | np.isinf(values))
    row, column = bad[0]
    return matrix.error(
        f"{matrix.tickers[column]} has a price of {values[row, column]:g} on "
        f"{matrix.days[row]}{f' (one of {len(bad):,} such cells)' if len(bad) > 1 else ''}. "
        "A price must be finite and above zero. Correct it, or leave the cell empty if there was "
        "no price."
    )


def _are_growth_factors(values: np.ndarray) -> bool:
    """A price stays near its last value. 1 + a return goes back to 1 on every row."""
    steps = np.diff(values, axis=0)
    known = ~np.isnan(steps)
    if len(steps) < 50 or not known.any():
        return False
    return bool(np.abs(steps[known]).mean() > max(np.abs(values[1:][known] - 1).mean(), 0.003))
