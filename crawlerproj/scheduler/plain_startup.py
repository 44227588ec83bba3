"""Joining a plain spider's crawl, and telling which run of it this is."""

import hashlib
import logging
import re
import sys
from typing import TYPE_CHECKING, cast

from scrapy import Spider
from scrapy.crawler import Crawler

from crawlerproj.config import is_set, uses_redis
from crawlerproj.frontier.opening import database_path, frontier_for
from crawlerproj.frontier.protocol import Frontier
from crawlerproj.job.joining import RequestedSpec, chosen_throttle_by, join
from crawlerproj.job.spec import CrawlSpec
from crawlerproj.scheduler.scrapy_internals import spider_arguments
from crawlerproj.worker.component import Component

if TYPE_CHECKING:
    from crawlerproj.frontier.redis.frontier import RedisFrontier

logger = logging.getLogger(__name__)

#: Scrapyd's, and the crawl's name.
_NO_ARGUMENTS = ("_job", "_version", "crawl")
#: In the text of an object, it differs from one process to the next.
_ADDRESS = re.compile(r" at 0x\w+")


def reads_redis_list(spider: Spider) -> bool:
    """Tell whether it is one of scrapy-redis's spiders, without importing those."""
    module = sys.modules.get("scrapy_redis.spiders")
    return module is not None and isinstance(spider, module.RedisMixin)


class PlainStartup(Component):
    """The load `run N` is open until a run has ended, and then others are closed to say how.

    They are `stopped N` if the spider itself stopped it, and `unfinished N` if requests were left.
    """

    def __init__(self, crawler: Crawler, spider: Spider) -> None:
        super().__init__(crawler)
        self._spider = spider

    async def join(self) -> None:
        worker, spider, settings = self.worker, self._spider, self.crawler.settings
        if worker.join_parent:
            await worker.join_parent()
            return
        name = self._chosen_name()
        worker.name = name or spider.name
        # As in scrapy-redis: what was seen stays seen, and each run begins with `start()`.
        persists = uses_redis(settings) and is_set(settings, "SCHEDULER_PERSIST") and worker.config.SCHEDULER_PERSIST
        frontier = self._frontier(named=bool(name or persists))
        throttle_by = chosen_throttle_by(worker.config)
        spec = CrawlSpec(
            spider.name,
            scope="any",
            depth=0,
            exact=False,
            extra={"arguments": worker.arguments_digest},
            throttle_by=throttle_by or "host",  # type: ignore[arg-type]
            is_plain=True,
        )
        requested = RequestedSpec(spec, ["throttle_by"] if throttle_by else [])
        joined = await join(frontier, requested, settings)
        runs_again = persists or reads_redis_list(spider)
        if uses_redis(settings) and not (name or runs_again) and await frontier.is_loaded("stopped 1"):
            await frontier.leave()
            frontier = self._frontier(named=False)
            await cast("RedisFrontier", frontier).delete_if_deserted()
            joined = await join(frontier, requested, settings)
        assert joined is not None
        worker.begin(frontier, joined)
        while await frontier.is_loaded(f"{'run' if runs_again else 'stopped'} {worker.run}"):
            has_left_work = await frontier.is_loaded(f"unfinished {worker.run}")
            worker.run += 1
            worker.cookies_run = worker.cookies_run if has_left_work else worker.run
        worker.start_load = f"start() {worker.run} {worker.arguments_digest}"
        worker.was_finished = joined.membership.finished and await frontier.is_loaded(worker.start_load)
        await frontier.open_load(f"run {worker.run}")
        if not (joined.membership.created or worker.was_finished):
            self._tell_of_joining()
        if joined.membership.created and uses_redis(settings):
            await self._tell_of_old_keys(cast("RedisFrontier", frontier))

    async def end_run(self, *, is_stopped: bool, has_work: bool) -> None:
        if self.worker.join_parent:
            return
        for word in ["unfinished"] * has_work + ["stopped"] * is_stopped + ["run"]:
            await self.worker.frontier.close_load(f"{word} {self.worker.run}")

    async def _tell_of_old_keys(self, frontier: "RedisFrontier") -> None:
        name = self._spider.name
        for key in await frontier.existing([self._chosen_name() or f"{name}:requests", f"{name}:dupefilter"]):
            logger.warning("Redis holds scrapy-redis's %s, which is not read: the crawl begins afresh", key)

    def _chosen_name(self) -> str | None:
        if isinstance(name := vars(self._spider).get("crawl"), str) and name:
            return name
        if not uses_redis(self.crawler.settings):
            return None
        from crawlerproj.scheduler.scrapy_redis import filled_in

        return filled_in(self.worker.config.SCHEDULER_QUEUE_KEY, self._spider, "SCHEDULER_QUEUE_KEY")

    def _frontier(self, *, named: bool) -> Frontier:
        settings = self.crawler.settings
        path = None if uses_redis(settings) else database_path(settings)
        if path and path.with_name("requests.queue").exists() and not path.exists():
            logger.warning("%s holds a queue of Scrapy's own, which is not read: the crawl begins afresh", path.parent)
        return frontier_for(settings, self.worker.name, named=named)

    def _tell_of_joining(self) -> None:
        if self.worker.spec.extra["arguments"] == self.worker.arguments_digest:
            logger.info("Going on with crawl %s", self.worker.name)
        else:
            apart = "-a crawl=NAME" if uses_redis(self.crawler.settings) else "another JOBDIR"
            logger.warning(
                "Crawl %s began with other arguments. This start() adds to it; %s keeps them apart.",
                self.worker.name,
                apart,
            )


def digest_of_arguments(spider: Spider) -> str:
    arguments = {name: value for name, value in spider_arguments(spider.crawler).items() if name not in _NO_ARGUMENTS}
    urls = sorted(map(str, spider.start_urls)) if isinstance(spider.start_urls, list | tuple | set) else []
    text = _ADDRESS.sub("", ascii([sorted(map(ascii, arguments.items())), urls]))
    return hashlib.sha256(text.encode()).hexdigest()[:12]
