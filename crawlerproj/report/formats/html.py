"""One self-contained page. The report travels in it as JSON, and a script shows as much as is asked for."""

import hashlib
from base64 import b64encode
from importlib.resources import files
from typing import TextIO

import orjson

from crawlerproj.report.formats.html_data import PageData
from crawlerproj.report.result import Report
from crawlerproj.text import printable

STYLES = ("base", "top", "results")
#: They are joined into one module, in this order.
SCRIPTS = ("dom", "data", "search", "view", "table", "problems", "by_page", "lists", "folders", "overview", "main")


def write(report: Report, out: TextIO) -> None:
    style = "".join(_asset(f"{name}.css") for name in STYLES)
    script = "".join(_asset(f"{name}.js") for name in SCRIPTS)
    # Should crawled text ever reach the page as markup, it could still neither run nor fetch anything.
    policy = f"default-src 'none'; img-src data:; style-src {_digest(style)}; script-src {_digest(script)}"
    page = _asset("page.html").replace("{{policy}}", policy).replace("{{style}}", style).replace("{{script}}", script)
    before, after = page.split("{{data}}")
    data = PageData(report)
    out.write(f"{before}{{")
    for name, columns, rows in data.tables():
        out.write(f'"{name}":[{_dump(columns.split())}')
        out.writelines(f",\n{_dump(row)}" for row in rows)
        out.write("],\n")
    out.write(f'"about":{_dump(data.about())}}}{after}')


def _dump(value: object) -> str:
    """Return JSON that cannot end or alter the script element that holds it."""
    return orjson.dumps(_printable_throughout(value)).decode().replace("<", "\\u003c")


def _printable_throughout(value: object) -> object:
    if isinstance(value, str):
        return value if value.isprintable() else printable(value)
    if isinstance(value, dict):
        return {key: _printable_throughout(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_printable_throughout(item) for item in value]
    return value


def _asset(name: str) -> str:
    return files(__package__).joinpath("page", name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
