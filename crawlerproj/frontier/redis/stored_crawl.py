"""A crawl as it lies in Redis: making it, looking at it and deleting it."""

import json
import secrets
from collections import Counter
from dataclasses import dataclass
from typing import Any

from crawlerproj.errors import FrontierError, reading_state
from crawlerproj.frontier.messages import Definition, Status
from crawlerproj.frontier.redis import scripts, wire
from crawlerproj.frontier.redis.fan_out import fan_out
from crawlerproj.frontier.redis.keys import FORMAT, MANIFEST_PATTERN, READABLE_FORMATS, SHARD_KEYS, Keys, crawl_of
from crawlerproj.frontier.redis.shard_readings import ShardReadings
from crawlerproj.frontier.redis.transport import StateLostError, Transport, Word
from crawlerproj.text import PROGRAM

_SUMMED = ("queued", "in_flight", "done", "cut", "hosts", "kept")


@dataclass(frozen=True)
class Manifest:
    """What a crawl is, and where its shards are."""

    #: Part of every shard's keys, so that a crawl that starts afresh shares none with the one before it.
    epoch: str
    definition: Definition
    settings: dict[str, object]
    #: The keys of each shard.
    shards: list[list[str]]
    #: Whether every shard has been made. From then on, one that is missing has been lost.
    ready: bool
    #: A worker raises it to its own as it joins.
    format: int


async def crawl_names(connection: Transport) -> list[str]:
    return sorted(map(crawl_of, await connection.scan(MANIFEST_PATTERN)))


def check_format(name: str, stored: bytes) -> None:
    if stored not in READABLE_FORMATS:
        raise FrontierError(
            f"crawl {name!r} is stored in format {stored.decode(errors='replace')}, and this version reads formats "
            f"up to {FORMAT}: use the version that made it, or delete it with `{PROGRAM} reset`"
        )


class StoredCrawl:
    def __init__(self, connection: Transport, name: str) -> None:
        self.name = name
        self._connection = connection
        self._layout = Keys(name)

    async def manifest(self) -> Manifest | None:
        reply = await self._connection.command("HGETALL", self._layout.manifest)
        if not reply:
            return None
        fields = dict(zip(reply[::2], reply[1::2], strict=True))
        check_format(self.name, fields.get(b"format", b"unknown"))
        epoch = fields[b"epoch"].decode()
        with reading_state(f"the key {self._layout.manifest}"):
            return Manifest(
                epoch,
                Definition(json.loads(fields[b"arguments"]), fields[b"barrier"].decode()),
                json.loads(fields.get(b"settings", b"{}")),
                [self._layout.shard_keys(tag, epoch) for tag in json.loads(fields[b"tags"])],
                b"ready" in fields,
                int(fields[b"format"]),
            )

    async def create(self, definition: Definition, shards: int) -> str:
        """Write a manifest unless there is one, and return the epoch that it has if this call wrote it."""
        epoch = secrets.token_hex(4)
        tags = self._layout.spread(shards or len(self._connection.nodes), list(self._connection.owners))
        await self._connection.run(
            scripts.MANIFEST,
            [self._layout.manifest],
            *("create", epoch, "format", FORMAT, "tags", json.dumps(tags)),
            *("arguments", json.dumps(definition.arguments), "barrier", definition.barrier),
        )
        return epoch

    async def make_shards(self, manifest: Manifest) -> None:
        barrier = manifest.definition.barrier
        await fan_out(self._connection.run(scripts.CREATE_SHARD, keys[:1], barrier) for keys in manifest.shards)

    async def enter(self, manifest: Manifest, worker: str, lease_seconds: float) -> bool:
        """Count a worker as alive, unless the crawl has been deleted since the manifest was read."""
        return await self._change(scripts.MANIFEST, manifest, "enter", worker, lease_seconds, FORMAT) == 1

    async def share_settings(self, manifest: Manifest, settings: dict[str, object]) -> None:
        if await self._change(scripts.MANIFEST, manifest, "set", "settings", json.dumps(settings)) != 1:
            raise StateLostError(f"the state of crawl {self.name!r} is gone from Redis at {self._connection.address}")

    async def retire(self, manifest: Manifest, quiet_seconds: float = wire.FOREVER) -> bool:
        """Delete the crawl of this manifest, or return False if a live worker called in the last `quiet_seconds`."""
        if await self._change(scripts.RETIRE, manifest, "retire", quiet_seconds) < 0:
            return False
        await fan_out(self._connection.command("UNLINK", *keys) for keys in manifest.shards)
        await self._connection.command("UNLINK", self._layout.dupefilter)
        return True

    async def _change(self, script: scripts.Script, manifest: Manifest, action: str, *values: Word) -> int:
        keys = [self._layout.manifest, manifest.shards[0][SHARD_KEYS.index("alive")]]
        outcome: int = await self._connection.run(script, keys, action, manifest.epoch, *values)
        return outcome

    async def delete(self) -> bool:
        """Delete every key of the crawl, whatever its format and whoever works on it. Return whether there were any."""
        keys = await self._connection.scan(self._layout.pattern)
        # The manifest first, so that nobody joins what is half gone; then the counters, which stops the workers.
        for key in sorted(keys, key=lambda key: (not key.endswith(b":charter"), not key.endswith(b":state"))):
            await self._connection.command("UNLINK", key.decode())
        # Until then they could still make keys.
        for epoch_stem in {key.removesuffix(b"state").decode() for key in keys if key.endswith(b":state")}:
            await self._connection.command("UNLINK", *(epoch_stem + name for name in SHARD_KEYS))
        return bool(keys)

    async def readings(self, manifest: Manifest) -> ShardReadings:
        return ShardReadings(await self._read_counters(manifest))

    async def status(self, manifest: Manifest) -> Status:
        shards = await self._read_counters(manifest)
        first = ShardReadings(shards)
        tallies: Counter[str] = Counter()
        for shard in shards:
            tallies.update(shard["tallies"])
        return Status(
            **{name: sum(shard[name] for shard in shards) for name in _SUMMED},
            workers=shards[0]["workers"],
            finished=first.finished and (len(shards) == 1 or first.is_confirmed_by(await self.readings(manifest))),
            tallies=dict(tallies),
            rate=max(0.0, sum(shard["rate"] for shard in shards)),
            paused=any(shard["paused"] for shard in shards),
        )

    async def _read_counters(self, manifest: Manifest) -> list[dict[str, Any]]:
        replies = await fan_out(self._connection.run(scripts.READ_COUNTERS, keys, "{}") for keys in manifest.shards)
        return [wire.loads(reply) for reply in replies]
