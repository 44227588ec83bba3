"""The scheduler: it hands the engine what the frontier has leased, and notices when the engine is done with it."""

import asyncio
import logging
from collections import Counter

from scrapy import Request, Spider, signals
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.utils.defer import deferred_from_coro
from scrapy.utils.misc import build_from_crawler, load_object
from twisted.internet.defer import Deferred

from crawlerproj.config import is_kept
from crawlerproj.downloader.lease_downloader import LeaseDownloader
from crawlerproj.downloader.stored_requests import UnstorableError
from crawlerproj.errors import FatalError, InputError
from crawlerproj.frontier.messages import Grant
from crawlerproj.frontier.opening import frontier_for
from crawlerproj.frontier.protocol import Frontier
from crawlerproj.scheduler.dispatcher import Dispatcher
from crawlerproj.scheduler.dupefilter import ENTRY
from crawlerproj.scheduler.own_requests import entry_for
from crawlerproj.scheduler.scrapy_internals import requests_being_scraped, wake_engine
from crawlerproj.scheduler.startup import Startup
from crawlerproj.scheduler.unstored_requests import UnstoredRequests
from crawlerproj.worker.component import Component
from crawlerproj.worker.failures import keep_if_retriable

logger = logging.getLogger(__name__)

#: After Ctrl-C, the seconds that downloads under way get to finish.
GRACE = 0.25
WATCH_INTERVAL = 0.1


class FrontierScheduler(Component, BaseScheduler):
    """The scheduler of a crawl in one process, on the embedded frontier."""

    #: Ends the names of its counts in Scrapy's stats.
    stats_name = "sqlite"
    spider: Spider
    _dispatcher: Dispatcher
    _startup: Startup

    def __init__(self, crawler: Crawler) -> None:
        Component.__init__(self, crawler)
        downloader = crawler.engine.downloader
        if not isinstance(downloader, LeaseDownloader):
            raise InputError("setting DOWNLOADER must be LeaseDownloader or a subclass of it")
        self._downloader = downloader
        self.df = build_from_crawler(load_object(crawler.settings["DUPEFILTER_CLASS"]), crawler)
        self._unstored = UnstoredRequests(crawler)
        self._is_kept = is_kept(crawler.settings)
        self._starts: Counter[str] = Counter()
        self._watching: asyncio.Task[None] | None = None
        self._closing: asyncio.Task[None] | None = None
        crawler.signals.connect(self._check_opened, signals.spider_opened)
        crawler.signals.connect(self._start, signals.engine_started)

    def crawl_name(self) -> str | None:
        """Return the name that the user gave the crawl."""
        return self.worker.arguments.name if self.worker.arguments else None

    def create_frontier(self, name: str, *, named: bool) -> Frontier:
        return frontier_for(self.crawler.settings, name, named=named)

    def open(self, spider: Spider) -> Deferred[None]:
        return deferred_from_coro(self._open(spider))

    def close(self, reason: str) -> Deferred[None]:
        return deferred_from_coro(self.leave())

    def has_pending_requests(self) -> bool:
        return not self.worker.is_finished or bool(self._unstored.open)

    def enqueue_request(self, request: Request) -> bool:
        started = self.worker.arguments and self.worker.arguments.spider_started
        starts = self._starts if started and not started.is_set() else None
        try:
            request.meta[ENTRY] = entry = entry_for(self.worker, self.spider, request, starts)
        except UnstorableError as error:
            return self._unstored.add(request, str(error))
        except FatalError as error:
            self.worker.fail(error)
            return False
        is_repeat = not entry.force and self.df.request_seen(request)
        del request.meta[ENTRY]
        if is_repeat:
            self.df.log(request, self.crawler.spider)
            return False
        self.worker.discovery.offer(entry, is_filtered=True)
        self.worker.has_added_work()
        self.worker.lease_loop.wake()
        if "download_slot" in request.meta:
            self.worker.warn_once(
                "download_slot", "download_slot has no effect in a subclass of links; see THROTTLE_BY"
            )
        return True

    def next_request(self) -> Request | None:
        ready = self.worker.lease_loop.ready
        if ready:
            self._count("dequeued", 1)
            return self._dispatcher.request_for(ready.popleft())
        self._collect()
        visit = None if self.worker.error else self._unstored.take()
        return self._dispatcher.request_for(visit) if visit else None

    async def _open(self, spider: Spider) -> None:
        self.spider = spider
        self._dispatcher = Dispatcher(self.crawler, spider)
        try:
            self._startup = Startup(self.crawler, self._downloader.throttle, self._unstored)
            await self._startup.join(self.create_frontier, self.crawl_name())
            self.df.open()
        except FatalError as error:
            self.worker.fail(error)

    def _check_opened(self) -> None:
        # Not in `open`: the engine would then close a scraper that it never opened, and log that with a traceback.
        if self.worker.error:
            raise CloseSpider("error")

    def _start(self) -> None:
        self.worker.on_grant = self._granted
        self.worker.start()
        self._startup.start_loading()
        self._watching = asyncio.create_task(self._watch())

    async def leave(self) -> None:
        self.worker.on_grant = lambda grant: None
        if self.worker.has_begun:
            self._collect()
            for visit in self._downloader.handed_on:
                if visit in self._unstored.open:
                    visit.give_back()
                    self.worker.acknowledger.add(visit)
            await self.worker.leave()
        if self._watching:
            self._watching.cancel()

    def _granted(self, grant: Grant) -> None:
        if grant.admitted:
            self._count("enqueued", sum(grant.admitted))
        if grant.leases or not self.has_pending_requests():
            wake_engine(self.crawler)

    def _count(self, event: str, count: int) -> None:
        stats = self.crawler.stats
        stats.inc_value(f"scheduler/{event}", count)
        stats.inc_value(f"scheduler/{event}/{self.stats_name}", count)

    def _collect(self) -> None:
        """Pass on the visits that the scraper has finished with, their items included."""
        visits = self._downloader.handed_on
        active = requests_being_scraped(self.crawler)
        if active is None:
            return
        if held := self._unstored.open:
            self._unstored.collect(active, self._downloader.active)
        self._downloader.handed_on = []
        for visit in visits:
            if visit.request in active or visit in held:
                self._downloader.handed_on.append(visit)
            else:
                visit.request = None
                if visit.state.failure and self._is_kept and not visit.unstored:
                    keep_if_retriable(visit)
                self.worker.acknowledger.add(visit)

    async def _watch(self) -> None:
        """Act on a failure or on Ctrl-C. The engine gives no sign of the latter, and waits for every download."""
        worker, crawler = self.worker, self.crawler
        while crawler.crawling and not worker.error:
            await asyncio.sleep(WATCH_INTERVAL)
            self._collect()
            if worker.lease_loop.turns or worker.items_in_parent:
                self._downloader.release_stalled()
        if worker.error:
            self._closing = asyncio.create_task(crawler.engine.close_spider_async(reason="error"))
        else:
            worker.interrupt()
            await asyncio.sleep(GRACE)
        self._downloader.abort()
