"""Joining a plain spider's crawl, and telling which run of it this is."""

import hashlib
import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING, cast

from scrapy import Spider
from scrapy.crawler import Crawler

from crawlerproj.config import is_set, uses_redis
from crawlerproj.frontier.protocol import Frontier
from crawlerproj.frontier.sqlite import SqliteFrontier
from crawlerproj.job.joining import RequestedSpec, chosen_throttle_by, join
from crawlerproj.job.spec import CrawlSpec
from crawlerproj.worker.component import Component

if TYPE_CHECKING:
    from crawlerproj.frontier.redis import RedisFrontier

logger = logging.getLogger(__name__)

#: Scrapyd's, and the crawl's name.
_NO_ARGUMENTS = ("_job", "_version", "crawl")


def reads_redis_list(spider: Spider) -> bool:
    """Tell whether it is one of scrapy-redis's spiders, without importing those."""
    module = sys.modules.get("scrapy_redis.spiders")
    return module is not None and isinstance(spider, module.RedisMixin)


class PlainStartup(Component):
    #: The load that is open until the spider has closed with nothing left to do.
    run_load: str

    def __init__(self, crawler: Crawler, spider: Spider) -> None:
        super().__init__(crawler)
        self._spider = spider
        self._arguments = _digest_of_arguments(spider)

    async def join(self) -> None:
        worker, spider, settings = self.worker, self._spider, self.crawler.settings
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
            extra={"arguments": self._arguments},
            throttle_by=throttle_by or "host",  # type: ignore[arg-type]
            is_plain=True,
        )
        joined = await join(frontier, RequestedSpec(spec, ["throttle_by"] if throttle_by else []), settings)
        assert joined is not None
        worker.begin(frontier, joined)
        run, runs_again = 1, persists or reads_redis_list(spider)
        while runs_again and await frontier.is_loaded(f"run {run}"):
            run += 1
        self.run_load, worker.start_load = f"run {run}", f"start() {run} {self._arguments}"
        worker.was_finished = joined.membership.finished and await frontier.is_loaded(worker.start_load)
        await frontier.open_load(self.run_load)
        if not (joined.membership.created or worker.was_finished):
            self._tell_of_joining()
        if joined.membership.created and uses_redis(settings):
            await self._tell_of_old_keys(cast("RedisFrontier", frontier))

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
        if uses_redis(self.crawler.settings):
            from crawlerproj.frontier.redis import RedisFrontier

            return RedisFrontier.from_settings(self.crawler.settings, self.worker.name, named=named)
        if not (folder := self.worker.config.JOBDIR):
            return SqliteFrontier(None)
        path = Path(folder, "frontier.sqlite")
        if Path(folder, "requests.queue").exists() and not path.exists():
            logger.warning("%s holds a queue of Scrapy's own, which is not read: the crawl begins afresh", folder)
        return SqliteFrontier(path)

    def _tell_of_joining(self) -> None:
        if self.worker.spec.extra["arguments"] == self._arguments:
            logger.info("Going on with crawl %s", self.worker.name)
        else:
            apart = "-a crawl=NAME" if uses_redis(self.crawler.settings) else "another JOBDIR"
            logger.warning(
                "Crawl %s began with other arguments. This start() adds to it; %s keeps them apart.",
                self.worker.name,
                apart,
            )


def _digest_of_arguments(spider: Spider) -> str:
    """Scrapy keeps no list of a spider's arguments, so this goes by the text and numbers that it holds at first."""
    own = {name: value for name, value in vars(spider).items() if name not in _NO_ARGUMENTS}
    own["start_urls"] = sorted(map(str, urls)) if isinstance(urls := spider.start_urls, list | tuple | set) else []
    plain = sorted((name, value) for name, value in own.items() if _is_simple(value))
    return hashlib.sha256(ascii(plain).encode()).hexdigest()[:12]


def _is_simple(value: object) -> bool:
    if isinstance(value, list | tuple):
        return bool(value) and all(map(_is_simple, value))
    return isinstance(value, str | int)
