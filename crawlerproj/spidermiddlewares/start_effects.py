"""Whether a `start()` changes its spider. Callbacks may need that change, so then every process has to run it."""

import ast
import inspect
import textwrap
from collections.abc import Iterator

from scrapy import Spider

_MUTATORS = ("add", "append", "appendleft", "clear", "extend", "insert", "pop", "remove", "setdefault", "update")


def changes_spider(spider: Spider) -> bool:
    """Go by the source of `start()`, and of the spider's methods that it calls."""
    unread, seen = ["start"], {"start"}
    while unread:
        try:
            nodes = list(_nodes_of(type(spider), unread.pop()))
        except (OSError, SyntaxError):
            return True
        for node in nodes:
            if _is_change(node):
                return True
            if isinstance(node, ast.Call) and (name := ast.unparse(node.func).removeprefix("self.")) not in seen:
                seen.add(name)
                unread.append(name)
    return False


def _nodes_of(kind: type, name: str) -> Iterator[ast.AST]:
    for base in kind.__mro__:
        if inspect.isfunction(method := vars(base).get(name)) and not base.__module__.startswith("scrapy"):
            yield from ast.walk(ast.parse(textwrap.dedent(inspect.getsource(method))))


def _is_change(node: ast.AST) -> bool:
    if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
        return ast.unparse(node).startswith("self.")
    if not isinstance(node, ast.Call):
        return False
    holder, _, method = ast.unparse(node.func).rpartition(".")
    return ast.unparse(node).startswith("setattr(self,") or (holder.startswith("self.") and method in _MUTATORS)
