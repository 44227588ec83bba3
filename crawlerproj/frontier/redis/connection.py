"""Calls to one Redis or to a cluster, which wait out its absences.

redis-py's connections are used without its clients, whose own retries could repeat a call unseen, and which need to
be told whether they face a cluster.
"""

import asyncio
import logging
import math
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Self

import redis.asyncio
from redis import exceptions
from redis.asyncio.connection import AbstractConnection
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from scrapy.settings import BaseSettings

from crawlerproj.errors import FrontierError
from crawlerproj.frontier.redis.clients import client_from_settings
from crawlerproj.frontier.redis.layout import SLOTS, slot_of
from crawlerproj.frontier.redis.scripts import Script

logger = logging.getLogger(__name__)

#: A cluster's node, or None for the server that the settings name.
Node = tuple[str, int] | None
Word = str | bytes | int | float

RETRY_SECONDS_MAX = 0.5
REDIRECTS_MAX = 5
#: A node says that its cluster is down for 2 s after it starts, so even the impatient wait this long.
SETTLING_SECONDS = 5
#: A Redis that is frozen or cut off refuses nothing. It counts as away after this long, and each new try waits longer.
SILENCE_SECONDS = 5
_PASSING = (
    *(OSError, exceptions.ConnectionError, exceptions.TimeoutError),
    *(exceptions.ClusterDownError, exceptions.TryAgainError, exceptions.ReadOnlyError, exceptions.AskError),
)


class StateLostError(FrontierError):
    """Keys that a crawl needs are not there."""


class Connection:
    def __init__(self, pool: redis.asyncio.ConnectionPool) -> None:
        self._connection_class = pool.connection_class
        self._timeout: float = pool.connection_kwargs.get("socket_timeout") or math.inf
        self._options: dict[str, Any] = {
            **pool.connection_kwargs,
            "decode_responses": False,
            "encoding": "utf-8",
            "protocol": 2,
            "retry": Retry(NoBackoff(), 0),
            "socket_timeout": None,
        }
        host, port = self._options.get("host", "localhost"), self._options.get("port", 6379)
        #: For messages: it holds no password.
        self.address: str = self._options.get("path") or f"{host}:{port}"
        #: Whether to wait for a Redis that is away. One that is loading its data is always waited for.
        self.patient = False
        #: The node of each slot.
        self.owners: list[Node] = [None] * SLOTS
        self._clustered = False
        self._idle: defaultdict[Node, list[AbstractConnection]] = defaultdict(list)
        #: The nodes whose latest call ended without a reply.
        self._silent: set[Node] = set()
        self._opened = False
        self._waiting = 0

    @classmethod
    def from_settings(cls, settings: BaseSettings) -> Self:
        """Read the settings as scrapy-redis does, without connecting."""
        return cls(client_from_settings(settings, redis.asyncio.Redis).connection_pool)

    @property
    def nodes(self) -> list[Node]:
        return list(dict.fromkeys(self.owners))

    @property
    def is_answering(self) -> bool:
        return self._silent.isdisjoint(self.owners)

    async def open(self) -> None:
        """Find out what is there, unless that is known."""
        if self._opened:
            return
        info = await self._info(None, "server", "cluster")
        if int(info["redis_version"].partition(".")[0]) < 7:
            raise FrontierError(f"Redis at {self.address} is version {info['redis_version']}; 7 or later is needed")
        self._clustered = info.get("cluster_enabled") == "1"
        if self._clustered:
            self._learn(await self.ask(None, "CLUSTER", "SLOTS"))
        self._opened = True

    async def refuse_eviction(self) -> None:
        # The volatile policies evict only keys that expire, and a crawl has none.
        for node in self.nodes:
            policy = (await self._info(node, "memory")).get("maxmemory_policy", "")
            if policy.startswith("allkeys"):
                raise FrontierError(
                    f"Redis at {self._name(node)} may evict the crawl's keys: its maxmemory-policy is {policy}, "
                    "and must be noeviction"
                )

    async def _info(self, node: Node, *sections: str) -> dict[str, str]:
        # One at a time, since a Redis that is too old takes no more.
        lines = [line for section in sections for line in (await self.ask(node, "INFO", section)).decode().splitlines()]
        return dict(line.split(":", 1) for line in lines if ":" in line)

    async def run(self, script: Script, keys: Sequence[str], *arguments: Word) -> Any:
        """Run a script, which must be safe to repeat."""
        return await self._call(slot_of(keys[0]), ("EVALSHA", script.digest, len(keys), *keys, *arguments), script)

    async def command(self, name: str, key: str, *arguments: Word) -> Any:
        return await self._call(slot_of(key), (name, key, *arguments))

    async def ask(self, node: Node, *words: Word) -> Any:
        """Send a command that has no key."""
        return await self._call(node, words)

    async def scan(self, pattern: str) -> set[bytes]:
        found: set[bytes] = set()
        for node in self.nodes:
            cursor = None
            while cursor != b"0":
                cursor, keys = await self.ask(node, "SCAN", cursor or 0, "MATCH", pattern, "COUNT", 1000)
                found.update(keys)
        return found

    async def close(self) -> None:
        idle, self._idle = self._idle, defaultdict(list)
        for connections in idle.values():
            for connection in connections:
                await connection.disconnect(nowait=True)

    async def _call(self, target: int | Node, words: tuple[Word, ...], script: Script | None = None) -> Any:
        away_since = None
        try:
            while True:
                waited = time.monotonic() - away_since if away_since else 0
                try:
                    # One timeout around a whole call costs less than one for each read and write.
                    async with asyncio.timeout(self._seconds_for_a_try(waited)):
                        reply = await self._follow(target, words, script)
                except (OSError, exceptions.RedisError) as error:
                    name = self._name(self.owners[target] if isinstance(target, int) else target)
                    self._raise_unless_passing(error, name, waited)
                    if away_since is None:
                        away_since = time.monotonic()
                        self._waiting += 1
                        if self._waiting == 1:
                            logger.warning("Redis at %s is away (%s); waiting for it", name, _describe(error))
                    await asyncio.sleep(min(RETRY_SECONDS_MAX, 0.02 + (time.monotonic() - away_since) / 4))
                    await self._look_for_failover()
                    if not isinstance(target, int) and target is not None and target not in self.owners:
                        target = self.owners[0]
                    continue
                if away_since is not None and self._waiting == 1:
                    logger.warning("Redis is back after %.1f s; going on", time.monotonic() - away_since)
                return reply
        finally:
            self._waiting -= away_since is not None

    def _seconds_for_a_try(self, waited: float) -> float | None:
        seconds = min(self._timeout, SILENCE_SECONDS + waited) if self.patient else self._timeout
        return seconds if seconds < math.inf else None

    def _raise_unless_passing(self, error: Exception, name: str, waited: float) -> None:
        text = _describe(error)
        if isinstance(error, exceptions.AuthenticationError):
            raise FrontierError(f"Redis at {name} refused the user name or password, or needs one") from None
        if isinstance(error, exceptions.OutOfMemoryError):
            raise FrontierError(f"Redis at {name} is out of memory: raise its maxmemory, then start again") from None
        if text.startswith("LOST"):
            raise StateLostError(
                f"the crawl's state is gone from Redis at {name}: the crawl was reset, or Redis lost its data"
            ) from None
        if isinstance(error, exceptions.BusyLoadingError) or text.startswith("BUSY"):
            return
        if not isinstance(error, _PASSING):
            raise FrontierError(f"Redis at {name} failed: {text}") from None
        is_settling = (
            isinstance(error, exceptions.ClusterError | exceptions.TryAgainError) and waited < SETTLING_SECONDS
        )
        if not (self.patient or is_settling):
            raise FrontierError(f"cannot reach Redis at {name}: {text}") from None

    async def _follow(self, target: int | Node, words: tuple[Word, ...], script: Script | None) -> Any:
        node, asking = self.owners[target] if isinstance(target, int) else target, False
        for _ in range(REDIRECTS_MAX):
            try:
                return await self._send(node, words, asking)
            except exceptions.NoScriptError:
                assert script is not None
                words = ("EVAL", script.source, *words[2:])
            except exceptions.AskError as redirect:
                node = (redirect.host or self._options["host"], redirect.port)
                asking = not isinstance(redirect, exceptions.MovedError)
                if not asking:
                    self.owners[redirect.slot_id] = node
        return await self._send(node, words, asking)

    async def _send(self, node: Node, words: tuple[Word, ...], asking: bool = False) -> Any:
        idle = self._idle[node]
        while idle:
            # Redis may have closed it long ago, which is no sign that it is away now.
            with suppress(exceptions.ConnectionError):
                return await self._send_on(idle.pop(), node, words, asking)
        return await self._send_on(self._connection_to(node), node, words, asking)

    async def _send_on(self, connection: AbstractConnection, node: Node, words: tuple[Word, ...], asking: bool) -> Any:
        try:
            if asking:
                await connection.send_command("ASKING")
                await connection.read_response()
            await connection.send_command(*words)
            reply = await connection.read_response()
        except BaseException as error:
            if not isinstance(error, exceptions.ResponseError):
                self._silent.add(node)
            # Its reply may yet come, or its address may lead to another server by now.
            await connection.disconnect(nowait=True)
            raise
        self._silent.discard(node)
        self._idle[node].append(connection)
        return reply

    def _connection_to(self, node: Node) -> AbstractConnection:
        options = self._options if node is None else {**self._options, "host": node[0], "port": node[1]}
        return self._connection_class(**options)

    async def _look_for_failover(self) -> None:
        for node in [*self.nodes, None] if self._clustered else []:
            with suppress(OSError, exceptions.RedisError, FrontierError):
                async with asyncio.timeout(1):
                    self._learn(await self._send(node, ("CLUSTER", "SLOTS")))
                return

    def _learn(self, ranges: list[Any]) -> None:
        if sum(last - first + 1 for first, last, *_ in ranges) < SLOTS:
            raise FrontierError(f"the Redis Cluster at {self.address} has slots that no node serves")
        for first, last, (host, port, *_), *_ in ranges:
            node = (host.decode() if host else self._options["host"], port)
            self.owners[first : last + 1] = [node] * (last - first + 1)

    def _name(self, node: Node) -> str:
        return self.address if node is None else f"{node[0]}:{node[1]}"


def _describe(error: Exception) -> str:
    return str(error).rstrip(".") or "no answer in time"
