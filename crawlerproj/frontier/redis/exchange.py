"""One batch, divided among a crawl's shards, and their answers put together."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from functools import lru_cache
from typing import Any
from zlib import crc32

from crawlerproj.frontier.messages import LAST, SLOT, Batch, Definition, Entry, Grant, Lease, Wait
from crawlerproj.frontier.redis import scripts, wire
from crawlerproj.frontier.redis.fan_out import fan_out
from crawlerproj.frontier.redis.shard import Shard
from crawlerproj.frontier.redis.shard_readings import ShardReadings
from crawlerproj.urls import domain_of

#: The most entries and leases in one script, during which Redis serves nobody else.
STEP = 1000

# Redis tells nobody of new work, so workers ask again after these many seconds.
POLL_CONTESTED = 0.005
POLL_IN_COMPANY = 0.025
POLL_QUIET = 0.1

Reply = dict[str, Any]


def _site_of(host: str) -> str:
    # A name of one or two labels is its own domain whatever the public suffixes are, and a survey has millions.
    return host if host.count(".") < 2 else _cached_domain_of(host)


_cached_domain_of = lru_cache(maxsize=4096)(domain_of)


class Exchanger:
    def __init__(
        self, shards: list[Shard], definition: Definition, readings: Callable[[], Awaitable[ShardReadings]]
    ) -> None:
        self.shards = shards
        self.limits: object = None
        #: The loads that this worker holds open.
        self.open_loads: set[str] = set()
        self._has_barrier = definition.barrier != "none"
        self._by_domain = definition.barrier == "domain"
        self._shards_by_domain = self._by_domain or definition.throttle_by == "domain"
        self._readings = readings
        #: The lowest level that the whole crawl is known to have reached.
        self._low = 0 if definition.barrier == "crawl" else LAST
        #: The highest level that the shards were last told to lease.
        self._ceiling = 0
        self._was_short = False
        self._first = 0

    def shard_number(self, host: str) -> int:
        if len(self.shards) == 1:
            return 0
        host = host.removeprefix(SLOT)  # A domain's slot lies with its hosts.
        return crc32(wire.encode(_site_of(host) if self._shards_by_domain else host)) % len(self.shards)

    async def exchange(self, batch: Batch) -> Grant:
        try:
            grant = await (self._with_one_shard(batch) if len(self.shards) == 1 else self._with_many_shards(batch))
        except BaseException:
            # Leases may have been given that the worker never hears of.
            self.shards[0].rewound = True
            raise
        if len(grant.leases) == batch.want and not batch.turns:
            grant.wait = None
        if not any(shard.rewound for shard in self.shards):
            return grant
        await fan_out(shard.call({"release": True, "limits": self.limits}) for shard in self.shards)
        for shard in self.shards:
            shard.rewound = False
        return Grant(grant.admitted, wait=0.0, rewound=True, paused=grant.paused)

    async def waits(self, request: wire.Request) -> list[Wait]:
        replies = await fan_out(shard.read(scripts.READ_WAITS, request) for shard in self.shards)
        return [Wait(*wire.loads(fields)) for reply in replies for fields in reply]

    async def _with_one_shard(self, batch: Batch) -> Grant:
        shard, entries, admitted = self.shards[0], batch.entries, ""
        request: wire.Request = {"notes": [wire.pack_note(note) for note in batch.notes] or None}
        while len(entries) - len(admitted) > STEP:
            step = entries[len(admitted) : len(admitted) + STEP]
            admitted += (await self._add(shard, step, request))["admitted"]
            request = {}
        request |= self._reports(batch)[0] | {"want": min(batch.want, STEP)}
        reply = await self._add(shard, entries[len(admitted) :], request)
        grant, readings = _read([reply], [mark == "1" for mark in admitted + reply.get("admitted", "")])
        grant.finished, grant.abandoned_loads = readings.finished and batch.want > 0, readings.abandoned
        grant.wait = _wait([reply], readings)
        return grant

    async def _add(self, shard: Shard, entries: Sequence[Entry], request: wire.Request) -> Reply:
        request = {**request, "limits": self.limits}
        if not entries:
            return await shard.call(request)
        columns, fingerprints = wire.pack_entries(entries, has_barrier=self._has_barrier)
        if self._by_domain:
            columns["sites"] = {host: site for host in set(columns["hosts"]) if (site := _site_of(host)) != host}
        # No page would link a start from a stream again, and the stream lets go of it.
        is_streamed = any(entry.referrer is None and entry.level == 0 for entry in entries)
        is_vital = bool(self.open_loads) or len(self.shards) > 1 or is_streamed
        return await shard.call(request | columns, fingerprints, vital=is_vital)

    async def _with_many_shards(self, batch: Batch) -> Grant:
        notes = defaultdict(list)
        for note in batch.notes:
            notes[self.shard_number(note.host)].append(wire.pack_note(note))
        await fan_out(self.shards[n].call({"notes": own, "limits": self.limits}) for n, own in notes.items())
        admitted = await self._spread_entries(batch.entries)
        # Every shard is called, which also renews the leases there and tells when it has more.
        asking = {"want": 0, "ceiling": self._ceiling, "starved": self._was_short} if batch.want else {}
        reports = zip(self.shards, self._reports(batch), strict=True)
        replies = await fan_out(self._add(shard, (), report | asking) for shard, report in reports)
        grant, readings = _read(replies, admitted)
        if readings.abandoned or (batch.want and (readings.finished or readings.low != self._low)):
            if not readings.is_confirmed_by(await self._readings()):
                grant.wait = POLL_CONTESTED
                return grant
            grant.finished, grant.abandoned_loads = readings.finished and batch.want > 0, readings.abandoned
            self._low = readings.low
        latest = dict(zip(self.shards, replies, strict=True))
        if batch.want:
            await self._lease(grant, min(batch.want, STEP), 0 if readings.loading else self._low, latest)
        grant.wait = _wait(list(latest.values()), readings)
        return grant

    async def _spread_entries(self, entries: list[Entry]) -> list[bool]:
        indexes = defaultdict(list)
        for index, entry in enumerate(entries):
            indexes[self.shard_number(entry.host)].append(index)
        admitted = [False] * len(entries)

        async def add(shard: Shard, own: list[int]) -> None:
            for start in range(0, len(own), STEP):
                step = own[start : start + STEP]
                reply = await self._add(shard, [entries[index] for index in step], {})
                for index, mark in zip(step, reply["admitted"], strict=True):
                    admitted[index] = mark == "1"

        await fan_out(add(self.shards[number], own) for number, own in indexes.items())
        return admitted

    def _reports(self, batch: Batch) -> list[wire.Request]:
        requests: list[wire.Request] = [{} for _ in self.shards]
        for kept in batch.retries:
            requests[self.shard_number(kept.entry.host)].setdefault("retries", []).append(kept.token)
        for name, count in batch.turns.items():
            requests[self.shard_number(name)].setdefault("turns", {})[name] = count
        for lease in batch.sent:
            requests[self.shard_number(lease.entry.host)].setdefault("sent", []).append(lease.token)
        for result in batch.results:
            request = requests[self.shard_number(result.lease.entry.host)]
            request.setdefault("results", []).append(wire.pack_result(result))
        return requests

    async def _lease(self, grant: Grant, want: int, ceiling: int, latest: dict[Shard, Reply]) -> None:
        """Ask the shards that have work for even parts, and those that have more for what the others lacked."""
        self._first = (self._first + 1) % len(self.shards)
        asked = self.shards[self._first :] + self.shards[: self._first]
        for _ in self.shards:
            # What a shard said under another ceiling tells nothing.
            asked = [shard for shard in asked if ceiling != self._ceiling or _seconds_until_due(latest[shard]) == 0]
            self._ceiling = ceiling
            if not asked or len(grant.leases) == want:
                break
            each, odd = divmod(want - len(grant.leases), len(asked))
            replies = await fan_out(
                shard.call({"want": each + (turn < odd), "ceiling": ceiling, "limits": self.limits})
                for turn, shard in enumerate(asked)
            )
            latest.update(zip(asked, replies, strict=True))
            grant.leases += _leases_in(replies)
        self._was_short = len(grant.leases) < want


def _read(replies: list[Reply], admitted: list[bool]) -> tuple[Grant, ShardReadings]:
    readings, leases, turns = ShardReadings(replies), _leases_in(replies), _leases_in(replies, "turns")
    return Grant(admitted, leases, turns=turns, is_empty=readings.is_empty, paused="paused" in replies[0]), readings


def _leases_in(replies: list[Reply], kind: str = "leases") -> list[Lease]:
    return [wire.unpack_lease(fields) for reply in replies for fields in reply.get(kind, ())]


def _seconds_until_due(reply: Reply) -> float:
    wait = reply.get("wait", False)
    return wire.FOREVER if wait is False else float(wait)


def _wait(replies: list[Reply], readings: ShardReadings) -> float:
    if any(reply.get("contested") for reply in replies):
        poll = POLL_CONTESTED
    elif any(reply["company"] for reply in replies) and not (readings.idle and readings.loading):
        poll = POLL_IN_COMPANY
    else:
        poll = POLL_QUIET
    return min(poll, *map(_seconds_until_due, replies), *(reply.get("turn_wait", poll) for reply in replies))
