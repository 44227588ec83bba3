"""The life of a worker: joining, running its background tasks, failing, and leaving with nothing lost."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from contextlib import suppress
from functools import cached_property
from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings

from crawlerproj.config import Config, config_of, is_set, uses_redis
from crawlerproj.errors import FatalError, FrontierError
from crawlerproj.frontier.messages import Grant, Status
from crawlerproj.frontier.protocol import Frontier
from crawlerproj.job.joining import Joined
from crawlerproj.job.spec import CrawlSpec
from crawlerproj.net.http_client import HttpClient
from crawlerproj.policy.robots import product_token
from crawlerproj.worker.acknowledging import Acknowledger, Flush
from crawlerproj.worker.crawl_arguments import CrawlArguments
from crawlerproj.worker.discovery import Discovery
from crawlerproj.worker.health_tracker import HealthTracker
from crawlerproj.worker.lease_loop import LeaseLoop
from crawlerproj.worker.summary_notes import SummaryNotes
from crawlerproj.worker.visit import Visit
from crawlerproj.worker.work import Work

logger = logging.getLogger(__name__)

#: After Ctrl-C: the seconds that outputs get to take the last records, and the frontier to take the last batch.
HURRIED_STEP = 0.35


class Worker:
    """All the state of one crawler's crawl. The attributes that are declared here exist only after `begin`."""

    frontier: Frontier
    joined: Joined
    spec: CrawlSpec
    lease_loop: LeaseLoop
    acknowledger: Acknowledger
    discovery: Discovery
    summary_notes: SummaryNotes
    health: HealthTracker

    @classmethod
    def of(cls, crawler: Crawler) -> "Worker":
        """Return the worker that belongs to a crawler, which has one from the first call on."""
        worker: Worker = vars(crawler).get("crawlerproj_worker") or cls(crawler.settings)
        vars(crawler)["crawlerproj_worker"] = worker
        return worker

    def __init__(self, settings: BaseSettings) -> None:
        self.settings = settings
        #: What a LinksSpider asks for. Any other spider is a plain one, and has none.
        self.arguments: CrawlArguments | None = None
        #: The settings that `config` reads. It has defaults for the others.
        self.setting_names: Iterable[str] = Config.model_fields
        #: A user and password for each origin that was given with them. They stay in this process.
        self.credentials: dict[str, tuple[str, str]] = {}
        #: The visit of each request, from the scheduler until the download is over. Other requests have none.
        self.downloading: dict[Request, Visit] = {}
        #: The same for a plain spider, until the download begins.
        self.dispatched: dict[Request, Work] = {}
        self.name = ""
        #: For a plain spider: the load that is closed once all that its `start()` gives is safe.
        self.start_load = ""
        #: A digest of its arguments, and which run of a crawl that keeps its seen set this is.
        self.arguments_digest, self.run = "", 1
        #: The run whose cookies hold: the last that began with nothing queued.
        self.cookies_run = 1
        #: Whether its `start()` waits for callbacks, which then have to run here.
        self.start_waits = False
        #: Whether its `start()` is running here, and has yet to make the changes that callbacks may need.
        self.is_starting = self.is_setting_up = False
        self.has_begun = self.has_left = False
        #: The crawl had ended before this worker came, which has nothing to add to it.
        self.was_finished = False
        #: Each returns once an output has delivered all that it was given.
        self.flushes: list[Flush] = []
        #: Called with each answer of the frontier.
        self.on_grant: Callable[[Grant], None] = lambda grant: None
        #: While this is set, an empty frontier is not the end.
        self.has_stream = False
        #: Loads that lost their loader, and that nothing else can go on without.
        self.abandoned_loads: list[str] = []
        self.error: FatalError | None = None
        #: One that lets the crawl go on, and fails the run at its end.
        self.late_error: FatalError | None = None
        #: Whether one of our commands runs the crawl, and so gives its summary, its error and its exit code.
        self.has_command = False
        #: Whether it is the parent or a child of `--workers`.
        self.is_in_pool = False
        #: In the parent of `--workers`: makes the frontier one that its children can use too.
        self.share: Callable[[Frontier], Frontier] = lambda frontier: frontier
        #: In a child: joins the crawl through the parent, in place of the settings' frontier.
        self.join_parent: Callable[[], Awaitable[None]] | None = None
        #: In a child: how many items wait for the parent's pipelines, which may wait for turns.
        self.items_in_parent = 0
        self.interrupted = False
        self.last_status: Status | None = None
        self.bad_rows = 0
        self.spider_errors = 0
        #: Requests that could not be stored, and those of them that failed with nothing to be kept in their place.
        self.unstored = self.unkept_failures = 0
        self._told: set[str] = set()
        self._frontier_finished = False
        self._tasks: list[asyncio.Task[None]] = []
        self._leasing: asyncio.Task[None] | None = None
        self._acknowledging: asyncio.Task[None] | None = None
        self._hurry = asyncio.Event()

    @cached_property
    def config(self) -> Config:
        """This process's settings, and from `begin` on those that it has taken from the crawl."""
        return config_of(self.settings, self.setting_names)

    @cached_property
    def http(self) -> HttpClient:
        return HttpClient(self.config)

    @cached_property
    def robots_token(self) -> str:
        """The name that robots.txt and a page's own directives know this crawler by."""
        return product_token(self.config.ROBOTSTXT_USER_AGENT or self.config.USER_AGENT or "")

    @property
    def is_shared(self) -> bool:
        """Whether other processes may be working on this crawl."""
        return self.is_in_pool or uses_redis(self.settings)

    @property
    def is_only_process(self) -> bool:
        """Whether no other process, now or later, can need what this one knows."""
        return not (self.is_shared or self.settings["JOBDIR"])

    def is_set(self, name: str) -> bool:
        """Tell whether a user chose a setting, for this worker or for the crawl."""
        return is_set(self.settings, name) or name in self.joined.shared_settings.chosen

    def begin(self, frontier: Frontier, joined: Joined) -> None:
        frontier = self.share(frontier)
        self.frontier, self.joined, self.spec = frontier, joined, joined.spec
        self.config = config = self.config.model_copy(update=joined.shared_settings.chosen)
        self.lease_loop = LeaseLoop(frontier, config.CONCURRENT_REQUESTS, self._granted)
        self.lease_loop.tells_of_pauses = not self.join_parent
        self.acknowledger = Acknowledger(self.lease_loop, self.flushes)
        self.discovery = Discovery(self.spec, self.lease_loop, avoids_traps=config.TRAPS_ENABLED)
        self.summary_notes = SummaryNotes(self.lease_loop)
        is_survey = self.spec.scope == "page"
        self.health = HealthTracker(self.lease_loop, self.summary_notes, config.HOST_WAIT_MAX, is_survey=is_survey)
        self.has_begun = True
        if self.arguments:
            self.http.connector.wait_max = config.HOST_WAIT_MAX
            self.http.connector.allow_private = bool(config.ALLOW_PRIVATE_ADDRESSES)

    def warn_once(self, topic: str, message: str) -> None:
        if topic not in self._told:
            self._told.add(topic)
            logger.warning("%s", message)

    def start(self) -> None:
        self.lease_loop.turns.is_open = True
        self._leasing = asyncio.create_task(self._guarded(self.lease_loop.run()))
        self._acknowledging = asyncio.create_task(self._guarded(self.acknowledger.run()))

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Run something in the background until the worker leaves. If it fails, the crawl stops."""
        self._tasks.append(asyncio.create_task(self._guarded(work)))
        return self._tasks[-1]

    @property
    def is_finished(self) -> bool:
        """Whether the whole crawl has nothing left to do. A plain spider can still add to it when it is idle."""
        return self._frontier_finished and not (
            self.has_stream or self.lease_loop.held or self.lease_loop.batch.entries
        )

    def has_added_work(self) -> None:
        """What the frontier last said no longer holds, also while the batch with that work is on its way."""
        self._frontier_finished = False

    def fail(self, error: FatalError) -> None:
        """Stop the crawl, and acknowledge nothing more."""
        # On scrapyd, the log is all that a user sees of a job.
        if not self.error and (self.settings["LOG_FILE"] or not self.has_command):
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
        self.has_left = True
        if self.late_error:
            self.fail(self.late_error)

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
        is_over = grant.finished if self.arguments else grant.is_empty
        self._frontier_finished = is_over and not self.lease_loop.batch.entries
        self.abandoned_loads = grant.abandoned_loads
        self.on_grant(grant)

    async def _guarded(self, work: Coroutine[Any, Any, None]) -> None:
        try:
            await work
        except FatalError as error:
            self.fail(error)
        except Exception as error:
            logger.exception("A background task failed")
            self.fail(FatalError(f"internal error: {error!r}"))
