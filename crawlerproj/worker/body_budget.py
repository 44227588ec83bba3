"""A bound on the large bodies that a worker has in memory. The others wait on disk, where they arrived."""

import asyncio
from collections.abc import Callable

from crawlerproj.worker.visit import Visit

#: One body is let in whatever its size.
MAX_BYTES = 16 * 1024 * 1024


class BodyBudget:
    def __init__(self, release_turn: Callable[[Visit], None]) -> None:
        self._release_turn = release_turn
        self._sizes: dict[Visit, int] = {}
        self._freed = asyncio.Event()

    async def take(self, visit: Visit, size: int) -> None:
        self.free(visit)
        while self._sizes and sum(self._sizes.values()) + size > MAX_BYTES:
            # A page that is ahead of this one may need the host, as for a pipeline's images.
            self._release_turn(visit)
            self._freed.clear()
            await self._freed.wait()
        self._sizes[visit] = size

    def free(self, visit: Visit) -> None:
        if self._sizes.pop(visit, None):
            self._freed.set()
