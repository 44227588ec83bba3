"""A worker's handle on a crawl in Redis."""

import asyncio
import itertools
import logging
import secrets
import time
from collections.abc import AsyncIterator
from functools import partial

from scrapy.settings import BaseSettings

from crawlerproj.config import FOR_ANY_SPIDER, config_of
from crawlerproj.errors import FrontierError, InputError
from crawlerproj.frontier.messages import (
    Batch,
    Definition,
    Grant,
    Kept,
    Limits,
    Membership,
    Note,
    Status,
    Wait,
)
from crawlerproj.frontier.redis import scripts, wire
from crawlerproj.frontier.redis.exchange import STEP, Exchanger
from crawlerproj.frontier.redis.fan_out import fan_out
from crawlerproj.frontier.redis.keys import PUBLISHED_FORMAT, SHARD_KEYS, Keys
from crawlerproj.frontier.redis.shard import Shard
from crawlerproj.frontier.redis.start_urls import StartUrls
from crawlerproj.frontier.redis.stored_crawl import Manifest, StoredCrawl, check_format
from crawlerproj.frontier.redis.transport import StateLostError, Transport
from crawlerproj.text import PROGRAM

logger = logging.getLogger(__name__)

#: A worker of a finished crawl that has been silent for this long is dead, and not just leaving.
LEAVING_SECONDS = 5
#: How long leaving may take: long enough for a distant or busy Redis, unless that is away and Ctrl-C would seem dead.
LEAVE_TIMEOUT, LEAVE_TIMEOUT_AWAY = 5, 0.5
POLICY_CHECK_SECONDS = 5


class RedisFrontier:
    """The Frontier protocol, for any number of workers. Each host has its own keys in the seen set."""

    _manifest: Manifest
    _exchanger: Exchanger

    def __init__(self, settings: BaseSettings, name: str, *, named: bool = True, loader: bool = False) -> None:
        """Make a handle, without connecting.

        A crawl that is not `named` by the user starts afresh once it has finished. A `loader` only adds entries, and
        is not counted among the workers.
        """
        config, connection = config_of(settings, FOR_ANY_SPIDER), Transport(settings)
        self.lease_seconds = config.FRONTIER_LEASE_SECONDS
        self._connection = connection
        self._crawl = StoredCrawl(connection, name)
        #: Whether the crawl stays once it has finished, and whether it is deleted before joining.
        self.persist, self.flush_on_start = config.SCHEDULER_PERSIST, config.SCHEDULER_FLUSH_ON_START
        self._shards = config.FRONTIER_SHARDS
        self.start_urls = StartUrls(connection, config)
        self._named = named
        self._worker = ("loader-" if loader else "") + secrets.token_hex(6)
        self._joined = False
        self._policy_checked: float | None = None

    async def join(self, definition: Definition | None) -> Membership | None:
        await self._connect()
        if self.flush_on_start and (old := await self._crawl.manifest()):
            await self._flush(old, can_begin=definition is not None)
        own_epoch = None
        # Each step can lose a race with a worker that creates or deletes the crawl, and then starts over.
        while True:
            manifest = await self._crawl.manifest()
            if manifest is None:
                if definition is None:
                    return None
                own_epoch = await self._crawl.create(definition, self._shards_for(definition))
                continue
            status = await self._inspect(manifest)
            if status is None:
                continue
            if (
                status.finished
                and not self._named
                and definition
                and await self._crawl.retire(manifest, LEAVING_SECONDS)
            ):
                continue
            if await self._crawl.enter(manifest, self._worker, self.lease_seconds):
                self._settle_in(manifest)
                created = manifest.epoch == own_epoch
                return Membership(manifest.definition, created, status.finished, status.workers, manifest.settings)

    async def delete_if_deserted(self) -> None:
        """Before joining: delete the crawl, unless it has live workers."""
        await self._connect()
        if manifest := await self._crawl.manifest():
            await self._crawl.retire(manifest)

    def _shards_for(self, definition: Definition) -> int:
        if definition.throttle_by != "address" and definition.barrier != "none":
            return self._shards
        if self._shards > 1:
            cause = "a spider that is no subclass of links" if definition.barrier == "none" else "THROTTLE_BY=address"
            raise InputError(f"{cause} keeps a crawl in one shard, so FRONTIER_SHARDS cannot be more")
        return 1

    async def _flush(self, old: Manifest, *, can_begin: bool) -> None:
        refused = f"SCHEDULER_FLUSH_ON_START is refused: crawl {self._crawl.name!r}"
        if not can_begin and not ((status := await self._inspect(old)) and status.workers):
            raise InputError(f"{refused} would be left with no URLs; give -a start=URL or -a seeds=FILE")
        if not (can_begin and await self._crawl.retire(old)):
            raise InputError(f"{refused} has live workers")

    async def _connect(self) -> None:
        await self._connection.open()
        if self._policy_checked is None or time.monotonic() - self._policy_checked > POLICY_CHECK_SECONDS:
            await self._connection.refuse_eviction()
            self._policy_checked = time.monotonic()

    async def _inspect(self, manifest: Manifest) -> Status | None:
        """Return the crawl's status, or None if it has been deleted meanwhile."""
        if not manifest.ready:
            await self._crawl.make_shards(manifest)
        try:
            return await self._crawl.status(manifest)
        except StateLostError as error:
            current = await self._crawl.manifest()
            if current is not None and current.epoch == manifest.epoch:
                raise StateLostError(
                    f"{error}; `{PROGRAM} reset --crawl {self._crawl.name}` deletes the rest"
                ) from None
            return None

    def _settle_in(self, manifest: Manifest) -> None:
        numbers = itertools.count(1)
        shards = [Shard(self._connection, keys, self._worker, self.lease_seconds, numbers) for keys in manifest.shards]
        self._manifest = manifest
        self._exchanger = Exchanger(shards, manifest.definition, partial(self._crawl.readings, manifest))
        self._joined = self._connection.patient = True

    async def share_settings(self, settings: dict[str, object]) -> None:
        await self._crawl.share_settings(self._manifest, settings)

    async def count_workers(self, count: int) -> None:
        key = self._manifest.shards[0][SHARD_KEYS.index("workers")]
        await self._connection.command("HSET", key, f"{self._worker}:count", count)

    def set_limits(self, limits: Limits) -> None:
        self._exchanger.limits = wire.pack_limits(limits)

    async def exchange(self, batch: Batch) -> Grant:
        await self._connect()
        return await self._exchanger.exchange(batch)

    async def notes(self, host: str, since: int) -> tuple[int, list[Note]]:
        version, *found = await self._shard_of(host).read(scripts.READ_NOTES, {"host": host, "since": since})
        return version, [Note(host, wire.decode(name), wire.decode(value), float(ttl)) for name, value, ttl in found]

    def _shard_of(self, host: str) -> Shard:
        return self._exchanger.shards[self._exchanger.shard_number(host)]

    async def open_load(self, name: str) -> bool:
        opened: bool = (await self._exchanger.shards[0].call({"open": name}, vital=True))["opened"]
        if opened:
            self._exchanger.open_loads.add(name)
        return opened

    async def close_load(self, name: str) -> None:
        home, *others = self._exchanger.shards
        # A shard that has lost some of the load's entries gets them again on its next call.
        await fan_out(shard.call({}) for shard in others)
        await home.call({"close": name}, vital=True)
        self._exchanger.open_loads.discard(name)

    async def is_loaded(self, name: str) -> bool:
        key = self._manifest.shards[0][SHARD_KEYS.index("closed")]
        return bool(await self._connection.command("SISMEMBER", key, name))

    async def failures(self) -> AsyncIterator[list[Kept]]:
        for keys in self._manifest.shards:
            cursor = b""
            while cursor != b"0":
                key = keys[SHARD_KEYS.index("failures")]
                cursor, found = await self._connection.command("HSCAN", key, cursor or 0, "COUNT", STEP)
                pairs = zip(found[::2], map(wire.loads, found[1::2]), strict=True)
                yield [Kept(token.decode(), wire.unpack_entry(*fields[:3])) for token, fields in pairs]

    async def status(self) -> Status:
        return await self._crawl.status(self._manifest)

    async def waits(self, count: int) -> list[Wait]:
        return sorted(await self._exchanger.waits({"longest": count}), key=lambda wait: -wait.seconds)[:count]

    async def existing(self, keys: list[str]) -> list[str]:
        return [key for key in keys if await self._connection.command("EXISTS", key)]

    async def unpublished(self, urls: list[str]) -> list[str]:
        """Return the URLs that were never marked as published, each once. This needs no `join`."""
        distinct = list(dict.fromkeys(urls))
        return [url for url, new in zip(distinct, await self._published("ask", distinct), strict=True) if new == "1"]

    async def mark_published(self, urls: list[str]) -> None:
        await self._published("mark", urls)

    async def _published(self, action: str, urls: list[str]) -> str:
        await self._connect()
        keys, answers = [Keys(self._crawl.name).published], []
        for start in range(0, len(urls), STEP):
            fingerprints = wire.fingerprints(urls[start : start + STEP])
            stored_format, new = await self._connection.run(
                scripts.PUBLISHED, keys, PUBLISHED_FORMAT, action, fingerprints
            )
            check_format(self._crawl.name, stored_format)
            answers.append(new.decode())
        self._connection.patient = True
        return "".join(answers)

    async def leave(self) -> None:
        joined, self._joined = self._joined, False
        self._connection.patient = is_answering = self._connection.is_answering
        try:
            if joined:
                async with asyncio.timeout(LEAVE_TIMEOUT if is_answering else LEAVE_TIMEOUT_AWAY):
                    others, *_ = await fan_out(shard.leave(self._exchanger.limits) for shard in self._exchanger.shards)
                    if not (others or self.persist) and (await self.status()).finished:
                        await self._crawl.retire(self._manifest)
        except StateLostError:
            logger.debug("The crawl was deleted before this worker left it")
        except (FrontierError, TimeoutError):
            logger.warning("Left without an answer from Redis; any leases pass on within %g s", self.lease_seconds)
        finally:
            await self._connection.close()
