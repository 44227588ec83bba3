"""Calls to one Redis, to a cluster or to the master that Sentinel names, which wait out its absences.

redis-py's connections are used without its clients, whose own retries could repeat a call unseen, and which need to
be told whether they face a cluster.
"""

import asyncio
import logging
import math
import re
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from itertools import pairwise
from typing import Any

import redis.asyncio
from redis import exceptions
from redis.asyncio.connection import AbstractConnection, SSLConnection
from redis.asyncio.retry import Retry
from redis.asyncio.sentinel import SentinelConnectionPool
from redis.backoff import NoBackoff
from redis.crc import REDIS_CLUSTER_HASH_SLOTS as SLOTS
from redis.crc import key_slot
from scrapy.settings import BaseSettings

from crawlerproj.errors import FrontierError
from crawlerproj.frontier.redis.clients import client_from_settings
from crawlerproj.frontier.redis.node_tls import NodeConnection
from crawlerproj.frontier.redis.scripts import Script
from crawlerproj.frontier.redis.sentinels import ROUND_SECONDS, Sentinels

logger = logging.getLogger(__name__)
# A process can have several connections.
_warn_once = cache(logger.warning)

#: A cluster's node, or None for the server that the settings name.
Node = tuple[str, int] | None
Word = str | bytes | int | float

RETRY_SECONDS_MAX = 0.5
REDIRECTS_MAX = 5
#: A Redis that refuses for now, or that Sentinel names, is no mistyped address. Even the impatient wait this long.
SETTLING_SECONDS = 10
#: A Redis that is frozen or cut off refuses nothing. It counts as away after this long, and each new try waits longer.
SILENCE_SECONDS = 5
SENTINEL_CHECK_SECONDS = 0.5
_UNREACHABLE = (OSError, exceptions.ConnectionError, exceptions.TimeoutError)
#: The replies of a Redis that has done nothing of a call, and may do it later. Those in words have only the code ERR.
_REFUSED_FOR_NOW = re.compile(
    r"^(ASK|CLUSTERDOWN|MASTERDOWN|MISCONF|MOVED|NOREPLICAS|READONLY|TRYAGAIN) "
    r"|max number of clients|(readonly|stale) replica|while the cluster is down|Script killed"
).search


class StateLostError(FrontierError):
    """Keys that a crawl needs are not there."""


class DeniedError(FrontierError):
    """The user lacks a right, or the server a command."""


class Transport:
    def __init__(self, settings: BaseSettings) -> None:
        """Read the settings as scrapy-redis does, without connecting."""
        pool = client_from_settings(settings, redis.asyncio.Redis).connection_pool
        if "redis_cls" in settings.getdict("REDIS_PARAMS"):
            _warn_once("redis_cls in REDIS_PARAMS is not used; REDIS_URL can name a cluster's node, or Sentinels")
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
        #: What a node's certificate may be for, beside its address: the hosts in the settings, and what it announces.
        self._hosts, self._announced = [host], dict[Node, list[str]]()
        #: For messages: it holds no password.
        self.address: str = self._options.get("path") or f"{host}:{port}"
        self._sentinels = Sentinels(pool) if isinstance(pool, SentinelConnectionPool) else None
        self._watch: asyncio.Task[None] | None = None
        self._held_until = 0.0
        if self._sentinels:
            del self._options["connection_pool"]
            self._hosts, self.address = self._sentinels.hosts, self._sentinels.address
        #: Whether to wait for a Redis that is away. One that is loading its data is always waited for.
        self.patient = False
        #: The node of each slot.
        self.owners: list[Node] = [None] * SLOTS
        self._clustered = False
        self._idle: defaultdict[Node, list[AbstractConnection]] = defaultdict(list)
        #: The nodes whose latest call ended without a reply, or was refused for now.
        self._silent: set[Node] = set()
        self._opened = False
        self._may_ask_info = True
        self._waiting = 0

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
        if self._sentinels:
            self.owners = [await self._sentinels.find_master()] * SLOTS
            self._watch = self._watch or asyncio.create_task(self._follow_sentinels())
        # Unlike INFO and ROLE, this is allowed to every user.
        reply = await self._ask_if_allowed(self.owners[0], "HELLO") or [b"version", b"5 or older"]
        hello = dict(zip(reply[::2], reply[1::2], strict=True))
        if re.match(r"[0-6]\b", version := hello[b"version"].decode()):
            raise FrontierError(f"Redis at {self.address} is version {version}; 7 or later is needed")
        if hello.get(b"mode") == b"sentinel":
            raise FrontierError(f"{self.address} is a Sentinel: write redis+sentinel://{self.address}/SERVICE")
        self._clustered = hello.get(b"mode") == b"cluster"
        if self._clustered:
            self._learn(await self.ask(None, "CLUSTER", "SLOTS"))
        self._opened = True

    async def refuse_eviction(self) -> None:
        for node in self.nodes if self._may_ask_info else ():
            info = await self._ask_if_allowed(node, "INFO", "memory")
            if info is None:
                self._may_ask_info = False
                _warn_once(f"Redis at {self.address} denies INFO, so make sure that its maxmemory-policy is noeviction")
            # The volatile policies evict only keys that expire, and a crawl has none.
            elif policy := re.search(r"maxmemory_policy:(allkeys\S*)", info.decode()):
                raise FrontierError(
                    f"Redis at {self._name(node)} may evict the crawl's keys: its maxmemory-policy is {policy[1]}, "
                    "and must be noeviction"
                )

    async def run(self, script: Script, keys: Sequence[str], *arguments: Word) -> Any:
        """Run a script, which must be safe to repeat."""
        words = ("EVALSHA", script.digest, len(keys), *keys, *arguments)
        return await self._call(key_slot(keys[0].encode()), words, script)

    async def command(self, name: str, key: str, *arguments: Word) -> Any:
        return await self._call(key_slot(key.encode()), (name, key, *arguments))

    async def ask(self, node: Node, *words: Word) -> Any:
        """Send a command that has no key."""
        return await self._call(node, words)

    async def _ask_if_allowed(self, node: Node, *words: Word) -> Any:
        with suppress(DeniedError):
            return await self.ask(node, *words)

    async def scan(self, pattern: str) -> set[bytes]:
        found: set[bytes] = set()
        for node in self.nodes:
            cursor = None
            while cursor != b"0":
                cursor, keys = await self.ask(node, "SCAN", cursor or 0, "MATCH", pattern, "COUNT", 1000)
                found.update(keys)
        return found

    async def close(self) -> None:
        if self._watch:
            self._watch.cancel()
        if self._sentinels:
            await self._sentinels.close()
        idle, self._idle = self._idle, defaultdict(list)
        for connections in idle.values():
            for connection in connections:
                await connection.disconnect(nowait=True)

    async def _call(self, target: int | Node, words: tuple[Word, ...], script: Script | None = None) -> Any:
        away_since = None
        try:
            while True:
                if (held := self._held_until - time.monotonic()) > 0:
                    await asyncio.sleep(held)
                if not isinstance(target, int) and target is not None and target not in self.owners:
                    target = self.owners[0]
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
        if isinstance(error, exceptions.NoPermissionError) or "unknown command" in text:
            raise DeniedError(f"Redis at {name} failed: {text}") from None
        if isinstance(error, exceptions.BusyLoadingError) or text.startswith("BUSY"):
            return
        is_refusal, is_unreachable = _REFUSED_FOR_NOW(text), isinstance(error, _UNREACHABLE)
        is_settling = (is_refusal or self._sentinels) and waited < SETTLING_SECONDS
        if not ((is_refusal or is_unreachable) and (self.patient or is_settling)):
            what = f"cannot reach Redis at {name}" if is_unreachable else f"Redis at {name} failed"
            raise FrontierError(f"{what}: {text}") from None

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
            if not isinstance(error, exceptions.ResponseError) or _REFUSED_FOR_NOW(_describe(error)):
                self._silent.add(node)
            # Its reply may yet come, or its address may lead to another server by now.
            await connection.disconnect(nowait=True)
            raise
        self._silent.discard(node)
        self._idle[node].append(connection)
        return reply

    def _connection_to(self, node: Node) -> AbstractConnection:
        options = self._options if node is None else {**self._options, "host": node[0], "port": node[1]}
        if issubclass(self._connection_class, SSLConnection):
            return NodeConnection([*self._announced.get(node, ()), *self._hosts], **options)
        return (redis.asyncio.Connection if self._sentinels else self._connection_class)(**options)

    async def _follow_sentinels(self) -> None:
        """Ask all the time, since a master that has been replaced can go on taking writes, which are lost."""
        while True:
            await asyncio.sleep(SENTINEL_CHECK_SECONDS)
            await self._look_for_failover()

    async def _look_for_failover(self) -> None:
        with suppress(FrontierError):
            if self._sentinels and (master := await self._sentinels.find_master()) != self.owners[0]:
                logger.warning("Redis at %s has failed over to %s", self.address, self._name(master))
                self.owners = [master] * SLOTS
                # Until all workers have heard, the old master gives them leases on the same hosts.
                self._held_until = time.monotonic() + SENTINEL_CHECK_SECONDS + ROUND_SECONDS
        for node in [*self.nodes, None] if self._clustered else []:
            with suppress(OSError, exceptions.RedisError, FrontierError):
                async with asyncio.timeout(1):
                    self._learn(await self._send(node, ("CLUSTER", "SLOTS")))
                return

    def _learn(self, ranges: list[Any]) -> None:
        if sum(last - first + 1 for first, last, *_ in ranges) < SLOTS:
            raise FrontierError(f"the Redis Cluster at {self.address} has slots that no node serves")
        for first, last, (host, port, *more), *_ in ranges:
            node = (host.decode() if host else self._options["host"], port)
            # After the node's id come pairs of a key and a value.
            self._announced[node] = [
                name.decode() for pairs in more[1:2] for key, name in pairwise(pairs) if key == b"hostname" and name
            ]
            self.owners[first : last + 1] = [node] * (last - first + 1)

    def _name(self, node: Node) -> str:
        return self.address if node is None else f"{node[0]}:{node[1]}"


def _describe(error: Exception) -> str:
    # redis-py takes the code off the replies that it has a class for.
    code = error.status_code if isinstance(error, exceptions.RedisError) and error.status_code != "ERR" else None
    text = str(error).rstrip(".") or "no answer in time"
    return f"{code} {text}" if code and not text.startswith(code) else text
