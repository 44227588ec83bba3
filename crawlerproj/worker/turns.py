"""Waiting for turns: for requests that cannot go through a queue, and for locks."""

import asyncio
from collections import deque
from collections.abc import Callable

from scrapy.exceptions import IgnoreRequest

from crawlerproj.worker.visit import Visit


class TurnQueue:
    """Those in this worker who wait for a turn, by host, slot or lock, in the order in which they came."""

    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake
        self._waiting: dict[str, deque[asyncio.Future[Visit]]] = {}
        #: Whether anything will answer.
        self.is_open = False

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def join(self, name: str) -> asyncio.Future[Visit]:
        if not self.is_open:
            raise IgnoreRequest("the crawl has stopped")
        turn: asyncio.Future[Visit] = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(name, deque()).append(turn)
        self._wake()
        return turn

    def wanted(self) -> dict[str, int]:
        return {name: len(waiting) for name, waiting in self._waiting.items()}

    def hand_out(self, turn: Visit) -> bool:
        """Give a turn to the first who still waits for it, and tell whether anyone did."""
        name = turn.entry.host
        while waiting := self._waiting.get(name):
            first = waiting.popleft()
            if not waiting:
                del self._waiting[name]
            if not first.cancelled():
                first.set_result(turn)
                return True
        return False

    def close(self) -> None:
        self.is_open = False
        while self._waiting:
            for turn in self._waiting.popitem()[1]:
                if not turn.cancelled():
                    turn.set_exception(IgnoreRequest("the crawl has stopped"))
