"""A crawl from Python code. docs/python.md shows how.

It runs in a process of its own. Twisted's reactor can run only once in a process, Scrapy takes over signals and
logging, and the crawl has to keep its leases and time-outs while the caller is busy with a record.
"""

import asyncio
import logging
import pickle
import socket
import subprocess
import tempfile
from collections.abc import AsyncGenerator, Generator, Mapping
from contextlib import ExitStack, closing, suppress
from os import PathLike
from typing import Any, Literal, TypedDict, Unpack

from crawlerproj.errors import FatalError, InputError
from crawlerproj.pool.launching import ChildProcess
from crawlerproj.records import Record
from crawlerproj.threads import in_daemon_thread

logger = logging.getLogger("crawlerproj")
logger.addHandler(logging.NullHandler())

#: The seconds that a crawl gets to close its outputs once the caller has stopped.
STOP_PATIENCE = 5.0


class CrawlOptions(TypedDict, total=False):
    """The arguments of the `links` spider."""

    seeds: str | PathLike[str]
    column: str
    scope: Literal["page", "path", "host", "domain", "any"]
    depth: int
    allow: str
    deny: str
    sitemap: bool
    check: bool
    external: bool
    exif: bool
    site_url: str
    soft_404: bool
    render: Literal["never", "auto", "always"]
    text: Literal["plain", "markdown"]
    whole_page: bool
    assets: bool
    since: str | PathLike[str]
    max_age: str
    crawl: str


def crawl(
    *urls: str, settings: Mapping[str, Any] | None = None, workers: int = 1, **options: Unpack[CrawlOptions]
) -> Generator[Record, None, None]:
    """Crawl from some URLs or domains, and give each URL's record as it comes.

    The crawl waits while records are not read, and stops when the generator is closed or dropped. A URL that fails
    gives a record with its `error`. What keeps the crawl itself from going on raises a `FatalError`.
    """
    with closing(_RunningCrawl(urls, options, settings, workers)) as running:
        while records := running.next_records():
            yield from records


async def crawl_async(
    *urls: str, settings: Mapping[str, Any] | None = None, workers: int = 1, **options: Unpack[CrawlOptions]
) -> AsyncGenerator[Record, None]:
    """As `crawl`, without blocking the event loop."""
    running = _RunningCrawl(urls, options, settings, workers)
    try:
        while records := await in_daemon_thread(running.next_records):
            for record in records:
                yield record
    finally:
        await asyncio.shield(in_daemon_thread(running.close))


class _RunningCrawl:
    """The caller's end of `cli/library_crawl.py`."""

    def __init__(
        self, urls: tuple[str, ...], options: CrawlOptions, settings: Mapping[str, Any] | None, workers: int
    ) -> None:
        if not all(isinstance(url, str) for url in urls) or (urls and "start" in options):
            raise InputError("give each URL as a string of its own, as in crawl(*urls)")
        job = (urls, options, dict(settings or {}), workers)
        with ExitStack() as stack:
            self._stderr = stack.enter_context(tempfile.TemporaryFile())
            self._child = ChildProcess("crawlerproj.cli.library_crawl:run", *job, output=self._stderr)
            stack.enter_context(self._child.socket)
            self._messages = stack.enter_context(self._child.socket.makefile("rb"))
            stack.callback(self._child.kill)
            self._resources = stack.pop_all()
        self._has_records = False

    def next_records(self) -> list[Record]:
        """Return none at the end. Asking for more is what acknowledges the last ones."""
        try:
            if self._has_records:
                self._child.socket.sendall(b".")
            while isinstance(message := pickle.load(self._messages), dict):
                logger.handle(logging.makeLogRecord(message))
        except (EOFError, ConnectionError, pickle.UnpicklingError):
            raise self._death() from None
        if isinstance(message, FatalError):
            raise message
        self._has_records = bool(message)
        return list(message)

    def close(self) -> None:
        with self._resources, suppress(subprocess.TimeoutExpired):
            with suppress(OSError):
                self._child.socket.shutdown(socket.SHUT_RDWR)
            self._child.popen.wait(STOP_PATIENCE)

    def _death(self) -> FatalError:
        self._child.popen.wait()
        self._stderr.seek(0)
        error = FatalError(f"the crawl's process {self._child.fate}")
        error.add_note(self._stderr.read()[-4000:].decode(errors="replace"))
        return error
