"""scrapy-redis's scheduler and dupefilter, on the shared frontier in place of its queue and its set.

Those two are read and written in separate steps, so a worker that dies between them loses a request.
"""

import asyncio
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Self, TypeVar

from redis import Redis
from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings
from scrapy_redis.dupefilter import RFPDupeFilter
from scrapy_redis.scheduler import Scheduler

from crawlerproj.errors import FrontierError, InputError
from crawlerproj.frontier.opening import attached
from crawlerproj.frontier.protocol import Frontier
from crawlerproj.frontier.redis import admin
from crawlerproj.frontier.redis.clients import client_from_settings
from crawlerproj.frontier.redis.frontier import RedisFrontier
from crawlerproj.frontier.redis.keys import Keys
from crawlerproj.scheduler.dupefilter import FrontierDupeFilter
from crawlerproj.scheduler.embedded import FrontierScheduler

_T = TypeVar("_T")


class RedisScheduler(FrontierScheduler, Scheduler):  # type: ignore[misc]
    """Its `persist`, `flush_on_start` and `queue_key` decide, as in scrapy-redis. `server` is a blocking client."""

    stats_name = "redis"

    def __init__(self, crawler: Crawler) -> None:
        FrontierScheduler.__init__(self, crawler)
        config = self.worker.config
        Scheduler.__init__(
            self,
            server=getattr(self.df, "server", None) or _client(crawler.settings),
            persist=config.SCHEDULER_PERSIST,
            flush_on_start=config.SCHEDULER_FLUSH_ON_START,
            queue_key=config.SCHEDULER_QUEUE_KEY,
            dupefilter=self.df,
        )
        self.stats = crawler.stats
        self._is_flushed = False

    @classmethod
    def from_settings(cls, settings: BaseSettings) -> Scheduler:
        """With no crawler there is no frontier, so this is scrapy-redis's own."""
        return Scheduler.from_settings(settings)

    def crawl_name(self) -> str | None:
        return super().crawl_name() or filled_in(self.queue_key, self.spider, "SCHEDULER_QUEUE_KEY")

    def create_frontier(self, name: str, *, named: bool) -> Frontier:
        frontier = super().create_frontier(name, named=named)
        if isinstance(frontier, RedisFrontier):
            frontier.persist, frontier.flush_on_start = self.persist, self.flush_on_start
        return frontier

    def __len__(self) -> int:
        """Return the number of URLs that are queued in the whole crawl. This blocks."""
        with suppress(FrontierError, InputError):
            if not self._is_flushed:
                return _blocking(self._count_queued())
        return 0

    def __bool__(self) -> bool:
        return True

    def has_pending_requests(self) -> bool:
        return not self._is_flushed and super().has_pending_requests()

    def flush(self) -> None:
        """Delete the crawl, once this worker has finished what it holds. Other workers stop with an error."""
        self._is_flushed = True
        if self.worker.has_left:
            _blocking(self._delete())
        elif self.worker.has_begun:
            self.worker.lease_loop.drain()

    async def leave(self) -> None:
        await super().leave()
        if self._is_flushed:
            await self._delete()

    async def _count_queued(self) -> int:
        async with attached(self.crawler.settings, self.worker.name) as (controls, _):
            return (await controls.status()).queued

    async def _delete(self) -> None:
        with suppress(FrontierError):
            await admin.reset(self.crawler.settings, self.worker.name)


class RedisDupeFilter(FrontierDupeFilter, RFPDupeFilter):  # type: ignore[misc]
    """What a user's own code marks with `request_seen` is kept in scrapy-redis's set, for all workers to ask."""

    def __init__(self, crawler: Crawler) -> None:
        FrontierDupeFilter.__init__(self, crawler)
        RFPDupeFilter.__init__(self, _client(crawler.settings), key="", debug=self.debug)

    @classmethod
    def from_settings(cls, settings: BaseSettings) -> RFPDupeFilter:
        """With no crawler there is no frontier, so this is scrapy-redis's own."""
        return RFPDupeFilter.from_settings(settings)

    @classmethod
    def from_spider(cls, spider: Spider) -> Self:
        return cls.from_crawler(spider.crawler)

    def open(self) -> None:
        super().open()
        chosen = filled_in(self.worker.config.SCHEDULER_DUPEFILTER_KEY, self.crawler.spider, "SCHEDULER_DUPEFILTER_KEY")
        self.key = chosen or Keys(self.worker.name).dupefilter

    def mark(self, request: Request) -> bool:
        return bool(RFPDupeFilter.request_seen(self, request))

    def clear(self) -> None:
        """Forget what was marked. The crawl's seen set goes only with the crawl."""
        RFPDupeFilter.clear(self)


def _client(settings: BaseSettings) -> Redis | None:
    # The frontier reports wrong settings. Raised while the engine is being built, they would end in a traceback.
    with suppress(InputError):
        return client_from_settings(settings, Redis)
    return None


def filled_in(template: str | None, spider: Spider | None, setting: str) -> str | None:
    try:
        return template and template % {"spider": spider.name if spider else ""}
    except (KeyError, TypeError, ValueError):
        raise InputError(f"{setting} can hold no % but %(spider)s: {template!r}") from None


def _blocking(call: Coroutine[Any, Any, _T]) -> _T:
    """scrapy-redis's methods return their answers at once, also while the event loop runs."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, call).result()
