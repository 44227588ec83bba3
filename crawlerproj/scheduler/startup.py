"""Getting a crawl under way: joining it, settling its limits, and choosing where its starts come from."""

import asyncio
import logging
from functools import partial
from typing import Any, Protocol, cast

from scrapy.crawler import Crawler

from crawlerproj.config import is_kept, uses_redis
from crawlerproj.errors import InputError
from crawlerproj.extensions.throttle import Throttle
from crawlerproj.frontier.protocol import Frontier
from crawlerproj.job.joining import Joined, join
from crawlerproj.scheduler.unstored_requests import UnstoredRequests
from crawlerproj.seeds.parsing import Seed
from crawlerproj.spidermiddlewares.start_requests import judge_start
from crawlerproj.text import PROGRAM
from crawlerproj.urls import host_of
from crawlerproj.worker.component import Component
from crawlerproj.worker.seed_loading import SeedLoading, report_bad_row
from crawlerproj.worker.seed_streams import SeedStream, StartList, pass_on

logger = logging.getLogger(__name__)

#: How long a worker that knows only a crawl's name waits for it, as when a script starts all workers at once.
JOIN_PATIENCE = 10.0
#: How long the first request waits for the names of all starts. Slower answers take effect when they come.
RESOLVE_PATIENCE = 1.0


class CreateFrontier(Protocol):
    def __call__(self, name: str, *, named: bool) -> Frontier: ...


class Startup(Component):
    def __init__(self, crawler: Crawler, throttle: Throttle, unstored: UnstoredRequests) -> None:
        super().__init__(crawler)
        self._throttle = throttle
        self._unstored = unstored
        assert self.worker.arguments is not None
        self._arguments = self.worker.arguments
        self._loading = SeedLoading(self.worker)
        self._stream: SeedStream | None = None

    async def join(self, create_frontier: CreateFrontier, name: str | None) -> None:
        arguments, worker, settings = self._arguments, self.worker, self.crawler.settings
        if worker.join_parent:
            # The parent loads the starts.
            await worker.join_parent()
            arguments.adopt(worker.spec.extra)
            await self._settle_limits()
            return
        if not (arguments.has_starts or is_kept(settings)):
            needs = "-a crawl=NAME joins a shared crawl, which needs -s REDIS_URL=…" if arguments.name else ""
            raise InputError(needs or "nothing to crawl: give -a start=URL or -a seeds=FILE")
        seeds = self._add_loads()
        worker.name = name or arguments.requested.spec.default_name(seeds)
        if arguments.seeds and arguments.has_topic:
            self._stream = self._topic_stream(arguments.seeds)
        frontier = create_frontier(worker.name, named=name is not None)
        is_listening = uses_redis(settings) and not (arguments.has_starts or arguments.name)
        create = arguments.has_starts or is_listening or bool(uses_redis(settings) and arguments.requested.given)
        joined = await self._join(frontier, create=create)
        worker.begin(frontier, joined)
        if is_listening:
            self._stream = StartList(cast("Any", frontier), worker)
            logger.warning("No start was given; waiting for URLs in the Redis list of start URLs")
        worker.has_stream = self._stream is not None
        arguments.adopt(joined.spec.extra)
        if joined.spec.start and not arguments.starts:
            # In case the crawl's first worker died before it could load them.
            starts = [Seed(url, host_of(url), url in joined.spec.bare, None) for url in joined.spec.start]
            self._loading.add_starts(starts)
        await self._settle_limits()
        is_loading = await self._loading.open()
        worker.was_finished = joined.membership.finished and not (is_loading or worker.has_stream)
        if joined.membership.created and not (is_loading or worker.has_stream):
            logger.warning("Crawl %s has no URLs yet; waiting for `%s seed` to load some", worker.name, PROGRAM)
        if joined.spec.throttle_by == "address" and self.worker.http.proxies:
            logger.warning("A proxy resolves names itself, so THROTTLE_BY=address goes by domain for what passes it")
        if joined.spec.exif and not settings["IMAGES_STORE"]:
            logger.warning("Positions are recorded without thumbnails, because IMAGES_STORE is not set")

    def start_loading(self) -> None:
        for task in self._loading.tasks():
            self.worker.spawn(task)
        if self._stream:
            settings = self.crawler.settings
            max_idle = self.worker.config.MAX_IDLE_TIME_BEFORE_CLOSE
            self.worker.spawn(pass_on(self.worker, self._loading, self._stream, max_idle, is_kept=is_kept(settings)))

    def _add_loads(self) -> str:
        """Return what tells this crawl's list or topic from others."""
        arguments = self._arguments
        if arguments.starts:
            self._loading.add_starts(arguments.starts)
        if arguments.spider_started:
            self._loading.add("start() 0", partial(self._until_started, arguments.spider_started))
        if arguments.seeds is None or arguments.has_topic:
            return arguments.seeds or ""
        from crawlerproj.seeds.seed_list import SeedList

        seeds = SeedList(
            arguments.seeds, arguments.column, partial(report_bad_row, self.worker, f"{arguments.seeds}, line")
        )
        self._loading.add_list(arguments.seeds, seeds)
        return seeds.identity

    async def _until_started(self, started: asyncio.Event) -> None:
        await started.wait()
        await self._unstored.until_starts_are_done()

    async def _join(self, frontier: Frontier, *, create: bool) -> Joined:
        settings = self.crawler.settings
        deadline = asyncio.get_running_loop().time() + JOIN_PATIENCE
        while (joined := await join(frontier, self._arguments.requested, settings, create=create)) is None:
            if not uses_redis(settings):
                raise InputError(f"nothing to crawl: {settings['JOBDIR']} holds no crawl, and no start was given")
            if asyncio.get_running_loop().time() > deadline:
                await frontier.leave()
                raise InputError(f"there is no crawl named {self.worker.name!r}; give -a start=URL to begin it")
            await asyncio.sleep(0.2)
        return joined

    def _topic_stream(self, url: str) -> SeedStream:
        from crawlerproj.seeds.kafka_topic import KafkaSeeds

        config, on_bad_row = self.worker.config, partial(report_bad_row, self.worker, "Kafka, offset")
        return KafkaSeeds(
            url, self.worker.name, config.KAFKA_PARAMS, on_bad_row, start_timeout=config.SINK_START_TIMEOUT
        )

    async def _settle_limits(self) -> None:
        self._throttle.prepare()
        urls = {host_of(url): url for url in (*self.worker.spec.start, *(seed.url for seed in self._arguments.starts))}
        if judging := [self.worker.spawn(judge_start(self.worker, self._throttle, url)) for url in urls.values()]:
            await asyncio.wait(judging, timeout=RESOLVE_PATIENCE)
        self._throttle.publish()
