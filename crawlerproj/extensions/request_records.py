"""The extension that writes a record of each of a plain spider's requests to RECORDS_FILE."""

import os
from pathlib import Path

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider

from crawlerproj.errors import FatalError, OutputError
from crawlerproj.output.feed_files import FeedFile
from crawlerproj.output.feed_framing import JsonLines
from crawlerproj.output.sink_json import encode
from crawlerproj.records import Record
from crawlerproj.worker.component import Component


class RequestRecords(Component):
    enabled_by = "RECORDS_FILE"

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._path = Path(self.worker.config.RECORDS_FILE or "")
        self._file: FeedFile | None = None
        crawler.signals.connect(self._open, signals.spider_opened)
        crawler.signals.connect(self._close, signals.spider_closed)

    def write(self, record: Record) -> None:
        if self._file:
            self._file.write(encode(dict(record)) + b"\n")

    def _open(self) -> None:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(self._path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o666)
            self._file = FeedFile(descriptor, str(self._path), JsonLines({"encoding": "utf-8"}))
        except OSError as error:
            self.worker.fail(self._error(error))
            raise CloseSpider("error") from None
        self.worker.flushes.append(self._flush)

    async def _flush(self) -> None:
        assert self._file is not None
        try:
            await self._file.drain()
        except OSError as error:
            raise self._error(error) from None

    def _close(self) -> None:
        try:
            if self._file:
                self._file.close()
        except OSError as error:
            self.worker.fail(self._error(error))

    def _error(self, error: OSError) -> FatalError:
        return OutputError(f"cannot write RECORDS_FILE {self._path}: {error.strerror}")
