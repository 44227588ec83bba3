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
from typing import Any
from urllib.parse import quote

from crawlerproj.report.folders.folder import FileAnswer, Folder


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
        answer = self.server.folder.answer(self.path)
        try:
            content = answer.body.open("rb", 0) if isinstance(answer.body, Path) else BytesIO(answer.body)
        except OSError:
            answer, content = FileAnswer(HTTPStatus.FORBIDDEN), BytesIO()
        with content:
            self.send_response_only(answer.status)
            self.send_header("Content-Type", answer.media_type)
            self.send_header("Content-Length", str(content.seek(0, os.SEEK_END)))
            if answer.location:
                self.send_header("Location", quote(answer.location, safe=string.punctuation))
            self.end_headers()
            if self.command == "GET":
                content.seek(0)
                shutil.copyfileobj(content, self.wfile)

    def do_HEAD(self) -> None:
        self.do_GET()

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
