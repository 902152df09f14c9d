"""Each position beside its last snapshot: what filled, and what no order explains.

A position may be anywhere from what was held to what the order asked for, or to its target weight
at the trade day's close, since partial fills and fills by value are normal. Positions are compared
by value, so a split that both the broker and the prices have is no difference.
"""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from portclust._util.arrays import Bools, Floats
from portclust._util.days import day_numbers
from portclust.live.breaks import Break
from portclust.live.snapshot import Snapshot
from portclust.live.valuation import Valuation, split_of
from portclust.market.panel import Panel

ADJUSTMENT = 1.22  # A greater change in a stock's price history is a split, and no dividend.
SHARE_TOLERANCE = 0.03  # of a position: dividends that were reinvested, or that came with a split
LATE_OF_POSITION, LATE_OF_EQUITY = 0.1, 0.001  # what a dividend that is reinvested late may add
RECENT_ROWS = 10  # over which a day's usual move is measured
DUST = 1e-6  # shares


def price_row(panel: Panel, snapshot: Snapshot) -> int:
    """The row of the snapshot's prices, or -1 if the panel begins later."""
    return int(panel.days.searchsorted(day_numbers(snapshot.price_date), "right")) - 1


def is_split(factors: Floats) -> Bools:
    """`factors` are quotes of the time, over the adjusted prices for the same day."""
    return np.asarray((factors > ADJUSTMENT) | (factors < 1 / ADJUSTMENT))


class PositionChanges:
    """How each position has changed since the last snapshot: by fills, splits or own trades.

    Arrays are over `names`: all that was held or ordered then, or is held now. `shares` is today's
    count. All other counts, and the values of a share, are in the shares of the snapshot, before
    any split. Values are in the account's currency.
    """

    def __init__(
        self, panel: Panel, now: Valuation, last: Snapshot, paid_out: Bools | bool = False
    ) -> None:
        """`paid_out` marks the stocks whose adjustment, however large, was a distribution."""
        today, self.last_date = now.statement.shares, last.trade_date
        self.names = last.positions.index.union(pd.Index(list(today), str))
        then = last.positions.reindex(self.names)
        is_new = then["ordered"].isna().to_numpy()
        held, ordered, quotes, ages, share_values, weights, pending = (
            np.where(is_new, 0.0, then[name].to_numpy(float))
            for name in ("held", "ordered", "price", "age", "share_value", "weight", "pending")
        )
        self.shares = np.array([today.get(name, 0.0) for name in self.names], float)
        columns, eve = panel.tickers.get_indexer(self.names), price_row(panel, last)
        self.priced = columns >= 0
        self.quotes = np.where(self.priced, now.quotes[columns], np.nan)

        # Splits and dividends since the snapshot have divided the prices' history by this.
        factors = quotes / panel.local_closes[(eve - ages.astype(int)).clip(0), columns]
        factors = np.where(self.priced & (factors > 0) & (eve >= 0), factors, 1.0)
        # Where the broker's price and shares show a split that the table lacks, that is the price's
        # break. A price that has leapt without the shares is a real move.
        repriced = (now.quotes / panel.local_closes[-1])[columns]
        repriced = np.where(self.priced & (repriced > 0), repriced, 1.0)
        at_broker = np.where(is_split(repriced), repriced, 1.0)
        as_is, as_split = (
            np.abs(self.shares * ratio / factors - [held, held + ordered]).min(axis=0)
            for ratio in (1.0, at_broker)
        )
        self.factors = factors / np.where(as_is < as_split, 1.0, at_broker)
        self.split = is_split(self.factors) & np.logical_not(paid_out)
        counted = self.shares / np.where(self.split, self.factors, 1.0)

        outside = now.statement.share_values
        unpriced = [outside.get(*pair) for pair in zip(self.names, share_values, strict=True)]

        def value_on(row: int) -> Floats:
            closes = panel.closes[min(max(row, 0), len(panel.dates) - 2), columns]
            return np.where(self.priced & (closes > 0), closes * factors * now.unit, unpriced)

        traded = int(panel.days.searchsorted(day_numbers(last.trade_date)))
        self.at_eve, self.at_trade, self.at_next, self.at_today = map(
            value_on, (eve, traded, traded + 1, len(panel.dates))
        )
        self.at_today *= repriced * self.factors / factors

        # Where the snapshot lacks the shares, today's will do, unless a stock of weight has none.
        self.vanished = np.isnan(held) & (counted == 0) & (np.abs(weights) > 0.01)
        self.held, self.ordered = np.where(np.isnan(held), counted, held), ordered
        equity = last.cash + (self.held * self.priced) @ self.at_trade
        aimed = np.divide(
            weights * equity, self.at_trade, self.held.copy(), where=self.at_trade > 0
        )
        aimed = np.where(
            self.priced & ((ordered != 0) | (pending > 0) | (weights != 0)), aimed, self.held
        )
        ends = np.array([self.held, self.held + ordered, aimed])
        self.lower, self.upper = ends.min(axis=0), ends.max(axis=0)
        explained = counted.clip(self.lower, self.upper)

        # A split may round the shares, and reinvested dividends add to them.
        dividend = np.where(self.split, 0.0, self.factors.clip(1) - 1)
        room = (SHARE_TOLERANCE + dividend) * np.abs(explained) + self.split / self.factors + DUST
        extra = counted - explained
        paid_late = np.divide(
            LATE_OF_EQUITY * equity, self.at_today, 0 * room, where=self.at_today > 0
        )
        room += (extra > 0) * np.minimum(paid_late, LATE_OF_POSITION * explained).clip(0)
        self.own_trade, self.residual = (
            extra * (np.abs(extra) > room),
            extra * (np.abs(extra) <= room),
        )
        # Whether the position has reached neither what was ordered nor its target.
        self.unfinished = (ordered != 0) & (np.abs(explained - ends[1:]) > room).all(axis=0)
        self.filled = np.where(self.split & ~self.unfinished, ordered, explained - self.held)
        self.dividends = float(counted @ (self.at_today * dividend / self.factors))

        recent = panel.closes[max(0, traded - RECENT_ROWS) : traded + 1, columns]
        moves = np.nan_to_num(recent[1:] / recent[:-1] - 1) * self.priced
        moves = (moves * ~is_split(1 + moves)) @ (self.filled * self.at_trade)
        # What a usual day's move changes in the cost of the fills.
        self.daily_move = float(np.linalg.norm(moves) / np.sqrt(max(1, len(moves))))
        self.is_quoted = now.statement.positions[["price", "value"]].notna().any(axis=1)

    @property
    def unsplit(self) -> Bools:
        """The stocks whose prices have been adjusted as for a split, and whose shares have not."""
        within = (self.lower - DUST <= self.shares) & (self.shares <= self.upper + DUST)
        return np.asarray(self.split & within)

    def split_quotes(self) -> dict[str, float]:
        """The prices that an export would state, if it stated any, after a split on one side only.

        Such a position has changed by just a split's ratio, in value as in shares.
        """
        found = {}
        changed = self.own_trade * self.shares * self.priced * self.at_eve
        for stock in np.flatnonzero(changed).tolist():
            name, move = self.names[stock], self.at_today[stock] / self.at_eve[stock]
            ends = np.array([self.held[stock] + self.ordered[stock], self.held[stock]])
            ends = ends[ends * self.shares[stock] > 0]
            if self.is_quoted[name]:
                continue
            if self.unsplit[stock]:
                ratios = [1 / self.factors[stock]]
            else:
                ratios = [] if self.split[stock] else (self.shares[stock] / ends).tolist()
            for ratio in ratios:
                whole = round(larger := max(ratio, 1 / ratio))
                # Prices that are not adjusted have moved against the shares, and so are right.
                is_undone = abs(np.log(ratio * move)) < abs(np.log(move))
                if whole > 1 and abs(larger / whole - 1) < 0.015 and not is_undone:
                    found[name] = self.quotes[stock] * whole ** -np.sign(ratio - 1)
        return found

    def breaks(self, split_quotes: Mapping[str, float]) -> Iterator[Break]:
        for name in self.names[self.vanished]:
            text = f"It was a target on {self.last_date}. Its line may be missing from the export."
            yield Break(name, text)
        for stock in np.flatnonzero(self.own_trade).tolist():
            scale = self.factors[stock] if self.split[stock] else 1.0
            ends = (
                f"{round(end[stock] * scale, 2):,.10g}"
                for end in np.sort([self.held, self.held + self.ordered], axis=0)
            )
            expected = " to ".join(dict.fromkeys(ends))
            text = f"{self.shares[stock]:,.10g} shares are held, where {expected} were expected."
            name = self.names[stock]
            cause = self._cause(stock, split_quotes.get(name, self.quotes[stock]))
            yield Break(name, f"{text} {cause}")

    def _cause(self, stock: int, quote: float) -> str:
        shares, held = self.shares[stock], self.held[stock]
        after = held + self.ordered[stock]
        # One name has gone and another has come, with the shares that the first should have had.
        gone, come = (
            (self.shares == 0) & (self.own_trade != 0),
            (self.lower == 0) & (self.upper == 0),
        )
        successors = come & (self.lower[stock] <= self.shares) & (self.shares <= self.upper[stock])
        predecessors = gone & (self.lower <= shares) & (shares <= self.upper)
        twins = self.names[(successors & gone[stock]) | (predecessors & come[stock])]
        split = next((split_of(shares / n) for n in (after, held) if n * shares > 0), None)
        if np.count_nonzero(self.own_trade) > max(3, np.count_nonzero(self.shares) / 4):
            return f"So many differ that {self.last_date} may not be this account's last run."
        if len(twins):
            return f"It may be {twins[0]} under another symbol."
        if not shares:
            return "Its line may be missing from the export, or it was sold or taken over."
        if self.ordered[stock] and np.isclose(shares, after + self.ordered[stock]):
            return "Its order may have been sent twice."
        each = f"If accepted, each of these shares counts at {quote:,.6g}."
        if self.unsplit[stock]:
            text = "The prices have been adjusted for a split that the export lacks."
            return f"{text} Export again once the broker shows it. {each}"
        if split and self.priced[stock] and not self.split[stock]:
            twice = ", or a line that is there twice" if split == "2:1" else ""
            text = f"That looks like a {split} split that the prices lack{twice}."
            return f"{text} Get prices that are adjusted for it. {each}"
        return "It may be a trade of your own, a transfer, or a corporate action."
