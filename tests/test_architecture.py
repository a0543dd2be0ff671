"""The source is laid out as docs/architecture.md says."""

import ast
import importlib
import inspect
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "src" / "bidwright"
PAGE = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")


def rows(heading):
    """The names in each cell of each row, for the table whose first heading this is."""
    table = PAGE.partition(f"\n| {heading} |")[2].partition("\n\n")[0].splitlines()[2:]
    return [[re.findall(r"`([\w.]+)`", cell) for cell in row.split("|")[1:]] for row in table]


LAYERS = {name.removesuffix(".py"): at for at, row in enumerate(rows("Package")) for name in row[0]}


def imports():
    """Pairs of importing and imported modules, named from `bidwright` down. Lazy imports count."""
    for file in SOURCE.rglob("*.py"):
        if not file.stem.startswith("__") or file.parent != SOURCE:
            module = ".".join(file.relative_to(SOURCE).with_suffix("").parts)
            for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
                if isinstance(node, ast.ImportFrom | ast.Import):
                    prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                    for name in (prefix + alias.name for alias in node.names):
                        if name.startswith("bidwright."):
                            yield module, name.removeprefix("bidwright.")


def package(module):
    return module.partition(".")[0]


def test_the_page_lists_every_package_and_names_no_missing_file():
    assert set(LAYERS) == {path.stem for path in SOURCE.glob("[!_]*") if path.suffix in ("", ".py")}
    assert [name for name in re.findall(r"`([\w/]+\.py)`", PAGE) if not any(SOURCE.rglob(name))] == []


def test_imports_point_up_the_table():
    downward = {
        (module, package(imported))
        for module, imported in imports()
        if LAYERS[package(imported)] > LAYERS[package(module)]
    }

    assert downward == set()


def test_public_signatures_can_be_read_though_their_types_are_imported_lazily():
    for package, name, parameter in [
        ("assignment", "assign", "model"),
        ("backtest", "backtest", "model"),
        ("rl", "train_policy", "model"),
    ]:
        public = getattr(importlib.import_module(f"bidwright.{package}"), name)
        assert parameter in inspect.signature(public).parameters
