"""Streams of starts, which have no end: a Kafka topic and scrapy-redis's list."""

import asyncio
import logging
from time import monotonic
from typing import TYPE_CHECKING, Protocol

import orjson

from crawlerproj.seeds.parsing import Seed, parse_seed
from crawlerproj.worker.seed_loading import SeedLoading
from crawlerproj.worker.worker import Worker

if TYPE_CHECKING:
    from crawlerproj.frontier.redis.frontier import RedisFrontier

logger = logging.getLogger(__name__)


class SeedStream(Protocol):
    @property
    def assigned(self) -> bool:
        """Whether it is ready, so that silence means that there is nothing."""

    async def is_drained(self) -> bool:
        """Make sure, before the worker ends for idleness, that nothing is left to come."""

    async def poll(self) -> list[Seed]:
        """Return what has come, within a fraction of a second."""

    async def commit(self) -> None:
        """Let go of all that was polled."""

    async def close(self) -> None: ...


async def pass_on(worker: Worker, loading: SeedLoading, stream: SeedStream, max_idle: float, *, is_kept: bool) -> None:
    """Pass starts to the frontier until the whole crawl has been idle for `max_idle` seconds, or for ever if 0.

    Unless the frontier `is_kept` beyond this process, the stream has to keep each start until its work is done.
    """
    busy_at = monotonic()
    try:
        while True:
            seeds = await stream.poll()
            await loading.admit(seeds)
            if is_kept:
                await stream.commit()
                if not max_idle:
                    continue
            has_work = bool(seeds) or await _has_work(worker)
            if not (is_kept or has_work):
                await stream.commit()
            if has_work or not stream.assigned:
                busy_at = monotonic()
            elif max_idle and monotonic() - busy_at >= max_idle:
                if await stream.is_drained():
                    break
                busy_at = monotonic()
    finally:
        await stream.close()
    # Until now no load was closed, which kept the crawl from counting as finished.
    if await worker.frontier.open_load("feed"):
        await worker.frontier.close_load("feed")
    worker.has_stream = False
    worker.lease_loop.wake()


async def _has_work(worker: Worker) -> bool:
    if worker.lease_loop.held or worker.lease_loop.batch.entries:
        return True
    status = await worker.frontier.status()
    return bool(status.queued or status.in_flight)


class StartList:
    """The list that scrapy-redis's users push URLs to. An item leaves it only once the frontier holds it."""

    assigned = True

    def __init__(self, frontier: "RedisFrontier", worker: Worker) -> None:
        self._frontier = frontier
        self._worker = worker
        self._polled: list[bytes] = []

    async def is_drained(self) -> bool:
        return not await self._frontier.start_urls.peek(self._worker.spec.spider, 1)

    async def poll(self) -> list[Seed]:
        self._polled = await self._frontier.start_urls.peek(self._worker.spec.spider, 1000)
        if not self._polled:
            await asyncio.sleep(0.1)
        return [seed for item in self._polled if (seed := self._seed_in(item))]

    async def commit(self) -> None:
        if self._polled:
            await self._frontier.start_urls.forget(self._worker.spec.spider, self._polled)

    async def close(self) -> None:
        self._polled = []

    def _seed_in(self, item: bytes) -> Seed | None:
        try:
            return parse_seed(str(orjson.loads(item)["url"]) if item.lstrip().startswith(b"{") else item.decode())
        except (ValueError, KeyError) as error:
            self._worker.bad_rows += 1
            logger.warning(
                "An item of the start list is no URL: %s", "no url key" if type(error) is KeyError else error
            )
            return None
