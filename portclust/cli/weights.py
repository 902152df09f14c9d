"""`portclust weights`"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from portclust._util.formatting import ORDERS
from portclust.cli import arguments as shared
from portclust.cli import terminal
from portclust.errors import DataError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--trade-date",
        metavar="DATE",
        help="The day of the trade (YYYY-MM-DD); only earlier prices are read (default: the next "
        "day of the week on which the market opens).",
    )
    parser.add_argument("--holdings", metavar="FILE", help="Tickers and shares held now.")
    parser.add_argument("--cash", type=float, help="Cash held now (default: the CASH row, or 0).")
    parser.add_argument("--previous", metavar="DIR", help="The last trade day's folder.")
    parser.add_argument(
        "--cash-buffer",
        type=float,
        metavar="X",
        help="The share of equity that the orders leave in cash (default: 3%% of the value "
        "traded).",
    )
    parser.add_argument(
        "--accept-prices",
        action="store_true",
        help="Go on with last prices that are old, lack many stocks, or have just leapt.",
    )
    shared.add_output(parser)
    shared.add_strategy(parser)
    shared.add_prices(parser)


def run(arguments: Namespace) -> None:
    strategy, account = shared.strategy_of(arguments)
    for path in (arguments.holdings, arguments.previous):
        if path and not Path(path).exists():
            raise DataError(f"{path}: there is no such file or folder.")
    folder = shared.output_of(arguments, "weights")
    prices = shared.prices_of(arguments)
    from portclust.api.next_weights import next_weights

    own = ("trade_date", "holdings", "cash", "previous", "cash_buffer", "accept_prices")
    today = {name: getattr(arguments, name) for name in own}
    account = shared.with_own_volume(arguments, account, prices)
    # A file's `end` closes the backtest that it came from; it must not hide today's prices.
    account = account.replace(end=getattr(arguments, "end", None))
    with terminal.progress() as progress:
        found = next_weights(prices, strategy, account=account, progress=progress, **today)
    found.save(folder, force=arguments.force)

    weights = found.weights.to_frame()
    if arguments.json:
        terminal.note(*(found.heading[:1] if found.overdue else []))
        tables = {"weights": weights, "orders": found.orders}
        terminal.print_json(found.facts | tables | {"folder": folder})
    else:
        print(*found.heading, "", sep="\n")
        largest_first = weights.sort_values("weight", ascending=False, kind="stable")
        terminal.print_table(largest_first, {"weight": ("Weight", ".2%")})
        print(f"In cash: {round(1 - found.weights.sum(), 9) + 0:.2%}")
        if found.orders is not None:
            print()
            terminal.print_table(
                found.orders, {k: v for k, v in ORDERS.items() if k in found.orders}
            )
            print(f"Cash after the orders and their costs: {found.cash_after:,.2f}")
    terminal.note(*found.notes, f"Saved in {folder}")
