"""A crawl as it lies in Redis: making it, looking at it and deleting it."""

import json
import secrets
from collections import Counter
from dataclasses import dataclass
from typing import Any

from crawlerproj.errors import FrontierError, reading_state
from crawlerproj.frontier.model import Status, Terms
from crawlerproj.frontier.redis import scripts, wire
from crawlerproj.frontier.redis.connection import Connection, StateLostError, Word
from crawlerproj.frontier.redis.layout import CHARTER_PATTERN, FORMAT, READABLE_FORMATS, SHARD_KEYS, Layout, crawl_of
from crawlerproj.frontier.redis.survey import Progress, Survey
from crawlerproj.frontier.redis.together import together


@dataclass(frozen=True)
class Charter:
    """What a crawl is, and where its shards are."""

    #: Part of every shard's keys, so that a crawl that starts afresh shares none with the one before it.
    epoch: str
    terms: Terms
    settings: dict[str, object]
    #: The keys of each shard.
    shards: list[list[str]]
    #: Whether every shard has been made. From then on, one that is missing has been lost.
    ready: bool


async def crawl_names(connection: Connection) -> list[str]:
    return sorted(map(crawl_of, await connection.scan(CHARTER_PATTERN)))


def check_format(name: str, stored: bytes) -> None:
    if stored not in READABLE_FORMATS:
        raise FrontierError(
            f"crawl {name!r} is stored in format {stored.decode(errors='replace')}, and this version reads formats "
            f"up to {FORMAT}: use the version that made it, or delete it with `scrapy reset`"
        )


class StoredCrawl:
    def __init__(self, connection: Connection, name: str) -> None:
        self.name = name
        self._connection = connection
        self._layout = Layout(name)

    async def charter(self) -> Charter | None:
        reply = await self._connection.command("HGETALL", self._layout.charter)
        if not reply:
            return None
        fields = dict(zip(reply[::2], reply[1::2], strict=True))
        check_format(self.name, fields.get(b"format", b"unknown"))
        epoch = fields[b"epoch"].decode()
        with reading_state(f"the key {self._layout.charter}"):
            return Charter(
                epoch,
                Terms(json.loads(fields[b"arguments"]), fields[b"barrier"].decode()),
                json.loads(fields.get(b"settings", b"{}")),
                [self._layout.shard_keys(tag, epoch) for tag in json.loads(fields[b"tags"])],
                b"ready" in fields,
            )

    async def create(self, terms: Terms, shards: int) -> str:
        """Write a charter unless there is one, and return the epoch that it has if this call wrote it."""
        epoch = secrets.token_hex(4)
        tags = self._layout.spread(shards or len(self._connection.nodes), list(self._connection.owners))
        await self._connection.run(
            scripts.CHARTER,
            [self._layout.charter],
            *("create", epoch, "format", FORMAT, "tags", json.dumps(tags)),
            *("arguments", json.dumps(terms.arguments), "barrier", terms.barrier),
        )
        return epoch

    async def make_shards(self, charter: Charter) -> None:
        barrier = charter.terms.barrier
        await together(self._connection.run(scripts.CREATE_SHARD, keys[:1], barrier) for keys in charter.shards)

    async def enter(self, charter: Charter, worker: str, lease_seconds: float) -> bool:
        """Count a worker as alive, unless the crawl has been deleted since the charter was read."""
        return await self._change(scripts.CHARTER, charter, "enter", worker, lease_seconds, FORMAT) == 1

    async def share_settings(self, charter: Charter, settings: dict[str, object]) -> None:
        if await self._change(scripts.CHARTER, charter, "set", "settings", json.dumps(settings)) != 1:
            raise StateLostError(f"the state of crawl {self.name!r} is gone from Redis at {self._connection.address}")

    async def retire(self, charter: Charter, quiet_seconds: float = wire.FOREVER) -> bool:
        """Delete the crawl of this charter, or return False if a live worker called in the last `quiet_seconds`."""
        if await self._change(scripts.RETIRE, charter, "retire", quiet_seconds) < 0:
            return False
        await together(self._connection.command("UNLINK", *keys) for keys in charter.shards)
        return True

    async def _change(self, script: scripts.Script, charter: Charter, action: str, *values: Word) -> int:
        keys = [self._layout.charter, charter.shards[0][SHARD_KEYS.index("alive")]]
        outcome: int = await self._connection.run(script, keys, action, charter.epoch, *values)
        return outcome

    async def delete(self) -> bool:
        """Delete every key of the crawl, whatever its format and whoever works on it. Return whether there were any."""
        keys = await self._connection.scan(self._layout.pattern)
        # The charter first, so that nobody joins what is half gone; then the counters, which stops the workers.
        for key in sorted(keys, key=lambda key: (not key.endswith(b":charter"), not key.endswith(b":state"))):
            await self._connection.command("UNLINK", key.decode())
        # Until then they could still make keys.
        for epoch_stem in {key.removesuffix(b"state").decode() for key in keys if key.endswith(b":state")}:
            await self._connection.command("UNLINK", *(epoch_stem + name for name in SHARD_KEYS))
        return bool(keys)

    async def survey(self, charter: Charter) -> Survey:
        return _survey_of(await self._look(charter))

    async def status(self, charter: Charter) -> Status:
        looks = await self._look(charter)
        first = _survey_of(looks)
        tallies: Counter[str] = Counter()
        for look in looks:
            tallies.update(look["tallies"])
        return Status(
            **{name: sum(look[name] for look in looks) for name in ("queued", "in_flight", "done", "cut", "hosts")},
            workers=looks[0]["workers"],
            finished=first.finished and (len(looks) == 1 or first.is_confirmed_by(await self.survey(charter))),
            tallies=dict(tallies),
            rate=sum(look["rate"] for look in looks),
        )

    async def _look(self, charter: Charter) -> list[dict[str, Any]]:
        replies = await together(self._connection.run(scripts.LOOK, keys, "{}") for keys in charter.shards)
        return [wire.loads(reply) for reply in replies]


def _survey_of(looks: list[dict[str, Any]]) -> Survey:
    return Survey([Progress(*look["progress"]) for look in looks])
