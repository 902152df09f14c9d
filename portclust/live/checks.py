"""What may be wrong with the data of the stocks that are held or picked."""

from collections.abc import Iterator

import numpy as np

from portclust._util.arrays import Bools, Floats, Ints
from portclust._util.text import listed
from portclust.decision.bounds import WeightLimits
from portclust.decision.compliance import on_unlabelled
from portclust.decision.needs import tables_used
from portclust.decision.schedule import lookback_of
from portclust.live.breaks import Break
from portclust.live.decision import LiveDecision
from portclust.live.last_prices import move_in_words, recent_suspects, suspects_among
from portclust.market import eligibility
from portclust.market.panel import Panel
from portclust.market.view import View
from portclust.settings.strategy import Strategy

DEFECTS = (
    eligibility.YOUNG,
    eligibility.SPARSE,
    eligibility.FLAT,
    eligibility.FROZEN,
    eligibility.NO_VOLUME,
)


def data_fault_breaks(
    panel: Panel, strategy: Strategy, decision: LiveDecision, sold: Bools, picked: set[str]
) -> Iterator[Break]:
    """The holdings that are `sold` because a fault in their data kept them from being picked.

    `picked` are the tickers of the last run.
    """
    last, row = len(panel.dates) - 1 - strategy.lag, len(panel.dates) - 1
    fresh = [t.choice.picks for t in decision.after.tranches if t.choice.row == row]
    if not fresh:
        return
    reasons = View(panel, last, 0, min(last, lookback_of(panel, strategy))).exclusions()
    if not strategy.needs_window:
        reasons[np.isin(reasons, DEFECTS)] = eligibility.ELIGIBLE
        if panel.liquidity is not None:
            reasons[(panel.liquidity.adv[last] == 0) & ~panel.excluded] = eligibility.NO_VOLUME
    faults = np.where(np.isin(reasons, DEFECTS), np.array(eligibility.REASONS, object)[reasons], "")
    for name in tables_used(panel, strategy):
        absent = np.isnan(panel.data[name].values).all(axis=0) & (reasons == eligibility.ELIGIBLE)
        faults[absent] = f"the data '{name}' have no value for it"
    if panel.members is not None:
        unlisted = (reasons == eligibility.OUTSIDER) & ~panel.members.any(axis=0)
        faults[unlisted & panel.tickers.isin(picked)] = "the membership no longer lists it at all"
    dropped = np.setdiff1d(np.flatnonzero(sold), np.concatenate(fresh))
    for stock in dropped[faults[dropped] != ""].tolist():
        text = f"It would be sold only because {faults[stock]}."
        yield Break(panel.tickers[stock], f"{text} Complete its data, or accept the sale.")
    # A false tick or an unadjusted split makes a stock look risky. A jump is as likely real.
    stocks = np.flatnonzero(sold & (reasons == eligibility.ELIGIBLE))
    suspects = stocks[_halved(decision, stocks)]
    if strategy.needs_window and len(suspects):
        moves = recent_suspects(panel, suspects, lookback_of(panel, strategy))
        for move in moves[moves["kind"] != "jump"].drop_duplicates("ticker").itertuples():
            text = f"It would be sold, perhaps for a false {move.kind}: {move_in_words(move)}."
            yield Break(str(move.ticker), f"{text} Correct its prices, or accept the sale.")


def _halved(decision: LiveDecision, stocks: Ints) -> Bools:
    """Whether a tranche has cut each stock's weight by over half; without a state, to 0."""
    after = [tranche.choice.weights.of(stocks) for tranche in decision.after.tranches]
    if decision.before is None:
        return np.asarray(~np.any(after, axis=0))
    before = [tranche.choice.weights.of(stocks) for tranche in decision.before.tranches]
    return np.asarray((2 * np.abs(after) < np.abs(before)).any(axis=0))


def input_notes(
    panel: Panel, strategy: Strategy, decision: LiveDecision, held: Floats | None
) -> Iterator[str]:
    """What may be wrong or old among the inputs of the stocks that were or are picked, or held."""
    states = filter(None, (decision.before, decision.after))
    picks = [tranche.choice.picks for state in states for tranche in state.tranches]
    stocks = np.unique(np.concatenate([*picks, *([] if held is None else held.nonzero())]))
    if moves := suspects_among(panel, stocks, lookback_of(panel, strategy)):
        yield f"Suspect prices sway these weights: {listed(moves, 5)}. See portclust check."
    for name in tables_used(panel, strategy):
        days = panel.data[name].days
        latest = days[days <= panel.days[-1 - strategy.lag]][-1]
        yield f"The latest of the data '{name}' is known from {np.datetime64(int(latest), 'D')}."
    yield from on_unlabelled(panel, WeightLimits.of(strategy).by_grouping, stocks)
