import ast
from graphlib import TopologicalSorter
from pathlib import Path

import portclust as pc

PACKAGE = Path(pc.__file__).parent
LAYERS = [
    "errors _util",
    "settings",
    "files",
    "clustering regimes weights",
    "market",
    "decision",
    "trading",
    "results",
    "inputs",
    "studies",
    "live",
    "diagnosis",
    "report",
    "api",
    "cli plugins plot __init__ __main__",
]
LEVEL = {name: level for level, names in enumerate(LAYERS) for name in names.split()}


def imports(file):
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield from (node.module, *(f"{node.module}.{name.name}" for name in node.names))
        elif isinstance(node, ast.Import):
            yield from (name.name for name in node.names)


GRAPH = {
    ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts): set(imports(file))
    for file in PACKAGE.rglob("*.py")
}


def test_imports_run_one_way():
    assert len(list(TopologicalSorter(GRAPH).static_order())) > len(GRAPH)  # It raises on a cycle.
    for module, imported in GRAPH.items():
        for other in imported & GRAPH.keys():
            assert LEVEL[other.split(".")[1]] <= LEVEL[module.split(".")[1]], (module, other)


def test_the_core_reads_no_files():
    core = {"clustering", "regimes", "weights", "market", "decision", "trading", "results"}
    for module, imported in GRAPH.items():
        if module.split(".")[1] in core:
            assert not [name for name in imported if name.startswith("portclust.files")], module


def test_only_execution_and_its_portfolio_know_vectorbt():
    knowing = [name for name in GRAPH if any(n.split(".")[0] == "vectorbt" for n in GRAPH[name])]
    assert sorted(knowing) == ["portclust.trading.execution", "portclust.trading.portfolio"]


def test_every_public_name_exists():
    assert all(getattr(pc, name).__name__.endswith(name) for name in pc.__all__)
