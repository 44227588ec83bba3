"""A plain spider's robots.txt. Scrapy's own middleware applies it, and its Crawl-delay holds for all workers."""

import asyncio
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.robotstxt import RobotsTxtMiddleware
from scrapy.http.request import NO_CALLBACK
from scrapy.robotstxt import RobotParser
from scrapy.utils.defer import ensure_awaitable
from scrapy.utils.httpobj import urlparse_cached

from crawlerproj.downloader.turn_downloader import BlockedError
from crawlerproj.frontier.messages import Note
from crawlerproj.policy.robots import DAY
from crawlerproj.worker.component import Component


def is_robots_request(request: Request) -> bool:
    is_ours = request.callback is NO_CALLBACK and request.meta.get("dont_obey_robotstxt")
    return bool(is_ours) and urlparse_cached(request).path == "/robots.txt"


def hold_to_rules(middlewares: Iterable[object]) -> None:
    """Of the requests that wait for one robots.txt, Scrapy 2.19 gives its rules to two, and lets the others pass.

    A worker that joins a crawl begins with many at once. Asked a second time, the middleware has the rules.
    """

    async def ask_twice(ask: Callable[[Request], Any], request: Request) -> object:
        return await ensure_awaitable(ask(request)) or await ensure_awaitable(ask(request))

    def forget_if_blocked(middleware: RobotsTxtMiddleware, error: Exception, netloc: str) -> None:
        """A robots.txt that could not be read allows all, which must not outlast the block."""
        type(middleware)._robots_error(middleware, error, netloc)
        if isinstance(error, BlockedError):
            asyncio.get_running_loop().call_soon(middleware._parsers.pop, netloc, None)

    for middleware in middlewares:
        if isinstance(middleware, RobotsTxtMiddleware):
            vars(middleware)["robot_parser"] = partial(ask_twice, middleware.robot_parser)
            vars(middleware)["_robots_error"] = partial(forget_if_blocked, middleware)


class CrawlDelays(Component):
    def __init__(self, crawler: Crawler, queue_of: Callable[[Request], str], release: Callable[[str], None]) -> None:
        super().__init__(crawler)
        self._queue_of = queue_of
        self._release = release
        crawler.signals.connect(self._keep_crawl_delay, signals.robots_parsed)

    async def _keep_crawl_delay(self, robotparser: RobotParser, request: Request) -> None:
        config = self.worker.config
        delay = robotparser.crawl_delay(config.ROBOTSTXT_USER_AGENT or self.crawler.settings["USER_AGENT"] or "*")
        if not (delay and self.worker.has_begun and self.worker.lease_loop.turns.is_open):
            return
        queue, delay = self._queue_of(request), min(delay, config.HOST_WAIT_MAX)
        if delay > config.DOWNLOAD_DELAY:
            message = f"The robots.txt of {queue} asks for {delay:g} s between requests. Each Crawl-delay is kept."
            self.worker.warn_once("Crawl-delay", message)
        self.worker.lease_loop.batch.notes.append(Note(queue, "Crawl-delay", "", DAY, delay))
        await self.worker.lease_loop.admit([])
        # These were given before the delay was known.
        self._release(queue)
