"""The two spider middlewares around those of a plain spider."""

import asyncio
import logging
from collections import deque
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from contextvars import Context
from time import monotonic
from typing import Any

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.http import Response

from crawlerproj.errors import FatalError
from crawlerproj.frontier.messages import CUT, LOCK, Entry
from crawlerproj.spidermiddlewares.start_effects import changes_spider
from crawlerproj.worker.component import Component
from crawlerproj.worker.work import CURRENT, Root, Work, current_work, described

logger = logging.getLogger(__name__)

#: Starts in one exchange: few enough that requests in flight are not kept waiting.
STEP = 1000
#: How much of `start()` is run for its effect on the spider, while another worker has the lock.
MAX_AHEAD = 100_000
#: In seconds: after how long a silence `start()` is taken to have set the spider up, and to be waiting for a callback.
SET_UP, STALLED = 1.0, 5.0
MAX_SETTING_UP = 30.0


class StartOnceMiddleware(Component):
    """Runs `start()` in one worker. The others wait, and one of them runs it again if that worker dies first."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        assert crawler.spider is not None
        self.worker.is_setting_up = self._is_for_all = changes_spider(crawler.spider)
        self._finished = asyncio.Event()
        self._root = Root(is_repeat=False, on_done=lambda root: self._finished.set())
        self._items = 0
        self._last_output: float | None = None
        #: The latest of its requests that were not queued.
        self._unqueued: deque[Request] = deque(maxlen=100)
        self._watching: asyncio.Task[None] | None = None

    async def process_start(self, start: AsyncIterator[Any]) -> AsyncIterator[Any]:
        worker, load = self.worker, self.worker.start_load
        start = self._watched(start)
        try:
            async with AsyncExitStack() as stack:
                locking = asyncio.create_task(stack.enter_async_context(worker.lease_loop.turn(LOCK + load)))
                stack.callback(locking.cancel)
                ahead = await self._run_ahead(start, locking) if self._is_for_all else []
                await locking
                is_loaded = await worker.frontier.is_loaded(load)
                if is_loaded and not self._is_for_all:
                    return
                (is_first,) = await worker.lease_loop.admit([Entry(load, load, CUT)])
                self._root.is_repeat = not (is_first or is_loaded)
                if is_first:
                    worker.is_setting_up = False
                else:
                    self.crawler.signals.connect(self._dropped, signals.request_dropped)
                async for output in self._run(_chained(ahead, start), with_items=not is_loaded):
                    yield output
                self._root.finish_one()
                await self._finished.wait()
                await worker.acknowledger.flush()
                await worker.lease_loop.admit([])
                if not worker.error:
                    await worker.frontier.close_load(load)
        except FatalError as error:
            worker.fail(error)

    async def _run_ahead(self, start: AsyncIterator[Any], locking: asyncio.Task[Any]) -> list[Any]:
        await asyncio.wait([locking], timeout=SET_UP)
        ahead: list[Any] = []
        while not locking.done() and len(ahead) < MAX_AHEAD and (output := await anext(start, self)) is not self:
            ahead.append(output)
            self._unqueued += [output] if isinstance(output, Request) else []
            await asyncio.sleep(0)
        return ahead

    async def _watched(self, start: AsyncIterator[Any]) -> AsyncIterator[Any]:
        watching = Context().run(self.worker.spawn, self._watch())
        self.worker.is_starting = True
        try:
            async for output in start:
                self._last_output = monotonic()
                yield output
        except CloseSpider:
            raise
        except Exception as error:
            self.worker.late_error = FatalError(f"the spider's start() raised {described(error)}")
            raise
        finally:
            watching.cancel()
            self.worker.is_setting_up = self.worker.is_starting = False
            self.worker.lease_loop.wake()

    async def _watch(self) -> None:
        began = monotonic()
        while True:
            await asyncio.sleep(SET_UP / 4)
            silence = monotonic() - (self._last_output or monotonic())
            if silence > SET_UP or monotonic() > began + MAX_SETTING_UP:
                self.worker.is_setting_up = False
            if silence > STALLED and self._unqueued and await self._is_crawl_still():
                logger.warning("start() seems to wait for a request that an earlier process made; making it again")
                for request in list(self._unqueued):
                    self.crawler.engine.crawl(request.replace(dont_filter=True))
                self._unqueued.clear()

    async def _is_crawl_still(self) -> bool:
        return not (self.worker.lease_loop.held or (await self.worker.frontier.status()).queued)

    def _dropped(self, request: Request) -> None:
        if (work := CURRENT.get()) and work.root is self._root and work.request is None:
            self._unqueued.append(request)

    async def _run(self, start: AsyncIterator[Any], *, with_items: bool) -> AsyncIterator[Any]:
        worker = self.worker
        # Without the arguments, so that a request that two sets of them give is made once.
        CURRENT.set(work := Work(f"start() {worker.run}", self._root))
        try:
            async for output in start:
                if isinstance(output, Request):
                    yield output
                elif output is not None and with_items:
                    self._watch_item()
                    yield output
                if len(worker.lease_loop.batch.entries) >= STEP:
                    await worker.lease_loop.admit([])
        finally:
            work.is_over = True

    def _watch_item(self) -> None:
        if not self._items:
            for signal in (signals.item_scraped, signals.item_dropped, signals.item_error):
                self.crawler.signals.connect(self._item_left, signal)
        self._items += 1
        self._root.pending += 1

    def _item_left(self, response: object, signal: object) -> None:
        if response is None and (work := CURRENT.get()) and work.request is None:
            self.worker.unkept_failures += signal is signals.item_error
            self._root.finish_one()


async def _chained(first: list[Any], rest: AsyncIterator[Any]) -> AsyncIterator[Any]:
    for output in first:
        yield output
    async for output in rest:
        yield output


class AcceptedMiddleware:
    """The last before the spider. A response that never gets here was withheld, as HttpErrorMiddleware does."""

    def process_spider_input(self, response: Response) -> None:
        if work := current_work():
            work.is_accepted = True
