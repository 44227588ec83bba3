"""The sites that nginx serves, each with the pages that a whole crawl must fetch."""

import gzip
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urljoin

from tests.benchmark.bench import Bench, require
from tests.benchmark.generated_site import write_site
from tests.support.nginx import POSTGRESQL_DOCS, PYTHON_DOCS, Nginx

GENERATED, POSTGRESQL, PYTHON = "Generated site", "PostgreSQL docs", "Python docs"
REAL = "Real pages"
DOCS = {POSTGRESQL: POSTGRESQL_DOCS, PYTHON: PYTHON_DOCS}
PACKAGES = {"nginx-light", "postgresql-doc-15", "python3.11-doc"}

_PAGE_LINK = re.compile(r'<a\s[^>]*?href="([^":#]+\.html)[#"]')
_LINK_START = re.compile(rb"""(?i)(<(?:a|area|i?frame)\s[^>]*?\b(?:href|src)\s*=\s*["']?)\s*(?:https?:)?/*""")


@dataclass
class ServedSite:
    server: Nginx
    pages: set[str]

    @property
    def url(self) -> str:
        return self.server.url("/index.html")

    def require_all_fetched(self, once: bool) -> None:
        """Judge the crawl since the log was last cleared."""
        fetched = self.server.pages()
        missing = self.pages.difference(fetched)
        require(not missing, f"{len(missing):,} of {len(self.pages):,} pages were not fetched")
        extra = len(fetched) - len(self.pages)
        require(not (once and extra), f"{extra:,} pages too many were fetched")


@contextmanager
def generated(bench: Bench, articles: int, **options) -> Iterator[ServedSite]:
    with tempfile.TemporaryDirectory(dir=bench.scratch) as name, Nginx(Path(name), **options) as server:
        folder = Path(name)
        # That generator's absolute links are always http.
        if bench.baselines and "certificate" not in options:
            script = bench.baselines / "make_site.py"
            subprocess.run([sys.executable, script, str(articles), folder, str(server.port)], check=True)
            pages = {f"/{file.relative_to(folder)}" for file in folder.rglob("*.html")}
        else:
            pages = write_site(folder, articles, origin=server.url(""))
        yield ServedSite(server, pages)


@contextmanager
def one_page(bench: Bench, **options) -> Iterator[ServedSite]:
    """A site whose crawl costs only start-up and shut-down."""
    with tempfile.TemporaryDirectory(dir=bench.scratch) as name, Nginx(Path(name), **options) as server:
        Path(name, "index.html").write_text("<!DOCTYPE html><title>Alone</title>")
        yield ServedSite(server, {"/index.html"})


@contextmanager
def documentation(bench: Bench, name: str, **options) -> Iterator[ServedSite]:
    folder = _excerpt(DOCS[name], bench.scratch) if bench.quick else DOCS[name]
    with Nginx(folder, **options) as server:
        yield ServedSite(server, reachable_pages(folder))


@contextmanager
def real_pages(bench: Bench, copies: int) -> Iterator[ServedSite]:
    """An index of the pages of `--pages`. The links of each copy lead to a host of its own, so none is a repeat."""
    assert bench.pages is not None
    folder, files = Path(tempfile.mkdtemp(dir=bench.scratch)), sorted(bench.pages.glob("*.html.gz"))
    require(files, f"{bench.pages} has no NAME.html.gz")
    names = [f"{number}.html" for number in range(copies * len(files))]
    for name, file in zip(names, files * copies, strict=True):
        elsewhere = rb"\1https://site-%b.test/" % name.removesuffix(".html").encode()
        (folder / name).write_bytes(_LINK_START.sub(elsewhere, gzip.decompress(file.read_bytes())))
    (folder / "index.html").write_text("".join(f'<a href="{name}">{name}</a>' for name in names))
    with Nginx(folder) as server:
        yield ServedSite(server, {f"/{name}" for name in ("index.html", *names)})


def reachable_pages(folder: Path) -> set[str]:
    """Walk the files from index.html, with none of the crawler's code."""
    found, unread = {"/index.html"}, ["/index.html"]
    while unread:
        page = unread.pop()
        for href in set(_PAGE_LINK.findall((folder / page[1:]).read_text(encoding="utf-8"))):
            path = urljoin(page, href)
            if path not in found and (folder / path[1:]).is_file():
                found.add(path)
                unread.append(path)
    return found


def _excerpt(docs: Path, scratch: Path) -> Path:
    """The home page and the tutorial. Links to the rest are broken."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    for pattern in ("index.html", "tutorial*", "_static", "*.css"):
        for entry in docs.glob(pattern):
            (folder / entry.name).symlink_to(entry)
    return folder
