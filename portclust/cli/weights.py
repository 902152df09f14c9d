"""`portclust weights`"""

from argparse import SUPPRESS, ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from portclust._util.formatting import ORDERS
from portclust.cli import arguments as shared
from portclust.cli import terminal
from portclust.errors import DataError
from portclust.settings.account import Account
from portclust.settings.groups import NOT_FOR_ORDERS
from portclust.settings.sources import FileSpec
from portclust.settings.strategy import Strategy

if TYPE_CHECKING:
    from portclust.api.next_weights import NextWeights

TODAY = (
    "trade_date", "holdings", "cash", "journal", "previous", "cash_buffer", "accept_prices",
)  # fmt: skip


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--journal",
        metavar="DIR",
        help="The folder that keeps the account's settings, files and days. After its first day, "
        "only --holdings is needed.",
    )
    add("--holdings", metavar="FILE", help="The broker's export, or tickers and shares held now.")
    add("--cash", type=float, help="Cash held now (default: that in the holdings file, or 0).")
    add(
        "--flow",
        type=float,
        action="append",
        default=[],
        metavar="X",
        help="Deposits less withdrawals since the last run, which the cash already shows.",
    )
    add(
        "--accept",
        action="append",
        default=[],
        metavar="NAME",
        help="Go on despite a break that you have checked, by the name that the message gives it.",
    )
    add(
        "--trade-date",
        metavar="DATE",
        help="The day of the trade (YYYY-MM-DD); only earlier prices are read (default: the next "
        "day on which the market opens).",
    )
    add("--previous", metavar="DIR", help="The last trade day's folder. It can start a journal.")
    add(
        "--cash-buffer",
        type=float,
        metavar="X",
        help="The share of equity that the orders leave in cash (default: 3%% of the value "
        "traded).",
    )
    add(
        "--accept-prices",
        action="store_true",
        help="Go on with last prices that are old, lack many stocks, or have just leapt.",
    )
    shared.add_output(parser)
    shared.add_strategy(parser)
    for action in parser._actions:  # A backtest's flags are taken, so that one command serves both.
        action.help = SUPPRESS if action.dest in NOT_FOR_ORDERS else action.help
    shared.add_prices(parser, default="the journal's, or the bundled sample")


def run(arguments: Namespace) -> None:
    for path in (arguments.holdings, arguments.previous):
        if path and not FileSpec.of(path).path.exists():
            raise DataError(f"{path}: there is no such file or folder.")
    record = _latest_run(arguments)
    strategy, account = _settings(arguments, record)
    # A file's `end` closes the backtest that it came from; it must not hide today's prices.
    account = account.replace(end=getattr(arguments, "end", None))
    folder = (
        shared.output_of(arguments, "weights") if arguments.out or not arguments.journal else None
    )
    paths, options = shared.price_source(arguments)
    from portclust.api.next_weights import next_weights
    from portclust.files.price_files import PriceFiles

    shared.import_less(arguments, [strategy])
    prices: Any = PriceFiles(paths, options)
    if record and not paths:
        # A folder that starts a journal names no files, but it may be of the sample.
        of_sample = any(note.startswith("The bundled sample") for note in record["notes"])
        if kept := record.get("journal", {}).get("prices"):
            prices = PriceFiles(kept[0], kept[1] | options)
        elif not of_sample:
            prices = None
    today = {name: getattr(arguments, name) for name in TODAY}
    today["flow"] = sum(arguments.flow)
    accept = ",".join(arguments.accept)
    with terminal.progress() as progress:
        found = next_weights(
            prices, strategy, account=account, accept=accept, progress=progress, **today
        )
    if folder:
        found.save(folder, force=arguments.force)
    folder = folder or Path(arguments.journal, str(found.trade_date))

    if arguments.json:
        terminal.note(*(found.heading[:1] if found.overdue else []))
        tables = {"weights": found.weights.to_frame(), "orders": found.orders}
        terminal.print_json(found.facts | tables | {"folder": folder})
    else:
        _print(found)
    terminal.note(*found.notes, f"Saved in {folder}")


def _latest_run(arguments: Namespace) -> dict[str, Any] | None:
    if not arguments.journal:
        return None
    from portclust.live.journal import Journal

    return Journal(arguments.journal).latest(arguments.previous)


def _settings(arguments: Namespace, record: dict[str, Any] | None) -> tuple[Strategy, Account]:
    """The flags override the journal's settings as they would a file's."""
    if not record:
        return shared.strategy_of(arguments)
    from portclust.live.journal import checked_stored, stored_settings

    decision, kept = stored_settings(record)
    if "" in getattr(arguments, "exclude", ()):  # An empty one clears the journal's exclusions.
        kept["exclude"] = []
    if arguments.strategy:
        strategy, account = shared.strategy_of(arguments)
        flags = account.given()
    else:
        decision = shared.overridden(decision, shared.flags_of(arguments, Strategy))
        strategy = Strategy(**checked_stored(decision, "Give --strategy."))
        flags = shared.flags_of(arguments, Account)
    kept = shared.overridden(kept, flags)
    return strategy, Account(**checked_stored(kept, "Give it with its flag."))


def _print(found: "NextWeights") -> None:
    print(*found.heading, "", sep="\n")
    largest_first = found.weights.sort_values(ascending=False, kind="stable").to_frame()
    terminal.print_table(largest_first, {"weight": ("Weight", ".2%")})
    print(f"In cash: {round(1 - found.weights.sum(), 9) + 0:.2%}")
    if (orders := found.orders) is None:
        return
    formats = {name: form for name, form in ORDERS.items() if name in orders}
    if (orders["broker_symbol"] != orders.index).any():
        formats = {"broker_symbol": ("At the broker", "")} | formats
    for (exchange, currency), own in orders.groupby(["exchange", "currency"]):
        place = ", ".join(filter(None, [exchange, currency and f"prices in {currency}"]))
        print(f"\n{place}" if place else "")
        terminal.print_table(own, formats)
    if orders.empty:
        print("\nThere are no orders.")
    print(f"Cash after the orders and their costs: {found.cash_after:,.2f}")
