"""What a folder of HTML and one of Markdown have in common: files, and the URLs that name them."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from html import escape
from http import HTTPStatus
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from crawlerproj.errors import UrlError

OPAQUE_TYPE = "application/octet-stream"
HTML_TYPE = "text/html; charset=utf-8"


class FileAnswer(NamedTuple):
    """With its defaults: the file is there, and its content is withheld."""

    status: int = HTTPStatus.OK
    body: bytes | Path = b""
    media_type: str = OPAQUE_TYPE
    location: str = ""


class Folder(ABC):
    #: Whether links are read as GitHub reads them.
    is_markdown = False

    def __init__(self, path: Path, pages: Iterable[str]) -> None:
        #: The root, as the user would name it.
        self.path = path
        #: The files whose links are checked, relative to the root.
        self.pages = set(pages)
        #: `http://127.0.0.1:PORT`, once it is served, and the root's path there.
        self.origin, self.base = "", "/"
        #: The URL of the published site, where that is known.
        self.published: str | None = None
        #: Tells whether the user ignores a URL of the folder. Its content is then withheld, and its links with it.
        self.ignores: Callable[[str], bool] = lambda url: False
        #: Whether its pages run in a browser, whose router goes by their URLs.
        self.is_rendered = False
        #: For the report: what was assumed, and what was not read.
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self.root = path.resolve()

    @abstractmethod
    def answer(self, target: str) -> FileAnswer:
        """Answer a request for a path with its query."""

    @abstractmethod
    def locate(self, target: str) -> str | None:
        """Return the file or directory that a request target names, relative to the root, or None."""

    def start_urls(self) -> list[str]:
        """Return a URL for every page that is not ignored, linked or not."""
        return [url for url in map(self.url_of, sorted(self.pages)) if not self.ignores(url)]

    def url_of(self, name: str) -> str:
        if self.is_rendered and name.rpartition("/")[2] == "index.html":
            name = name.removesuffix("index.html")
        # What a browser leaves unescaped stays so, which makes this the URL that a plain link to the file has.
        return self.origin + self.base + quote(name, safe="/!$&'()*+,:;=@[]", errors="surrogateescape")

    def shown_file(self, name: str) -> str:
        file = os.path.relpath(self.root / name) if self.path.parts[:1] == ("..",) else str(self.path / name)
        return file.encode(errors="surrogateescape").decode(errors="replace")


def segments_of(target: str) -> list[str] | None:
    """Return the names in a request's path, or None if one of them is no name of a file."""
    segments = [unquote(each, errors="surrogateescape") for each in target.partition("?")[0].split("/") if each]
    return None if any(each in (".", "..") or os.path.split(each)[0] for each in segments) else segments


def anchors_only(html: bytes) -> FileAnswer:
    """Answer for a page that is linked, and whose own links are not to be checked."""
    # Every report imports this module, and few need the parser.
    from crawlerproj.extract.html.page import read_html

    try:
        page = read_html(html, "http://localhost/", "text/html", check=True)
    except UrlError:
        return FileAnswer()
    body = "".join(f'<a id="{escape(name)}"></a>' for name in page.anchors)
    return (
        FileAnswer()
        if "refresh" in page.facts
        else FileAnswer(body=f"<!DOCTYPE html>{body}".encode(), media_type=HTML_TYPE)
    )
