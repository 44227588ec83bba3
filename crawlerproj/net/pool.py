"""Kept-alive connections, within the process's limit on open files."""

import asyncio
from collections import OrderedDict
from collections.abc import Hashable
from time import monotonic

from crawlerproj.net.connection import Connection

MAX_IDLE = 832
IDLE_SECONDS = 30
#: A connection that has been idle for less is likely waiting out its host's delay.
YOUNG_SECONDS = 2.5
#: Idle connections never take the process past this many files, however many it may have.
USUAL_OPEN_FILES = 1024
#: Files left for the frontier, feeds, name servers and Python's imports.
SPARE_FILES = 128


class Pool:
    """Counts the sockets in use, and keeps idle ones in what room is left."""

    def __init__(self, open_files: int) -> None:
        sockets = max(open_files - SPARE_FILES, open_files // 2)
        self._room = min(sockets, USUAL_OPEN_FILES - SPARE_FILES)
        self._sockets = asyncio.Semaphore(sockets)
        self._in_use = 0
        self._idle: OrderedDict[Connection, tuple[Hashable, float]] = OrderedDict()
        self._by_route: dict[Hashable, list[Connection]] = {}

    async def enter(self) -> None:
        """Wait for the right to use one socket. `leave` gives it back."""
        await self._sockets.acquire()
        self._in_use += 1

    def leave(self) -> None:
        self._in_use -= 1
        self._sockets.release()

    def take(self, route: Hashable) -> Connection | None:
        """Return the route's most recently used connection. If there is none, make room for a new one."""
        while connections := self._by_route.get(route):
            connection = connections[-1]
            fresh = self._idle[connection][1] > monotonic()
            self._forget(connection)
            if fresh and not connection.closed:
                return connection
            connection.close()
        self._trim()
        return None

    def put(self, route: Hashable, connection: Connection) -> None:
        if not connection.closed:
            connection.reused = True
            connection.on_close = self._forget
            self._idle[connection] = (route, monotonic() + IDLE_SECONDS)
            self._by_route.setdefault(route, []).append(connection)

    def close_idle(self, route: Hashable | None = None) -> None:
        """Close the idle connections of one route, or of all."""
        for connection in list(self._idle if route is None else self._by_route.get(route, ())):
            self._forget(connection)
            connection.close()

    def _trim(self) -> None:
        keep, now = min(MAX_IDLE, self._room - self._in_use), monotonic()
        while self._idle:
            oldest, (_, expires) = next(iter(self._idle.items()))
            if len(self._idle) <= keep and expires > now:
                return
            # Where more hosts take turns than fit, the oldest is the next to be needed, and the newest the last.
            is_young = expires - now > max(0, IDLE_SECONDS - YOUNG_SECONDS)
            evicted = next(reversed(self._idle)) if is_young else oldest
            self._forget(evicted)
            evicted.close()

    def _forget(self, connection: Connection) -> None:
        connection.on_close = None
        route, _ = self._idle.pop(connection)
        connections = self._by_route[route]
        connections.remove(connection)
        if not connections:
            del self._by_route[route]
