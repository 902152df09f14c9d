"""Whatever undermines the verdict, in sentences."""

import datetime as dt
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from portclust._util.text import in_words
from portclust.decision.bounds import NO_SECTOR
from portclust.market.notes import Note
from portclust.results.benchmarks import RISK_FREE, Spans
from portclust.results.digest import digest, suspect_effect
from portclust.results.scorecard import Scorecard
from portclust.results.verdict import MOVED
from portclust.settings.account import Account
from portclust.settings.models import is_model
from portclust.trading.runs import Run

SHORT_YEARS, CONCENTRATED, WIDE_RANGE = 10, 0.4, 0.1
UNDERMINING = (
    "survivorship", "member_without_prices", "unconfirmed", "in_cash", "fallback", "delisted",
    "size", "off_target", "setting", "coverage", "flows", "lots",
)  # fmt: skip


def on_baselines(notes: Mapping[str, Sequence[Note]]) -> Iterator[str]:
    """Suspect prices, or ruin, in what a strategy is set against. `notes` are by baseline."""
    effects = {name: suspect_effect(own) for name, own in notes.items()}
    if moved := [f"{name} by {e:+.1%}" for name, e in effects.items() if abs(e) > MOVED]:
        yield f"Suspect prices changed the final equity of {in_words(moved)}: see portclust check."
    if ruined := [name for name, own in notes.items() if any(n.kind == "ruin" for n in own)]:
        yield f"The equity of {in_words(ruined)} reached zero."


def on_partial_cover(run: Run, benchmark: Spans | None, factors: Spans | None) -> Iterator[str]:
    """A benchmark or factors that have values for only part of the run."""
    for what, spans in (("The benchmark covers", benchmark), ("The factors cover", factors)):
        if spans and (dates := spans.partial_cover(run)):
            yield f"{what} only {dates}, so those figures are for that part."


def on_luck(card: Scorecard, run: Run) -> Iterator[str]:
    """How much the trade day and the length of the run leave to chance."""
    ratios = card.sharpes(card.name)
    if len(ratios) > 1 and np.ptp(ratios) >= WIDE_RANGE:
        remedy = " Trading in tranches narrows that." if run.decided.strategy.tranches == 1 else ""
        later = " (and start dates)" if run.years < SHORT_YEARS else ""
        yield (
            f"Luck: on other trade days{later} its Sharpe ratio runs from {ratios.min():.2f} to "
            f"{ratios.max():.2f}.{remedy}"
        )
    if run.years < SHORT_YEARS and len(ratios):
        span = f"{run.years:.1f} years" if run.years >= 1 else f"{np.ptp(run.days)} days"
        yield (
            f"A short span: over {span}, a Sharpe ratio is known only to within "
            f"about {1.96 / run.years**0.5:.1f} either way."
        )


def on_notes(notes: Sequence[Note], run: Run) -> list[str]:
    """The notes on the data, and on a run, that undermine its result.

    A model portfolio picks nothing from the table, so it gains nothing from who survived.
    """
    kinds = set(UNDERMINING) - (
        {"survivorship"} if is_model(run.decided.strategy.weights) else set()
    )
    own = (note for note in notes if note.strategy in (None, run.name) and note.kind in kinds)
    return digest([note._replace(strategy=None) for note in own])


def on_sectors(shares: pd.DataFrame, name: str) -> Iterator[str]:
    """The most that a strategy ever had in one sector, if that was much."""
    sectors = shares[(shares["strategy"] == name) & (shares["by"] == "sector")]
    crowded = sectors[(sectors["weight"].round(2) > CONCENTRATED) & (sectors["group"] != NO_SECTOR)]
    if len(crowded):
        top = crowded.loc[crowded["weight"].idxmax()]
        day, share = f"{top['date']:%Y-%m-%d}", f"{top['weight']:.0%}"
        yield f"On {day}, {share} of its stocks' value was in one sector: {top['group']}."


def on_periods(named: Mapping[str, tuple[dt.date, dt.date]], periods: pd.DataFrame) -> list[str]:
    """A sentence for each period that the user named, and that lies outside the run."""
    reported = set(periods.loc[periods["kind"] == "named", "period"])
    return [f"The period {name} lies outside the run." for name in named if name not in reported]


def on_unknown_income(run: Run, account: Account, factors: pd.DataFrame | None) -> Iterator[str]:
    """Interest and dividends that the inputs may lack, and that nothing here can supply.

    A benchmark that is made of the prices themselves has their dividends.
    """
    if factors is not None and RISK_FREE not in factors and not run.cash_returns.any():
        yield "With no cash_rate, and no RF among the factors, alpha includes interest on cash."
    index = run.panel.benchmark
    if (
        index is not None
        and index.name not in run.panel.tickers
        and not is_model(account.benchmark)
    ):
        yield f"If the prices of {index.name} lack dividends, the comparison flatters the strategy."
