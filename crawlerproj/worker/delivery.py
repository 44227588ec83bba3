"""Acknowledging a URL only once its record has reached every output."""

import asyncio
from collections.abc import Awaitable, Callable

from crawlerproj.frontier.model import ERRAND, Outcome
from crawlerproj.worker.pump import Pump
from crawlerproj.worker.visit import Visit

Flush = Callable[[], Awaitable[None]]


class Delivery:
    def __init__(self, pump: Pump, flushes: list[Flush]) -> None:
        self._pump = pump
        self._flushes = flushes
        self._waiting: list[Visit] = []
        self._wake = asyncio.Event()
        self._given_up = False

    def add(self, visit: Visit) -> None:
        """Take a visit whose records, if it has any, have been handed to the outputs."""
        if visit.outcome is not Outcome.DONE or visit.entry.level == ERRAND:
            self._pump.settle(visit)
        elif self._given_up:
            self._pump.forget(visit)
        else:
            self._waiting.append(visit)
            self._wake.set()

    async def run(self) -> None:
        while True:
            await self._wake.wait()
            self._wake.clear()
            count = len(self._waiting)
            for flush in self._flushes:
                await flush()
            for visit in self._waiting[:count]:
                self._pump.settle(visit)
            del self._waiting[:count]

    def give_up(self) -> None:
        """Acknowledge nothing more, since its record may not have been written."""
        self._given_up = True
        while self._waiting:
            self._pump.forget(self._waiting.pop())
