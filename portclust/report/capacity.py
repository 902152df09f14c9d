"""A strategy at other amounts of capital."""

from functools import partial
from typing import Literal

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from portclust._util.formatting import CAPACITY, amount
from portclust.errors import DataError, require_known
from portclust.report import page, style
from portclust.report.pictures import picture
from portclust.report.source import Source, table_of
from portclust.studies.capacity import LEAD

FIGURES = {
    "lead": "Lead in Sharpe ratio",
    "sharpe": "Sharpe ratio",
    "cagr": "Yearly return",
    "costs": "Costs a year",
}


def capacity(
    table: pd.DataFrame | Source,
    ax: Axes | None = None,
    *,
    figure: Literal["lead", "sharpe", "cagr", "costs"] = "lead",
) -> Axes:
    """At each size, the `lead` in Sharpe ratio over each other run, or `sharpe`, `cagr` or `costs`.

    It takes the table from `result.capacity()`, or a folder that was saved with it. Without other
    runs, `lead` is the Sharpe ratio itself.
    """
    require_known("figure", figure, FIGURES)
    sizes = table if isinstance(table, pd.DataFrame) else table_of(table, "capacity")
    if "capital" not in sizes:
        raise DataError("The table has no column 'capital'. Pass that from result.capacity().")
    leads = _leads(sizes) if figure == "lead" else {}
    figure = "sharpe" if figure == "lead" and not leads else figure
    ax, capitals = style.styled(ax, FIGURES[figure], width=6), sizes["capital"].to_numpy()
    ax.set_xscale("log")
    kwargs: style.Kwargs = {"marker": "o", "ms": 4, "lw": 1.2}
    if leads:
        # The table does not name its own strategy, but the ungated twin does.
        twin = next((name for name in leads.values() if name.endswith("-ungated")), "")
        colours = style.strategy_colours([twin.removesuffix("-ungated"), *leads.values()])
        drawn = {
            name: ax.plot(capitals, sizes[column].to_numpy(), color=colours[name], **kwargs)[0]
            for column, name in leads.items()
        }
        ax.axhline(0, color=style.INK, lw=0.6)
        style.legend(ax, drawn)
    else:
        ax.plot(capitals, sizes[figure].to_numpy(), color=style.BLUE, **kwargs)
    if figure in ("cagr", "costs"):
        style.percent_axis(ax.yaxis)
    ax.xaxis.set_major_formatter(lambda value, _: amount(value))
    ax.xaxis.set_minor_locator(NullLocator())
    if capitals[-1] < 30 * capitals[0]:  # Too few powers of ten would be in sight.
        ax.set_xticks(capitals[[0, -1]])
    ax.set_xlabel("Capital (log scale)")
    return ax


def capacity_section(sizes: pd.DataFrame) -> page.Section:
    formats = CAPACITY | {c: (f"Lead over {name}", "+.2f") for c, name in _leads(sizes).items()}
    caption = "Leads are in Sharpe ratio. Each other run is as large, and pays its own costs."
    drawn = picture(
        "capacity",
        "The same strategy with other amounts of capital. Below zero, its lead is gone.",
        *(partial(capacity, sizes, figure=figure) for figure in ("lead", "cagr")),
    )
    figures = page.table(sizes.set_index(sizes["capital"].map(amount)), formats, caption)
    return page.Section("Capacity", [sizes.attrs.get("finding", ""), drawn, figures])


def _leads(sizes: pd.DataFrame) -> dict[str, str]:
    """The columns of leads, and over whom."""
    return {column: column.removeprefix(LEAD) for column in sizes if column.startswith(LEAD)}
