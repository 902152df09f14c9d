"""A backtest when it mattered: in the index's worst falls, in named periods, and by regime."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from portclust.errors import require_known
from portclust.report import style
from portclust.report.charts import bars_and_dots, by_strategy, colours_of
from portclust.report.description import row_unit
from portclust.report.page import NOWRAP, Block, Formats, Section, each_as, grouped_table, table
from portclust.report.source import ResultLike, has_table, table_of
from portclust.results.stress import FEWEST_ROWS

Figure = Literal["return", "pick_correlation"]
FIGURES: dict[Figure, str] = {
    "return": "Return in the period",
    "pick_correlation": "Mean correlation of the picks",
}
BY_REGIME = {
    "strategy": ("Strategy", ""),
    "return": ("Mean return a year", ".1%"),
    "volatility": ("Volatility", ".1%"),
    "pick_correlation": ("Pick correlation", ".2f"),
}


def periods(result: ResultLike, ax: Axes | None = None, *, figure: Figure = "return") -> Axes:
    """The `return` or the `pick_correlation` in the index's worst falls, and in named periods."""
    require_known("figure", figure, FIGURES)
    rows = _numbered(result)
    ax, values = style.styled(ax, width=6), by_strategy(rows, "number", figure)
    values = values.set_axis(_spans(rows)["period"]).dropna(how="all")
    if values.empty:
        return style.placeholder(ax, "No period is long enough.")
    shown = [values.columns[0], *values.iloc[:, 1:].dropna(axis=1, how="all")]
    bars_and_dots(ax, values[shown], colours_of(result), across=True)
    ax.set_xlabel(FIGURES[figure])
    if figure == "return":
        style.percent_axis(ax.xaxis)
    return ax


def stress_section(result: ResultLike) -> Section:
    falls = _periods(result) if has_table(result, "periods") else ()
    regimes = _regimes(result) if has_table(result, "by_regime") else ()
    return Section("When it mattered", [*falls, *regimes])


def _numbered(result: ResultLike) -> pd.DataFrame:
    """A user's period may have the name of a fall."""
    rows = table_of(result, "periods")
    return rows.assign(number=rows.groupby(["kind", "period"], sort=False).ngroup())


def _spans(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.drop_duplicates("number")


def _periods(result: ResultLike) -> Iterator[Block]:
    rows, index = _numbered(result), result.record["benchmark"] or "the mean of all stocks"
    spans = _spans(rows).set_index("period")
    dates = {"start": ("From", NOWRAP), "end": ("To", NOWRAP)}

    def beside_spans(figure: str, form: str, leading: Formats, caption: str = "") -> Block:
        values = by_strategy(rows, "number", figure).dropna(axis=1, how="all")
        if "index_return" in leading:  # The index has its own column.
            values = values.loc[:, ~np.isclose(values.T, spans["index_return"]).all(axis=1)]
        # Columns go by number, since a strategy may have any name.
        numbered = values.set_axis(range(values.shape[1]), axis=1).set_axis(spans.index)
        formats = dict(enumerate(each_as(values, form).values()))
        return table(pd.concat([spans, numbered], axis=1), {**leading, **formats}, caption)

    yield beside_spans(
        "return",
        ".1%",
        dates | {"index_return": ("Index", ".1%")},
        f"Returns from close to close. The falls are the worst of the index, {index}, from peak "
        "to trough.",
    )
    if rows["pick_correlation"].notna().any():
        caption = (
            "How far the picks that stood at a period's start moved together, in periods of at "
            f"least {FEWEST_ROWS} {row_unit(result.provenance)}."
        )
        yield beside_spans("pick_correlation", ".2f", {}, caption)


def _regimes(result: ResultLike) -> Iterator[Block]:
    rows, roles = table_of(result, "by_regime"), result.record["roles"]
    if rows["regime"].nunique() < 2:
        return
    rows = rows[rows["strategy"].map(roles) != "linkage"]
    labels = [
        f"{regime.replace('_', ' ').capitalize()}: {share:.0%} of the time"
        for regime, share in zip(rows["regime"], rows["share"], strict=True)
    ]
    caption = "By the regime that the gate had last read, from earlier weeks alone."
    yield grouped_table(rows.set_axis(labels), BY_REGIME, caption, colours_of(result))
