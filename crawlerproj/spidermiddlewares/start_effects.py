"""What a `start()` does beside giving requests, going by its source and that of the spider's methods that it uses."""

import ast
import inspect
import textwrap
from collections.abc import Iterator
from contextlib import suppress

from scrapy import Spider

_MUTATORS = ("add", "append", "appendleft", "clear", "extend", "insert", "pop", "remove", "setdefault", "update")


def changes_spider(spider: Spider) -> bool:
    """Callbacks may need that change, so then every process has to run it."""
    return any(map(_is_change, _nodes_of_start(type(spider))))


def waits_for_callbacks(spider: Spider) -> bool:
    """Those then have to run in its process."""
    return any(map(_is_wait, _nodes_of_start(type(spider))))


def _nodes_of_start(kind: type) -> Iterator[ast.AST]:
    unread, seen = ["start"], {"start"}
    while unread:
        for node in _nodes_of(kind, unread.pop()):
            yield node
            if isinstance(node, ast.Call):
                # What is passed to a request is its callback, which runs later.
                passed = node.args if "thread" in ast.unparse(node.func).lower() else []
                names = {ast.unparse(each).removeprefix("self.") for each in (node.func, *passed)}
                unread += names - seen
                seen |= names


def _nodes_of(kind: type, name: str) -> Iterator[ast.AST]:
    for base in kind.__mro__:
        method = vars(base).get(f"_{base.__name__.lstrip('_')}{name}" if name.startswith("__") else name)
        if inspect.isfunction(method) and not base.__module__.startswith("scrapy"):
            with suppress(OSError, SyntaxError):
                yield from ast.walk(ast.parse("if 1:\n" + textwrap.indent(inspect.getsource(method), " ")))


def _is_change(node: ast.AST) -> bool:
    if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
        return ast.unparse(node).startswith("self.")
    if not isinstance(node, ast.Call):
        return False
    holder, _, method = ast.unparse(node.func).rpartition(".")
    return ast.unparse(node).startswith("setattr(self,") or (holder.startswith("self.") and method in _MUTATORS)


def _is_wait(node: ast.AST) -> bool:
    """For an event, a future or a queue, or by looking at the spider again and again."""
    if isinstance(node, ast.While):
        text = ast.unparse(node)
        return "self." in ast.unparse(node.test) and "sleep(" in text and "yield" not in text and "engine" not in text
    if not isinstance(node, ast.Await):
        return False
    return not isinstance(node.value, ast.Call) or any(call in ast.unparse(node) for call in (".wait()", ".get()"))
