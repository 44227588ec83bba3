"""The downloader. A leased request has waited at the frontier already, so it skips Scrapy's slots and their delays."""

import asyncio
from functools import partial

from scrapy import Request, Spider, signals
from scrapy.core.downloader import Downloader
from scrapy.crawler import Crawler
from scrapy.http import Response
from twisted.internet.defer import Deferred
from twisted.python.failure import Failure

from crawlerproj.downloader.middleware_chain import chain_of
from crawlerproj.errors import InputError
from crawlerproj.extensions.component import VISIT, VisitHandled, visit_of, worker_of
from crawlerproj.extensions.throttle import Throttle
from crawlerproj.worker.visit import Visit


class LeaseDownloader(Downloader):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        throttle = crawler.get_extension(Throttle)
        if throttle is None:
            raise InputError("the Throttle extension cannot be disabled; set AUTOTHROTTLE_ENABLED=false instead")
        self.throttle = throttle
        self._worker = worker_of(crawler)
        self._chain = chain_of(self.middleware)
        self._tasks: set[asyncio.Task[Response | Request]] = set()
        #: The visits that have left for the spider.
        self.handed_on: list[Visit] = []

    def fetch(self, request: Request, spider: Spider | None = None) -> Deferred[Response | Request]:
        visit = visit_of(request)
        if visit is None:
            request.meta.pop("on_send", None)
            return super().fetch(request)
        self.active.add(request)
        outcome: Deferred[Response | Request] = Deferred()
        task = asyncio.create_task(self._chain(self._transfer, request))
        self._tasks.add(task)
        task.add_done_callback(partial(self._hand_on, request, visit, outcome))
        return outcome

    def needs_backout(self) -> bool:
        # The lease loop never holds more leases than CONCURRENT_REQUESTS.
        return False

    def abort(self) -> None:
        """Break off all downloads, and give their leases back."""
        for task in self._tasks:
            task.cancel()

    async def _transfer(self, request: Request) -> Response:
        meta = request.meta
        visit: Visit = meta[VISIT]
        visit.attempted = True
        if (visit.lease.slot or self._worker.spec.throttle_by != "host") and await self.throttle.join_slot(visit):
            raise VisitHandled
        meta["on_send"] = partial(self._about_to_send, visit)
        response = await self.handlers.download_request_async(request)
        # Another handler than ours says nothing when it sends.
        visit.sent = True
        self.throttle.saw_response(visit, response, meta.get("download_latency", 0.0))
        self.signals.send_catch_log(
            signals.response_downloaded, response=response, request=request, spider=self.crawler.spider
        )
        return response

    def _about_to_send(self, visit: Visit) -> None:
        pause = self._worker.lease_loop.hold_back(visit)
        if pause is not None:
            visit.give_back(pause)
            raise VisitHandled
        self._worker.lease_loop.report_sent(visit)

    def _hand_on(
        self,
        request: Request,
        visit: Visit,
        outcome: Deferred[Response | Request],
        task: asyncio.Task[Response | Request],
    ) -> None:
        self._tasks.discard(task)
        self.active.discard(request)
        self.handed_on.append(visit)
        if task.cancelled():
            visit.give_back()
            outcome.errback(Failure(VisitHandled()))  # type: ignore[no-untyped-call]
        elif error := task.exception():
            outcome.errback(Failure(error))  # type: ignore[no-untyped-call]
        elif isinstance(result := task.result(), Request):
            outcome.errback(Failure(Replaced(result)))  # type: ignore[no-untyped-call]
        else:
            outcome.callback(result)


class Replaced(VisitHandled):
    """A middleware of the user's wants another request made in this one's place."""

    def __init__(self, request: Request) -> None:
        super().__init__()
        self.request = request
