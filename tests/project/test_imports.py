"""How the package's modules depend on each other."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import supportmeasure as smm

ROOT = Path(smm.__file__).parent


def import_graph():
    """Each module's imports from the package, those inside functions too."""
    paths = {
        ".".join(path.relative_to(ROOT.parent).with_suffix("").parts): path
        for path in ROOT.rglob("*.py")
    }
    graph = {name.removesuffix(".__init__"): set() for name in paths}
    for name, path in paths.items():
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), name.rpartition(".")[0])
                for alias in node.names:
                    whole = f"{base}.{alias.name}"
                    graph[name.removesuffix(".__init__")].add(whole if whole in graph else base)
    # The top level only lists names, and is where the compiled core is imported from.
    return {name: uses & graph.keys() - {"supportmeasure"} for name, uses in graph.items()}


def test_no_import_cycle():
    order = list(TopologicalSorter(import_graph()).static_order())
    base, files = (f"supportmeasure._estimators.{name}" for name in ("base", "files"))
    assert order.index(base) < order.index(files)


def test_a_files_record_is_read_without_scikit_learn():
    program = """
import sys
from supportmeasure._estimators.record import labels_of, opened
with opened(sys.argv[1]) as archive:
    print(*labels_of(archive), "sklearn" in sys.modules)
"""
    path = Path(__file__).parents[1] / "models" / "v1" / "pipeline.smm"
    printed = subprocess.check_output([sys.executable, "-c", program, path], text=True)
    assert printed.split() == ["0", "1", "2", "False"]
