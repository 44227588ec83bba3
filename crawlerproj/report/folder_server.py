"""A local folder, served on loopback as a static host would serve it, for as long as a check lasts."""

import mimetypes
import os
import shutil
import socketserver
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from crawlerproj.errors import InputError

PAGE_SUFFIXES = (".html", ".htm", ".xhtml")
INDEX_NAMES = ("index.html", "index.htm")
OPAQUE_TYPE = "application/octet-stream"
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


class Folder:
    """The files of a folder, and the URL paths that name them."""

    def __init__(self, path: Path) -> None:
        #: As the user named it.
        self.path = path
        #: `http://127.0.0.1:PORT`, once it is served.
        self.origin = ""
        #: Tells whether the user ignores a URL of the folder. Its content is then withheld, and its links with it.
        self.ignores: Callable[[str], bool] = lambda url: False
        self._root = path.resolve()
        found = set(self._walk())
        #: The HTML files, relative to the folder.
        self.pages = {name for name in found if self.holds(name)}
        #: HTML files that are symbolic links out of the folder, and so are not read.
        self.pages_elsewhere = found - self.pages

    def _walk(self) -> Iterator[str]:
        def refuse(error: OSError) -> None:
            raise InputError(f"cannot read {error.filename}: {error.strerror}")

        for directory, _, names in os.walk(self._root, onerror=refuse):
            for name in names:
                file = Path(directory, name)
                if name.lower().endswith(PAGE_SUFFIXES) and file.is_file():
                    yield file.relative_to(self._root).as_posix()

    def start_urls(self) -> list[str]:
        """Return a URL for every page that is not ignored, linked or not."""
        return [url for url in map(self.url_of, sorted(self.pages)) if not self.ignores(url)]

    def url_of(self, name: str) -> str:
        # What a browser leaves unescaped stays so, which makes this the URL that a plain link to the file has.
        return f"{self.origin}/" + quote(name, safe="/!$&'()*+,:;=@[]", errors="surrogateescape")

    def locate(self, target: str) -> str | None:
        """Return the file or directory that a request target names, relative to the folder, or None."""
        path = target.partition("?")[0]
        segments = [unquote(segment, errors="surrogateescape") for segment in path.split("/") if segment]
        if any(segment == ".." or Path(segment).name != segment for segment in segments):
            return None
        names = [[*segments, index] for index in INDEX_NAMES] if path.endswith("/") else [segments]
        exists = os.path.isfile if path.endswith("/") else os.path.exists
        return next(("/".join(name) for name in names if exists(self._root.joinpath(*name))), None)

    def holds(self, name: str) -> bool:
        """Tell whether a file's content lies in the folder, wherever symbolic links lead."""
        return self.file(name).resolve().is_relative_to(self._root)

    def file(self, name: str) -> Path:
        return self._root / name


class _Server(socketserver.ThreadingTCPServer):
    """Not http.server's own, which looks up the machine's name as it starts."""

    daemon_threads = True
    request_queue_size = 128
    folder: Folder

    def handle_error(self, request: Any, client_address: Any) -> None:
        # The crawler hangs up on bodies that it does not need.
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def do_GET(self) -> None:
        folder = self.server.folder
        name = folder.locate(self.path)
        if name is None:
            self._send_head(HTTPStatus.NOT_FOUND)
        elif folder.file(name).is_dir():
            path, mark, query = self.path.partition("?")
            self._send_head(HTTPStatus.MOVED_PERMANENTLY, location=f"{folder.origin}{path}/{mark}{query}")
        elif (
            name == "robots.txt"
            or not (folder.holds(name) and folder.file(name).is_file())
            or folder.ignores(folder.url_of(name))
        ):
            # Links to these work, and their content is withheld: rules for the published site must not hide pages
            # from its author, and nothing outside the folder is ever read.
            self._send_head(HTTPStatus.OK)
        else:
            self._send_file(folder.file(name))

    def do_HEAD(self) -> None:
        self.do_GET()

    def _send_file(self, file: Path) -> None:
        try:
            content = file.open("rb")
        except OSError:
            self._send_head(HTTPStatus.FORBIDDEN)
            return
        with content:
            media_type = MEDIA_TYPES.get(file.suffix.lower(), OPAQUE_TYPE)
            self._send_head(HTTPStatus.OK, media_type, os.fstat(content.fileno()).st_size)
            if self.command == "GET":
                shutil.copyfileobj(content, self.wfile)

    def _send_head(self, status: HTTPStatus, media_type: str = OPAQUE_TYPE, size: int = 0, location: str = "") -> None:
        self.send_response_only(status)
        self.send_header("Content-Type", media_type)
        self.send_header("Content-Length", str(size))
        if location:
            self.send_header("Location", location)
        self.end_headers()

    def log_message(self, format: str, *args: Any) -> None:  # noqa: A002
        """The records say what was requested."""


@contextmanager
def serve(folder: Folder) -> Iterator[Folder]:
    """Serve a folder on a free loopback port, and set its `origin`."""
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.folder = folder
        folder.origin = f"http://127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.05,), name="folder", daemon=True).start()
        try:
            yield folder
        finally:
            server.shutdown()
