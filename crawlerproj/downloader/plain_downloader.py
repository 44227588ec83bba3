"""The downloader of a plain spider: Scrapy's own middlewares and handlers, with the frontier's limits between them."""

import asyncio
import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from contextvars import copy_context
from functools import cached_property, partial
from time import monotonic

from scrapy import Request, Spider, signals
from scrapy.core.downloader import Slot
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.utils.httpobj import urlparse_cached
from twisted.internet.defer import Deferred

from crawlerproj.downloader.middleware_chain import MiddlewareChain
from crawlerproj.downloader.plain_requests import DefaultSlot
from crawlerproj.downloader.shared_cookies import with_shared_cookies
from crawlerproj.downloader.shared_responses import download_once
from crawlerproj.downloader.shared_robots import CrawlDelays, hold_to_rules, is_robots_request
from crawlerproj.downloader.turn_downloader import Fetched, TurnDownloader
from crawlerproj.errors import UrlError
from crawlerproj.frontier.messages import LOCK, SLOT
from crawlerproj.net.dns import DnsResolver
from crawlerproj.policy.delays import Adjustment
from crawlerproj.urls import domain_of
from crawlerproj.worker.visit import Visit
from crawlerproj.worker.work import CURRENT, Work, current_work

#: Of the downloads of one `start()`.
MAX_SHARED = 100


class PlainDownloader(TurnDownloader):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        middlewares = self.middleware.middlewares
        hold_to_rules(middlewares)
        self._shares = not self.worker.is_only_process
        self._middlewares = MiddlewareChain(
            with_shared_cookies(self.worker, middlewares) if self._shares else middlewares, crawler.spider
        )
        self._crawl_delays = CrawlDelays(crawler, self.queue_of, self._release_all)
        self._in_middlewares: set[Visit] = set()
        self.has_backlog: Callable[[], bool] = lambda: False
        #: Each with what came of its download, from then until the scheduler finds that the spider is done with it.
        self.handed_on: list[tuple[Work, Fetched | BaseException | None]] = []
        crawler.signals.connect(self._heard_from_server, signals.headers_received)

    def needs_backout(self) -> bool:
        return super().needs_backout() or self.has_backlog()

    def get_slot_key(self, request: Request) -> str:
        chosen = request.meta.get(self.DOWNLOAD_SLOT)
        if chosen is not None and type(chosen) is not DefaultSlot:
            return chosen  # type: ignore[no-any-return]
        host = urlparse_cached(request).hostname or ""
        is_by_domain = host and self.worker.has_begun and self.worker.spec.throttle_by == "domain"
        return DefaultSlot(domain_of(host) if is_by_domain else host)

    def queue_of(self, request: Request) -> str:
        """Return the name under which the frontier keeps the limits of a request's slot."""
        name = str(self.get_slot_key(request)).lower()
        return f"_{name}" if name[:1] in ("", SLOT, LOCK, "*") else name

    def fetch(self, request: Request, spider: Spider | None = None) -> Deferred[Fetched]:
        work = self.worker.dispatched.pop(request, None)
        if not (work or self.gives_turns):
            return super().fetch(request)
        context, visit = copy_context(), work.visit if work else None
        if work:
            context.run(CURRENT.set, work)
        if visit:
            self._in_middlewares.add(visit)
        run = partial(self._middlewares.run, partial(self._transfer, visit))
        name = self._shared_name(request) if self._shares and not work else None
        outcome: Deferred[Fetched] = Deferred()
        task = self._begin(request, download_once(self.worker, name, request, run) if name else run(request), context)
        task.add_done_callback(partial(self._hand_on, request, work, outcome), context=context)
        return outcome

    def _shared_name(self, request: Request) -> str | None:
        """A `start()` that every process runs gets the same answers in each, so that it logs in once."""
        if is_robots_request(request):
            return request.url
        if (work := current_work()) is None or not work.is_for_all or work.downloads >= MAX_SHARED:
            return None
        work.downloads += 1
        return f"{work.key} {work.downloads} {request.method} {request.url.partition('?')[0]}"

    def _unused_leases(self) -> Iterable[Visit]:
        return self._in_middlewares

    def _release_all(self, queue: str) -> None:
        for visit in (*self.worker.lease_loop.ready, *self._in_middlewares):
            if visit.entry.host == queue:
                self.worker.lease_loop.release(visit)

    async def _transfer(self, visit: Visit | None, request: Request) -> Response:
        key, slot = self._get_slot(request)
        request.meta[self.DOWNLOAD_SLOT] = key
        slot.active.add(request)
        try:
            return await self._with_signals(request, self._in_turn(visit, request, slot))
        finally:
            slot.active.discard(request)

    async def _in_turn(self, visit: Visit | None, request: Request, slot: Slot) -> Response:
        names = [self.queue_of(request), *await self._address_slot(request)]
        if visit:
            self._in_middlewares.discard(visit)
            try:
                # A middleware may have moved it to another slot, as those for proxies do.
                if visit.has_turn and names == [visit.entry.host] and self._may_send(visit):
                    return await self._send([visit], request, slot)
            finally:
                self.worker.lease_loop.release(visit)
        async with self._turns(*names) as turns:
            return await self._send(turns, request, slot)

    async def _send(self, turns: list[Visit], request: Request, slot: Slot) -> Response:
        if any(turn.lease.has_delay for turn in turns):
            request.meta["on_send"] = partial(self._report_sent, turns)
        slot.lastseen = monotonic()
        slot.transferring.add(request)
        try:
            response = await self.handlers.download_request_async(request)
            self._signal(signals.response_downloaded, request, response=response)
        finally:
            slot.transferring.discard(request)
            for turn in turns:
                # AutoThrottle and its like set the slot's delay.
                turn.sent, turn.adjustment = True, Adjustment(0.0, slot.delay, 0.0, math.inf)
        if wait := self.throttle.asked_wait(response):
            for turn in turns:
                turn.pause_host(min(wait, self.worker.config.HOST_WAIT_MAX))
                self.throttle.note_wait(turn, response.status, turn.pause)
        return response

    async def _address_slot(self, request: Request) -> list[str]:
        host, meta = urlparse_cached(request).hostname, request.meta
        is_direct = type(meta[self.DOWNLOAD_SLOT]) is DefaultSlot and not meta.get("proxy")
        if self.worker.spec.throttle_by == "address" and host and is_direct:
            # The handler will fail on a name that has no address, in Scrapy's way.
            with suppress(UrlError):
                return [SLOT + min(await self._dns.addresses(host))]
        return []

    @cached_property
    def _dns(self) -> DnsResolver:
        return DnsResolver(self.worker.config.DNS_SERVERS)

    def _heard_from_server(self, request: Request) -> None:
        """For handlers that do not tell when they send."""
        if on_send := request.meta.get("on_send"):
            on_send()

    def _hand_on(
        self, request: Request, work: Work | None, outcome: Deferred[Fetched], task: asyncio.Task[Fetched]
    ) -> None:
        self._end(request, task)
        result = None if task.cancelled() else task.exception() or task.result()
        if work:
            if work.visit:
                self._in_middlewares.discard(work.visit)
                self.worker.lease_loop.release(work.visit)
            if result is None:
                request.errback = None
            work.replacement = result if isinstance(result, Request) else None
            self.handed_on.append((work, result))
        self.worker.lease_loop.wake()
        self._fire(outcome, IgnoreRequest("the crawl has stopped") if result is None else result)
