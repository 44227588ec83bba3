"""The server on loopback that gives a folder's answers."""

import os
import shutil
import socketserver
import string
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import quote

from crawlerproj.downloader.responses import status_text
from crawlerproj.report.folders.folder import FileAnswer, Folder

HOST = "127.0.0.1"
SHORT_BYTES = 512 * 1024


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
    #: So that a page leaves with its headers in one write.
    wbufsize = 2**16
    server: _Server

    def do_GET(self) -> None:
        head, content, _ = _response(self.server.folder, self.path)
        with content:
            self.wfile.write(head)
            if self.command == "GET":
                shutil.copyfileobj(content, self.wfile)

    def do_HEAD(self) -> None:
        self.do_GET()

    def log_message(self, format: str, *args: Any) -> None:  # noqa: A002
        """The records say what was requested."""


def short_response(folder: Folder, target: str) -> bytes | None:
    """Return all that the server would send for a GET, unless it is long."""
    # The server's request handler does the same to a path.
    head, content, size = _response(folder, "/" + target.lstrip("/"))
    with content:
        return head + content.read(size) if size <= SHORT_BYTES else None


def _response(folder: Folder, target: str) -> tuple[bytes, BinaryIO, int]:
    """Return its head, its open body, and the body's size."""
    answer = folder.answer(target)
    try:
        content: BinaryIO = answer.body.open("rb") if isinstance(answer.body, Path) else BytesIO(answer.body)
    except OSError:
        answer, content = FileAnswer(HTTPStatus.FORBIDDEN), BytesIO()
    size = content.seek(0, os.SEEK_END)
    content.seek(0)
    head = f"HTTP/1.1 {status_text(answer.status)}\r\nContent-Type: {answer.media_type}\r\nContent-Length: {size}\r\n"
    if answer.location:
        head += f"Location: {quote(answer.location, safe=string.punctuation)}\r\n"
    return f"{head}\r\n".encode(), content, size


@contextmanager
def serve(folder: Folder) -> Iterator[Folder]:
    """Serve a folder on a free loopback port, and set its `origin`."""
    with _Server((HOST, 0), _Handler) as server:
        server.folder = folder
        folder.origin = f"http://{HOST}:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.05,), name="folder", daemon=True).start()
        try:
            yield folder
        finally:
            server.shutdown()
