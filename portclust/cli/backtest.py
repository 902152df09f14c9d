"""`portclust backtest`"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from portclust._util import formatting
from portclust._util.imports import importing
from portclust.cli import arguments as shared
from portclust.cli import terminal
from portclust.errors import SettingsError
from portclust.settings.account import Account
from portclust.settings.kinds import items_of
from portclust.settings.strategy import Strategy

if TYPE_CHECKING:
    from portclust.api.result import Result

SIZES = "1M,10M,100M,1B,10B"
UNITS = str.maketrans({"K": "e3", "M": "e6", "B": "e9", "T": "e12"})
MOST_CAVEATS = 6
IN_JSON = (
    "description", "verdict", "caveats", "summary", "evidence", "blend_evidence", "offsets",
    "costs", "factors", "yearly", "periods", "by_regime",
)  # fmt: skip
PERIODS = {
    "start": ("From", ""),
    "end": ("To", ""),
    "index_return": ("Index", "+.1%"),
    "return": ("Return", "+.1%"),
    "pick_correlation": formatting.SUMMARY["pick_correlation"],
}
REGIMES = {
    "share": ("Share", ".0%"),
    "return": ("Mean a year", "+.1%"),
    "volatility": formatting.SUMMARY["volatility"],
    "pick_correlation": formatting.SUMMARY["pick_correlation"],
}


def add_arguments(parser: ArgumentParser) -> None:
    shared.add_output(parser)
    parser.add_argument("--no-report", action="store_true", help="Leave out report.html.")
    details = "Add the appendix to the report, and print every test, table and note."
    parser.add_argument("--details", action="store_true", help=details)
    parser.add_argument(
        "--capacity",
        action=shared.Bare,
        nargs="?",
        const=SIZES,
        metavar="SIZES",
        help=f"Also run with these amounts of capital (default: {SIZES}). Needs volume.",
    )
    parser.add_argument(
        "--random",
        type=int,
        metavar="N",
        help="Rank the strategy among N portfolios of random picks; also show what each step "
        "adds, and the cost at which its edge is gone.",
    )
    parser.add_argument("--seed", type=int, default=0, help="For --random. Default: 0.")
    shared.add_strategy(parser, several=True)
    shared.add_prices(parser)


def run(arguments: Namespace) -> None:
    strategies, account = shared.strategies_of(arguments)
    if (arguments.random is not None and arguments.random < 1) or arguments.seed < 0:
        raise SettingsError("--random must be at least 1, and --seed at least 0.")
    sizes = [_amount(size) for size in items_of(arguments.capacity or "")]
    folder = shared.output_of(arguments, "backtest")
    prices = shared.prices_of(arguments)
    account = shared.with_own_volume(arguments, account, prices)
    from portclust.api.backtest import backtest_with_offsets

    with _starting_sooner(arguments, strategies), terminal.progress() as progress:
        result = backtest_with_offsets(prices, strategies, account, progress)
        capacity = result.capacity(sizes, progress=progress) if sizes else None
        skill = (
            result.skill(arguments.random, arguments.seed, progress) if arguments.random else None
        )
        written = {"report": not arguments.no_report, "force": arguments.force}
        result.save(folder, details=arguments.details, skill=skill, capacity=capacity, **written)

    asked = skill.findings if skill else []
    asked += [] if capacity is None else [capacity.attrs["finding"]]
    if arguments.json:
        extra = {"skill": skill.tables() | {"offsets": skill.offsets}} if skill else {}
        extra |= {} if capacity is None else {"capacity": capacity}
        _print_json(result, extra | {"findings": result.findings + asked, "folder": folder})
        terminal.note(*result.remarks)
    else:
        _print_answer(result, arguments.details)
        if capacity is not None:
            print()
            table = capacity.set_index(capacity["capital"].map(formatting.amount))
            terminal.print_table(table, formatting.CAPACITY)
        terminal.print_blocks(["", asked] if asked else [])
        if arguments.details:
            _print_details(result)
        else:
            read = " ".join(note.message for note in result.notes if note.kind == "reading")
            terminal.note(read and f"Prices: {read}")
    more = (
        ""
        if arguments.json or arguments.details
        else " (--details adds the tests, the notes and an appendix)"
    )
    terminal.note(f"Saved in {folder}{more}")


@contextmanager
def _starting_sooner(arguments: Namespace, strategies: list[Strategy]) -> Iterator[None]:
    """In a process that is portclust's alone, import and compile ahead."""
    from portclust.cli.compiling import compiling_trading_aside

    if not shared.import_less(arguments, strategies):
        yield
        return
    report = [] if arguments.no_report else ["portclust.report.backtest"]
    with importing(["vectorbt.portfolio.dispatch", *report]), compiling_trading_aside():
        yield


def _amount(text: str) -> float:
    try:
        return Account(capital=float(text.upper().translate(UNITS))).capital
    except ValueError:
        raise SettingsError(f"--capacity takes amounts such as 5e6 or 5M, not '{text}'.") from None


def _print_json(result: "Result", more: dict[str, Any]) -> None:
    content = {name: getattr(result, name) for name in IN_JSON}
    terminal.print_json(content | more | result.provenance)


def _print_answer(result: "Result", whole: bool) -> None:
    """The memo's sentences and tables, in its order."""
    from portclust.report.memo_text import MemoText

    memo = MemoText(result)
    caveats = memo.caveats()
    if not whole and (more := len(caveats.lines) - MOST_CAVEATS) > 1:
        rest = f"And {more} more, which the report and --details show."
        caveats = caveats._replace(lines=[*caveats.lines[:MOST_CAVEATS], rest])
    facts = [memo.savings_sentence(), memo.holdings_sentence(), memo.costs_sentence()]
    terminal.print_heading(result.description)
    terminal.print_blocks([memo.alarms(), ""] if result.alarms else [])
    terminal.print_blocks([memo.strategy(), "", memo.verdict(), "", memo.headline_table(), ""])
    terminal.print_blocks([caveats, ""] if caveats.lines else [])
    terminal.print_sentences(filter(None, facts))
    if memo.variants:
        terminal.print_blocks(["", memo.method_verdict(), "", memo.method_table()])


def _print_details(result: "Result") -> None:
    terminal.print_blocks(["", formatting.legend_for([*formatting.SUMMARY, "range"])])
    summary, name = result.summary, result.name
    loadings, periods, regimes = (
        table[table["strategy"] == name]
        for table in (result.factors, result.periods, result.by_regime)
    )
    sections = {
        "Every strategy": (summary, formatting.SUMMARY),
        "Downside": (summary, formatting.DOWNSIDE),
        "Against the benchmark": (summary, formatting.RELATIVE),
        "Costs a year": (
            result.costs,
            {k: f for k, f in formatting.COSTS.items() if result.costs[k].any()},
        ),
        "Factors": (loadings.set_index("strategy"), formatting.LOADINGS),
        f"{name} in the index's worst falls, and in named periods": (
            periods.set_index("period"),
            PERIODS,
        ),
        f"{name} by the regime that the gate had read": (regimes.set_index("regime"), REGIMES),
        f"{name} less each of the others": (
            result.evidence.set_index("against"),
            formatting.EVIDENCE,
        ),
        "The same, between blends of trade days": (
            result.blend_evidence.set_index("against"),
            formatting.EVIDENCE,
        ),
    }
    for title, (table, formats) in sections.items():
        if len(table) and formats and formats.keys() <= set(table.columns):
            print(f"\n{title}\n")
            terminal.print_table(table.dropna(how="all", subset=list(formats)), formats)
    print()
    terminal.print_sentences(result.findings)
    terminal.note(*(line for line in result.remarks if line not in result.caveats))
