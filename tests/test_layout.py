"""Imports run one way, in the order that docs/architecture.md lists the package in."""

import ast
import re
from collections import Counter

from tests.support.cli import ROOT

PACKAGE = ROOT / "crawlerproj"
FILES = [path for path in PACKAGE.rglob("*.py") if path != PACKAGE / "__init__.py"]


def documented_order():
    table = (ROOT / "docs/architecture.md").read_text().partition("## Layout")[2].partition("\n## ")[0]
    cells = (line.split("|")[1] for line in table.splitlines() if line.startswith("| `"))
    return [name for cell in cells for name in re.findall(r"`(\w+)", cell)]


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and (parts := (node.module or "").split("."))[0] == "crawlerproj":
            yield from parts[1:2] or (alias.name for alias in node.names if alias.name != "__version__")


def test_each_entry_imports_only_from_those_above_it():
    order = documented_order()
    entries = {path: path.relative_to(PACKAGE).parts[0].removesuffix(".py") for path in FILES}
    assert set(entries.values()) == set(order)
    upwards = [
        f"{path.relative_to(PACKAGE)} imports {name}"
        for path, entry in entries.items()
        for name in imports_of(path)
        if order.index(name) > order.index(entry)
    ]
    assert upwards == []


def test_no_two_classes_share_a_name():
    names = Counter(name for path in FILES for name in re.findall(r"^class (\w+)", path.read_text(), re.MULTILINE))
    # Scrapy's convention gives every command's class this name.
    assert [name for name, count in names.items() if count > 1] == ["Command"]
