"""An account's terms, lined up with a panel's rows and columns."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from portclust._util.arrays import Floats, Ints
from portclust._util.days import YEAR, day_numbers, typical_gap
from portclust.decision.bounds import by_ticker
from portclust.decision.schedule import period_starts
from portclust.errors import DataError, SettingsError
from portclust.market.alignment import LONGEST_CLOSURE
from portclust.market.liquidity import Liquidity
from portclust.market.notes import Note
from portclust.market.panel import Panel
from portclust.settings.account import Account
from portclust.trading.costs import NO_ROWS, Costs

BASIS_POINTS = 10_000
# Rates are published late and move slowly. One stands for so many days, and the last for longer.
STALE_RATE_DAYS, LAST_RATE_DAYS = 100, 183
LARGE_DEPOSIT = 10  # times the money so far: 10 basis points of it then cost the unit value 1%
ADJUSTED_PRICES = (
    "Lots are counted at these prices. Prices adjusted for splits and dividends are not the quotes "
    "of the time, so the real number of shares and the rounding differed, most in the early years."
)
NO_LIQUIDITY = Liquidity(NO_ROWS, NO_ROWS)


class Terms(NamedTuple):
    """An `Account`'s settings as arrays over a panel: capital, costs, cash rates, lots and flows.

    Amounts are in the account's currency.
    """

    capital: float
    """The equity at the start."""
    costs: Costs
    recovery: Floats
    """For each column, the share of its last price that a delisting pays."""
    cash_rates: Floats
    """The yearly rate known on each row, which cash earns until the next."""
    years: Floats
    """For each row, the time from the row before."""
    lots: Floats
    """For each column, the shares in a lot, or 0 for fractions."""
    flows: Floats
    """For each row, the money that is due to be paid in, or if negative, out."""
    notes: tuple[Note, ...] = ()

    @property
    def cash_returns(self) -> Floats:
        """For each row, the simple return on cash since the row before."""
        return np.append(0.0, (1 + self.cash_rates[:-1]) ** self.years[1:] - 1)

    def flows_from(self, first_trade: int) -> Floats:
        """The flows of a run that starts on this row, and finds any earlier ones waiting."""
        flows = self.flows.copy()
        flows[first_trade], flows[:first_trade] = flows[: first_trade + 1].sum(), 0.0
        return flows

    def with_liquidity(self, liquidity: Liquidity | None) -> "Terms":
        """The same terms with another ADV and volatility behind market impact, or none."""
        adv, volatility = liquidity or NO_LIQUIDITY
        return self._replace(costs=self.costs._replace(adv=adv, volatility=volatility))

    def at_spread(self, spread: float) -> "Terms":
        """The same terms with one slippage for every stock, as a fraction of the value traded."""
        spreads = np.full(len(self.recovery), spread)
        return self._replace(costs=self.costs._replace(spread=spreads))


def account_terms(panel: Panel, account: Account, first_trade: int) -> Terms:
    """The account's settings and side tables, for runs whose first trade day is on this row."""
    if account.market is not None:
        patience = LONGEST_CLOSURE + int(typical_gap(day_numbers(panel.market.index)))
        _latest("market index", panel.market, panel, first_trade, patience, patience)
    if isinstance(account.delisting_return, float):
        recovery = np.full(len(panel.tickers), 1 + account.delisting_return)
    else:
        recovery = 1 + np.nan_to_num(panel.files.delisting_returns(account.delisting_return))
    if included := panel.reading["vendor_delistings"]:
        recovery[panel.tickers.isin(included)] = 1.0
    years = np.diff(panel.days, prepend=panel.days[0]) / YEAR
    rates, notes = _cash_rates(panel, account, first_trade)
    costs, (flows, on_flows) = costs_of(panel, account), flows_of(panel, account, first_trade)
    notes += on_flows + ((Note("lots", ADJUSTED_PRICES),) if panel.lot_sizes.any() else ())
    return Terms(account.capital, costs, recovery, rates, years, panel.lot_sizes, flows, notes)


def costs_of(panel: Panel, account: Account) -> Costs:
    """The cost model of an account, with basis points turned into fractions."""
    for setting in ("impact", "max_participation"):
        if panel.liquidity is None and getattr(account, setting):
            raise SettingsError(f"{setting} needs the traded value (--volume).")
    bps = by_ticker(panel, "cost_bps", account.cost_bps, 0, 1000)
    bps = np.where(np.isnan(bps), Account.model_fields["cost_bps"].default, bps)
    adv, volatility = panel.liquidity or NO_LIQUIDITY
    return Costs(
        spread=np.full(len(panel.tickers), bps / BASIS_POINTS),
        impact=float(panel.liquidity is not None) if account.impact is None else account.impact,
        adv=adv,
        volatility=volatility,
        participation=account.max_participation or np.inf,
        min_commission=account.min_commission,
        min_trade=max(account.min_trade, account.min_commission),
        borrow=account.borrow_bps / BASIS_POINTS,
        financing=account.financing_bps / BASIS_POINTS,
        fee=account.fee_bps / BASIS_POINTS,
    )


def _cash_rates(panel: Panel, account: Account, first: int) -> tuple[Floats, tuple[Note, ...]]:
    if isinstance(account.cash_rate, float):
        return np.full(len(panel.dates), account.cash_rate), ()
    series = panel.files.cash_rate(account.cash_rate)
    latest = _latest("cash rate", series, panel, first, STALE_RATE_DAYS, LAST_RATE_DAYS)
    rates = np.where(latest >= 0, series.to_numpy()[latest], 0.0)
    if (panel.dates[-1] - series.index[-1]).days <= STALE_RATE_DAYS:
        return rates, ()
    late = f"The cash rate ends on {series.index[-1]:%Y-%m-%d}, and stays at {rates[-1]:.2%}."
    return rates, (Note("coverage", late),)


def flows_of(panel: Panel, account: Account, first: int) -> tuple[Floats, tuple[Note, ...]]:
    """The deposit or withdrawal due on each row, and notes on any that were left out.

    A single number is due on each month's first row after the first trade day, row `first`. A dated
    flow without a row moves to the next.
    """
    flows, said = np.zeros(len(panel.dates)), []
    if isinstance(account.flows, float):
        months = period_starts(panel.days, "month")
        flows[months[months > first]] = account.flows
    else:
        dated = panel.files.flows(account.flows, panel.currency)
        rows = panel.days.searchsorted(day_numbers(dated.index))
        inside = (first <= rows) & (rows < len(flows))
        np.add.at(flows, rows[inside], dated.to_numpy()[inside])
        for outside, when in (
            (dated[rows < first], f"before the first trade day, {panel.date(first)}"),
            (dated[rows == len(flows)], f"after the last price, {panel.date(-1)}"),
        ):
            if outside.any():
                total = f"{len(outside)}, of {outside.sum():+,.0f} in all"
                said.append(f"Flows left out as dated {when}: {total}.")
    paid_before = account.capital + flows.clip(0).cumsum() - flows
    for row in np.flatnonzero(flows > LARGE_DEPOSIT * paid_before)[:1]:
        said.append(
            f"The deposit of {panel.date(row)} is over {LARGE_DEPOSIT} times what was paid in "
            "before, and the unit value bears its costs on that smaller sum. Raise capital, or "
            "judge by irr."
        )
    return flows, tuple(Note("flows", sentence) for sentence in said)


def _latest(
    name: str, series: pd.Series, panel: Panel, first_trade: int, patience: int, at_the_end: int
) -> Ints:
    """For each row, the series' last entry up to it. No row of the run may wait too many days."""
    days = day_numbers(series.index)
    latest = np.searchsorted(days, panel.days, side="right") - 1
    longest = np.where(latest == len(days) - 1, at_the_end, patience)
    uncovered = ((latest < 0) | (panel.days - days[latest] > longest))[first_trade:]
    if uncovered.any():
        first, last = np.flatnonzero(uncovered)[[0, -1]] + first_trade
        raise DataError(
            f"The {name} covers {series.index[0]:%Y-%m-%d} to {series.index[-1]:%Y-%m-%d}, but "
            f"lacks values that the run needs between {panel.date(first)} and {panel.date(last)}. "
            "Give a fuller series, or set start and end."
        )
    return latest
