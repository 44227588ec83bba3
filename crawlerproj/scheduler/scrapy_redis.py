"""The scheduler and the dupefilter of a crawl that many processes share through Redis.

They extend scrapy-redis's, and take its settings. What they replace is its queue and its storage of the seen set.
"""

from redis import Redis
from scrapy.crawler import Crawler
from scrapy_redis.dupefilter import RFPDupeFilter
from scrapy_redis.scheduler import Scheduler

from crawlerproj.errors import FrontierError, InputError
from crawlerproj.frontier.protocol import Frontier
from crawlerproj.frontier.redis import RedisFrontier
from crawlerproj.frontier.redis.clients import client_from_settings
from crawlerproj.scheduler.dupefilter import FrontierDupeFilter
from crawlerproj.scheduler.embedded import FrontierScheduler


class RedisScheduler(FrontierScheduler, Scheduler):  # type: ignore[misc]
    def __init__(self, crawler: Crawler) -> None:
        FrontierScheduler.__init__(self, crawler)
        settings = crawler.settings
        Scheduler.__init__(
            self,
            # For code that expects it. It blocks, so the crawl never uses it, and it connects only on use.
            server=getattr(self.df, "server", None),
            persist=settings.getbool("SCHEDULER_PERSIST"),
            flush_on_start=settings.getbool("SCHEDULER_FLUSH_ON_START"),
            dupefilter=self.df,
        )
        self.stats = crawler.stats

    def create_frontier(self, name: str, *, named: bool) -> Frontier:
        return RedisFrontier.from_settings(self._crawler.settings, name, named=named)

    def __len__(self) -> int:
        """Return the number of requests that are leased to this worker and not yet started."""
        return len(self._worker.lease_loop.ready) if self._worker.has_begun else 0

    def flush(self) -> None:
        raise FrontierError("a running crawl cannot be flushed; use `scrapy reset`")


class RedisDupeFilter(FrontierDupeFilter, RFPDupeFilter):  # type: ignore[misc]
    def __init__(self, crawler: Crawler) -> None:
        FrontierDupeFilter.__init__(self, crawler)
        try:
            server = client_from_settings(crawler.settings, Redis)
        except InputError:
            # The frontier reports it. Raised while the engine is being built, it would end in a traceback.
            server = None
        RFPDupeFilter.__init__(self, server, key="", debug=self.debug)

    def clear(self) -> None:
        """Forget what this process has seen. The crawl's seen set goes only with the crawl."""
        if self._worker.has_begun:
            self._worker.discovery.forget()
