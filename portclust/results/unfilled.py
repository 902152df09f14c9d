"""How much of what a strategy asked for the account did not hold.

Money that waits in cash lowers volatility and drawdowns whatever the picks are, so a run with a
material shortfall is reported, and compared with nothing.
"""

from collections.abc import Collection, Iterable, Iterator

import numpy as np

from portclust.decision.state import Choice
from portclust.market.notes import Note
from portclust.trading.runs import Run

MATERIAL = 0.05  # of equity, on average
CAUSES = {
    "liquidity": "max_volume_days allows no larger positions",
    "participation": "max_participation let orders fill only slowly",
    "min_trade": "orders were smaller than min_trade or min_commission",
    "lots": "orders were rounded to whole lots",
    "halt": "stocks could not be traded",
    "cash": "there was too little cash",
}


def unfilled(run: Run) -> float:
    """The mean share of equity by which the money in stocks missed what the strategy intended.

    The regime gate and a volatility target hold cash on purpose, and do not count.
    """
    return run_mean(run, np.abs(run.unfilled)) + _beyond_liquidity(run)


def run_mean(run: Run, values: np.ndarray) -> float:
    """The mean of a value for each row of equity, over the rows that opened with any money."""
    return float(values[1:][run.fills.equity[:-1] > 0].mean())


def unfilled_alarms(runs: Iterable[Run]) -> Iterator[str]:
    """A sentence on the runs that left much of the account unfilled, with the main cause."""
    alike: dict[str, dict[str, float]] = {}  # by the fate of the money and its cause
    for run in runs:
        if (share := unfilled(run)) >= MATERIAL:
            sold = run_mean(run, run.unfilled) + _beyond_liquidity(run) < 0
            fate = "stayed in stocks, unsold" if sold else "stayed in cash, uninvested"
            what = f"of the account {fate}, mostly because {_main_cause(run)[0]}"
            alike.setdefault(what, {})[run.name] = round(share, 2)
    if alike:
        each = (
            f"for {', '.join(shares)}: on average {_span(shares.values())} {what}"
            for what, shares in alike.items()
        )
        yield (
            f"Orders went unfilled {'; and '.join(each)}. What was held is not what was asked "
            "for, so no comparison is drawn from it."
        )


def _span(shares: Collection[float]) -> str:
    return " to ".join(dict.fromkeys(f"{end(shares):.0%}" for end in (min, max)))


def off_target_notes(run: Run) -> Iterator[Note]:
    """For a run that was invested as intended, but often in other stocks or other amounts."""
    cause, share = _main_cause(run)
    if share >= MATERIAL > unfilled(run):
        why = f"on average {share:.0%} of the account was off its targets, because {cause}."
        yield Note("off_target", why, value=share, cause=cause)


def _main_cause(run: Run) -> tuple[str, float]:
    shares = {cause: run_mean(run, rows) for cause, rows in run.unfilled_by.items()}
    shares["liquidity"] = _beyond_liquidity(run)
    cause = max(shares, key=shares.__getitem__)
    return CAUSES[cause], shares[cause]


def _beyond_liquidity(run: Run) -> float:
    """The mean share of equity that `max_volume_days` kept out of the targets themselves."""
    if run.plan is None or not run.plan.strategy.max_volume_days:
        return 0.0
    plan = run.plan
    cuts = [
        plan.signals[choice.row].exposure * _intended(choice) * (1 - choice.liquidity_scale)
        for choice in plan.choices.values()
    ]
    return float(np.mean(cuts))


def _intended(choice: Choice) -> float:
    """The share that a rebalance would have invested, before the gate, with no lack of volume."""
    return choice.scale / choice.liquidity_scale if choice.liquidity_scale else 1.0
