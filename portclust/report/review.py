"""The one page on a live account beside its model."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from portclust._util.formatting import ATTRIBUTION, REVIEW
from portclust.live.attribution import linked_attribution
from portclust.live.review import CAUSES
from portclust.report import style
from portclust.report.page import Block, Box, Section, fragment, page, table
from portclust.report.pictures import picture

Tables = Mapping[str, pd.DataFrame]


def review_page(record: Mapping[str, Any], tables: Tables) -> str:
    """The one-page HTML report of a review, from its run.json and its tables."""
    periods, (returns, parts) = tables["periods"], _tables(tables)
    caption = "The time-weighted returns; and the gap with its parts, as they built up."
    figures = picture("gap", caption, partial(_growth, periods), partial(_gap, periods))
    sections = [
        Section("How it did", [record["findings"], returns]),
        Section("Why", [parts, figures, Box("caveats", "Caveats", record["caveats"])]),
    ]
    return page("The account against its model", record["description"], sections)


def review_html(record: Mapping[str, Any], tables: Tables) -> str:
    """A review as HTML for a notebook, without its figures."""
    return fragment(
        [record["description"], record["findings"], *_tables(tables), record["caveats"]]
    )


def _tables(tables: Tables) -> list[Block]:
    parts = tables["attribution"].assign(cause=pd.Series(CAUSES))
    parts.loc["the gap"] = [parts["return"].sum(), "the account's return less the model's"]
    return [table(tables["summary"], REVIEW), table(parts, ATTRIBUTION)]


def _growth(periods: pd.DataFrame, ax: Axes) -> None:
    returns = (1 + periods[["account", "model"]]).cumprod() - 1
    _lines(returns, [style.BLUE, style.GREY], style.styled(ax, "Return"))


def _gap(periods: pd.DataFrame, ax: Axes) -> None:
    parts = linked_attribution(periods)
    parts["the gap"] = parts.sum(axis=1)
    _lines(parts, [*style.PALETTE[1:5], style.INK], style.styled(ax, "Account less model"))


def _lines(curves: pd.DataFrame, colours: list[str], ax: Axes) -> None:
    for name, colour in zip(curves, colours, strict=True):
        ax.plot(curves.index, curves[name], color=colour, lw=1.3)
    style.legend(ax, dict(zip(curves, ax.get_lines(), strict=True)))
    style.date_axis(ax, curves.index)
    style.percent_axis(ax.yaxis)
