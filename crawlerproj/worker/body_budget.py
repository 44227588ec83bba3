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
        self._urgent: set[Visit] = set()
        self._changed = asyncio.Event()

    async def take(self, visit: Visit, size: int) -> None:
        self._free_room(visit)
        while self._sizes and sum(self._sizes.values()) + size > MAX_BYTES and visit not in self._urgent:
            # A page that is ahead of this one may need the host, as for a pipeline's images.
            self._release_turn(visit)
            self._changed.clear()
            await self._changed.wait()
        self._sizes[visit] = size

    def hurry(self, visit: Visit) -> None:
        """Let a visit's body in with no wait, since a page that is in memory needs it."""
        self._urgent.add(visit)
        self._changed.set()

    def free(self, visit: Visit) -> None:
        self._urgent.discard(visit)
        self._free_room(visit)

    def _free_room(self, visit: Visit) -> None:
        if self._sizes.pop(visit, None):
            self._changed.set()
