"""What a start URL changes about a crawl, be it an argument or a request from a subclass's own `start()`."""

from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any, Self

from scrapy import Request
from scrapy.crawler import Crawler

from crawlerproj.downloader.http_handler import network_of
from crawlerproj.errors import InputError, UrlError
from crawlerproj.extensions.component import worker_of
from crawlerproj.extensions.throttle import Throttle
from crawlerproj.job.arguments import CrawlArguments
from crawlerproj.net.private_addresses import is_loopback, is_private
from crawlerproj.urls import host_of, is_address, normalize

#: Of a `start()` that gives a long list, only the first hosts count as starts. Each has to wait for its lookup.
MAX_JUDGED_HOSTS = 20


async def judge_start(crawler: Crawler, throttle: Throttle, url: str) -> None:
    """Let a start on a private network open such networks, and spare one on this machine its delay."""
    network, host, worker = network_of(crawler), host_of(url), worker_of(crawler)
    # Behind a proxy, names are the proxy's to resolve.
    if network.proxy_for(url) and not (is_address(host) or host == "localhost"):
        return
    with suppress(UrlError):
        addresses = await network.addresses(host)
        if "ALLOW_PRIVATE_ADDRESSES" not in worker.joined.shared_settings.chosen and any(map(is_private, addresses)):
            network.connector.allow_private = True
        if all(map(is_loopback, addresses)):
            await throttle.exempt(host, url)


class StartRequestsMiddleware:
    """The spider middleware that watches a subclass's own `start()`, and tells when it has given all its requests."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._judged: set[str] = set()

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def process_start(self, start: AsyncIterator[Any]) -> AsyncIterator[Any]:
        orders: CrawlArguments = self._crawler.spider.orders  # type: ignore[union-attr]
        try:
            async for output in start:
                if isinstance(output, Request) and len(self._judged) < MAX_JUDGED_HOSTS:
                    await self._judge(output)
                yield output
        except Exception as error:
            worker_of(self._crawler).fail(InputError(f"the spider's start() failed: {error!r}"))
            raise
        if orders.spider_started:
            orders.spider_started.set()

    async def _judge(self, request: Request) -> None:
        url, throttle = normalize(request.url), self._crawler.get_extension(Throttle)
        if url and throttle and host_of(url) not in self._judged:
            self._judged.add(host_of(url))
            await judge_start(self._crawler, throttle, url)
