"""The scheduler of a plain spider, which is any that is no LinksSpider, on either frontier."""

import asyncio
import logging
from time import monotonic

from scrapy import Request, Spider, signals
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.utils.defer import deferred_from_coro, ensure_awaitable
from twisted.internet.defer import Deferred

from crawlerproj.config import uses_redis
from crawlerproj.downloader.plain_downloader import PlainDownloader
from crawlerproj.downloader.turn_downloader import BlockedError
from crawlerproj.errors import FatalError
from crawlerproj.frontier.messages import Grant
from crawlerproj.scheduler.plain_outcomes import Outcomes
from crawlerproj.scheduler.plain_queue import RequestQueue
from crawlerproj.scheduler.plain_startup import PlainStartup, reads_redis_list
from crawlerproj.scheduler.scrapy_internals import is_scraper_full, requests_being_scraped, wake_engine
from crawlerproj.worker.component import Component
from crawlerproj.worker.visit import Visit
from crawlerproj.worker.work import Root, Work, described

logger = logging.getLogger(__name__)

WATCH_INTERVAL = 0.1
#: New requests wait this long for the rest of their callback's, so that priorities among them hold.
GATHER_SECONDS = 0.02
#: What CONCURRENT_REQUESTS=0 stands for.
UNLIMITED = 1000
#: A request that was in hand at this many deaths of a worker is taken for their cause.
MAX_LOSSES = 10
#: After Ctrl-C, a frontier that has been silent for so many seconds is not waited for.
PATIENCE = 3.0
_LIMITS = ("closespider_", "memusage_")


class PlainScheduler(Component, BaseScheduler):
    def __init__(self, crawler: Crawler) -> None:
        Component.__init__(self, crawler)
        downloader, spider = crawler.engine.downloader, crawler.spider
        assert isinstance(downloader, PlainDownloader)
        assert spider is not None
        self._downloader, self.spider = downloader, spider
        self._queue = RequestQueue(crawler, spider, downloader.queue_of)
        self._queue.on_queued = lambda: self._count("enqueued")
        self.df = self._queue.keys.df
        self._outcomes = Outcomes(crawler, spider)
        self._startup = PlainStartup(crawler, spider)
        self._capacity = downloader.total_concurrency or UNLIMITED
        self._stats_name = "redis" if uses_redis(crawler.settings) else "sqlite"
        self._gathering: asyncio.TimerHandle | None = None
        self._was_idle = self._was_full = False
        self._queued = 0
        self._granted_at = monotonic()
        downloader.has_backlog = self._has_backlog
        self._unfinished: set[Visit] = set()
        self._tasks: list[asyncio.Task[None]] = []
        crawler.signals.connect(self._check_opened, signals.spider_opened)

    def open(self, spider: Spider) -> Deferred[None]:
        return deferred_from_coro(self._open())

    def close(self, reason: str) -> Deferred[None]:
        return deferred_from_coro(self._close(reason))

    def __len__(self) -> int:
        """Return how many requests wait in the whole crawl, as of a moment ago."""
        return self._queued + len(self._queue.unstored)

    def __bool__(self) -> bool:
        return True

    def has_pending_requests(self) -> bool:
        return not self.worker.is_finished or self._queue.orphans.pending > 1

    def enqueue_request(self, request: Request) -> bool:
        if not self.worker.has_begun or not self._queue.add(request):
            return False
        self._gathering = self._gathering or asyncio.get_running_loop().call_later(GATHER_SECONDS, self._gathered)
        return True

    def next_request(self) -> Request | None:
        lease_loop, work = self.worker.lease_loop, None
        while lease_loop.ready and not work:
            work = self._work_for(lease_loop.ready.popleft())
        if not work and self._queue.unstored and not self.worker.error:
            work = self._queue.pop_unstored()
        if work is None or work.request is None:
            self._collect()
            if self._was_full and self._room() > 0:
                lease_loop.wake()
            return None
        self._count("dequeued")
        self.worker.dispatched[work.request] = work
        return work.request

    async def _open(self) -> None:
        worker = self.worker
        try:
            await self._startup.join()
        except FatalError as error:
            worker.fail(error)
            return
        await ensure_awaitable(self.df.open())
        self._queue.orphans.is_repeat = not worker.joined.membership.created
        self._downloader.throttle.prepare()
        self._downloader.throttle.publish()
        worker.lease_loop.room, worker.on_grant = self._room, self._granted
        # Already, since a pipeline or a signal handler may download something as the spider opens.
        worker.start()
        self._tasks.append(asyncio.create_task(self._watch()))
        worker.spawn(self._count_queued())
        if uses_redis(self.crawler.settings) and reads_redis_list(self.spider):
            from crawlerproj.scheduler.redis_start_list import RedisStartList

            RedisStartList(self.crawler)

    def _check_opened(self) -> None:
        if self.worker.error or self.worker.was_finished:
            raise CloseSpider("error" if self.worker.error else "finished")

    async def _close(self, reason: str) -> None:
        worker = self.worker
        if worker.has_begun:
            self._collect()
            has_work = self.has_pending_requests()
            worker.on_grant = lambda grant: None
            for visit in self._unfinished:
                visit.give_back()
                worker.acknowledger.add(visit)
            self._unfinished.clear()
            if not worker.error and reason != "shutdown":
                await worker.spawn(self._end_run(str(reason), has_work=has_work))
            if not self.crawler.crawling:
                worker.interrupted = True
            await worker.leave()
        for task in self._tasks[:1]:
            task.cancel()
        await ensure_awaitable(self.df.close(reason))

    async def _end_run(self, reason: str, *, has_work: bool) -> None:
        """A run that a limit or a fault has cut short stays open, for the next process to go on with."""
        if self.worker.late_error:
            if uses_redis(self.crawler.settings) and not has_work:
                await self._startup.end_run(is_stopped=True, has_work=False)
        elif not reason.startswith(_LIMITS):
            await self._startup.end_run(is_stopped=has_work or reason != "finished", has_work=has_work)
        elif self._was_idle and not has_work:
            await self._startup.end_run(is_stopped=False, has_work=False)

    def _work_for(self, visit: Visit) -> Work | None:
        entry = visit.entry
        visit.state.failure = None
        if visit.lease.is_blocked:
            self._outcomes.end_unasked(visit, (blocked := BlockedError()).kind, blocked.detail)
            return None
        try:
            if visit.lease.losses >= MAX_LOSSES:
                raise RuntimeError(f"a worker died {visit.lease.losses} times while it had this request in hand")
            work = self._queue.work_for(
                visit, Root(visit.lease.is_repeat or visit.state.is_repeat, self._root_done, visit)
            )
        except Exception as error:
            logger.error("The stored request for %s cannot be made: %s", entry.url, described(error))
            self._outcomes.end_unasked(visit, "failed", described(error))
            return None
        self._unfinished.add(visit)
        return work

    def _root_done(self, root: Root) -> None:
        if (visit := root.visit) in self._unfinished:
            self._unfinished.remove(visit)
            self._outcomes.acknowledge(visit)

    def _room(self) -> int:
        """As in Scrapy, only downloads count, and not the responses that the spider is busy with."""
        engine, worker = self.crawler.engine, self.worker
        taken = len(self._downloader.active) + len(worker.lease_loop.ready) + len(self._queue.unstored)
        is_stopped = not engine.running or engine.paused or worker.is_setting_up or is_scraper_full(self.crawler)
        room = 0 if is_stopped else self._capacity - taken - worker.acknowledger.backlog
        self._was_full = room <= 0
        return room

    def _has_backlog(self) -> bool:
        """A lazy `start()` waits while Scrapy's downloader is full. Here those requests would be in the frontier."""
        worker = self.worker
        is_waiting = worker.is_starting and not (worker.lease_loop.ready or self._queue.unstored)
        return is_waiting and self._queued + len(worker.lease_loop.batch.entries) >= self._capacity

    def _gathered(self) -> None:
        self._gathering = None
        if self.worker.lease_loop.batch.entries:
            self.worker.lease_loop.wake()

    def _granted(self, grant: Grant) -> None:
        self._granted_at = monotonic()
        if grant.rewound:
            self._queue.forget()
        was_idle, self._was_idle = self._was_idle, not self.has_pending_requests()
        # After that `spider_idle` comes every five seconds, as in Scrapy. Spiders count on that.
        if grant.leases or (self._was_idle and not was_idle):
            wake_engine(self.crawler)

    def _count(self, event: str) -> None:
        self._queued = max(0, self._queued + (1 if event == "enqueued" else -1))
        self.crawler.stats.inc_value(f"scheduler/{event}")
        self.crawler.stats.inc_value(f"scheduler/{event}/{self._stats_name}")

    async def _count_queued(self) -> None:
        while True:
            self._queued = (await self.worker.frontier.status()).queued
            if self.worker.is_starting:
                wake_engine(self.crawler)
            await asyncio.sleep(1)

    def _collect(self) -> None:
        """Conclude the requests that the scraper has finished with, their items included."""
        handed_on, active = self._downloader.handed_on, requests_being_scraped(self.crawler)
        if not handed_on or active is None:
            return
        self._downloader.handed_on = [each for each in handed_on if each[0].request in active]
        for work, result in handed_on:
            if work.request not in active:
                self._outcomes.conclude(work, result)

    async def _watch(self) -> None:
        while not self.worker.error:
            await asyncio.sleep(WATCH_INTERVAL)
            self._collect()
            self._downloader.release_stalled()
            self.worker.lease_loop.pauses_turns &= self.crawler.crawling
            if not self.crawler.crawling and monotonic() > self._granted_at + PATIENCE:
                self.worker.interrupt()
                self._downloader.abort()
        self._tasks.append(asyncio.create_task(self.crawler.engine.close_spider_async(reason="error")))
        self._downloader.abort()
