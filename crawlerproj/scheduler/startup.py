"""Getting a crawl under way: joining it, settling its limits, and choosing where its starts come from."""

import asyncio
import logging
from functools import partial
from typing import Any, Protocol, cast

from scrapy.crawler import Crawler

from crawlerproj.downloader.http_handler import network_of
from crawlerproj.errors import InputError
from crawlerproj.extensions.component import worker_of
from crawlerproj.extensions.throttle import Throttle
from crawlerproj.frontier.protocol import Frontier
from crawlerproj.job.arguments import CrawlArguments
from crawlerproj.job.joining import Joined, join
from crawlerproj.options import is_kept, uses_redis
from crawlerproj.output.sink_registry import kafka_params, start_timeout
from crawlerproj.seeds.parsing import Seed
from crawlerproj.spidermiddlewares.start_requests import judge_start
from crawlerproj.urls import host_of
from crawlerproj.worker.seed_loading import SeedLoading, report_bad_row
from crawlerproj.worker.seed_streams import SeedStream, StartList, feed

logger = logging.getLogger(__name__)

#: How long a worker that knows only a crawl's name waits for it, as when a script starts all workers at once.
JOIN_PATIENCE = 10.0
#: How long the first request waits for the names of all starts. Slower answers take effect when they come.
RESOLVE_PATIENCE = 1.0


class CreateFrontier(Protocol):
    def __call__(self, name: str, *, named: bool) -> Frontier: ...


class Startup:
    def __init__(self, crawler: Crawler, throttle: Throttle) -> None:
        self._crawler = crawler
        self._throttle = throttle
        self._worker = worker_of(crawler)
        self._orders: CrawlArguments = crawler.spider.orders  # type: ignore[union-attr]
        self._loading = SeedLoading(self._worker)
        self._source: SeedStream | None = None

    async def join(self, create_frontier: CreateFrontier) -> None:
        orders, worker, settings = self._orders, self._worker, self._crawler.settings
        if not (orders.has_starts or is_kept(settings)):
            needs = "-a crawl=NAME joins a shared crawl, which needs -s REDIS_URL=…" if orders.name else ""
            raise InputError(needs or "nothing to crawl: give -a start=URL or -a seeds=FILE")
        seeds = self._add_loads()
        worker.name = orders.name or orders.offer.spec.default_name(seeds)
        if orders.seeds and orders.has_topic:
            self._source = self._topic_source(orders.seeds)
        frontier = create_frontier(worker.name, named=orders.name is not None)
        is_listening = uses_redis(settings) and not (orders.has_starts or orders.name)
        create = orders.has_starts or is_listening or bool(uses_redis(settings) and orders.offer.given)
        joined = await self._join(frontier, create=create)
        wait_max = joined.shared_settings.chosen.get("HOST_WAIT_MAX", settings.getfloat("HOST_WAIT_MAX"))
        network_of(self._crawler).connector.wait_max = wait_max
        capacity, avoids_traps = settings.getint("CONCURRENT_REQUESTS"), settings.getbool("TRAPS_ENABLED")
        worker.begin(frontier, joined, capacity, avoids_traps=avoids_traps, wait_max=wait_max)
        if is_listening:
            self._source = StartList(cast("Any", frontier), worker)
            logger.warning("No start was given; waiting for URLs in the Redis list of start URLs")
        worker.is_fed = self._source is not None
        orders.adopt(joined.spec.extra)
        if joined.spec.start and not orders.starts:
            # In case the crawl's first worker died before it could load them.
            starts = [Seed(url, host_of(url), url in joined.spec.bare, None) for url in joined.spec.start]
            self._loading.add_starts(starts)
        self._throttle.prepare()
        await self._judge_starts()
        self._throttle.publish()
        is_loading = await self._loading.open()
        worker.was_finished = joined.membership.finished and not (is_loading or worker.is_fed)
        if joined.membership.created and not (is_loading or worker.is_fed):
            logger.warning("Crawl %s has no URLs yet; waiting for `scrapy seed` to load some", worker.name)
        if joined.spec.throttle_by == "address" and network_of(self._crawler).proxies:
            logger.warning("A proxy resolves names itself, so THROTTLE_BY=address goes by domain for what passes it")
        if joined.spec.exif and not settings["IMAGES_STORE"]:
            logger.warning("Positions are recorded without thumbnails, because IMAGES_STORE is not set")

    def start_loading(self) -> None:
        for task in self._loading.tasks():
            self._worker.spawn(task)
        if self._source:
            settings = self._crawler.settings
            max_idle = settings.getfloat("MAX_IDLE_TIME_BEFORE_CLOSE")
            self._worker.spawn(feed(self._worker, self._loading, self._source, max_idle, is_kept=is_kept(settings)))

    def _add_loads(self) -> str:
        """Return what tells this crawl's list or topic from others."""
        orders = self._orders
        if orders.starts:
            self._loading.add_starts(orders.starts)
        if orders.spider_started:
            self._loading.add("start() 0", orders.spider_started.wait)
        if orders.seeds is None or orders.has_topic:
            return orders.seeds or ""
        from crawlerproj.seeds.seed_list import SeedList

        seeds = SeedList(orders.seeds, orders.column, partial(report_bad_row, self._worker, f"{orders.seeds}, line"))
        self._loading.add_list(orders.seeds, seeds)
        return seeds.identity

    async def _join(self, frontier: Frontier, *, create: bool) -> Joined:
        settings = self._crawler.settings
        deadline = asyncio.get_running_loop().time() + JOIN_PATIENCE
        while (joined := await join(frontier, self._orders.offer, settings, create=create)) is None:
            if not uses_redis(settings):
                raise InputError(f"nothing to crawl: {settings['JOBDIR']} holds no crawl, and no start was given")
            if asyncio.get_running_loop().time() > deadline:
                await frontier.leave()
                raise InputError(f"there is no crawl named {self._worker.name!r}; give -a start=URL to begin it")
            await asyncio.sleep(0.2)
        return joined

    def _topic_source(self, url: str) -> SeedStream:
        from crawlerproj.seeds.kafka_topic import KafkaSeeds

        settings, on_bad_row = self._crawler.settings, partial(report_bad_row, self._worker, "Kafka, offset")
        return KafkaSeeds(
            url, self._worker.name, kafka_params(settings), on_bad_row, start_timeout=start_timeout(settings)
        )

    async def _judge_starts(self) -> None:
        connector = network_of(self._crawler).connector
        connector.allow_private = bool(self._worker.joined.shared_settings.chosen.get("ALLOW_PRIVATE_ADDRESSES"))
        urls = {host_of(url): url for url in (*self._worker.spec.start, *(seed.url for seed in self._orders.starts))}
        if judging := [self._worker.spawn(judge_start(self._crawler, self._throttle, url)) for url in urls.values()]:
            await asyncio.wait(judging, timeout=RESOLVE_PATIENCE)
