"""The life of a worker: joining, running its background tasks, failing, and leaving with nothing lost."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

from crawlerproj.errors import FatalError, FrontierError
from crawlerproj.frontier.messages import Grant, Status
from crawlerproj.frontier.protocol import Frontier
from crawlerproj.job.joining import Joined
from crawlerproj.job.spec import CrawlSpec
from crawlerproj.worker.acknowledging import Acknowledger, Flush
from crawlerproj.worker.discovery import Discovery
from crawlerproj.worker.health_tracker import HealthTracker
from crawlerproj.worker.lease_loop import LeaseLoop
from crawlerproj.worker.summary_notes import SummaryNotes

logger = logging.getLogger(__name__)

#: After Ctrl-C: the seconds that outputs get to take the last records, and the frontier to take the last batch.
HURRIED_STEP = 0.35


class Worker:
    """What the components of one crawler share. All but the first few attributes are there only after `begin`."""

    frontier: Frontier
    joined: Joined
    spec: CrawlSpec
    lease_loop: LeaseLoop
    delivery: Acknowledger
    discovery: Discovery
    summary_notes: SummaryNotes
    health: HealthTracker

    def __init__(self) -> None:
        self.name = ""
        self.has_begun = False
        #: The crawl had ended before this worker came, which has nothing to add to it.
        self.was_finished = False
        #: Each returns once an output has delivered all that it was given.
        self.flushes: list[Flush] = []
        #: Called when there is something new to start, or the work has ended.
        self.on_change: Callable[[], None] = lambda: None
        #: While this is set, an empty frontier is not the end.
        self.is_fed = False
        #: Loads that lost their loader, and that nothing else can go on without.
        self.abandoned_loads: list[str] = []
        self.error: FatalError | None = None
        #: Off where a command prints the error instead.
        self.logs_errors = True
        self.interrupted = False
        self.last_status: Status | None = None
        self.bad_rows = 0
        self.spider_errors = 0
        self._frontier_finished = False
        self._tasks: list[asyncio.Task[None]] = []
        self._leasing: asyncio.Task[None] | None = None
        self._acknowledging: asyncio.Task[None] | None = None
        self._hurry = asyncio.Event()

    def begin(self, frontier: Frontier, joined: Joined, capacity: int, *, avoids_traps: bool, wait_max: float) -> None:
        self.frontier, self.joined, self.spec = frontier, joined, joined.spec
        self.lease_loop = LeaseLoop(frontier, capacity, self._granted)
        self.acknowledger = Acknowledger(self.lease_loop, self.flushes)
        self.discovery = Discovery(self.spec, self.lease_loop, avoids_traps=avoids_traps)
        self.summary_notes = SummaryNotes(self.lease_loop)
        self.health = HealthTracker(self.lease_loop, self.summary_notes, wait_max, is_survey=self.spec.scope == "page")
        self.has_begun = True

    def start(self) -> None:
        self._leasing = asyncio.create_task(self._guarded(self.lease_loop.run()))
        self._acknowledging = asyncio.create_task(self._guarded(self.acknowledger.run()))

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Run something in the background until the worker leaves. If it fails, the crawl stops."""
        self._tasks.append(asyncio.create_task(self._guarded(work)))
        return self._tasks[-1]

    @property
    def is_finished(self) -> bool:
        return self._frontier_finished and not (self.is_fed or self.lease_loop.held or self.lease_loop.batch.entries)

    def fail(self, error: FatalError) -> None:
        """Stop the crawl, and acknowledge nothing more."""
        if not self.error and self.logs_errors:
            logger.error("%s", error)
        self.error = self.error or error
        self._hurry.set()
        if self.has_begun:
            self._stop_acknowledging()
            self.lease_loop.drain()

    def interrupt(self) -> None:
        self.interrupted = True
        self._hurry.set()
        if self.has_begun:
            self.lease_loop.drain()

    async def leave(self) -> None:
        """Deliver and acknowledge what is in hand, and give back the rest. Only a hurry cuts this short."""
        for task in self._tasks:
            task.cancel()
        self.lease_loop.drain()
        if self._leasing and not await self._wait_for(self._leasing):
            self._stop_acknowledging()
            await self._wait_for(self._leasing)
            self._leasing.cancel()
        self._stop_acknowledging()
        counting = asyncio.create_task(self._count())
        if not await self._wait_for(counting):
            counting.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._guarded(self.frontier.leave())

    def _stop_acknowledging(self) -> None:
        if self._acknowledging:
            self._acknowledging.cancel()
        self.acknowledger.give_up()

    async def _count(self) -> None:
        with suppress(FrontierError):
            self.last_status = await self.frontier.status()
            await self.summary_notes.gather(self.frontier)

    async def _wait_for(self, task: asyncio.Task[None]) -> bool:
        hurry = asyncio.create_task(self._hurry.wait())
        await asyncio.wait([task, hurry], return_when=asyncio.FIRST_COMPLETED)
        hurry.cancel()
        await asyncio.wait([task], timeout=HURRIED_STEP)
        return task.done()

    def _granted(self, grant: Grant) -> None:
        if grant.rewound:
            self.discovery.forget()
        self._frontier_finished = grant.finished
        self.abandoned_loads = grant.abandoned_loads
        if grant.leases or grant.finished:
            self.on_change()

    async def _guarded(self, work: Coroutine[Any, Any, None]) -> None:
        try:
            await work
        except FatalError as error:
            self.fail(error)
        except Exception as error:
            logger.exception("A background task failed")
            self.fail(FatalError(f"internal error: {error!r}"))
