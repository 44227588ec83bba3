"""The downloader. A leased request has waited at the frontier already, so it skips Scrapy's slots and their delays.

Any download handler fits: it is given a Request, and gives a Response or raises. Ours also calls `on_send` as it writes
the request. With any other, the host's delay runs from the end of the download, which is never too early.
"""

import asyncio
from functools import partial

from scrapy import Request, Spider, signals
from scrapy.core.downloader import Downloader
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.misc import load_object
from twisted.internet.defer import Deferred
from twisted.python.failure import Failure

from crawlerproj.downloader.http_handler import HttpHandler
from crawlerproj.downloader.middleware_chain import MiddlewareChain
from crawlerproj.downloader.other_handlers import download_with
from crawlerproj.errors import InputError
from crawlerproj.extensions.throttle import Throttle
from crawlerproj.worker.visit import VISIT, Visit, VisitHandled
from crawlerproj.worker.worker import Worker


class LeaseDownloader(Downloader):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        throttle = crawler.get_extension(Throttle)
        if throttle is None:
            raise InputError("the Throttle extension cannot be disabled; set AUTOTHROTTLE_ENABLED=false instead")
        self.throttle = throttle
        self.worker = Worker.of(crawler)
        self._middlewares = MiddlewareChain(self.middleware.middlewares, crawler.spider)
        handlers = crawler.settings.getwithbase("DOWNLOAD_HANDLERS")
        self._own_schemes = tuple(
            f"{scheme}:"
            for scheme in ("http", "https")
            if handlers[scheme] and load_object(handlers[scheme]) is HttpHandler
        )
        self._tasks: set[asyncio.Task[Response | Request]] = set()
        #: The visits that have left for the spider.
        self.handed_on: list[Visit] = []

    def fetch(self, request: Request, spider: Spider | None = None) -> Deferred[Response | Request]:
        visit = self.worker.downloading.get(request)
        if visit is None:
            return super().fetch(request)
        self.active.add(request)
        outcome: Deferred[Response | Request] = Deferred()
        task = asyncio.create_task(self._middlewares.run(self._transfer, request))
        self._tasks.add(task)
        task.add_done_callback(partial(self._hand_on, request, outcome))
        return outcome

    def needs_backout(self) -> bool:
        # The lease loop never holds more leases than CONCURRENT_REQUESTS.
        return False

    def abort(self) -> None:
        """Break off all downloads, and give their leases back."""
        for task in self._tasks:
            task.cancel()

    async def _transfer(self, request: Request) -> Response:
        visit = self.worker.downloading[request]
        visit.attempted = True
        if (visit.lease.slot or self.worker.spec.throttle_by != "host") and await self.throttle.join_slot(visit):
            raise VisitHandled
        request.meta["on_send"] = partial(self._about_to_send, visit)
        try:
            if request.url.startswith(self._own_schemes):
                response = await self.handlers.download_request_async(request)
            else:
                response = await self._download_with_other_handler(request, visit)
        finally:
            request.meta.pop("on_send", None)
        self.throttle.saw_response(visit, response, request.meta.get("download_latency", 0.0))
        self.signals.send_catch_log(
            signals.response_downloaded, response=response, request=request, spider=self.crawler.spider
        )
        return response

    async def _download_with_other_handler(self, request: Request, visit: Visit) -> Response:
        self._check_turn(visit)
        visit.sent = True
        handler, worker = self.handlers.download_request_async, self.worker
        return await download_with(handler, request, worker.http, worker.config.DOWNLOAD_MAXSIZE)

    def _about_to_send(self, visit: Visit) -> None:
        self._check_turn(visit)
        self.worker.lease_loop.report_sent(visit)

    def _check_turn(self, visit: Visit) -> None:
        if (pause := self.worker.lease_loop.hold_back(visit)) is not None:
            visit.give_back(pause)
            raise VisitHandled

    def _hand_on(
        self, request: Request, outcome: Deferred[Response | Request], task: asyncio.Task[Response | Request]
    ) -> None:
        self._tasks.discard(task)
        self.active.discard(request)
        request.meta[VISIT] = visit = self.worker.downloading.pop(request)
        self.handed_on.append(visit)
        if task.cancelled():
            visit.give_back()
            outcome.errback(Failure(VisitHandled()))  # type: ignore[no-untyped-call]
        elif error := task.exception():
            outcome.errback(Failure(error))  # type: ignore[no-untyped-call]
        elif isinstance(result := task.result(), Request):
            outcome.errback(Failure(Replaced(result)))  # type: ignore[no-untyped-call]
        else:
            # A handler or a middleware may have put a copy there, whose callback would not find the visit.
            result.request = request
            outcome.callback(result)


class Replaced(VisitHandled):
    """A middleware of the user's wants another request made in this one's place."""

    def __init__(self, request: Request) -> None:
        super().__init__()
        self.request = request
