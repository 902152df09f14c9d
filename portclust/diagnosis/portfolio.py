"""The portfolio to diagnose, from a broker's export, a table of weights or a model portfolio."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from portclust._util.arrays import Floats
from portclust._util.text import listed
from portclust.errors import DataError, SettingsError
from portclust.files.holdings import Statement
from portclust.files.side_files import read_beside
from portclust.files.symbols import PRICE_TOLERANCE
from portclust.files.weight_tables import WeightTable, read_weight_table
from portclust.live.valuation import Valuation, statement_of, value_account
from portclust.market.panel import Panel


class Portfolio(NamedTuple):
    """An account at the last close, in its own currency."""

    account: Valuation
    """Its cash, and the holdings that have prices."""
    unpriced: pd.Series
    """By name, the value of each other holding; NaN if it is unknown."""
    notes: list[str]
    in_shares: bool
    """If not, the account has the shares that the weights would buy."""

    @property
    def values(self) -> Floats:
        """The value held in each of the panel's stocks."""
        return self.account.values

    @property
    def cash(self) -> float:
        return self.account.cash

    @property
    def equity(self) -> float:
        return self.account.equity + float(self.unpriced.sum())

    @property
    def invested(self) -> float:
        """What limits are shares of: the holdings' net value, or if there is none, their gross."""
        net = self.equity - self.cash
        return net if net > 1e-9 * self.equity else float(np.abs(self.values).sum())


def portfolio_of(panel: Panel, source: Any, cash: float | None, capital: float) -> Portfolio:
    """Read and value the holdings in `source`, which may be shares or weights.

    `cash` overrides a statement's. Weights are those of an account worth `capital`.
    """
    table = read_beside(panel.reading, read_weight_table, source, panel.tickers, cash is not None)
    if table is None:
        portfolio = _of_statement(panel, source, cash)
    elif cash is None:
        portfolio = _of_weights(panel, table, table.equity or capital)
    else:
        raise SettingsError("cash goes with shares. Of weights, what is left of 1 is the cash.")
    if not portfolio.values.any():
        names = listed(portfolio.unpriced.index.tolist(), 6)
        raise DataError(
            f"There are no prices for {names}. Spell the tickers as the prices do: "
            f"{listed(panel.tickers.tolist(), 6)}."
            if names
            else "The holdings have no stock to diagnose."
        )
    if not portfolio.equity > 0:
        raise DataError("The holdings and the cash are worth nothing, or less. Check the cash.")
    return portfolio


def _of_weights(panel: Panel, table: WeightTable, equity: float) -> Portfolio:
    prices, values = np.nan_to_num(panel.closes[-1]), table.weights * equity
    held = values.reindex(panel.tickers, fill_value=0.0).to_numpy()
    shares = np.divide(held, prices, out=np.zeros(len(prices)), where=prices > 0)
    unpriced = values[~values.index.isin(panel.tickers[prices > 0])]
    nothing = pd.DataFrame(columns=["symbol"])
    account = Valuation(
        statement=Statement(nothing, nothing, cash={}, date=None, notes=[]),
        shares=shares,
        quotes=np.nan_to_num(panel.local_closes[-1]),
        share_values=prices,
        cash=equity - float(values.sum()),
        cash_is_stated=True,
        foreign_cash={},
        unit=1.0,
        priced_on=None,
        breaks=[],
    )
    return Portfolio(account, unpriced, [], in_shares=False)


def _of_statement(panel: Panel, source: Any, cash: float | None) -> Portfolio:
    statement = statement_of(panel, source)
    account = value_account(panel, statement, cash)
    positions, notes = statement.positions, list(statement.notes)
    for name, text in account.breaks:
        cause = text.partition(" If accepted")[0]
        if name not in panel.tickers:  # It is about the money, so every weight is in doubt.
            raise DataError(cause)
        notes.append(f"{name}: {cause} It is valued at the broker's price.")

    stopped = positions[account.share_values[panel.tickers.get_indexer(positions.index)] == 0]
    others = pd.concat([statement.others, stopped])
    unpriced = [_value_of(panel, account, *holding) for holding in others.iterrows()]
    return Portfolio(account, pd.Series(unpriced, others.index, float), notes, in_shares=True)


def _value_of(panel: Panel, account: Valuation, name: Any, holding: pd.Series) -> float:
    """Of a holding without a current price: the broker's, or else that at its last close."""
    local = holding["shares"] * holding["price"]
    value = local if np.isnan(holding["value"]) else holding["value"]
    if np.isnan(value) and name in panel.tickers:
        return float(holding["shares"] * panel.closes[-1, panel.column(name)] * account.unit)
    is_foreign = panel.currency and holding["currency"] not in ("", panel.currency)
    is_converted = np.isfinite(local) and not np.isclose(value, local, rtol=PRICE_TOLERANCE)
    if not is_foreign or is_converted:
        return float(value)
    with suppress(DataError):
        return float(value * panel.rate(holding["currency"], len(panel.dates) - 2))
    return np.nan
