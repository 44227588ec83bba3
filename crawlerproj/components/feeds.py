"""The extensions that write records, and let the worker know when they are safe: Scrapy's feeds, and the sinks."""

import logging
from typing import Any, Self

from itemadapter import ItemAdapter
from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider, NotConfigured
from scrapy.extensions.feedexport import FeedExporter, FeedSlot
from twisted.python.failure import Failure

from crawlerproj.components.context import worker_of
from crawlerproj.components.feed_storages import WHOLE_FORMATS, FileStorage, StdoutStorage
from crawlerproj.errors import FatalError, InputError, OutputError
from crawlerproj.options import is_kept
from crawlerproj.sinks import sinks_from_settings

logger = logging.getLogger(__name__)


class Feeds(FeedExporter):
    """Scrapy's feed exporter, which by itself never flushes and only logs its failures."""

    def __init__(self, crawler: Crawler) -> None:
        try:
            super().__init__(crawler)
        except NotConfigured:
            if not self.feeds:
                raise
            raise InputError("a feed has an unknown format or scheme, or lacks what it needs; see above") from None
        self._worker = worker_of(crawler)
        self._worker.flushes.append(self._flush)
        #: Feeds that were written to since the last flush. One that has filled its batch is no longer among `slots`.
        self._unflushed: dict[FeedSlot, None] = {}
        crawler.signals.connect(self._item_failed, signals.item_error)

    def open_spider(self, spider: Spider) -> None:
        if self._worker.error or self._worker.was_finished:
            return
        try:
            super().open_spider(spider)
            for slot in self.slots:
                self._warn_if_fragile(slot)
                # Now, so that a feed that cannot be written stops the crawl before its first request.
                slot.start_exporting()
        except Exception as error:
            self._worker.fail(OutputError(f"cannot write records: {_cause(error)}"))
            self.slots = []
            raise CloseSpider("error") from None

    def item_scraped(self, item: Any, spider: Spider) -> None:
        self._unflushed.update(dict.fromkeys(self.slots))
        try:
            super().item_scraped(item, spider)
        except Exception as error:
            self._worker.fail(OutputError(f"cannot write a record: {_cause(error)}"))

    async def close_spider(self, spider: Spider) -> None:
        await super().close_spider(spider)
        if any(name.startswith("feedexport/failed_count") for name in self.crawler.stats.get_stats()):
            self._worker.fail(OutputError("a feed could not be stored; see above"))

    async def _flush(self) -> None:
        slots, self._unflushed = self._unflushed, {}
        for slot in slots:
            storage = slot.storage
            try:
                if not isinstance(storage, FileStorage | StdoutStorage):
                    continue
                if storage.file and not storage.file.closed:
                    await storage.file.drain()
            except OSError as error:
                raise OutputError(f"cannot write records to {slot.uri.removesuffix(':')}: {_cause(error)}") from error

    def _warn_if_fragile(self, slot: FeedSlot) -> None:
        is_durable = isinstance(slot.storage, FileStorage | StdoutStorage) and "postprocessing" not in slot.feed_options
        if is_kept(self.settings) and (not is_durable or slot.format in WHOLE_FORMATS):
            logger.warning("The %s feed is whole only after a clean end; JSON lines survive a crash", slot.format)

    def _item_failed(self, failure: Failure) -> None:
        self._worker.fail(OutputError(f"an item pipeline failed: {failure.value!r}"))


class Sinks:
    """Sends records to Kafka and Elasticsearch, where those are set."""

    def __init__(self, crawler: Crawler) -> None:
        self._worker = worker_of(crawler)
        self._sinks = sinks_from_settings(crawler.settings)
        if not self._sinks:
            raise NotConfigured
        self._worker.flushes += [sink.flush for sink in self._sinks]
        crawler.signals.connect(self._open, signals.spider_opened)
        crawler.signals.connect(self._add, signals.item_scraped)
        crawler.signals.connect(self._close, signals.spider_closed)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def _open(self) -> None:
        try:
            for sink in () if self._worker.error else self._sinks:
                await sink.open()
        except FatalError as error:
            self._worker.fail(error)
            raise CloseSpider("error") from None

    def _add(self, item: Any) -> None:
        try:
            record = item if type(item) is dict else ItemAdapter(item).asdict()
            for sink in self._sinks:
                sink.add(record)
        except Exception as error:
            self._worker.fail(OutputError(f"cannot send a record: {_cause(error)}"))

    async def _close(self) -> None:
        for sink in self._sinks:
            await sink.close()


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error) if isinstance(error, FatalError) else repr(error)
