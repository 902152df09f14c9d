"""An obvious share ledger, one row and one holding at a time, to check equity against."""

from collections import Counter
from itertools import compress

import numpy as np
import pandas as pd

import portclust as pc


def ledger(prices, targets, **settings):
    """Equity. `targets` is trade days by tickers, or for each day, the weights by tranche."""
    if isinstance(targets, pd.DataFrame):
        targets = {day: {0: weights[weights != 0].to_dict()} for day, weights in targets.iterrows()}
    return Ledger(prices, targets, pc.Account(**settings)).run()


def tranche_targets(run):
    """For each trade day, the weights of the tranches that trade."""
    return {
        run.panel.dates[state.row]: {
            number: dict(
                zip(run.panel.tickers[t.weights[0]], t.invested * t.weights[1], strict=True)
            )
            for number, t in enumerate(state.tranches)
            if state.traded in (-1, number)
        }
        for state in run.plan.states
    }


class Ledger:
    def __init__(self, prices, targets, account):
        self.prices, self.targets, self.account = prices, targets, account
        self.cash, self.shares, self.waiting = account.capital, Counter(), set()
        self.wanted, self.reserves, self.paid = {}, {}, Counter()
        self.last = prices.ffill()
        sigma = self.last.pct_change().rolling(63, min_periods=2).std().shift()
        self.sigma = sigma.to_dict("index")
        if account.volume is not None:
            usual = account.volume.reindex(prices.index).rolling(63, min_periods=1).mean()
            self.usual = usual.where(usual > 0).ffill().shift().to_dict("index")

    def run(self):
        dates, account = self.prices.index, self.account
        first, silence = dates.get_loc(min(self.targets)), Counter()
        equity = [account.capital]
        tickers, quoted, last = list(self.prices), self.prices.notna().values, self.last.values
        for row, self.date in enumerate(dates):
            self.quoted = set(compress(tickers, quoted[row]))
            silence = Counter({t: silence[t] + 1 for t in tickers if t not in self.quoted})
            if row >= first:
                self.carry((self.date - dates[row - 1]).days / 365.25)
            self.price = dict(zip(tickers, last[row].tolist(), strict=True))
            if row < first:
                continue
            for ticker in (
                t for t, rows in silence.items() if rows == (account.delist_after or 21)
            ):
                self.delist(ticker)
            if self.date in self.targets:
                self.aim(self.targets[self.date])
            self.fill()
            equity.append(self.equity())
        equity = pd.Series(equity, dates[first - 1 :])
        equity[(equity <= 0).cummax()] = 0.0
        equity.attrs = self.paid
        return equity

    def worth(self, shares):
        return sum(count * self.price[ticker] for ticker, count in shares.items() if count)

    def equity(self):
        return self.cash + self.worth(self.shares)

    def pay(self, **amounts):
        self.cash -= sum(amounts.values())
        self.paid.update(amounts)

    def carry(self, years):
        account, rate = self.account, self.account.cash_rate
        shorts = -self.worth({t: min(count, 0) for t, count in self.shares.items()})
        dearer = (1 + rate + account.financing_bps / 1e4) ** years - (1 + rate) ** years
        interest = self.cash * ((1 + rate) ** years - 1)
        self.pay(
            borrowing=shorts * account.borrow_bps / 1e4 * years,
            financing=max(-self.cash, 0) * dearer,
            fee=self.equity() * account.fee_bps / 1e4 * years,
        )
        self.cash += interest

    def delist(self, ticker):
        paid = self.price[ticker] * (1 + self.account.delisting_return)
        if np.isfinite(paid):
            self.cash += self.shares.pop(ticker, 0) * paid
            for tranche, shares in self.wanted.items():
                self.reserves[tranche] += shares.pop(ticker, 0) * paid

    def goal(self, ticker):
        return sum(shares.get(ticker, 0) for shares in self.wanted.values())

    def most(self, ticker):
        share = self.account.max_participation
        return share * self.usual[self.date][ticker] if share else np.inf

    def costs(self, ticker, value):
        """Of a fill of this size."""
        account, impact = self.account, 0.0
        bps = account.cost_bps if np.isscalar(account.cost_bps) else account.cost_bps[ticker]
        if account.volume is not None:
            sigma, usual = self.sigma[self.date][ticker], self.usual[self.date][ticker]
            impact = (
                (1 if account.impact is None else account.impact) * sigma * (value / usual) ** 0.5
            )
        spread, impact = value * bps / 1e4, value * impact
        commission = min(max(account.min_commission - spread, 0), value - spread - impact)
        return {"spread": spread, "impact": impact, "commission": commission}

    def order_cost(self, ticker, value):
        today = min(value, self.most(ticker))
        return value and sum(self.costs(ticker, today).values()) * value / today

    def aim(self, moved):
        for tranche, weights in moved.items():
            self.waiting |= {*self.wanted.pop(tranche, ()), *filter(weights.get, weights)}
            self.reserves.pop(tranche, None)
        value = self.equity() - sum(map(self.worth, self.wanted.values()))
        value -= sum(self.reserves.values())
        whole = {t: sum(w.get(t, 0) for w in moved.values()) / len(moved) for t in self.waiting}
        held = {t: (self.shares[t] - self.goal(t)) * self.price[t] for t in self.waiting}
        low, high = 0.0, value
        for _ in range(55):
            left = (low + high) / 2
            costs = sum(self.order_cost(t, abs(whole[t] * left - held[t])) for t in whole)
            low, high = (left, high) if left + costs < value else (low, left)
        for tranche, weights in moved.items():
            capital = left / len(moved)
            self.wanted[tranche] = {t: w * capital / self.price[t] for t, w in weights.items() if w}
            self.reserves[tranche] = capital * (1 - sum(weights.values()))

    def trade(self, ticker, value):
        self.shares[ticker] += value / self.price[ticker]
        self.cash -= value
        self.pay(**self.costs(ticker, abs(value)))

    def fill(self):
        least = max(self.account.min_trade, self.account.min_commission, 1e-12 * self.equity())
        orders = {t: (self.goal(t) - self.shares[t]) * self.price[t] for t in self.waiting}
        orders = {t: x for t, x in orders.items() if abs(x) >= least or (x and not self.goal(t))}
        today = {t: np.sign(x) * min(abs(x), self.most(t)) for t, x in orders.items()}
        today = {t: x for t, x in today.items() if t in self.quoted}
        self.waiting = {t for t in orders if today.get(t) != orders[t]}
        for ticker in (t for t in today if today[t] < 0):
            self.trade(ticker, today[ticker])

        purchases = {t: x for t, x in today.items() if x > 0}
        spare = self.cash - min(sum(self.reserves.values()), 0)
        spare -= sum(self.order_cost(t, x) for t, x in purchases.items())
        share = min(1, max(spare, 0) / sum(purchases.values())) if purchases else 1
        share = 1 if share > 1 - 1e-10 else share
        cash_is_coming = any(orders[t] < 0 for t in self.waiting)
        if share < 1 and cash_is_coming and spare <= 1e-3 * self.equity():
            share = 0
        for ticker, value in purchases.items():
            if share == 1 or share * value > least:
                self.trade(ticker, share * value)
        if share < 1:
            self.waiting = (
                self.waiting | {*purchases} if cash_is_coming else self.waiting - {*purchases}
            )
        for ticker in today:
            if (
                ticker not in self.waiting
                and not self.goal(ticker)
                and (share == 1 or today[ticker] < 0)
            ):
                self.shares[ticker] = 0
