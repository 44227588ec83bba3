"""The scheduler: it hands the engine what the frontier has leased, and notices when the engine is done with it."""

import asyncio
import logging
from pathlib import Path
from typing import Self

from scrapy import Request, Spider, signals
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.utils.defer import deferred_from_coro
from scrapy.utils.misc import build_from_crawler, load_object
from twisted.internet.defer import Deferred

from crawlerproj.downloader.lease_downloader import LeaseDownloader
from crawlerproj.errors import FatalError, InputError
from crawlerproj.extensions.component import worker_of
from crawlerproj.frontier.protocol import Frontier
from crawlerproj.frontier.sqlite import SqliteFrontier
from crawlerproj.scheduler.dispatcher import Dispatcher
from crawlerproj.scheduler.dupefilter import ENTRY
from crawlerproj.scheduler.startup import Startup

logger = logging.getLogger(__name__)

#: An idle engine looks for work only every five seconds, but at once when it is given a request.
_WAKE_UP = Request("about:wake-up", dont_filter=True)
#: After Ctrl-C, the seconds that downloads under way get to finish.
GRACE = 0.25
WATCH_INTERVAL = 0.1


class FrontierScheduler(BaseScheduler):
    """The scheduler of a crawl in one process, on the embedded frontier."""

    _dispatcher: Dispatcher
    _startup: Startup

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._worker = worker_of(crawler)
        downloader = crawler.engine.downloader
        if not isinstance(downloader, LeaseDownloader):
            raise InputError("setting DOWNLOADER must be LeaseDownloader or a subclass of it")
        self._downloader = downloader
        self.df = build_from_crawler(load_object(crawler.settings["DUPEFILTER_CLASS"]), crawler)
        self._watching: asyncio.Task[None] | None = None
        self._closing: asyncio.Task[None] | None = None
        crawler.signals.connect(self._check_opened, signals.spider_opened)
        crawler.signals.connect(self._start, signals.engine_started)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def create_frontier(self, name: str, *, named: bool) -> Frontier:
        folder = self._crawler.settings["JOBDIR"]
        return SqliteFrontier(Path(folder, "frontier.sqlite") if folder else None)

    def open(self, spider: Spider) -> Deferred[None]:
        return deferred_from_coro(self._open(spider))

    def close(self, reason: str) -> Deferred[None]:
        return deferred_from_coro(self._close())

    def has_pending_requests(self) -> bool:
        return not self._worker.is_finished

    def enqueue_request(self, request: Request) -> bool:
        if request is _WAKE_UP:
            return True
        try:
            request.meta[ENTRY] = entry = self._dispatcher.entry_for(request)
        except FatalError as error:
            self._worker.fail(error)
            return False
        is_repeat = not entry.force and self.df.request_seen(request)
        del request.meta[ENTRY]
        if is_repeat:
            self.df.log(request, self._crawler.spider)
            return False
        self._worker.discovery.offer(entry)
        self._worker.lease_loop.wake()
        return True

    def next_request(self) -> Request | None:
        ready = self._worker.lease_loop.ready
        if ready:
            return self._dispatcher.request_for(ready.popleft())
        self._collect()
        return None

    async def _open(self, spider: Spider) -> None:
        self._dispatcher = Dispatcher(self._crawler, spider)
        try:
            self._startup = Startup(self._crawler, self._downloader.throttle)
            await self._startup.join(self.create_frontier)
        except FatalError as error:
            self._worker.fail(error)

    def _check_opened(self) -> None:
        # Not in `open`: the engine would then close a scraper that it never opened, and log that with a traceback.
        if self._worker.error:
            raise CloseSpider("error")

    def _start(self) -> None:
        self._worker.on_change = self._wake_engine
        self._worker.start()
        self._startup.start_loading()
        self._watching = asyncio.create_task(self._watch())

    async def _close(self) -> None:
        self._worker.on_change = lambda: None
        if self._worker.has_begun:
            self._collect()
            await self._worker.leave()
        if self._watching:
            self._watching.cancel()

    def _wake_engine(self) -> None:
        self._crawler.engine.crawl(_WAKE_UP)

    def _collect(self) -> None:
        """Pass on the visits that the scraper has finished with, their items included. No signal announces that."""
        visits = self._downloader.handed_on
        slot = self._crawler.engine.scraper.slot
        if not visits or slot is None:
            return
        self._downloader.handed_on = [visit for visit in visits if visit.request in slot.active]
        for visit in visits:
            if visit.request not in slot.active:
                visit.request = None
                self._worker.acknowledger.add(visit)

    async def _watch(self) -> None:
        """Act on a failure or on Ctrl-C. The engine gives no sign of the latter, and waits for every download."""
        worker, crawler = self._worker, self._crawler
        while crawler.crawling and not worker.error:
            await asyncio.sleep(WATCH_INTERVAL)
            self._collect()
        if worker.error:
            self._closing = asyncio.create_task(crawler.engine.close_spider_async(reason="error"))
        else:
            worker.interrupt()
            await asyncio.sleep(GRACE)
        self._downloader.abort()
