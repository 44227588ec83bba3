"""Acknowledging a URL only once its record has reached every output."""

import asyncio
from collections.abc import Awaitable, Callable

from crawlerproj.frontier.messages import PREREQUISITE
from crawlerproj.worker.lease_loop import LeaseLoop
from crawlerproj.worker.visit import Visit

Flush = Callable[[], Awaitable[None]]


class Acknowledger:
    def __init__(self, lease_loop: LeaseLoop, flushes: list[Flush]) -> None:
        self._lease_loop = lease_loop
        self._flushes = flushes
        self._waiting: list[Visit] = []
        self._wake = asyncio.Event()
        self._flushing = asyncio.Lock()
        self._given_up = False

    def add(self, visit: Visit) -> None:
        """Take a visit whose records, if it has any, have been handed to the outputs."""
        if not visit.is_ending or visit.entry.level == PREREQUISITE:
            self._lease_loop.settle(visit)
        elif self._given_up:
            self._lease_loop.forget(visit)
        else:
            self._waiting.append(visit)
            self._wake.set()

    async def run(self) -> None:
        while True:
            await self._wake.wait()
            self._wake.clear()
            count = len(self._waiting)
            await self.flush()
            for visit in self._waiting[:count]:
                self._lease_loop.settle(visit)
            del self._waiting[:count]

    @property
    def backlog(self) -> int:
        return len(self._waiting)

    async def flush(self) -> None:
        async with self._flushing:
            for flush in self._flushes:
                await flush()

    def give_up(self) -> None:
        """Acknowledge nothing more, since its record may not have been written."""
        self._given_up = True
        while self._waiting:
            self._lease_loop.forget(self._waiting.pop())
