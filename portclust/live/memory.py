"""A strategy's state between live runs: by ticker and by date, so that the prices may change."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from portclust._util.arrays import Ints
from portclust._util.days import YEAR, day_numbers
from portclust.decision.state import Choice, ForecastRecord, State, Tranche, Weights
from portclust.errors import SettingsError
from portclust.market.calendar import MEMORY
from portclust.market.panel import Panel


class Memory(NamedTuple):
    """What a strategy carries from one live run to the next, such as each tranche's picks."""

    state: dict[str, Any]
    """As run.json holds it."""
    market: pd.Series | None
    """The mean of all stocks so far, if the gate reads that."""

    @classmethod
    def of(cls, panel: Panel, state: State, origin: int, market: pd.Series | None) -> "Memory":
        """The memory of a `state`. `origin` is the row from which a rebalance in rows counts."""

        def named(weights: Weights) -> dict[str, float]:
            tickers = panel.tickers[weights.columns].tolist()
            return dict(zip(tickers, weights.values.tolist(), strict=True))

        tranches = [
            {
                "chosen_on": panel.date(tranche.choice.row),
                "picks": panel.tickers[tranche.choice.picks].tolist(),
                "chosen": named(tranche.choice.weights),
                "scale": float(tranche.choice.scale),
                "valued_on": panel.date(tranche.valued),
                "weights": named(tranche.weights),
                "exposure": float(tranche.exposure),
                "capital": float(tranche.capital),
                "record": tranche.choice.record and tranche.choice.record._asdict(),
            }
            for tranche in state.tranches
        ]
        dates = {"date": panel.date(-1), "traded_on": panel.date(state.row)}
        return cls(dates | {"origin": _date(panel, origin), "tranches": tranches}, market)

    def renamed(self, names: Mapping[str, str]) -> "Memory":
        """With each of these tickers under its new name."""

        def each(tranche: dict[str, Any]) -> dict[str, Any]:
            picks = [names.get(ticker, ticker) for ticker in tranche["picks"]]
            weights = {
                key: {names.get(ticker, ticker): weight for ticker, weight in tranche[key].items()}
                for key in ("chosen", "weights")
            }
            return tranche | weights | {"picks": picks}

        return self._replace(
            state=self.state | {"tranches": list(map(each, self.state["tranches"]))}
        )

    @property
    def earliest(self) -> pd.Timestamp:
        """The first date whose prices it needs."""
        dates = [t[key] for t in self.state["tranches"] for key in ("chosen_on", "valued_on")]
        return pd.Timestamp(min(self.state["origin"], *dates))

    @property
    def tickers(self) -> set[str]:
        """Those with any weight."""
        return {t for each in self.state["tranches"] for t, w in each["weights"].items() if w}

    def row(self, panel: Panel, key: str) -> int:
        """The panel's row of a date in `state`. Before the first row, it is a negative estimate."""
        return _row(panel, self.state[key])

    def to_state(self, panel: Panel, tranches: int) -> State:
        """The state on this panel. A stock that has no prices now, or is excluded, is cash.

        A single tranche is split evenly among any number of `tranches`.
        """
        stored = self.state["tranches"]
        if (count := len(stored)) not in (1, tranches):
            raise SettingsError(
                f"previous has {count} tranches, and the strategy has {tranches}. To change their "
                "number, give the holdings and accept tranches."
            )

        def columns(tickers: list[str], row: int) -> tuple[Ints, np.ndarray]:
            found = panel.tickers.get_indexer(tickers)
            usable = (found >= 0) & ~panel.excluded[found] & (panel.closes[row, found] > 0)
            order = np.flatnonzero(usable)[found[usable].argsort()]
            return found[order], order

        def weights(named: dict[str, float], row: int) -> Weights:
            found, order = columns(list(named), row)
            return Weights(found, np.array(list(named.values()), np.float64)[order])

        recalled = []
        for each in stored * (tranches // count):
            chosen, valued = (max(0, _row(panel, each[k])) for k in ("chosen_on", "valued_on"))
            picks = columns(each["picks"], -1)[0]
            record = ForecastRecord(**each["record"]) if each.get("record") else None
            choice = Choice(chosen, picks, weights(each["chosen"], chosen), each["scale"])
            choice = choice._replace(record=record)
            held = weights(each["weights"], valued)
            recalled.append(Tranche(choice, held, each["exposure"], each["capital"], valued))
        return State(max(0, self.row(panel, "traded_on")), tuple(recalled))

    def joined(self, market: pd.Series) -> pd.Series:
        """A mean of all stocks, with the earlier history that the prices at hand lack.

        Their first rows may lack the stocks of an exchange that was shut, so those are not used.
        """
        if self.market is None or market.index[0] not in self.market.index:
            return market
        seam = market.index[: MEMORY + 1].intersection(self.market.index)[-1]
        earlier, later = self.market.loc[:seam], market.loc[seam:]
        return pd.concat([earlier.iloc[:-1], later * earlier.iloc[-1] / later.iloc[0]])


def _row(panel: Panel, date: str) -> int:
    """A date without a row, such as a holiday, falls on the next."""
    day = int(day_numbers(date))
    if day < panel.days[0]:
        return -max(1, round((panel.days[0] - day) / YEAR * panel.frequency.periods_per_year))
    return int(panel.days.searchsorted(day))


def _date(panel: Panel, row: int) -> str:
    return panel.date(min(max(row, 0), len(panel.dates) - 1))
