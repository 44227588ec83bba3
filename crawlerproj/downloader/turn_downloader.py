"""The base of our downloaders. A request that has no lease waits here for a turn at its host, among all workers'.

Such are a media pipeline's requests, those of `engine.download_async`, and those that could not be stored.
"""

import asyncio
from collections.abc import AsyncIterator, Coroutine, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from contextvars import Context
from functools import partial
from time import monotonic
from typing import Any

from scrapy import Request, signals
from scrapy.core.downloader import Downloader
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from twisted.internet.defer import Deferred
from twisted.python.failure import Failure

from crawlerproj.errors import InputError, UrlError
from crawlerproj.extensions.throttle import Throttle
from crawlerproj.receivers import has_receivers
from crawlerproj.worker.visit import Visit
from crawlerproj.worker.worker import Worker

#: A lease that has kept its host waiting for this long, with no request, lets it go on.
STALLED_SECONDS = 0.1

Fetched = Response | Request


class BlockedError(UrlError, IgnoreRequest):
    def __init__(self) -> None:
        super().__init__("blocked", "its host is blocked (`host --block`)")


class TurnDownloader(Downloader):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        throttle = crawler.get_extension(Throttle)
        if throttle is None:
            raise InputError("the Throttle extension cannot be disabled; set AUTOTHROTTLE_ENABLED=false instead")
        self.throttle = throttle
        self.worker = Worker.of(crawler)
        self._tasks: set[asyncio.Task[Fetched]] = set()
        if crawler.settings["WARC_STORE"]:
            from crawlerproj.downloader.archiving import Archiver

            # Every download passes here, whatever its handler and whoever asked for it.
            archived = partial(Archiver(crawler).download, self.handlers.download_request_async)
            self.handlers.download_request_async = archived  # type: ignore[method-assign]

    @property
    def gives_turns(self) -> bool:
        """Before the crawl has begun and after it has ended, only Scrapy's own slots are there."""
        return self.worker.has_begun and self.worker.lease_loop.turns.is_open

    def abort(self) -> None:
        """Break off all downloads, and give their leases back."""
        for task in self._tasks:
            task.cancel()

    def release_stalled(self) -> None:
        """What holds up a lease's request may itself be waiting for the lease's host."""
        lease_loop, limit = self.worker.lease_loop, monotonic() - STALLED_SECONDS
        for visit in (*lease_loop.ready, *self._unused_leases()):
            if visit.began < limit:
                lease_loop.release(visit)

    def _unused_leases(self) -> Iterable[Visit]:
        """Give those that the engine has taken, and whose request is not on the network."""
        raise NotImplementedError

    def _begin(
        self, request: Request, download: Coroutine[Any, Any, Fetched], context: Context | None = None
    ) -> asyncio.Task[Fetched]:
        self.active.add(request)
        self._tasks.add(task := asyncio.create_task(download, context=context))
        return task

    def _end(self, request: Request, task: asyncio.Task[Fetched]) -> None:
        self._tasks.discard(task)
        self.active.discard(request)

    @staticmethod
    def _fire(outcome: Deferred[Fetched], result: Fetched | BaseException) -> None:
        if isinstance(result, BaseException):
            outcome.errback(Failure(result))  # type: ignore[no-untyped-call]
        else:
            outcome.callback(result)

    @asynccontextmanager
    async def _turns(self, *names: str) -> AsyncIterator[list[Visit]]:
        """Hold a turn at each of a host and its slot."""
        lease_loop = self.worker.lease_loop
        for visit in self._unused_leases():
            if visit.entry.host in names or visit.lease.slot in names:
                lease_loop.release(visit)
        while True:
            async with AsyncExitStack() as stack:
                turns = [await stack.enter_async_context(lease_loop.turn(name)) for name in names]
                if turns[0].lease.is_blocked:
                    raise BlockedError
                if all(map(self._may_send, turns)):
                    yield turns
                    return

    def _may_send(self, turn: Visit) -> bool:
        pause = self.worker.lease_loop.hold_back(turn)
        turn.pause = max(turn.pause, pause or 0.0)
        return pause is None

    def _report_sent(self, turns: list[Visit]) -> None:
        for turn in turns:
            self.worker.lease_loop.report_sent(turn)

    def _signal(self, signal: object, request: Request, **arguments: Any) -> None:
        if has_receivers(self.crawler, signal):
            self.signals.send_catch_log(signal, request=request, spider=self.crawler.spider, **arguments)

    async def _with_signals(self, request: Request, download: Coroutine[Any, Any, Response]) -> Response:
        self._signal(signals.request_reached_downloader, request)
        try:
            return await download
        finally:
            request.meta.pop("on_send", None)
            self._signal(signals.request_left_downloader, request)
