"""The process behind `crawlerproj.crawl`.

It sends pickles: a list of records, a dict for a line of the log, and last an empty list or a FatalError. Each list of
records is answered with one byte once the caller has read them all.
"""

import asyncio
import logging
import os
import socket
import threading
from contextlib import suppress
from queue import SimpleQueue
from time import monotonic
from typing import Any

from scrapy import signals
from scrapy.crawler import AsyncCrawlerProcess, Crawler
from scrapy.utils.project import ENVVAR, get_project_settings

from crawlerproj.cli.running import run_crawl
from crawlerproj.cli.spider_command import as_start
from crawlerproj.config import check_settings
from crawlerproj.errors import FatalError, InputError
from crawlerproj.extensions.ending import log_summary
from crawlerproj.pool.channel import pickled
from crawlerproj.pool.items import items_delivered
from crawlerproj.pool.logs import LogSender
from crawlerproj.threads import in_daemon_thread
from crawlerproj.worker.worker import Worker


def run(
    connection: socket.socket, urls: list[str], options: dict[str, Any], chosen: dict[str, Any], workers: int
) -> None:
    caller, began = Caller(connection), monotonic()
    try:
        process = _process_with(chosen)
        # Only now, since the reactor has to be installed first.
        from crawlerproj.spiders.links import LinksSpider

        arguments = {name: os.fspath(it) if isinstance(it, os.PathLike) else it for name, it in options.items()}
        if urls:
            arguments["start"] = " ".join(map(as_start, urls))
        caller.attach(crawler := process.create_crawler(LinksSpider))
        run_crawl(process, crawler, arguments, workers)
        if crawler.stats.get_value("finish_reason", "shutdown") == "shutdown":
            raise FatalError("a signal stopped the crawl")
        log_summary(Worker.of(crawler), monotonic() - began)
    except FatalError as error:
        caller.end(error)
    else:
        caller.end([])


def _process_with(chosen: dict[str, Any]) -> AsyncCrawlerProcess:
    os.environ.setdefault(ENVVAR, "crawlerproj.settings")
    settings = get_project_settings()
    try:
        settings.setdict({"PROGRESS_ENABLED": False} | chosen, "cmdline")
        check_settings(settings)
        return AsyncCrawlerProcess(settings)
    except (AttributeError, ImportError, OSError, TypeError, ValueError) as error:
        raise InputError(f"a setting is wrong: {error}") from None


class Caller:
    """An output whose flush returns once the caller has read the records."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._records: list[Any] = []
        self._has_read = asyncio.Event()
        self._outgoing: SimpleQueue[bytes] = SimpleQueue()
        # Sending blocks for as long as the caller likes.
        self._sending = threading.Thread(target=self._send_all, daemon=True)
        self._sending.start()

    def attach(self, crawler: Crawler) -> None:
        self._worker = Worker.of(crawler)
        self._worker.flushes.append(self._flush)
        crawler.signals.connect(self._add, signals.item_scraped)
        crawler.signals.connect(self._add_all, items_delivered)
        crawler.signals.connect(self._start, signals.engine_started)
        logging.root.addHandler(LogSender(self._send, crawler.settings["LOG_LEVEL"]))

    def end(self, message: object) -> None:
        self._send(message)
        self._outgoing.put(b"")
        self._sending.join()

    def _add(self, item: Any) -> None:
        self._records.append(item)

    def _add_all(self, items: list[Any]) -> None:
        self._records += items

    def _start(self) -> None:
        self._listening = asyncio.create_task(self._listen())

    async def _flush(self) -> None:
        if self._records:
            self._has_read.clear()
            self._send(self._records)
            self._records = []
            await self._has_read.wait()

    async def _listen(self) -> None:
        with suppress(ConnectionError):
            while await in_daemon_thread(lambda: self._connection.recv(1)):
                self._has_read.set()
        self._worker.fail(FatalError("the caller has stopped reading"))

    def _send(self, message: object) -> None:
        self._outgoing.put(pickled(message))

    def _send_all(self) -> None:
        with suppress(ConnectionError):
            while data := self._outgoing.get():
                self._connection.sendall(data)
