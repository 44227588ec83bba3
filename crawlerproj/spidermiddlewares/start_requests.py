"""What a start URL changes about a crawl, be it an argument or a request from a subclass's own `start()`."""

from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler

from crawlerproj.errors import InputError, OutageError, UrlError
from crawlerproj.extensions.throttle import Throttle
from crawlerproj.net.private_addresses import is_loopback, is_private
from crawlerproj.urls import host_of, is_address, normalize
from crawlerproj.worker.component import Component
from crawlerproj.worker.worker import Worker

#: Of a `start()` that gives a long list, only the first hosts count as starts. Each has to wait for its lookup.
MAX_JUDGED_HOSTS = 20


async def judge_start(worker: Worker, throttle: Throttle, url: str) -> None:
    """Let a start on a private network open such networks, and spare one on this machine its delay."""
    network, host = worker.http, host_of(url)
    # Behind a proxy, names are the proxy's to resolve.
    if network.proxy_for(url) and not (is_address(host) or host == "localhost"):
        return
    with suppress(UrlError, OutageError):
        addresses = await network.addresses(host)
        if worker.config.ALLOW_PRIVATE_ADDRESSES is None and any(map(is_private, addresses)):
            network.connector.allow_private = True
        if all(map(is_loopback, addresses)):
            await throttle.exempt(host, url)


class StartRequestsMiddleware(Component):
    """The spider middleware that watches a subclass's own `start()`, and tells when it has given all its requests."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._judged: set[str] = set()

    async def process_start(self, start: AsyncIterator[Any]) -> AsyncIterator[Any]:
        try:
            async for output in start:
                if isinstance(output, Request) and len(self._judged) < MAX_JUDGED_HOSTS:
                    await self._judge(output)
                yield output
        except Exception as error:
            self.worker.fail(InputError(f"the spider's start() failed: {error!r}"))
            raise
        if (arguments := self.worker.arguments) and arguments.spider_started:
            arguments.spider_started.set()

    async def _judge(self, request: Request) -> None:
        url, throttle = normalize(request.url), self.crawler.get_extension(Throttle)
        if url and throttle and host_of(url) not in self._judged:
            self._judged.add(host_of(url))
            await judge_start(self.worker, throttle, url)
