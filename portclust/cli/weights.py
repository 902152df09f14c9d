"""`portclust weights`"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from portclust.cli import arguments as shared
from portclust.cli import terminal
from portclust.errors import DataError

ORDERS = {
    "action": ("Action", ""),
    "shares": ("Shares", "+,.10g"),
    "price": ("Price", ",.6g"),
    "value": ("Value", "+,.2f"),
    "held": ("Held", ",.10g"),
    "target": ("Then", ",.10g"),
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--trade-date",
        metavar="DATE",
        help="The day of the trade (YYYY-MM-DD); only earlier prices are read (default: the next "
        "day of the week on which the market opens).",
    )
    parser.add_argument("--holdings", metavar="FILE", help="Tickers and shares held now.")
    parser.add_argument("--cash", type=float, help="Cash held now (default: the CASH row, or 0).")
    shared.add_output(parser)
    shared.add_strategy(parser)
    shared.add_prices(parser)


def run(arguments: Namespace) -> None:
    strategy, account = shared.strategy_of(arguments)
    if arguments.holdings and not Path(arguments.holdings).exists():
        raise DataError(f"{arguments.holdings}: there is no such file.")
    folder = shared.output_of(arguments, "weights")
    prices = shared.prices_of(arguments)
    from portclust.api.next_weights import next_weights

    today = {name: getattr(arguments, name) for name in ("trade_date", "holdings", "cash")}
    # A file's `end` closes the backtest that it came from; it must not hide today's prices.
    account = account.replace(end=getattr(arguments, "end", None))
    with terminal.progress() as progress:
        found = next_weights(prices, strategy, progress=progress, **today, **account.given())
    found.save(folder, force=arguments.force)

    terminal.note(*found.notes)
    weights = found.weights.to_frame()
    if arguments.json:
        tables = {"weights": weights, "orders": found.orders}
        terminal.print_json(found.facts | tables | {"folder": folder})
    else:
        regime = f"Regime {found.regime}" if found.regime else "No gate"
        print(f"Trade on {found.trade_date}, from prices up to {found.last_price_date}.")
        print(f"{regime}; exposure {found.exposure:.0%}.\n")
        largest_first = weights.sort_values("weight", ascending=False, kind="stable")
        terminal.print_table(largest_first, {"weight": ("Weight", ".2%")})
        print(f"In cash: {max(0.0, 1 - found.weights.sum()):.2%}")
        if found.orders is not None:
            print()
            terminal.print_table(found.orders, ORDERS)
            print(f"Cash after the orders and their costs: {found.cash_after:,.2f}")
    terminal.note(f"Saved in {folder}")
