"""The extension that sends records to Kafka and Elasticsearch, where those are set."""

from typing import Any

from itemadapter import ItemAdapter
from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider, NotConfigured

from crawlerproj.errors import FatalError, OutputError
from crawlerproj.output.sink_registry import sinks_from_settings
from crawlerproj.worker.component import Component


class Sinks(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._sinks = sinks_from_settings(crawler.settings, by_url=bool(self.worker.arguments))
        if not self._sinks:
            raise NotConfigured
        self.worker.flushes += [sink.flush for sink in self._sinks]
        crawler.signals.connect(self._open, signals.spider_opened)
        crawler.signals.connect(self.add, signals.item_scraped)
        crawler.signals.connect(self._close, signals.spider_closed)

    async def _open(self) -> None:
        try:
            for sink in () if self.worker.error else self._sinks:
                await sink.open()
        except FatalError as error:
            self.worker.fail(error)
            raise CloseSpider("error") from None

    def add(self, item: Any) -> None:
        try:
            record = item if type(item) is dict else ItemAdapter(item).asdict()
            for sink in self._sinks:
                sink.add(record)
        except Exception as error:
            self.worker.fail(OutputError(f"cannot send a record: {error!r}"))

    async def _close(self) -> None:
        for sink in self._sinks:
            await sink.close()
