"""The downloader of `links`. A leased request has waited at the frontier already, so it skips Scrapy's slots.

Any download handler fits: it is given a Request, and gives a Response or raises. Ours also calls `on_send` as it writes
the request. With any other, the host's delay runs from the end of the download, which is never too early.
"""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property, partial

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response
from scrapy.utils.misc import build_from_crawler, load_object
from twisted.internet.defer import Deferred

from crawlerproj.downloader.http_handler import HttpHandler
from crawlerproj.downloader.middleware_chain import MiddlewareChain
from crawlerproj.downloader.other_handlers import download_with
from crawlerproj.downloader.turn_downloader import Fetched, TurnDownloader
from crawlerproj.errors import UrlError
from crawlerproj.urls import host_of, normalize
from crawlerproj.worker.visit import VISIT, Visit, VisitHandled

#: Ours work through the frontier's queues, so a request that has no lease gets these.
_WITHOUT_LEASE = (
    "scrapy.downloadermiddlewares.retry.RetryMiddleware",
    "scrapy.downloadermiddlewares.redirect.RedirectMiddleware",
)


class LeaseDownloader(TurnDownloader):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._middlewares = MiddlewareChain(self.middleware.middlewares, crawler.spider)
        handlers = crawler.settings.getwithbase("DOWNLOAD_HANDLERS")
        self._own_schemes = tuple(
            f"{scheme}:"
            for scheme in ("http", "https")
            if handlers[scheme] and load_object(handlers[scheme]) is HttpHandler
        )
        #: The visits that have left for the spider.
        self.handed_on: list[Visit] = []
        #: Whether a stop has ended a download that had no lease.
        self.has_broken_off = False

    def fetch(self, request: Request, spider: Spider | None = None) -> Deferred[Fetched]:
        is_leased = request in self.worker.downloading
        if not (is_leased or self.gives_turns):
            return super().fetch(request)
        outcome: Deferred[Fetched] = Deferred()
        download = self._middlewares.run(self._transfer, request) if is_leased else self._fetch_unleased(request)
        hand_on = self._hand_on if is_leased else self._hand_on_unleased
        self._begin(request, download).add_done_callback(partial(hand_on, request, outcome))
        return outcome

    def needs_backout(self) -> bool:
        # The lease loop never holds more leases than CONCURRENT_REQUESTS.
        return False

    def note_broken_off(self) -> None:
        """Give back all visits that are with the spider, since which of them the download was for is not known."""
        self.has_broken_off = True
        for visit in self.handed_on:
            visit.give_back()

    def _unused_leases(self) -> Iterable[Visit]:
        return [*(visit for visit in self.worker.downloading.values() if not visit.attempted), *self.handed_on]

    async def _fetch_unleased(self, request: Request) -> Response:
        result: Fetched = request
        while isinstance(result, Request):
            result = await self._unleased_middlewares.run(self._transfer_in_turn, request := result)
        result.request = result.request or request
        return result

    @cached_property
    def _unleased_middlewares(self) -> MiddlewareChain:
        middlewares = list(self.middleware.middlewares)
        for path in _WITHOUT_LEASE:
            with suppress(NotConfigured):
                middlewares.append(build_from_crawler(load_object(path), self.crawler))
        return MiddlewareChain(middlewares, self.crawler.spider)

    async def _transfer(self, request: Request) -> Response:
        visit = self.worker.downloading[request]
        visit.attempted = True
        if not visit.has_turn:
            response = await self._transfer_in_turn(request)
            visit.sent = True
            return response
        if (visit.lease.slot or self.worker.spec.throttle_by != "host") and await self.throttle.join_slot(visit):
            raise VisitHandled
        return await self._with_signals(request, self._send(request, [visit]))

    async def _transfer_in_turn(self, request: Request) -> Response:
        if (url := normalize(request.url)) is None:
            raise UrlError("invalid_url", "it is not a valid http or https URL")
        names = filter(None, (host := host_of(url), await self.throttle.slot_of(host, url)))
        async with self._turns(*names) as turns:
            turns[0].entry = turns[0].entry._replace(url=url)
            return await self._with_signals(request, self._send(request, turns))

    async def _send(self, request: Request, turns: list[Visit]) -> Response:
        request.meta["on_send"] = partial(self._about_to_send, turns)
        if request.url.startswith(self._own_schemes):
            response = await self.handlers.download_request_async(request)
        else:
            self._check_turn(turns[0])
            for turn in turns:
                turn.sent = True
            handler, worker = self.handlers.download_request_async, self.worker
            response = await download_with(handler, request, worker.http, worker.config.DOWNLOAD_MAXSIZE)
        self.throttle.saw_response(turns[0], response, request.meta.get("download_latency", 0.0))
        self._signal(signals.response_downloaded, request, response=response)
        return response

    def _about_to_send(self, turns: list[Visit]) -> None:
        self._check_turn(turns[0])
        self._report_sent(turns)

    def _check_turn(self, visit: Visit) -> None:
        if not visit.lease.is_turn and (pause := self.worker.lease_loop.hold_back(visit)) is not None:
            visit.give_back(pause)
            raise VisitHandled

    def _hand_on(self, request: Request, outcome: Deferred[Fetched], task: asyncio.Task[Fetched]) -> None:
        self._end(request, task)
        request.meta[VISIT] = visit = self.worker.downloading.pop(request)
        self.handed_on.append(visit)
        if task.cancelled():
            visit.give_back()
        result = VisitHandled() if task.cancelled() else task.exception() or task.result()
        if isinstance(result, Response):
            # A handler or a middleware may have put a copy there, whose callback would not find the visit.
            result.request = request
        self._fire(outcome, Replaced(result) if isinstance(result, Request) else result)

    def _hand_on_unleased(self, request: Request, outcome: Deferred[Fetched], task: asyncio.Task[Fetched]) -> None:
        self._end(request, task)
        if task.cancelled():
            self.note_broken_off()
        self._fire(outcome, VisitHandled() if task.cancelled() else task.exception() or task.result())


class Replaced(VisitHandled):
    """A middleware of the user's wants another request made in this one's place."""

    def __init__(self, request: Request) -> None:
        super().__init__()
        self.request = request
