"""The `portclust` command. Each subcommand is a module with `add_arguments` and `run`."""

import argparse
import gc
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from importlib import import_module
from typing import NoReturn

import portclust
from portclust.cli.streams import Guarded
from portclust.errors import OutputError, PortclustError, SettingsError, suggest

COMMANDS = {
    "backtest": "Backtest a strategy beside its baselines.",
    "report": "Write the report of a saved result again, with --details for its appendix.",
    "check": "Show how price files are read, and what looks wrong in them.",
    "fetch": "Download adjusted closes from Yahoo Finance.",
    "clusters": "Show the clusters period by period, and which stocks moved.",
    "regimes": "Label the weeks of an index or a universe by regime.",
    "diagnose": "Show which holdings are the same bet, and the few swaps that lower risk most.",
    "weights": "Show what to hold on the next trade day, and the orders to get there.",
    "review": "Set a live account's journal beside its model, and explain the gap.",
    "sweep": "Try a grid of settings, and say how far to trust the best.",
}


class Parser(argparse.ArgumentParser):
    def __init__(self, name: str) -> None:
        super().__init__(f"portclust {name}", description=COMMANDS[name], allow_abbrev=False)
        self.color = False  # The guard would spell out the escape codes of Python 3.14's help.
        self._negative_number_matcher = re.compile(r"-\.?\d")  # -5e3 too, as from Python 3.14

    def error(self, message: str) -> NoReturn:
        raise SettingsError(f"{message}. See {self.prog} --help.")


def program() -> NoReturn:
    """`main` as a whole process. The collector would spend a second on the libraries' objects."""
    gc.set_threshold(1_000_000)
    code = main()
    gc.freeze()
    sys.exit(code)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. Return 0, or 2 after a message about input that the user can mend."""
    with redirect_stderr(Guarded(sys.stderr)):
        try:
            with _guarded_output():
                _dispatch(list(sys.argv[1:] if argv is None else argv), own_process=argv is None)
        except PortclustError as error:
            print(f"portclust: error: {error}", file=sys.stderr, flush=True)
            return 2
        except KeyboardInterrupt:
            print("portclust: interrupted", file=sys.stderr, flush=True)
            return 130
    return 0


@contextmanager
def _guarded_output() -> Iterator[None]:
    with redirect_stdout(Guarded(sys.stdout)) as output:
        try:
            yield
        finally:  # Help ends in SystemExit.
            output.flush()
            if output.failure:
                raise OutputError(f"Cannot write to standard output: {output.failure}.")


def _dispatch(argv: list[str], own_process: bool) -> None:
    name, *rest = argv or ["--help"]
    if name == "--version":
        print(f"portclust {portclust.__version__}")
    elif name in ("-h", "--help"):
        print(_overview())
    elif name not in COMMANDS:
        raise SettingsError(f"There is no command '{name}'. {suggest(name, COMMANDS)}")
    else:
        command = import_module(f"portclust.cli.{name}")
        parser = Parser(name)
        command.add_arguments(parser)
        flags = [flag for action in parser._actions for flag in action.option_strings]
        parser.usage = (
            " ".join(
                [
                    "%(prog)s",
                    *(f"[{a.metavar} ...]" for a in parser._actions if not a.option_strings),
                ]
            )
            + " [options]"
        )
        arguments, unknown = parser.parse_known_intermixed_args(rest)
        for flag in unknown:
            close = suggest(flag.partition("=")[0], flags, f"See {parser.prog} --help.")
            raise SettingsError(f"Unknown option {flag}. {close}")
        arguments.own_process = own_process
        with ExitStack() as arguments.held:  # what the command holds until it ends
            command.run(arguments)


def _overview() -> str:
    commands = "\n".join(f"  {name:<10}{purpose}" for name, purpose in COMMANDS.items())
    return (
        "usage: portclust COMMAND [options]\n\n"
        "Portfolio construction and backtesting with Hausdorff clustering and regime gating.\n\n"
        f"commands:\n{commands}\n\n"
        "See portclust COMMAND --help for its options, and portclust --version for the version."
    )
