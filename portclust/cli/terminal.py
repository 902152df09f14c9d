"""Results go to standard output; progress and notes go to standard error."""

import json
import shutil
import sys
import textwrap
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stderr
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

from portclust.cli.streams import Guarded, printable

if TYPE_CHECKING:
    import pandas as pd

    from portclust.report.page import Block, PageTable

UNBROKEN = "\N{NO-BREAK SPACE}"
GAP = "  "  # between columns
LOG_EVERY = 10  # seconds between lines of progress, where there is no terminal to redraw


def note(*lines: str) -> None:
    sys.stdout.flush()  # Where both go to one file, they stay in order.
    for line in filter(None, lines):
        print(line, file=sys.stderr, flush=True)


def print_table(table: "pd.DataFrame", formats: Mapping[str, tuple[str, str]]) -> None:
    """Print the index and the columns in `formats`, which gives each a heading and a format."""
    from portclust.report import page

    print_blocks([page.table(table, formats)])


def print_blocks(blocks: Iterable["Block"]) -> None:
    """Print a report's paragraphs, lists, boxes and tables. A table's caption is left out."""
    from portclust.report.page import Box, PageTable

    for block in blocks:
        if isinstance(block, PageTable):
            print(*_table_lines(block), sep="\n")
        elif isinstance(block, Box):
            print_sentences(block.lines, "! " if block.tone == "caveats" else "- ")
        elif isinstance(block, list):
            print_sentences(block)
        else:
            print(textwrap.fill(str(block), _width(), break_on_hyphens=False))


def _table_lines(table: "PageTable") -> Iterator[str]:
    """Cells are never cut, since a cut figure misleads. Headings wrap if the table is too wide."""
    from rich.cells import cell_len  # East Asian letters are twice as wide.

    def shown(text: str) -> str:
        return printable(text, sys.stdout).replace("\n", r"\n").replace("\t", r"\t")

    def widths_of(rows: Iterable[Sequence[str]]) -> list[int]:
        return [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    headings, rows = [list(map(shown, table.headings))], [list(map(shown, r)) for r in table.rows]
    if rows and sum(widths_of(headings + rows)) + len(GAP) * (len(table.headings) - 1) > _width():
        wrapped = [
            textwrap.wrap(heading, max(width, 1, *map(len, heading.split())))[::-1]
            for heading, width in zip(headings[0], widths_of(rows), strict=True)
        ]
        headings = [list(line) for line in zip_longest(*wrapped, fillvalue="")][::-1]
    widths = widths_of(headings + rows)

    def line(cells: list[str]) -> str:
        pads = (" " * (width - cell_len(text)) for text, width in zip(cells, widths, strict=True))
        aligned = zip(cells, pads, table.numeric, strict=True)
        return GAP.join(
            pad + text if right else text + pad for text, pad, right in aligned
        ).rstrip()

    yield from map(line, headings)
    yield GAP.join("-" * width for width in widths)
    yield from map(line, rows)


def print_heading(line: str) -> None:
    """It breaks only after a comma."""
    clauses = line.replace(" ", UNBROKEN).replace(f",{UNBROKEN}", ", ")
    wrapped = textwrap.fill(clauses, _width(), break_on_hyphens=False)
    print(wrapped.replace(UNBROKEN, " "), end="\n\n")


def print_sentences(lines: Iterable[str], bullet: str = "- ") -> None:
    width = _width()
    for line in lines:
        print(
            textwrap.fill(
                line, width, initial_indent=bullet, subsequent_indent="  ", break_on_hyphens=False
            )
        )


def print_json(content: Mapping[str, Any]) -> None:
    """A table becomes a list of its rows, and a missing or infinite figure becomes null."""

    def rows(value: Any) -> Any:
        if not hasattr(value, "to_json"):
            return value.item() if hasattr(value, "item") else str(value)
        table = value.reset_index() if any(value.index.names) else value
        dates = {
            name: table[name].dt.strftime("%Y-%m-%d") for name in table.select_dtypes("datetime")
        }
        return table.assign(**dates).to_dict("records")

    strict = json.loads(json.dumps(content, default=rows), parse_constant=lambda _: None)
    print(json.dumps(strict, indent=1))


@contextmanager
def progress() -> Iterator[Callable[[str, int, int], None]]:
    """A bar on a terminal; elsewhere a line now and then."""
    from portclust.cli.compiling import announcing_compilation

    with announcing_compilation(note):
        if not sys.stderr.isatty():
            yield _logger()
            return
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

        columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
        # The bar alone may steer the terminal. It puts its own stream in place of standard error.
        console = Console(file=getattr(sys.stderr, "unguarded", sys.stderr))
        bars = Progress(*columns, console=console, transient=True, redirect_stdout=False)
        with bars, redirect_stderr(Guarded(sys.stderr)):
            bar = bars.add_task("Starting", total=None)
            yield lambda task, done, total: bars.update(
                bar, description=printable(task, console), completed=done, total=total
            )


def _width() -> int:
    return min(shutil.get_terminal_size((100, 24)).columns, 100)


def _logger() -> Callable[[str, int, int], None]:
    due = time.monotonic() + LOG_EVERY

    def log(task: str, done: int, total: int) -> None:
        nonlocal due
        if done and time.monotonic() > due:
            due = time.monotonic() + LOG_EVERY
            note(f"{task}: {done:,} of {total:,}")

    return log
