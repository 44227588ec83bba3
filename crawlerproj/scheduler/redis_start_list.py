"""Feeding scrapy-redis's spiders from their `redis_key`, so that no entry is lost.

They would take entries off the list before storing their requests. Here an entry leaves it only afterwards.
"""

import asyncio
import logging
import secrets
from hashlib import sha256
from time import time
from typing import Any, cast

from scrapy.crawler import Crawler

from crawlerproj.frontier.messages import CUT, LOCK, Entry
from crawlerproj.frontier.redis.frontier import RedisFrontier
from crawlerproj.worker.component import Component
from crawlerproj.worker.work import CURRENT, Root, Work

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.1


class RedisStartList(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._spider = cast("Any", crawler.spider)
        self._staged: list[bytes] = []
        if self._spider.fetch_data.__module__.startswith(("scrapy_redis.", "redis.")):
            self._spider.fetch_data = self._take_staged
            self.worker.spawn(self._run())

    def _take_staged(self, key: str, count: int) -> list[bytes]:
        staged, self._staged = self._staged, []
        return staged

    async def _run(self) -> None:
        frontier, spider = cast("RedisFrontier", self.worker.frontier), self._spider
        while True:
            has_entries = self.crawler.engine.running and await frontier.start_urls.peek(spider.name, 1)
            if not has_entries or (await frontier.status()).queued > spider.redis_batch_size:
                await asyncio.sleep(POLL_SECONDS)
                continue
            async with self.worker.lease_loop.turn(LOCK + "start list"):
                entries = await frontier.start_urls.peek(spider.name, spider.redis_batch_size)
                spider.spider_idle_start_time = int(time())
                names = [f"start list {sha256(entry).hexdigest()}" for entry in entries]
                are_new = await self.worker.lease_loop.admit([Entry(name, "start list", CUT) for name in names])
                await asyncio.gather(*map(self._schedule, entries, are_new))
                await self.worker.acknowledger.flush()
                await self.worker.lease_loop.admit([])
                await frontier.start_urls.forget(spider.name, entries)

    async def _schedule(self, entry: bytes, is_new: bool) -> None:
        """Return once the requests of an entry that cannot be stored are done."""
        done = asyncio.Event()
        CURRENT.set(work := Work(secrets.token_hex(16), Root(not is_new, lambda root: done.set())))
        self._staged = [entry]
        try:
            self._spider.schedule_next_requests()
        except Exception:
            self.worker.bad_rows += 1
            logger.exception("The spider failed on the entry %.200r of %s", entry, self._spider.redis_key)
        work.is_over = True
        work.root.finish_one()
        await done.wait()
