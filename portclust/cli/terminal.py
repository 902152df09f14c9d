"""Results go to standard output; progress and notes go to standard error."""

import json
import shutil
import sys
import textwrap
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, redirect_stderr
from typing import TYPE_CHECKING, Any

from portclust.cli.streams import Guarded, printable

if TYPE_CHECKING:
    import pandas as pd

UNBROKEN = "\N{NO-BREAK SPACE}"
LOG_EVERY = 10  # seconds between lines of progress, where there is no terminal to redraw


def note(*lines: str) -> None:
    sys.stdout.flush()  # Where both go to one file, they stay in order.
    for line in filter(None, lines):
        print(line, file=sys.stderr, flush=True)


def print_table(table: "pd.DataFrame", formats: Mapping[str, tuple[str, str]]) -> None:
    """Print the index and the columns in `formats`, which gives each a heading and a format."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from portclust._util.formatting import cell

    def text(content: str) -> Text:
        """As it will be printed, and on one line, so that the columns line up."""
        return Text(printable(content, sys.stdout).replace("\n", r"\n").replace("\t", r"\t"))

    drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    drawn.add_column(text(str(table.index.name or "")), no_wrap=True)
    for heading, form in formats.values():
        drawn.add_column(text(heading), justify="right" if form else "left", no_wrap=True)
    forms = [form for _, form in formats.values()]
    for label, *values in table[list(formats)].itertuples():
        drawn.add_row(*map(text, [cell(label), *map(cell, values, forms)]))
    # Never squeezed, since a cut figure misleads; and plain, since the guard passes no styles.
    Console(width=1000, force_terminal=False, color_system=None).print(drawn)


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
    from portclust._util.compiled import announcing_compilation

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
