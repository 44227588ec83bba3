"""The extension that serves the crawl's counts, and this process's CPU time and memory, to Prometheus."""

import asyncio
from functools import partial

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider

from crawlerproj.config import uses_redis
from crawlerproj.errors import InputError
from crawlerproj.worker.component import Component
from crawlerproj.worker.snapshot import Snapshot

#: Prometheus's default patience with a scrape.
SCRAPE_SECONDS = 10


class MetricsPort(Component):
    enabled_by = "METRICS_PORT"

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        crawler.signals.connect(self._listen, signals.spider_opened)

    def _listen(self) -> None:
        # With --workers, the parent serves for all.
        if self.worker.join_parent or not self.worker.has_begun:
            return
        from prometheus_client import CollectorRegistry, ProcessCollector, start_http_server

        from crawlerproj.worker.metrics import CrawlCollector

        registry, host, port = CollectorRegistry(), self.worker.config.METRICS_HOST, self.worker.config.METRICS_PORT
        registry.register(CrawlCollector(partial(self._take, asyncio.get_running_loop())))
        ProcessCollector("crawlerproj", registry=registry)
        try:
            self._server, _ = start_http_server(port, host or "127.0.0.1", registry)
        except (OSError, OverflowError, UnicodeError) as error:
            self.worker.fail(InputError(f"cannot serve metrics on {host}:{port} (METRICS_HOST, METRICS_PORT): {error}"))
            raise CloseSpider("error") from None
        self.crawler.signals.connect(self._close, signals.spider_closed)

    def _take(self, loop: asyncio.AbstractEventLoop) -> Snapshot:
        """This runs in a thread of the server."""
        return asyncio.run_coroutine_threadsafe(self._snapshot(), loop).result(SCRAPE_SECONDS)

    async def _snapshot(self) -> Snapshot:
        worker = self.worker
        status = worker.last_status or await worker.frontier.status()
        return Snapshot(worker.name if uses_redis(self.crawler.settings) else "", status)

    async def _close(self) -> None:
        await asyncio.to_thread(self._server.shutdown)
        self._server.server_close()
