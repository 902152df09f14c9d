"""`portclust check`"""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from portclust.cli import arguments as shared
from portclust.cli import terminal
from portclust.settings.account import Account
from portclust.settings.analysis import GLOBAL_SETTINGS

if TYPE_CHECKING:
    import pandas as pd

_SHOWN = 15
_MOVES = {"date": ("Date", ""), "kind": ("Looks like", ""), "move": ("Move", "+.1%")}
_LEAPS = {"date": ("Date", ""), "price": ("Price", ",.6g")}
_RUNS = {"start": ("From", ""), "end": ("To", ""), "rows": ("Rows", ",.0f")}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--all", action="store_true", help=f"List more than {_SHOWN} of each kind.")
    shared.add_json(parser)
    shared.add_prices(parser)
    shared.add_settings(parser, Account, "currencies and exchanges", GLOBAL_SETTINGS)


def run(arguments: Namespace) -> None:
    prices = shared.prices_of(arguments)
    from portclust._util.text import listed
    from portclust.studies.check import STALE_ROWS, check

    found = check(prices, **shared.flags_of(arguments, Account))
    if arguments.json:
        terminal.print_json(found.to_dict())
        return
    most = prices.size if arguments.all else _SHOWN
    dates, frequency = prices.index, found.frequency
    print(
        f"{prices.shape[1]:,} tickers, {len(dates):,} rows from {dates[0].date()} to "
        f"{dates[-1].date()}; {frequency.name}, {frequency.periods_per_year} rows a year\n"
    )
    named = {
        "Tickers": list(prices.columns),
        "Start late": found.late,
        "End early": found.ended,
        "Dropped rows, on which too few stocks have a price": list(found.dropped.date),
    }
    lists = [f"{title}: {listed(names, most)}." for title, names in named.items() if names]
    terminal.print_sentences([*found.notes, *lists, *found.warnings])

    size = (1 + found.moves["move"]).map(lambda ratio: -max(ratio, 1 / ratio))
    moves = found.moves.loc[size.sort_values(kind="stable").index]
    _section("Suspect moves", moves, _MOVES, most)
    if len(found.unconfirmed):
        _section("Unconfirmed leaps, which count as no price", found.unconfirmed, _LEAPS, most)
    _section(f"Stale runs of {STALE_ROWS} or more equal prices", found.stale, _RUNS, most)
    _section("Gaps", found.gaps, _RUNS, most)


def _section(
    title: str, table: "pd.DataFrame", formats: dict[str, tuple[str, str]], most: int
) -> None:
    cut = f" ({most} follow; --all lists the rest)" if len(table) > most else ""
    print(f"\n{title}: {f'{len(table):,}' if len(table) else 'none'}{cut}")
    if len(table):
        terminal.print_table(table[:most].set_index("ticker").rename_axis("Ticker"), formats)
