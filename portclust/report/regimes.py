"""The report on an index's regimes."""

from functools import partial
from typing import Any, get_args

import pandas as pd

from portclust.report import weeks
from portclust.report.page import Block, Section, grouped_table, page, settings_section, table
from portclust.report.pictures import picture
from portclust.report.source import ResultLike, has_table, rows_of, table_of
from portclust.studies.histories.formats import DURATIONS, NEXT_WEEK
from portclust.studies.histories.regimes import CAUTION

RECENT_WEEKS = 156
SQUARE = 3.6  # inches


def regimes_page(history: ResultLike) -> str:
    """The HTML report of a regime history, or of its folder."""
    record = history.record
    meaning = "A walk-forward label is fitted on the weeks up to its own, as the gate's is."
    sections = [
        Section("Findings", [record["findings"], f"{meaning} {CAUTION}"]),
        Section("Classes and regimes", _classes(history)),
        Section("The index by regime", _index(history)),
        Section("Predefined against random seeds", _seeds(history)),
        Section("How long regimes last", _durations(history)),
        Section("The week after", _next_week(history)),
        Section("Data notes", [record["notes"]]),
        settings_section(history.provenance),
    ]
    return page("Regimes", record["description"], sections)


def _classes(history: ResultLike) -> list[Block]:
    centres = table_of(history, "centres")
    returns = "return_0" in centres
    caption = "Each point is a week, and each cross a centre."
    if returns:
        caption += " First the classes, then the regimes that they fold into."
    if weeks.has_cells(history):
        caption += (
            " Lines bound the Voronoi cells. A class keeps the name of its seed's quadrant, "
            "wherever its centre ends up."
        )
    else:
        caption += " The model's borders are not lines in this plane, so no cells are drawn."
    folds = (False, True) if returns else (False,)
    panels = (partial(weeks.weekly_scatter, history, folded=folded) for folded in folds)
    headings = {"return_0": "This week", "return_1": "The previous week"}
    formats = {
        name: (headings.get(name, _spaced(name).capitalize()), "+.2%")
        for name in centres.columns[:-1]
        if name in headings or not name.startswith("return_")
    }
    figures = table(_worded(centres.reset_index()), {"weeks": ("Weeks", ",.0f")} | formats)
    if not has_table(history, "features"):
        return [figures]
    return [picture("scatter", caption, *panels, height=SQUARE), figures]


def _index(history: ResultLike) -> list[Block]:
    draw = partial(weeks.index_by_regime, history)
    recent = picture(
        "index-recent",
        "The latest weeks. A week's colour is known only once the week is over.",
        partial(draw, last=RECENT_WEEKS),
        wide=True,
    )
    return [
        picture(
            "index-walk-forward", "Each week as it was labelled at its own end.", draw, wide=True
        ),
        picture("index-hindsight", CAUTION, partial(draw, labels="hindsight"), wide=True),
        recent,
    ]


def _seeds(history: ResultLike) -> list[Block]:
    seeds = table_of(history, "seeds")
    if len(seeds) < 2:
        return []
    formats = {
        "inertia": ("Sum of squares, against predefined", ".3f"),
        "same_class": ("Weeks in the same class", ".0%"),
        "quadrants": ("Quadrants with an outer centre", ".0f"),
    }
    starts = table(seeds.rename(index={0: "predefined"}), formats)
    if not hasattr(history, "fits"):  # A folder has only their figures.
        return [starts]
    other = int(seeds["same_class"].iloc[1:].idxmin())
    pair = picture(
        "seeds",
        f"First the predefined seeds, then the least similar of {len(seeds) - 1} random starts, "
        "coloured to agree with them as far as it can.",
        *(partial(weeks.weekly_scatter, history, start=start) for start in (0, other)),
        height=SQUARE,
    )
    return [pair, Section("Each start", [starts])]


def _durations(history: ResultLike) -> list[Block]:
    panels = (
        partial(weeks.regime_durations, history, labels=labels) for labels in get_args(weeks.Labels)
    )
    caption = "The share of each regime's spells that last at least so many weeks."
    return [
        picture("durations", caption, *panels),
        grouped_table(_worded(table_of(history, "durations")), DURATIONS),
    ]


def _next_week(history: ResultLike) -> list[Block]:
    after = table_of(history, "next_week")
    regimes, classes = (_worded(rows_of(after, level=level)) for level in ("regime", "class"))
    caption = (
        "From the labelled week's close to the next, before costs, with 95% intervals. Only the "
        "walk-forward figures could have been known in time."
    )
    panels = (partial(weeks.next_week, history, figure=f) for f in get_args(weeks.Outcome))
    return [
        picture("next-week", caption, *panels),
        grouped_table(
            regimes, NEXT_WEEK, "Volatility is yearly. Up: the share of next weeks that rose."
        ),
        Section("By class", [grouped_table(classes, NEXT_WEEK)]),
    ]


def _spaced(value: Any) -> Any:
    return value.replace("_", " ") if isinstance(value, str) else value


def _worded(frame: pd.DataFrame) -> pd.DataFrame:
    """Indexed by its first column, with spaces for underscores."""
    first = frame.columns[0]
    return frame.map(_spaced).set_index(first).rename_axis(_spaced(first))
