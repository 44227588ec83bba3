"""The two spider middlewares around those of a plain spider."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack
from typing import Any

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.http import Response

from crawlerproj.errors import FatalError
from crawlerproj.frontier.messages import CUT, LOCK, Entry
from crawlerproj.spidermiddlewares.start_effects import changes_spider, waits_for_callbacks
from crawlerproj.worker.component import Component
from crawlerproj.worker.work import CURRENT, Root, Work, current_work, described

#: Starts in one exchange: few enough that requests in flight are not kept waiting.
STEP = 1000
#: How much of `start()` is run for its effect on the spider alone.
MAX_AHEAD = 100_000
#: `start()` is taken to have set the spider up so many seconds after its first output, or after it began.
SET_UP, MAX_SETTING_UP = 1.0, 30.0


class StartOnceMiddleware(Component):
    """Takes the output of `start()` in one worker. The others wait, and one of them does it again if that one dies."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        assert crawler.spider is not None
        self.worker.start_waits = waits_for_callbacks(crawler.spider)
        self.worker.is_setting_up = self._is_for_all = changes_spider(crawler.spider) and not self.worker.start_waits
        self._finished = asyncio.Event()
        self._root = Root(is_repeat=False, on_done=lambda root: self._finished.set())
        self._items = 0

    async def process_start(self, start: AsyncIterator[Any]) -> AsyncIterator[Any]:
        worker, load = self.worker, self.worker.start_load
        start = self._watched(start, work := Work(load, self._root, is_for_all=self._is_for_all))
        try:
            async with AsyncExitStack() as stack:
                locking = asyncio.create_task(stack.enter_async_context(worker.lease_loop.turn(LOCK + load)))
                stack.callback(locking.cancel)
                await asyncio.wait([locking], timeout=SET_UP)
                ahead = await self._run_ahead(start, until=locking.done)
                await locking
                if await worker.frontier.is_loaded(load):
                    await stack.aclose()
                    await self._run_ahead(start, until=lambda: False)
                    return
                (is_first,) = await worker.lease_loop.admit([Entry(load, load, CUT)])
                self._root.is_repeat = not is_first
                worker.is_setting_up &= not is_first
                async for output in _chained(ahead, start):
                    if not (output is None or isinstance(output, Request)):
                        self._watch_item()
                    yield output
                    if len(worker.lease_loop.batch.entries) >= STEP:
                        await worker.lease_loop.admit([])
                work.is_over = True
                self._root.finish_one()
                await self._finished.wait()
                await worker.acknowledger.flush()
                await worker.lease_loop.admit([])
                if not worker.error:
                    await worker.frontier.close_load(load)
        except FatalError as error:
            worker.fail(error)
        finally:
            self._end_set_up()
            work.is_over, worker.is_starting = True, False

    async def _run_ahead(self, start: AsyncIterator[Any], until: Callable[[], bool]) -> list[Any]:
        ahead: list[Any] = []
        while self._is_for_all and not until() and len(ahead) < MAX_AHEAD:
            if (output := await anext(start, self)) is self:
                break
            ahead.append(output)
            await asyncio.sleep(0)
        return ahead

    async def _watched(self, start: AsyncIterator[Any], work: Work) -> AsyncIterator[Any]:
        loop, has_output = asyncio.get_running_loop(), False
        loop.call_later(MAX_SETTING_UP, self._end_set_up)
        CURRENT.set(work)
        self.worker.is_starting = True
        try:
            async for output in start:
                if not has_output:
                    has_output = True
                    loop.call_later(SET_UP, self._end_set_up)
                yield output
        except CloseSpider:
            raise
        except Exception as error:
            self.worker.late_error = FatalError(f"the spider's start() raised {described(error)}")
            raise
        finally:
            self.worker.is_starting = False
            self._end_set_up()

    def _end_set_up(self) -> None:
        self.worker.is_setting_up = False
        self.worker.lease_loop.wake()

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
