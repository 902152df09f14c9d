"""A diagnosis in a few figures and sentences."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from portclust._util.text import listed
from portclust.decision.compliance import breaches
from portclust.diagnosis.breakdown import RiskBreakdown
from portclust.diagnosis.portfolio import Portfolio
from portclust.diagnosis.proposal import SwapProposal
from portclust.live.last_prices import suspects_among
from portclust.market.view import View
from portclust.results.digest import digest
from portclust.settings.analysis import DiagnosisOptions
from portclust.settings.strategy import Strategy

MOST_NAMED = 6
MOSTLY = 0.9  # A fall counts as measured if this share of the weight had prices in it.
OF_A_BACKTEST = (
    "survivorship",
    "market_move",
    "member_without_prices",
    "unconfirmed",
    "dropped_row",
)


def summary(portfolio: Portfolio, breakdown: RiskBreakdown, proposal: SwapProposal) -> pd.Series:
    """The figures of `Diagnosis.summary`."""
    holdings, figures = breakdown.holdings, breakdown.ranks["portfolio"]
    content = {
        "value": portfolio.equity,
        "holdings": len(holdings),
        "clusters": len(breakdown.clusters),
        "cash": portfolio.cash / portfolio.equity,
        "left_out": holdings.loc[holdings["left_out"] != "", "weight"].abs().sum(),
        **figures,
        "volatility_after": [figures["volatility"], *proposal.swaps["volatility"]][-1],
    }
    return pd.Series(content, name="portfolio", dtype=float)


def description(view: View, portfolio: Portfolio, breakdown: RiskBreakdown) -> str:
    """The portfolio and the window of prices, in a line."""
    panel, count = view.panel, len(breakdown.holdings)
    money = f"{portfolio.equity:,.0f} {panel.currency or ''}".strip()
    worth = f"worth {money}" if portfolio.in_shares else f"in an account of {money}"
    cash = portfolio.cash / portfolio.equity
    returns = f"{panel.return_days}-day returns" if panel.return_days > 1 else "returns"
    market = "the mean of all stocks" if panel.benchmark is None else panel.benchmark.name
    parts = [
        f"{count} holding{'s' * (count > 1)} {worth}",
        f"with {cash:.0%} in cash" if abs(cash) >= 0.005 else "",
        f"on {panel.date(view.last)}",
        f"measured by {returns} since {panel.date(view.last - view.lookback)}",
        f"with {market} as the market",
    ]
    return ", ".join(filter(None, parts))


def answers(
    breakdown: RiskBreakdown,
    proposal: SwapProposal,
    options: DiagnosisOptions,
    universe: int,
    currency: str | None,
) -> list[str]:
    """The sentences of `Diagnosis.findings`.

    `universe` is the number of stocks that the random portfolios were drawn from.
    """
    volatility = breakdown.ranks.at["volatility", "portfolio"]
    return [
        *_on_left_out(breakdown.holdings),
        *_on_bets(breakdown.clusters, options.same_bet),
        *_on_ranks(breakdown.ranks, breakdown.clusters["count"].sum(), universe),
        *_on_falls(breakdown.falls),
        *_on_swaps(proposal, options.swaps, volatility, currency),
    ]


def notes(
    view: View, portfolio: Portfolio, breakdown: RiskBreakdown, strategy: Strategy
) -> list[str]:
    """Sentences on how the input was read, and on what undermines the figures."""
    panel, (held,) = view.panel, breakdown.weights.nonzero()
    lines = [*digest([n for n in panel.notes if n.kind not in OF_A_BACKTEST]), *portfolio.notes]
    if moves := suspects_among(panel, held, view.lookback):
        lines.append(f"Suspect prices sway these figures: {listed(moves, 5)}. See portclust check.")
    if pegged := panel.tickers[held[view.pegged[held]]].tolist():
        lines.append(
            f"The volatility of {listed(pegged)} has collapsed, as under a takeover bid, so the "
            "risk is greater than these figures show."
        )
    if np.isnan(breakdown.ranks.at["beta", "portfolio"]):
        lines.append("The benchmark does not cover the window, so there is no beta.")
    if passed := breaches(panel, strategy, portfolio.values, invested=portfolio.invested):
        lines.append(f"Past a limit already: {'; '.join(map(str, passed))}. No swap adds to that.")
    if strategy.constraints is not None:
        lines.append("The swaps do not read the strategy's own constraints.")
    return lines


def _on_left_out(holdings: pd.DataFrame) -> Iterator[str]:
    """The holdings that no figure of risk includes, by reason, with their shares of the account."""
    left_out, parts = holdings[holdings["left_out"] != ""], []
    for why, weights in left_out.groupby("left_out", sort=False)["weight"]:
        each = [
            f"{name} ({'value unknown' if pd.isna(weight) else f'{weight:.1%}'})"
            for name, weight in weights.items()
        ]
        parts.append(f"{listed(each, MOST_NAMED)}: {why}")
    if parts:
        share = left_out["weight"].abs().sum()
        part = f"{share:.1%}" if left_out["weight"].notna().all() else "Part"
        yield f"{part} of the account is left out of the figures of risk. {'; '.join(parts)}."


def _on_bets(clusters: pd.DataFrame, same_bet: float) -> Iterator[str]:
    """The riskiest cluster of several holdings, and any one holding that carries more risk."""
    count, together = int(clusters["count"].sum()), clusters[clusters["count"] > 1]
    for members, size, weight, risk, correlation in together.head(1).itertuples(index=False):
        alike = f"the same bet, with a mean correlation of {correlation:.2f}"
        if size == count:
            yield f"{'Both' if count == 2 else f'All {count}'} holdings are {alike}."
        else:
            yield (
                f"The {count} measured holdings form {len(clusters)} clusters. "
                f"{listed(members.split(', '), MOST_NAMED)} are {alike}. They have "
                f"{weight:.0%} of the weight and {risk:.0%} of the risk."
            )
    if count > 1 and not len(together):
        yield f"No two holdings are the same bet: all their correlations are below {same_bet:g}."
    members, size, weight, risk, _ = clusters.iloc[0]
    if size == 1 < count:
        yield f"{members} alone has {weight:.0%} of the weight and {risk:.0%} of the risk."


def _on_ranks(ranks: pd.DataFrame, count: int, universe: int) -> Iterator[str]:
    volatility, bets = ranks.loc["volatility"], ranks.loc["effective_bets"]
    figures = f"Its volatility is {volatility['portfolio']:.1%} a year"
    if count > 1:
        figures += f", and it is as diversified as {bets['portfolio']:.1f} uncorrelated stocks"
    stocks, calmer = f"the {universe:,} eligible stocks", _share(volatility["rank"])
    if pd.isna(volatility["rank"]):
        yield f"{figures}. To rank it among random portfolios, give the prices of more stocks."
    elif count == 1:
        yield f"{figures}. Of {stocks}, {calmer} are less volatile."
    else:
        yield (
            f"{figures}. Of random portfolios of {count} of {stocks}, {calmer} are less volatile "
            f"and {_share(1 - bets['rank'])} are more diversified."
        )


def _share(share: float) -> str:
    return "under 1%" if share < 0.01 else "over 99%" if share > 0.99 else f"{share:.0%}"


def _on_falls(falls: pd.DataFrame) -> Iterator[str]:
    measured = falls[falls["covered"] >= MOSTLY]
    for start, end, market, portfolio, _ in measured.head(1).itertuples(index=False):
        yield (
            f"From {start:%Y-%m-%d} to {end:%Y-%m-%d} the market lost {-market:.0%}, and these "
            f"holdings would have {'lost' if portfolio < 0 else 'gained'} {abs(portfolio):.0%}."
        )


def _on_swaps(
    proposal: SwapProposal, wanted: int, now: float, currency: str | None
) -> Iterator[str]:
    """`now` is the volatility before them."""
    swaps = proposal.swaps
    if len(swaps):
        last, cost = swaps.iloc[-1], f"{swaps['cost'].sum():,.2f} {currency or ''}".strip()
        yield (
            f"{len(swaps)} swap{'s' * (len(swaps) > 1)} can be expected to lower the volatility by "
            f"{last['fall']:.0%}, from {now:.1%} to {last['volatility']:.1%}, for a cost of "
            f"{cost}. Swaps lower the risk; they say nothing of the return."
        )
    if wanted and not proposal.candidates:
        yield "There is no other stock to buy. For swaps, give more prices, or loosen the screens."
    elif len(swaps) < wanted:
        yield f"No {'further ' * bool(len(swaps))}swap of whole lots within the limits would help."
