"""Time every feature beside its peer: `python -m backtests.speed [PART ...]`."""

import sys
from importlib import import_module

PARTS = (
    "backtest",
    "commands",
    "linkage",
    "objectives",
    "scale",
    "options",
    "sweep",
    "reading",
    "report",
)


def seconds(value: float) -> str:
    return f"{value:.3g} s" if value >= 1 else f"{1000 * value:.3g} ms"


def main(parts: list[str]) -> None:
    if unknown := set(parts) - set(PARTS):
        sys.exit(f"There is no part {unknown.pop()}. Choose from: {', '.join(PARTS)}.")
    print("| Work | Time | Beside | Its time | Ratio | Target | Met |\n" + "| --- " * 7 + "|")
    for part in parts or PARTS:
        for row in import_module(f"backtests.speed.{part}").rows():
            ratio, ours, target = row.theirs / row.ours, seconds(row.ours), f"{row.target:.3g}"
            met = ratio >= row.target
            if row.gigabytes and row.memory_limit:
                ours, target = (
                    f"{ours}, {row.gigabytes:.2f} GB",
                    f"{target}, {row.memory_limit:g} GB",
                )
                met &= row.gigabytes < row.memory_limit
            cells = [row.work, ours, row.beside, seconds(row.theirs), f"{ratio:.3g}"]
            verdict = [target, "yes" if met else "**no**"] if row.target else ["", ""]
            print(f"| {' | '.join(cells + verdict)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
