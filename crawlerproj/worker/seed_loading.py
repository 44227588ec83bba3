"""Loads: the starts and lists that have an end, which the crawl has to wait for."""

import asyncio
import hashlib
import logging
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from crawlerproj.errors import FrontierError
from crawlerproj.seeds.parsing import Seed
from crawlerproj.threads import in_daemon_thread
from crawlerproj.worker.worker import Worker

if TYPE_CHECKING:
    from crawlerproj.seeds.seed_list import SeedList

logger = logging.getLogger(__name__)

#: Seeds in one exchange: few enough that requests in flight are not kept waiting.
STEP = 1000
SHOWN_BAD_ROWS = 20

Fill = Callable[[], Awaitable[object]]


class SeedLoading:
    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._fills: dict[str, Fill] = {}
        self._open: list[str] = []

    def add_starts(self, seeds: list[Seed]) -> None:
        digest = hashlib.sha256(" ".join(sorted({seed.url for seed in seeds})).encode()).hexdigest()
        self.add(f"start {digest[:16]}", partial(self.admit, seeds))

    def add_list(self, source: str, seeds: "SeedList") -> None:
        self.add(load_name(source, seeds.identity), partial(self._read, seeds))

    def add(self, name: str, fill: Fill) -> None:
        self._fills[name] = fill

    async def open(self) -> bool:
        """Open all loads before any closes, so that the crawl never looks finished between two. Tell if any did."""
        self._open = [name for name in self._fills if await self._worker.frontier.open_load(name)]
        return bool(self._open)

    def tasks(self) -> list[Coroutine[Any, Any, None]]:
        return [*map(self._run, self._open), self._watch_abandoned()]

    async def admit(self, seeds: list[Seed]) -> None:
        """Return once the frontier holds the seeds."""
        entry = self._worker.spec.start_entry
        for start in range(0, len(seeds), STEP):
            await self._worker.lease_loop.admit([entry(s.url, s.host, s.bare) for s in seeds[start : start + STEP]])

    async def _run(self, name: str) -> None:
        await self._fills[name]()
        await self._worker.lease_loop.admit([])
        await self._worker.frontier.close_load(name)
        self._worker.lease_loop.wake()

    async def _read(self, seeds: "SeedList") -> None:
        batches = seeds.batches()
        while batch := await in_daemon_thread(lambda: next(batches, None)):
            await self.admit(batch)
        seeds.close()

    async def _watch_abandoned(self) -> None:
        ours = {name.rpartition(" ")[0] for name in self._fills}
        while True:
            await asyncio.sleep(0.2)
            names, self._worker.abandoned_loads = self._worker.abandoned_loads, []
            for name in names:
                if (source := name.rpartition(" ")[0]) not in ours:
                    raise FrontierError(f"the crawl is incomplete: loading {source} broke off; load it again to go on")
                # An earlier state of a list that this worker has loaded whole.
                await self._worker.frontier.close_load(name)


def load_name(source: str, identity: str) -> str:
    """Name the load of a list: the file's name for people, then what tells one content of it from another."""
    return f"{'stdin' if source == '-' else PurePath(source).name} {identity}"


def report_bad_row(worker: Worker, place: str, number: int, reason: str) -> None:
    worker.bad_rows += 1
    level = logging.WARNING if worker.bad_rows <= SHOWN_BAD_ROWS else logging.INFO
    logger.log(level, "%s %d: %s", place, number, reason)
