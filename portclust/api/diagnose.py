"""Diagnosing a portfolio: which holdings are the same bet, its risk, and the best few swaps."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Unpack

import pandas as pd

from portclust._util.threads import single_blas_thread
from portclust.decision.context import DecisionContext
from portclust.decision.needs import require_inputs
from portclust.decision.schedule import lookback_of
from portclust.decision.screens import Screen
from portclust.decision.state import NO_STOCKS
from portclust.diagnosis import findings
from portclust.diagnosis.breakdown import risk_breakdown
from portclust.diagnosis.portfolio import portfolio_of
from portclust.diagnosis.proposal import propose
from portclust.errors import DataError, SettingsError
from portclust.files.output import write_folder
from portclust.inputs.panels import next_trade_day, panel_of, up_to, with_volume
from portclust.live.market import price_table, scaled_to_quotes
from portclust.market.view import View
from portclust.results.provenance import describe_data, versions
from portclust.settings.account import Account
from portclust.settings.analysis import DiagnosisOptions
from portclust.settings.files import plain
from portclust.settings.keywords import DiagnosisKeywords
from portclust.settings.models import is_model
from portclust.settings.signatures import takes_settings
from portclust.settings.strategy import Strategy, checked_account
from portclust.trading.terms import account_terms


@dataclass(repr=False)
class Diagnosis:
    """What `diagnose` returns. Weights, risk and returns are fractions; money is the account's.

    A holding without enough prices is left out of every figure of risk, as if the account did not
    have it. Cash counts as riskless.
    """

    TABLES: ClassVar[tuple[str, ...]] = (
        "summary", "holdings", "clusters", "merges", "ranks", "groups", "falls", "swaps", "orders",
    )  # fmt: skip

    description: str
    """The portfolio and the window of prices, in a line."""
    findings: list[str]
    """The answers, in a few sentences."""
    notes: list[str]
    """How the input was read, and what undermines the figures."""
    summary: pd.Series
    """`value`, the number of `holdings` and of `clusters`, the shares of `cash` and of what is
    `left_out`, the yearly `volatility`, `beta` and `effective_bets`, and the
    `volatility_after` the swaps."""
    holdings: pd.DataFrame
    """By ticker, largest first: value, weight, risk (its share of the variance), volatility, beta,
    cluster, left_out (why, or empty), and its name and groups as far as they are known."""
    clusters: pd.DataFrame
    """By cluster, riskiest first: members, count, weight, risk, and their mean correlation."""
    merges: pd.DataFrame
    """The holdings' Hausdorff tree, step by step."""
    ranks: pd.DataFrame
    """Volatility, beta and effective bets: of the `portfolio`; the 5th, 50th and 95th percentiles
    of random portfolios (`low`, `median`, `high`); and the share of those below it (`rank`)."""
    groups: pd.DataFrame
    """Shares by sector, country, currency and any other grouping: by, group, weight, risk."""
    falls: pd.DataFrame
    """The market's five worst falls: start, end, the return of the `market` and of this
    `portfolio`, and the share of its weight that had prices then (`covered`)."""
    swaps: pd.DataFrame
    """In order: sell, buy, weight, cost, and after each swap the `volatility` to expect and its
    `fall`. `estimated_fall` is what the covariance promises, which is more than to expect."""
    orders: pd.DataFrame
    """Those that make all the swaps, by ticker, in the columns of `NextWeights.orders`."""
    provenance: dict[str, Any]
    """The settings, a hash of the data, and the versions of the libraries."""

    def __repr__(self) -> str:
        return "\n".join([self.description, *self.findings, *self.notes])

    def _repr_html_(self) -> str:
        from portclust.report.diagnosis import diagnosis_html

        return diagnosis_html(self)

    @property
    def record(self) -> dict[str, Any]:
        """The settings, findings and notes, as run.json holds them."""
        said = {"description": self.description, "findings": self.findings, "notes": self.notes}
        return self.provenance | said

    def report(self) -> str:
        """The one-page report, as HTML that needs no network."""
        from portclust.report.diagnosis import diagnosis_page

        return diagnosis_page(self)

    def save(
        self, folder: str | PathLike[str], *, report: bool = True, force: bool = False
    ) -> Path:
        """Write the tables, run.json and report.html: all of them, or nothing."""
        tables = {name: getattr(self, name) for name in self.TABLES}
        tables["summary"] = self.summary.to_frame().T.rename_axis("name")
        page = self.report if report else None
        return write_folder(folder, force, "diagnosis", self.record, tables, page)


@takes_settings(Account, DiagnosisOptions.OF_ACCOUNT)
@takes_settings(Strategy, DiagnosisOptions.OF_STRATEGY)
@takes_settings(DiagnosisOptions)
def diagnose(
    prices: Any,
    holdings: Any = None,
    strategy: Strategy | None = None,
    *,
    account: Account | None = None,
    **options: Unpack[DiagnosisKeywords],
) -> Diagnosis:
    """Say which holdings are the same bet, how diversified they are, and which swaps help most.

    It is as of the last prices, or of `end`. Swaps use the factor covariance unless another is set.

    Parameters
    ----------
    prices
        Anything that `read_prices` takes: the holdings, and any other stocks that could be bought.
    holdings
        A broker's export; a file, DataFrame, Series or mapping of shares, weights or values; a list
        of equally weighted tickers; or a model portfolio, which is a `Strategy` whose `weights` are
        by ticker. Numbers without a heading are weights if they are fractions of 1, or else shares.
    strategy
        Its screens and limits apply to the swaps. A keyword overrides it.
    account
        The account's settings as one object. A keyword overrides it.

    Returns
    -------
    Diagnosis
        The findings, and tables of the holdings, clusters, risk, swaps and orders.

    Examples
    --------
    >>> mine = {"AAPL": 0.3, "MSFT": 0.3, "AMD": 0.2, "XOM": 0.1, "CVX": 0.1}
    >>> found = pc.diagnose(pc.sample_prices(), mine, swaps=2, exclude="MRK")
    >>> orders = found.orders
    """
    if isinstance(holdings, Strategy):
        holdings, strategy = _model_of(holdings), strategy or holdings
    own, strategy, given = DiagnosisOptions.split(strategy, dict(options))
    holdings = _model_of(strategy) if holdings is None else holdings
    strategy = strategy.replace(covariance=strategy.given().get("covariance", "factor"))
    account = checked_account(account, given.given())

    view, on_quotes = _last_view(prices, strategy, account)
    panel, terms = view.panel, account_terms(view.panel, account, view.row)
    portfolio = portfolio_of(panel, holdings, own.cash, account.capital)
    screen = Screen.of(strategy, stickiness=0.0, excludes_cash_like=not strategy.pick_cash_like)
    universe, pool = screen.universe(view), screen.pool(view, NO_STOCKS)
    context = DecisionContext(view, NO_STOCKS, terms.cash_rates[view.last], pool=pool)
    with single_blas_thread():
        breakdown = risk_breakdown(view, portfolio, universe, own.same_bet)
        proposal = propose(context, strategy, terms, portfolio, breakdown, own.swaps)

    settings = plain(own.used(strategy, account))
    data = describe_data(panel, [portfolio.values, portfolio.cash, terms.costs.spread])
    return Diagnosis(
        description=findings.description(view, portfolio, breakdown),
        findings=findings.answers(breakdown, proposal, own, len(universe), panel.currency),
        notes=findings.notes(view, portfolio, breakdown, strategy) + proposal.notes + on_quotes,
        summary=findings.summary(portfolio, breakdown, proposal),
        **{
            name: getattr(breakdown, name) for name in breakdown._fields if name in Diagnosis.TABLES
        },
        swaps=proposal.swaps,
        orders=proposal.orders,
        provenance={"settings": settings, "data": data, "versions": versions()},
    )


def _model_of(strategy: Strategy) -> pd.Series:
    if not is_model(strategy.weights):
        raise SettingsError(
            "Give the holdings to diagnose (--holdings): a broker's export, a table of weights, or "
            "weights such as SPY=0.6,AGG=0.4. A strategy will do only if it is a model portfolio."
        )
    return pd.Series(strategy.weights, name="weight")


def _last_view(prices: Any, strategy: Strategy, account: Account) -> tuple[View, list[str]]:
    """What is known at the last close, for a trade on the next day; and any notes on that."""
    table, notes = scaled_to_quotes(up_to(price_table(prices), account.end), prices)
    settings = with_volume(account.replace(start=None), prices, table)
    panel = panel_of(table, settings, next_trade_day(table, settings))
    require_inputs(panel, strategy)
    row, lookback = len(panel.dates) - 1, lookback_of(panel, strategy)
    if strategy.lookback is None:  # A year's download is often a row or two short of the default.
        lookback = max(min(lookback, row - 1), lookback // 2)
    if lookback >= row:
        raise DataError(
            f"A lookback of {lookback} needs {lookback + 1} rows of prices, and there are {row}. "
            "Give longer prices, or a shorter lookback."
        )
    return View(panel, row, 1, lookback), notes
