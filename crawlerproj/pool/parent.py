"""The parent of `--workers`: a crawl like any other, which leaves the fetching to children while it has any."""

import asyncio
import logging
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from time import monotonic
from typing import Any, cast

from pydispatch.dispatcher import getAllReceivers, liveReceivers  # type: ignore[import-untyped]
from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings

from crawlerproj.errors import FatalError, InputError
from crawlerproj.frontier.protocol import Frontier
from crawlerproj.pool.channel import CallChannel, pickled
from crawlerproj.pool.items import ItemReceiver
from crawlerproj.pool.launching import ChildProcess
from crawlerproj.pool.pipelines import ChildsItems
from crawlerproj.pool.reports import SETTLED, FinalReport, Welcome
from crawlerproj.pool.shared_frontier import Holder, SharedFrontier
from crawlerproj.text import counted
from crawlerproj.threads import in_daemon_thread
from crawlerproj.worker.component import Component
from crawlerproj.worker.worker import Worker

logger = logging.getLogger(__name__)

#: So many deaths in a row, each within so many seconds and with no URL in hand to blame, fail the crawl.
MAX_EARLY_DEATHS, EARLY_SECONDS = 5, 10.0
#: The seconds that a child gets to stop in, where it has no downloads to wait for.
STOP_PATIENCE = 3.0


class ProcessPool(Component):
    frontier: SharedFrontier
    receiver: ItemReceiver

    def __init__(self, crawler: Crawler, size: int, settings: BaseSettings, arguments: dict[str, Any]) -> None:
        """`settings` are the command's. A child reads the project's for itself, since those may run code."""
        super().__init__(crawler)
        if _is_pipe(str(arguments.get("since"))):
            raise InputError("with --workers, since must be a file and no pipe, because each process reads it")
        self._size = size
        chosen = {name: it for name, it in settings.attributes.items() if it.priority > SETTINGS_PRIORITIES["project"]}
        module = sys.modules[crawler.spidercls.__module__]
        # The file of `runspider` is not on the path.
        folders = [] if module.__package__ else [str(Path(module.__file__ or "").parent)]
        self._job = (chosen, folders, pickled(crawler.spidercls), arguments)
        self._children: set[Child] = set()
        self._supervising: asyncio.Task[None] | None = None
        self._closing: asyncio.Task[None] | None = None
        self.close_reason: str | None = None
        self.warnings: set[str] = set()
        self.worker.is_in_pool, self.worker.share = True, self._share
        crawler.signals.connect(self._check_opened, signals.spider_opened)
        crawler.signals.connect(self._start, signals.engine_started)

    def kill(self) -> None:
        for child in self._children:
            child.process.kill()

    def _share(self, frontier: Frontier) -> Frontier:
        self.frontier = SharedFrontier(frontier, lambda: self.worker.lease_loop.wake())
        return cast("Frontier", self.frontier)

    def _check_opened(self) -> None:
        if not (self.worker.has_begun or self.worker.error):
            self.worker.fail(InputError('--workers needs the add-on: ADDONS = {"crawlerproj.addon.Addon": 0}'))
            raise CloseSpider("error")

    def _start(self) -> None:
        if self.worker.was_finished:
            self.frontier.has_children = False
            return
        self._warn_of_repeats()
        self.receiver = ItemReceiver(self.crawler)
        # No signal comes before the engine closes the downloader and the pipelines, which the children still need.
        engine = self.crawler.engine
        engine.close_spider_async = partial(self._close_spider, engine.close_spider_async)  # type: ignore[method-assign]
        self._supervising = self.worker.spawn(self._supervise())

    def _warn_of_repeats(self) -> None:
        spider = self.crawler.spider
        handlers = [
            handler.__name__
            for signal in (signals.spider_opened, signals.spider_idle, signals.spider_closed)
            for handler in liveReceivers(getAllReceivers(self.crawler, signal))
            if getattr(handler, "__self__", None) is spider
        ]
        for name in handlers + ["closed"] * hasattr(spider, "closed"):
            logger.warning("With --workers, each process runs the spider's %s(), with its own state on self", name)

    async def _supervise(self) -> None:
        self.worker.lease_loop.expects_turns = True
        try:
            await self.frontier.count_workers(self._size)
            await asyncio.gather(*(self._keep_one() for _ in range(self._size)))
            if self.receiver.orphans:
                await asyncio.wait(self.receiver.orphans)
        finally:
            self.worker.lease_loop.expects_turns = False
        if not self.worker.error:
            # For the items of dead children: a sink that closes delivers nothing more.
            await asyncio.wait([self.worker.spawn(self.worker.acknowledger.flush())], timeout=STOP_PATIENCE)
        # The parent finds the crawl finished, or does what its own `spider_idle` adds.
        self.frontier.has_children = self.close_reason is not None
        self.frontier.wake_all()

    async def _keep_one(self) -> None:
        early_deaths = 0
        while not (self.close_reason or self.worker.error):
            began, child = monotonic(), Child(self, ChildProcess("crawlerproj.pool.child:run", *self._job))
            self._children.add(child)
            held = await child.serve()
            self._children.remove(child)
            if child.report:
                self._take_report(child.report)
                return
            if self.close_reason:
                return
            early_deaths = 0 if held or monotonic() - began > EARLY_SECONDS else early_deaths + 1
            if early_deaths == MAX_EARLY_DEATHS:
                self.worker.fail(FatalError(f"workers keep dying as they start; the last {child.process.fate}"))
                return
            logger.warning("A worker %s with %s in hand, and is replaced", child.process.fate, counted(held, "URL"))

    def _take_report(self, report: FinalReport) -> None:
        report.add_to(self.crawler)
        if report.reason != "finished" and not (self.close_reason or self._closing or self.worker.error):
            self._closing = asyncio.create_task(self.crawler.engine.close_spider_async(reason=report.reason))

    async def _close_spider(self, close: Any, *, reason: str = "cancelled") -> None:
        assert self._supervising is not None
        self.close_reason = self.close_reason or reason
        for child in self._children:
            child.close(reason)
        if reason == "error" or (reason == "shutdown" and self.worker.arguments):
            await asyncio.wait([self._supervising], timeout=STOP_PATIENCE)
            self.kill()
        await asyncio.wait([self._supervising])
        if self.crawler.engine.spider:
            await close(reason=self.close_reason)


class Child:
    """The parent's side of one child, which calls the methods from `join` on."""

    _channel: CallChannel

    def __init__(self, pool: ProcessPool, process: ChildProcess) -> None:
        self._pool, self._worker, self.process = pool, pool.worker, process
        self._holder = Holder(self._wake)
        self._has_started = self._is_woken = False
        self.report: FinalReport | None = None
        self._items = ChildsItems(pool.receiver)
        self.process_item, self.deliver = self._items.process_item, self._items.deliver

    async def serve(self) -> int:
        """Return, once it has ended and its leases are back, how many those were."""
        self._channel = await CallChannel.open(self.process.socket, self)
        self._pool.frontier.add(self._holder)
        await in_daemon_thread(self.process.popen.wait)
        self.process.kill()
        self._channel.close()
        await asyncio.sleep(0)  # Its last exchange has to come first.
        self._items.child_has_ended()
        held = sum(not lease.is_turn for lease in self._holder.leases.values())
        await self._pool.frontier.remove(self._holder, has_died=not self.report)
        return held

    def close(self, reason: str) -> None:
        if self._has_started:
            self._channel.notify("close", reason)
        else:
            self.process.kill()

    def _wake(self) -> None:
        if not self._is_woken:
            self._is_woken = True
            self._channel.notify("wake")

    async def join(self) -> Welcome:
        worker, settled = self._worker, {name: getattr(self._worker, name) for name in SETTLED}
        return Welcome(worker.joined, worker.frontier.lease_seconds, settled, self._pool.receiver.takes_json_lines)

    def started(self) -> None:
        self._has_started = True

    async def frontier(self, method: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if method != "exchange":
            return await getattr(self._pool.frontier, method)(*args, **kwargs)
        self._is_woken = False
        (batch,) = args
        if not self._worker.arguments:
            # As in one process, the pipelines' downloads count against a plain spider's CONCURRENT_REQUESTS.
            batch.want = max(0, batch.want - len(self._pool.crawler.engine.downloader.active))
        grant = await self._pool.frontier.exchange_for(self._holder, batch)
        grant.finished &= not self._worker.has_stream
        return grant

    def log(self, fields: dict[str, Any]) -> None:
        if fields["name"] == Worker.__module__:
            # These are meant to be said once.
            if fields["msg"] in self._pool.warnings:
                return
            self._pool.warnings.add(fields["msg"])
        logging.getLogger(fields["name"]).handle(logging.makeLogRecord(fields))

    async def end(self, report: FinalReport) -> None:
        self.report = report


def _is_pipe(name: str) -> bool:
    with suppress(OSError, ValueError):
        return name in ("-", "/dev/stdin") or name.startswith("/dev/fd/") or Path(name).is_fifo()
    return False
