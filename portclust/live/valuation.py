"""A broker's statement beside the prices: what the account is worth, and where the two differ."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from portclust._util.arrays import Bools, Floats
from portclust._util.currencies import MINOR_UNITS, quote_code
from portclust.errors import DataError
from portclust.files.holdings import Statement, read_holdings
from portclust.files.side_files import read_beside
from portclust.files.symbols import PRICE_TOLERANCE, Securities
from portclust.live.breaks import Break
from portclust.market.panel import Panel

HUNDREDTH = 0.01
RECENT_ROWS = 70  # how far back a statement's prices are looked for
MOST_DIFFER = "Most prices differ: one file may be old, in another currency, or adjusted since."


@dataclass(frozen=True)
class Valuation:
    """An account at the panel's last prices. Arrays are over all stocks; money is the account's."""

    statement: Statement
    shares: Floats
    quotes: Floats
    """Local prices: the table's, or where the broker contradicts one, the broker's."""
    share_values: Floats
    """What a share is worth. It is 0 for a stock that counts as delisted, unless it is owed."""
    cash: float
    cash_is_stated: bool
    foreign_cash: dict[str, float]
    """The balances in other currencies that `cash` includes, each in its own."""
    unit: float
    """What 1 in `panel.closes` is in the account's money: 0.01 for pence beside pounds, or 1."""
    priced_on: int | None
    """The row whose prices the statement has, if they are exactly those of one."""
    breaks: list[Break]

    @property
    def values(self) -> Floats:
        return self.shares * self.share_values

    @property
    def equity(self) -> float:
        return self.cash + float(self.values.sum())

    def requoted(self, panel: Panel, quotes: dict[str, float]) -> "Valuation":
        """With other local prices for some tickers."""
        ratios = (pd.Series(quotes) / pd.Series(self.quotes, panel.tickers))[panel.tickers]
        factors = ratios.fillna(1.0).to_numpy()
        return replace(self, quotes=self.quotes * factors, share_values=self.share_values * factors)


def statement_of(panel: Panel, source: Any) -> Statement:
    """Read holdings, in any form, with their symbols matched to the panel's tickers."""
    known = Securities(
        panel.tickers.tolist(),
        panel.local_closes[-1],
        _listed_in(panel),
        panel.broker_symbols,
        panel.dates[-1].date(),
    )
    return read_beside(panel.reading, read_holdings, {} if source is None else source, known)


def value_account(
    panel: Panel,
    statement: Statement,
    cash: float | None = None,
    usual_unit: float | None = None,
    doubtful: Bools | None = None,
) -> Valuation:
    """Value a broker's statement at the panel's last prices, with a break for each mismatch.

    `cash` overrides the statement's. `usual_unit` is the last run's `Valuation.unit`, which holds
    unless the statement shows another. A `doubtful` last price is no break, since it gets no order:
    the broker's stands in for it.
    """
    if panel.reading["from_returns"]:
        raise DataError(
            "Orders in shares need quoted prices, but these were compounded from returns."
        )
    held = statement.positions.reindex(panel.tickers)
    shares = held["shares"].fillna(0.0).to_numpy()
    last = _last_row(panel)
    known_unit = _unit(panel, held, statement.in_pence) or usual_unit
    unit = known_unit or 1.0
    priced_on = _priced_on(panel, held, last)
    ratios, breaks = _against_the_prices(panel, held, unit, priced_on or last)
    trading = panel.trading(last)
    listed = trading | ~np.isin(np.arange(len(shares)), panel.delisted(-1, last))
    checked = panel.tickers[trading if doubtful is None else trading & ~doubtful]
    breaks = [b for b in breaks if b.name in checked or (b.name == "currency" and cash is None)]

    stated, foreign = cash is not None or bool(statement.cash), dict[str, float]()
    if cash is None:
        cash, foreign, unconverted = _cash(panel, statement)
        breaks += unconverted
        if statement.unread_cash:
            text = f"The export speaks of '{statement.unread_cash}', but no balance could be read."
            breaks.append(Break("cash", f"{text} Give it with --cash."))
    if cash and not known_unit and _unconverted_minor_unit(panel):
        text = (
            f"By their suffix, the prices are in {quote_currencies(panel)[0]}, a minor unit such "
            "as pence, and the cash may not be. Set "
            f"--currency {_listed_in(panel)[0]}. If accepted, both are taken to be in one unit."
        )
        breaks.append(Break("currency", text))
    return Valuation(
        statement=statement,
        shares=shares,
        quotes=np.nan_to_num(panel.local_closes[-1]) * ratios,
        share_values=np.nan_to_num(panel.closes[-1]) * ratios * unit * (listed | (shares < 0)),
        cash=float(cash),
        cash_is_stated=stated,
        foreign_cash=foreign,
        unit=unit,
        priced_on=priced_on,
        breaks=breaks,
    )


def quote_currencies(panel: Panel) -> list[str]:
    """What each stock's quote is in: an ISO code, a minor unit such as GBX, or ""."""
    if minor := _unconverted_minor_unit(panel):
        return [quote_code(currency, minor) for currency in _listed_in(panel).tolist()]
    return list(map(quote_code, panel.currencies.tolist(), panel.quote_units))


def _unconverted_minor_unit(panel: Panel) -> float | None:
    """0.01 if all the stocks are of a market that quotes pence, say, and the panel keeps pence."""
    first, *others = set(_listed_in(panel))
    return None if panel.currency or others else dict(MINOR_UNITS.values()).get(first)


def _listed_in(panel: Panel) -> np.ndarray:
    """Each stock's own currency, even where its prices have been converted."""
    listed_in = panel.groups.get("currency", panel.currencies)
    return np.where(listed_in != "", listed_in, panel.currencies)


def _last_row(panel: Panel) -> int:
    return len(panel.dates) - (1 if panel.priced[-1].any() else 2)


def _near(ratios: Any, expected: Any = 1.0) -> Bools:
    return np.asarray(np.abs(np.asarray(ratios) / expected - 1) <= PRICE_TOLERANCE)


def _per_share(held: pd.DataFrame) -> Floats:
    """What the broker takes a share to be worth. A value that is rounded to little tells none."""
    values = held["value"].where(held["value"].abs() > 20)
    return np.asarray(values / held["shares"])


def _unit(panel: Panel, held: pd.DataFrame, in_pence: bool) -> float | None:
    """0.01 if the panel is in pence and the statement's money in pounds. None if it cannot tell."""
    if not np.array_equal(panel.closes[-1], panel.local_closes[-1], equal_nan=True):
        return 1.0
    by_value, by_price = (each / panel.closes[-1] for each in (_per_share(held), held["price"]))
    ratios = np.where(np.isnan(by_value), by_price, by_value)
    # One stock alone may have had a split, unless its own price and value differ as much.
    by_suffix = _unconverted_minor_unit(panel)
    minor = by_suffix or HUNDREDTH
    is_plain = by_suffix or in_pence or _near(by_value / by_price, minor).any()
    if _near(ratios, minor).sum() > max(_near(ratios).sum(), 0 if is_plain else 1):
        return minor
    if _near(by_value).any():
        return 1.0
    return minor if in_pence and _near(by_price).any() else None


def _priced_on(panel: Panel, held: pd.DataFrame, last: int) -> int | None:
    """The latest row with most of the broker's prices, to the cent."""
    prices = np.where(held["price"].isna(), _per_share(held), held["price"])
    stated, first = np.flatnonzero(prices > 0), max(0, last - RECENT_ROWS)
    closes = panel.local_closes[first : last + 1, stated]
    same = np.isclose(prices[stated], closes, rtol=2e-5, atol=0.0051)
    same |= np.isclose(prices[stated] / HUNDREDTH, closes, rtol=2e-5, atol=0.0051)
    counts = same.sum(axis=1)
    if counts.max() < max(2, 0.6 * len(stated)):
        return None
    return last - int(counts[::-1].argmax())


def _against_the_prices(
    panel: Panel, held: pd.DataFrame, unit: float, row: int
) -> tuple[Floats, list[Break]]:
    """For each stock, the broker's price over the table's where the two differ, or else 1.

    A broker may give a price or a value in the local quote, in its currency, or in the account's.
    """
    local, in_account = panel.local_closes[row], panel.closes[row] * unit
    usual = [local, local * panel.quote_units, in_account]
    in_pence = [local / HUNDREDTH] if held["price"].count() > 1 else []
    by_price = _relative(held["price"].to_numpy(), [*usual, *in_pence])
    by_value = _relative(_per_share(held), usual[::-1])
    # Prices that the user has converted cannot be set against the broker's local ones.
    converted = (_listed_in(panel) != panel.currencies) & (not _unconverted_minor_unit(panel))
    by_price[converted] = by_value[converted] = np.nan
    ratios = np.where(np.isnan(by_price), by_value, by_price)
    contradicted = (ratios > 0) & ~_near(by_price) & ~_near(by_value)

    breaks, most = [], contradicted.sum() > max(2, (ratios > 0).sum() / 2)
    for stock in np.flatnonzero(contradicted).tolist():
        ratio, quote = ratios[stock], local[stock]
        cause = MOST_DIFFER if most else _why_prices_differ(ratio)
        text = (
            f"The broker's price is {ratio * quote:,.6g}, and the table's is {quote:,.6g}. "
            f"{cause} If accepted, the broker's price is used."
        )
        breaks.append(Break(panel.tickers[stock], text))
    if (revalued := _near(by_price) & ~_near(by_value) & np.isfinite(by_value)).any():
        rate = np.median(by_value[revalued])
        text = (
            f"The broker's values are {rate:.4g} times those in the account's currency, so its "
            "cash may be in another currency too. Set --currency, or give --cash."
        )
        breaks.append(Break("currency", text))
    return np.where(contradicted, ratios, 1.0), breaks


def _relative(stated: Floats, ours: list[Floats]) -> Floats:
    """The broker's figures over ours, in whichever of our units most of them agree."""
    return max((stated / each for each in ours), key=lambda ratios: _near(ratios).sum())


def split_of(ratio: float) -> str | None:
    """Such as 10:1 or 2:3, if that is what a ratio of shares looks like."""
    larger = max(ratio, 1 / ratio)
    for new, old in ((round(larger), 1), (3, 2), (5, 2), (4, 3), (5, 4)):
        if new > old and abs(larger * old / new - 1) < 0.04:
            return f"{new}:{old}" if ratio > 1 else f"{old}:{new}"
    return None


def _why_prices_differ(ratio: float) -> str:
    if _near(max(ratio, 1 / ratio), 100):
        return "One of them may be in pence or cents."
    if split := split_of(max(ratio, 1 / ratio)):
        return f"That looks like a {split} split that only one of them has."
    return "One of them may be old or wrong, or of another security or currency."


def _cash(panel: Panel, statement: Statement) -> tuple[float, dict[str, float], list[Break]]:
    """All of it in the account's currency, the balances that were converted, and what cannot be."""
    held_in = set(statement.positions["currency"]) - {""}
    named = set(statement.cash) - {""}
    # Where nothing names the account's currency, it is that of the holdings, or of the only cash.
    candidates = {panel.currency} if panel.currency else set(_listed_in(panel)) - {""}
    own = candidates or held_in or (named if len(named) == 1 else set())
    total, foreign, breaks = 0.0, {}, []
    for currency, amount in statement.cash.items():
        if not currency or {currency} == own or not amount:
            total += amount
        elif rate := rate_on(panel, currency, _last_row(panel)):
            total, foreign[currency] = total + amount * rate, amount
        else:
            text = (
                f"There is cash of {amount:,.2f} {currency}, and no rate to convert it. Give "
                "--currency and --fx, or the whole of the cash with --cash. If accepted, it is "
                "left out."
            )
            breaks.append(Break(currency, text))
    return total, foreign, breaks


def rate_on(panel: Panel, currency: str, row: int) -> float:
    """What 1 of a currency is in the account's on a row, or 0 if there is no rate."""
    with suppress(DataError):
        return panel.rate(currency, row)
    return 0.0
