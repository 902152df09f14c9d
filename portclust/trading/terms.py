"""An account's terms, lined up with a panel's rows and columns."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from portclust._util.arrays import Floats, Ints
from portclust._util.days import YEAR, day_numbers, typical_gap
from portclust.decision.bounds import by_ticker
from portclust.errors import DataError, SettingsError
from portclust.files.lookups import read_delisting_returns
from portclust.files.series import read_cash_rate
from portclust.files.side_files import read_beside
from portclust.market.liquidity import Liquidity
from portclust.market.notes import Note
from portclust.market.panel import Panel
from portclust.settings.account import Account
from portclust.trading.costs import NO_ROWS, Costs

BASIS_POINTS = 10_000
STALE_INDEX_DAYS = 14  # beyond its own spacing; exchanges close for up to ten
# Rates are published late and move slowly. One stands for so many days, and the last for longer.
STALE_RATE_DAYS, LAST_RATE_DAYS = 100, 183
NO_LIQUIDITY = Liquidity(NO_ROWS, NO_ROWS)


class Terms(NamedTuple):
    """An account's money, costs and rates, in its currency."""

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
        """What cash has earned from the row before."""
        return np.append(0.0, (1 + self.cash_rates[:-1]) ** self.years[1:] - 1)

    def flows_from(self, first_trade: int) -> Floats:
        """The flows of a run that starts on this row, and finds any earlier ones waiting."""
        flows = self.flows.copy()
        flows[first_trade], flows[:first_trade] = flows[: first_trade + 1].sum(), 0.0
        return flows

    def with_liquidity(self, liquidity: Liquidity | None) -> "Terms":
        volume, volatility = liquidity or NO_LIQUIDITY
        return self._replace(costs=self.costs._replace(volume=volume, volatility=volatility))

    def at_spread(self, spread: float) -> "Terms":
        spreads = np.full(len(self.recovery), spread)
        return self._replace(costs=self.costs._replace(spread=spreads))


def account_terms(panel: Panel, account: Account, first_trade: int) -> Terms:
    if account.market is not None:
        patience = STALE_INDEX_DAYS + int(typical_gap(day_numbers(panel.market.index)))
        _latest("market index", panel.market, panel, first_trade, patience, patience)
    if isinstance(account.delisting_return, float):
        recovery = np.full(len(panel.tickers), 1 + account.delisting_return)
    else:
        given = read_beside(
            panel.reading, read_delisting_returns, account.delisting_return, panel.tickers
        )
        recovery = np.array([1.0 + given.get(ticker, 0.0) for ticker in panel.tickers])
    if included := panel.reading["vendor_delistings"]:
        recovery[panel.tickers.isin(included)] = 1.0
    years = np.diff(panel.days, prepend=panel.days[0]) / YEAR
    rates, notes = _cash_rates(panel, account, first_trade)
    costs, flows = costs_of(panel, account), np.zeros(len(years))
    return Terms(account.capital, costs, recovery, rates, years, panel.lot_sizes, flows, notes)


def costs_of(panel: Panel, account: Account) -> Costs:
    for setting in ("impact", "max_participation"):
        if panel.liquidity is None and getattr(account, setting):
            raise SettingsError(f"{setting} needs the traded value (--volume).")
    bps = by_ticker(panel, "cost_bps", account.cost_bps, 0, 1000)
    bps = np.where(np.isnan(bps), Account.model_fields["cost_bps"].default, bps)
    volume, volatility = panel.liquidity or NO_LIQUIDITY
    return Costs(
        spread=np.full(len(panel.tickers), bps / BASIS_POINTS),
        impact=float(panel.liquidity is not None) if account.impact is None else account.impact,
        volume=volume,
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
    series = read_beside(panel.reading, read_cash_rate, account.cash_rate).dropna()
    latest = _latest("cash rate", series, panel, first, STALE_RATE_DAYS, LAST_RATE_DAYS)
    rates = np.where(latest >= 0, series.to_numpy()[latest], 0.0)
    if (panel.dates[-1] - series.index[-1]).days <= STALE_RATE_DAYS:
        return rates, ()
    late = f"The cash rate ends on {series.index[-1]:%Y-%m-%d}, and stays at {rates[-1]:.2%}."
    return rates, (Note("coverage", late),)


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
