"""The two spider middlewares around those of a plain spider."""

import asyncio
import dis
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from itertools import pairwise
from typing import Any

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.http import Response

from crawlerproj.errors import FatalError
from crawlerproj.frontier.messages import CUT, LOCK, Entry
from crawlerproj.worker.component import Component
from crawlerproj.worker.work import CURRENT, Root, Work, current_work, described

#: Starts in one exchange: few enough that requests in flight are not kept waiting.
STEP = 1000


class StartOnceMiddleware(Component):
    """Runs `start()` in one worker. The others wait, and one of them runs it again if that worker dies first."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._finished = asyncio.Event()
        self._root = Root(is_repeat=False, on_done=lambda root: self._finished.set())
        self._items = 0

    async def process_start(self, start: AsyncIterator[Any]) -> AsyncIterator[Any]:
        worker, load = self.worker, self.worker.start_load
        try:
            async with AsyncExitStack() as stack:
                if not (is_for_all := _sets_attributes(self.crawler.spider)):
                    await stack.enter_async_context(worker.lease_loop.turn(LOCK + load))
                is_loaded = await worker.frontier.is_loaded(load)
                if is_loaded and not is_for_all:
                    return
                (is_first,) = await worker.lease_loop.admit([Entry(load, load, CUT)])
                self._root.is_repeat = not (is_first or is_loaded)
                async for output in self._run(start, with_items=not is_loaded):
                    yield output
                self._root.finish_one()
                await self._finished.wait()
                await worker.acknowledger.flush()
                await worker.lease_loop.admit([])
                if not worker.error:
                    await worker.frontier.close_load(load)
        except FatalError as error:
            worker.fail(error)

    async def _run(self, start: AsyncIterator[Any], *, with_items: bool) -> AsyncIterator[Any]:
        worker = self.worker
        # Without the arguments, so that a request that two sets of them give is made once.
        CURRENT.set(work := Work(worker.start_load.rpartition(" ")[0], self._root))
        try:
            async for output in start:
                if isinstance(output, Request):
                    yield output
                elif output is not None and with_items:
                    self._watch_item()
                    yield output
                if len(worker.lease_loop.batch.entries) >= STEP:
                    await worker.lease_loop.admit([])
        except CloseSpider:
            raise
        except Exception as error:
            worker.late_error = FatalError(f"the spider's start() raised {described(error)}")
            raise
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


class AcceptedMiddleware:
    """The last before the spider. A response that never gets here was withheld, as HttpErrorMiddleware does."""

    def process_spider_input(self, response: Response) -> None:
        if work := current_work():
            work.is_accepted = True


def _sets_attributes(spider: Spider | None) -> bool:
    """Tell whether a `start()` assigns to `self`. Callbacks may need that, so every process has to run it."""
    methods = (vars(kind)["start"] for kind in type(spider).__mro__ if "start" in vars(kind))
    return any(
        step.opname == "STORE_ATTR" and "self" in str(before.argval)
        for method in methods
        for before, step in pairwise(dis.get_instructions(method))
    )
