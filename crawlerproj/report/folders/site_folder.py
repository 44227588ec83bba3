"""A built site, which answers as static hosts do."""

import mimetypes
import os
import re
from collections.abc import Iterable
from functools import lru_cache
from http import HTTPStatus
from pathlib import Path

from crawlerproj.report.folders.folder import OPAQUE_TYPE, FileAnswer, Folder, anchors_only, segments_of
from crawlerproj.report.folders.redirect_rules import RedirectRules
from crawlerproj.urls import parse

PAGE_SUFFIXES = (".html", ".htm", ".xhtml")
INDEX_NAMES = ("index.html", "index.htm")
ERROR_PAGE = re.compile(r"(?:(?:^|/)404|^404/index)\.html?$")
# Python's own table, not the machine's, so that a check gives the same result everywhere.
MEDIA_TYPES = mimetypes.MimeTypes().types_map[True] | {
    ".gz": "application/gzip",
    ".js": "text/javascript",
    ".mjs": "text/javascript",
    ".webp": "image/webp",
    ".woff": "font/woff",
    ".woff2": "font/woff2",
    ".xhtml": "application/xhtml+xml",
}


class SiteFolder(Folder):
    def __init__(self, path: Path, pages: Iterable[str], linked_folders: Iterable[Path] = ()) -> None:
        super().__init__(path, pages)
        #: Whether `/a` gives `a.html`.
        self.has_clean_urls = True
        self._readable = (self.root, *linked_folders)
        self._leads_inside = lru_cache(maxsize=4096)(self._resolves_inside)
        if elsewhere := {name for name in self.pages if not self.holds(name)}:
            self.pages -= elsewhere
            self.warnings.append(
                f"HTML files that are symbolic links out of {path} were not read: "
                f"{len(elsewhere):,}, such as {min(elsewhere)}."
            )
        self._rules = RedirectRules(self.content("_redirects").decode("utf-8-sig", "replace"))
        if bad := self._rules.bad_lines:
            self.warnings.append(f"Lines of _redirects that are no rules: {len(bad):,}, the first being line {bad[0]}.")

    def holds(self, name: str) -> bool:
        """Tell whether a file's content lies in the folder, or in one that it links."""
        is_link = os.path.islink(f"{self.root}/{name}")  # noqa: PTH114
        return self._leads_inside(name if is_link else name.rpartition("/")[0])

    def content(self, name: str) -> bytes:
        """Return nothing for a file that is missing, or may not be read."""
        try:
            return (self.root / name).read_bytes() if (self.root / name).is_file() and self.holds(name) else b""
        except OSError:
            return b""

    def locate(self, target: str) -> str | None:
        segments, base = segments_of(target), segments_of(self.base) or []
        if segments is None or segments[: len(base)] != base:
            return None
        name = "/".join(segments[len(base) :])
        if target.partition("?")[0].endswith("/"):
            return self._first_file(f"{name}/{index}".lstrip("/") for index in INDEX_NAMES)
        file = self._first_file((name, f"{name}.html") if self.has_clean_urls and name else (name,))
        return file or (name if os.path.exists(self.root / name) else None)  # noqa: PTH110 (Path raises for a long name)

    def needs_clean_urls(self, target: str) -> bool:
        name, segments = self.locate(target), segments_of(target)
        if not (name and segments and name.rpartition("/")[2] == f"{segments[-1]}.html"):
            return False
        return not (target.partition("?")[0].endswith("/") or self.locate(target.partition("?")[0] + "/"))

    def is_outside(self, target: str) -> bool:
        """Tell whether a request leaves the site's path."""
        base = segments_of(self.base) or []
        return (segments_of(target) or [])[: len(base)] != base

    def answer(self, target: str) -> FileAnswer:
        name = self.locate(target)
        is_file = name is not None and (name in self.pages or not (self.root / name).is_dir())
        has_content = is_file or (name is not None and self.locate(target.partition("?")[0] + "/") is not None)
        if redirect := self._rules.apply(target, self.base, self.published, has_content=has_content):
            status, to = redirect
            if status < 300 and self.is_rendered and (page := self.locate(to)) in self.pages:
                return self._file(page)
            # A rewrite shows another page in its place, which for a link is as good as a temporary redirect.
            status = 302 if status < 300 else status
            return FileAnswer(status, location=parse(to, self.origin + target) or to if status < 400 else "")
        if name is None:
            # Beside the site there may be others on its host. But a file of its own is meant without the path.
            is_unknown = self.is_outside(target) and not self._lacks_only_the_path(target)
            return FileAnswer(HTTPStatus.MISDIRECTED_REQUEST if is_unknown else HTTPStatus.NOT_FOUND)
        if not is_file:
            path, mark, query = target.partition("?")
            return FileAnswer(HTTPStatus.MOVED_PERMANENTLY, location=f"{self.origin}{path}/{mark}{query}")
        return self._file(name)

    def _lacks_only_the_path(self, target: str) -> bool:
        return target == "/robots.txt" or (bool(segments_of(target)) and self.locate(self.base + target) is not None)

    def _file(self, name: str) -> FileAnswer:
        file = self.root / name
        is_readable = name in self.pages or (self.holds(name) and file.is_file())
        # Rules for the published site must not hide pages from its author.
        if name == "robots.txt" or not is_readable or self.ignores(self.url_of(name)):
            return FileAnswer()
        if name.lower().endswith(PAGE_SUFFIXES) and name not in self.pages:
            return anchors_only(self.content(name))
        return FileAnswer(body=file, media_type=MEDIA_TYPES.get(file.suffix.lower(), OPAQUE_TYPE))

    def _first_file(self, names: Iterable[str]) -> str | None:
        # Pages are known to be there. Each call to the system would hand the interpreter to the crawl and wait.
        return next((name for name in names if name in self.pages or os.path.isfile(self.root / name)), None)  # noqa: PTH113

    def _resolves_inside(self, name: str) -> bool:
        return any(map((self.root / name).resolve().is_relative_to, self._readable))
