"""What the strategy of a backtest held and traded, and what that cost."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.dates import date2num

from portclust._util.formatting import COSTS
from portclust.errors import SettingsError
from portclust.report import style
from portclust.report.charts import bars_and_dots, colours_of, lines, main_strategy, rows_height
from portclust.report.page import Block, Section, table
from portclust.report.performance import by_year
from portclust.report.pictures import BAR_RIGHT, NAMES_LEFT, picture
from portclust.report.source import ResultLike, has_table, rows_of, table_of

MOST_HOLDINGS, MOST_CONTRIBUTIONS = 30, 8
NO_STOCK = "The strategy held no stock."


def exposure(result: ResultLike, ax: Axes | None = None) -> Axes:
    """The share of equity in stocks, above a strip that shows the regime the gate read.

    With shorts, the long and the short targets are drawn too.
    """
    weights, dates = targets(result), table_of(result, "equity").index
    ax, name = style.styled(ax, "Share in stocks", 2.6), main_strategy(result)
    weights = weights.reindex(weights.index.union(dates[-1:]), method="ffill")
    curves = {"target": (weights.sum(axis=1), style.BLUE)}
    if has_table(result, "exposure"):
        curves = {"held": (table_of(result, "exposure")[name].iloc[1:], style.BLUE)}
    if (weights < 0).any(axis=None):
        curves["long targets"] = weights.clip(lower=0).sum(axis=1), style.GREEN
        curves["short targets"] = weights.clip(upper=0).sum(axis=1), style.WINE
    kwargs: style.Kwargs = {"lw": 0.9, "drawstyle": "steps-post"}
    drawn: dict[str, Artist | str] = {
        label: ax.plot(curve.index.to_numpy(), curve.to_numpy(), color=colour, **kwargs)[0]
        for label, (curve, colour) in curves.items()
    }
    values = np.concatenate([[0, 1], *(curve for curve, _ in curves.values())])
    low, high, unit = values.min(), values.max(), np.ptp(values)
    strip = _strip(ax, table_of(result, "regimes"), dates[-1], low - 0.16 * unit, 0.12 * unit)
    ax.set_ylim(low - (0.18 if strip else 0.03) * unit, high + 0.04 * unit)
    ticks = ax.get_yticks()
    ax.set_yticks(ticks[(low - 0.03 * unit <= ticks) & (ticks <= high + 0.04 * unit)])
    style.percent_axis(ax.yaxis)
    style.date_axis(ax, dates)
    style.legend(ax, drawn | strip)
    return ax


def holdings(result: ResultLike, ax: Axes | None = None, *, most: int = MOST_HOLDINGS) -> Axes:
    """Target weights through time, of the `most` stocks with the greatest mean size."""
    weights, dates = largest_holdings(result, _counted(most))[0], table_of(result, "equity").index
    ax = style.styled(ax, height=5.5)
    if weights.empty:
        return style.placeholder(ax, NO_STOCK)
    edges = date2num(weights.index.to_numpy())
    edges = np.append(edges, max(date2num(dates[-1]), edges[-1] + 1))
    held = np.ma.masked_equal(weights.to_numpy().T, 0)
    rows, reach = np.arange(len(held) + 1) - 0.5, np.abs(held).max()
    scale: style.Kwargs = {"cmap": "viridis_r", "vmin": 0}
    if held.min() < 0:
        scale = {"cmap": "coolwarm_r", "vmin": -reach}
    image = ax.pcolorfast(edges, rows, held, vmax=reach, zorder=1, **scale)
    ax.hlines(rows, edges[0], edges[-1], color="white", lw=1.5)
    ax.set_ylim(rows[-1], rows[0])
    style.label_places(ax.yaxis, weights.columns, most, 10)
    ax.tick_params(axis="y", length=0, labelsize=style.FONT - 1)
    style.date_axis(ax, dates)
    style.colour_bar(ax, image, "Target weight", percent=True)
    return ax


def contributions(
    result: ResultLike, ax: Axes | None = None, *, most: int = MOST_CONTRIBUTIONS
) -> Axes:
    """The `most` best holdings and as many of the worst, by their gain after costs."""
    gains = _extremes(table_of(result, "contributions"), _counted(most))["contribution"]
    ax = style.styled(ax, height=4.2, width=6)
    if gains.empty:
        return style.placeholder(ax, NO_STOCK)
    ax.barh(range(len(gains)), gains, color=np.where(gains > 0, style.BLUE, style.RED))
    style.label_rows(ax, gains.index)
    style.percent_axis(ax.xaxis)
    ax.set_xlabel("Gains as shares of equity, added up")
    return ax


def turnover(result: ResultLike, ax: Axes | None = None) -> Axes:
    """One-way turnover in each calendar year, as a multiple of equity."""
    colours = colours_of(result)
    ax = style.styled(ax, "Turnover in the year")
    bars_and_dots(ax, _traders(by_year(result, "turnover")), colours)
    ax.set_ylim(bottom=0)
    return ax


def costs(result: ResultLike, ax: Axes | None = None) -> Axes:
    """All costs up to each year's end, each counted as a share of the equity of its day."""
    dates, colours = table_of(result, "equity").index, colours_of(result)
    ends = dates[1:][~dates[1:].year.duplicated(keep="last")]
    paid = _traders(by_year(result, "costs")).cumsum().set_axis(ends)
    ax = style.styled(ax, "Costs so far")
    lines(ax, paid.reindex(ends.insert(0, dates[0]), fill_value=0.0), colours)
    style.percent_axis(ax.yaxis)
    return ax


def costs_by_kind(result: ResultLike, ax: Axes | None = None) -> Axes:
    """Each strategy's yearly costs: spread, impact, commission, borrowing, financing and fee."""
    paid = _traders(table_of(result, "costs").T).T
    ax, ends, drawn = style.styled(ax, width=6), paid.cumsum(axis=1), {}
    for kind, colour in zip(paid, style.PALETTE, strict=False):
        if paid[kind].any():
            ax.barh(range(len(paid)), paid[kind], left=ends[kind] - paid[kind], color=colour)
            drawn[kind] = colour
    style.label_rows(ax, paid.index)
    style.percent_axis(ax.xaxis)
    ax.set_xlabel("Costs a year, as a share of equity")
    style.legend(ax, drawn)
    return ax


def targets(result: ResultLike) -> pd.DataFrame:
    """The first strategy's trade days by tickers. The exposure shows the days without any."""
    name, readings = main_strategy(result), table_of(result, "regimes")
    own = rows_of(table_of(result, "weights"), strategy=name)
    weights = own.pivot(index="date", columns="ticker", values="weight")
    in_cash = pd.DatetimeIndex(readings["date"][readings["exposure"] == 0])
    if has_table(result, "exposure"):
        out = table_of(result, "exposure")[name].iloc[1:] == 0
        in_cash = in_cash.union(out.index[out & ~out.shift(fill_value=False)])
    return weights.reindex(in_cash.union(pd.DatetimeIndex(weights.index))).fillna(0.0)


def largest_holdings(result: ResultLike, most: int = MOST_HOLDINGS) -> tuple[pd.DataFrame, float]:
    """Their weights, from those held earliest on average to the latest, and their share of all."""
    weights = targets(result)
    totals = weights.abs().sum().astype(float)
    largest = weights[totals.nlargest(most).index]
    when = np.arange(len(largest)) @ largest.abs().to_numpy() / totals[largest.columns].to_numpy()
    share = totals[largest.columns].sum() / (totals.sum() or 1.0)
    return largest.iloc[:, np.argsort(when, kind="stable")], share


def holdings_section(result: ResultLike) -> Section:
    largest, share = largest_holdings(result)
    caption = "The share of equity in stocks."
    if table_of(result, "regimes")["regime"].isin(style.REGIMES).any():
        caption += " The strip is the regime that the gate read, from earlier weeks alone."
    blocks: list[Block] = [
        picture("exposure", caption, partial(exposure, result), height=1.6, wide=True),
        picture(
            "holdings",
            f"Target weights, after the gate, of the {largest.shape[1]} largest holdings. "
            f"They make up {share:.0%} of all the weight held.",
            partial(holdings, result),
            height=rows_height(largest.shape[1], 0.14),
            wide=True,
            margins=BAR_RIGHT,
        ),
    ]
    if has_table(result, "contributions"):
        every = table_of(result, "contributions")
        blocks.append(
            picture(
                "contributions",
                f"Of {len(every):,} holdings, the best and the worst, after their costs.",
                partial(contributions, result),
                height=rows_height(min(len(every), 2 * MOST_CONTRIBUTIONS), 0.17),
                margins=NAMES_LEFT,
            )
        )
    return Section("Exposure and holdings", blocks)


def costs_section(result: ResultLike) -> Section:
    caption = "Half the value traded in each year, over equity."
    blocks: list[Block] = [picture("turnover", caption, partial(turnover, result), wide=True)]
    if has_table(result, "costs"):
        paid = table_of(result, "costs")
        kinds = {kind: form for kind, form in COSTS.items() if paid[kind].any()}
        formats = kinds | ({} if len(kinds) == 1 else {"all": ("All", ".2%")})
        caption = "Costs a year, as shares of equity. Kinds that nobody paid are left out."
        whole = paid.assign(all=paid.sum(axis=1))
        blocks.insert(0, table(whole, formats, caption, colours_of(result)))
    return Section("Trading and costs", blocks)


def _counted(most: int) -> int:
    if not isinstance(most, int) or most < 1:
        raise SettingsError(f"most must be a whole number from 1, not {most}.")
    return most


def _traders(table: pd.DataFrame) -> pd.DataFrame:
    """Without the other columns that are all zero, such as an index's."""
    return table.loc[:, table.any() | (table.columns == table.columns[0])]


def _extremes(gains: pd.DataFrame, most: int) -> pd.DataFrame:
    """The table is sorted, best first."""
    return pd.concat([gains.iloc[:most], gains.iloc[most:].tail(most)])


def _strip(
    ax: Axes, readings: pd.DataFrame, end: pd.Timestamp, low: float, height: float
) -> dict[str, str]:
    """Draw each reading of the gate until the next, and return the legend."""
    edges, key = date2num([*readings["date"], end]), {}
    for regime, colour in style.REGIMES.items():
        if spells := [edges[i : i + 2] for i in np.flatnonzero(readings["regime"] == regime)]:
            corners = [
                [(a, low), (a, low + height), (b, low + height), (b, low)] for a, b in spells
            ]
            ax.add_collection(PolyCollection(corners, facecolors=colour, lw=0, antialiased=False))
            key[regime.replace("_", " ")] = colour
    return key
