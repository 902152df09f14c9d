"""Time every feature beside its peer: `python -m backtests.speed [PART ...]`."""

import sys
from importlib import import_module

PARTS = (
    "backtest",
    "commands",
    "linkage",
    "objectives",
    "costs",
    "models",
    "scale",
    "options",
    "currencies",
    "limits",
    "least_risk",
    "sweep",
    "reading",
    "report",
)


def seconds(value: float) -> str:
    return f"{value:.3g} s" if value >= 1 else f"{1000 * value:.3g} ms"


def main(parts: list[str]) -> None:
    if unknown := set(parts) - set(PARTS):
        sys.exit(f"There is no part {unknown.pop()}. Choose from: {', '.join(PARTS)}.")
    print("| Work | Time | Beside | Its time | Ratio |\n" + "| --- " * 5 + "|")
    for part in parts or PARTS:
        for row in import_module(f"backtests.speed.{part}").rows():
            ours = seconds(row.ours) + (f", {row.gigabytes:.1f} GB" if row.gigabytes else "")
            cells = [
                row.work,
                ours,
                row.beside,
                seconds(row.theirs),
                f"{row.theirs / row.ours:.3g}",
            ]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
