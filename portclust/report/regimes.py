"""The report on an index's regimes."""

from functools import partial
from typing import Any

import pandas as pd

from portclust.report import weeks
from portclust.report.page import Block, Margins, Section, page, picture, settings_section, table
from portclust.report.style import Look
from portclust.studies.histories.formats import DURATIONS, NEXT_WEEK
from portclust.studies.histories.regimes import CAUTION, LABELS, Weeks

RECENT_WEEKS = 156
PAIR = Margins(left=0.8, right=0.2, top=0.45, bottom=0.55, between=0.9)
SQUARES: Look = {"height": 5.2, "margins": PAIR._replace(top=0.6)}


def regimes_page(history: Weeks, provenance: dict[str, Any]) -> str:
    meaning = "A walk-forward label is fitted on the weeks up to its own, as the gate's is."
    sections = [
        Section("Findings", [history.findings, f"{meaning} {CAUTION}"]),
        Section("Classes and regimes", _classes(history)),
        Section("The index by regime", _index(history)),
        Section("Predefined against random seeds", _seeds(history)),
        Section("How long regimes last", _durations(history)),
        Section("The week after", _next_week(history)),
        Section("Data notes", [history.remarks]),
        settings_section(provenance),
    ]
    return page("Regimes", history.description, sections)


def _classes(history: Weeks) -> list[Block]:
    caption = "Each point is a week, and each cross a centre."
    if history.strategy.regime_features == "returns":
        caption += " Left, the classes; right, the regimes that they fold into."
    if history.plain and history.points.shape[1] == 2:
        caption += (
            " Lines bound the Voronoi cells. A class keeps the name of its seed's quadrant, "
            "wherever its centre ends up."
        )
    else:
        caption += " The model's borders are not lines in this plane, so no cells are drawn."
    folds = (False, True) if history.strategy.regime_features == "returns" else (False,)
    panels = (partial(weeks.weekly_scatter, history, folded=folded) for folded in folds)
    headings = {"return_0": "This week", "return_1": "The previous week"}
    formats = {
        name: (headings.get(name, _spaced(name).capitalize()), "+.2%")
        for name in history.centres.columns[:-1]
        if name in headings or not name.startswith("return_")
    }
    centres = table(_worded(history.centres.reset_index()), {"weeks": ("Weeks", ",.0f")} | formats)
    return [picture("scatter", caption, *panels, **SQUARES), centres]


def _index(history: Weeks) -> list[Block]:
    draw = partial(weeks.index_by_regime, history)
    recent = picture(
        "index-recent",
        "The latest weeks. A week's colour is known only once the week is over.",
        partial(draw, last=RECENT_WEEKS),
    )
    return [
        picture("index-walk-forward", "Each week as it was labelled at its own end.", draw),
        picture("index-hindsight", CAUTION, partial(draw, labels="hindsight")),
        recent,
    ]


def _seeds(history: Weeks) -> list[Block]:
    if len(history.fits) < 2:
        return []
    other = int(history.seeds["same_class"].iloc[1:].idxmin())
    pair = picture(
        "seeds",
        f"Left, the predefined seeds. Right, the least similar of {len(history.fits) - 1} random "
        "starts, coloured to agree with the left as far as it can.",
        *(partial(weeks.weekly_scatter, history, start=start) for start in (0, other)),
        **SQUARES,
    )
    formats = {
        "inertia": ("Sum of squares, against predefined", ".3f"),
        "same_class": ("Weeks in the same class", ".0%"),
        "quadrants": ("Quadrants with an outer centre", ".0f"),
    }
    starts = table(history.seeds.rename(index={0: "predefined"}), formats)
    return [pair, Section("Each start", [starts])]


def _durations(history: Weeks) -> list[Block]:
    panels = (partial(weeks.regime_durations, history, labels=labels) for labels in LABELS)
    caption = "The share of each regime's spells that last at least so many weeks."
    return [
        picture("durations", caption, *panels, margins=PAIR),
        table(_worded(history.durations), DURATIONS),
    ]


def _next_week(history: Weeks) -> list[Block]:
    after = history.next_week
    regimes, classes = (_worded(after[after["level"] == level]) for level in ("regime", "class"))
    caption = (
        "From the labelled week's close to the next, before costs, with 95% intervals. Only the "
        "walk-forward figures could have been known in time."
    )
    panels = (partial(weeks.next_week, history, figure=f) for f in ("mean_return", "volatility"))
    return [
        picture("next-week", caption, *panels, margins=PAIR),
        table(regimes, NEXT_WEEK, "Volatility is yearly. Up: the share of next weeks that rose."),
        Section("By class", [table(classes, NEXT_WEEK)]),
    ]


def _spaced(value: Any) -> Any:
    return value.replace("_", " ") if isinstance(value, str) else value


def _worded(frame: pd.DataFrame) -> pd.DataFrame:
    """Indexed by its first column, with spaces for underscores."""
    first = frame.columns[0]
    return frame.map(_spaced).set_index(first).rename_axis(_spaced(first))
