"""The frontier protocol on SQLite. Each call is one transaction, short enough to run on the event loop."""

import math
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from pathlib import Path

from crawlerproj.errors import FrontierError, reading_state
from crawlerproj.frontier.messages import (
    RATE_SECONDS,
    Batch,
    Definition,
    Grant,
    HostControl,
    Kept,
    Limits,
    Membership,
    Note,
    Status,
    Wait,
)
from crawlerproj.frontier.sqlite.database import Database
from crawlerproj.frontier.sqlite.hosts import Hosts
from crawlerproj.frontier.sqlite.leases import Leases
from crawlerproj.frontier.sqlite.notes import NoteTable
from crawlerproj.frontier.sqlite.queues import Counts, Queues
from crawlerproj.frontier.sqlite.waits import wait_of

#: With nothing due, leased or loading, only a note can free a host, and that follows its prerequisite at once.
STUCK_SECONDS = 3


class SqliteFrontier:
    """A frontier for one process, kept at `path`, or for the length of the run if that is None."""

    # No other process can be waiting for a lease, and the next to crawl takes them all back.
    lease_seconds = math.inf

    def __init__(self, path: Path | None) -> None:
        self._db = Database(path)
        self._own_loads: set[str] = set()
        self._stuck_since = math.inf

    async def join(self, definition: Definition | None) -> Membership | None:
        self._db.open(as_owner=True)
        with self._db.transaction(), reading_state(str(self._db.path)):
            stored = self._db.fact("terms")
            if stored is not None:
                definition = Definition(**stored)
            if definition is not None:
                self._db.set_fact("terms", vars(definition))
                self._db.set_fact("workers", 1)
                self._load(definition)
                self._reclaim(losses=1)
                self._sample([self._db.now(), self._queues.counts.done])
                return Membership(definition, stored is None, self._finished(), 0, self._db.fact("settings") or {})
        self._db.close()
        return None

    async def share_settings(self, settings: dict[str, object]) -> None:
        with self._transaction():
            self._db.set_fact("settings", settings)

    async def count_workers(self, count: int) -> None:
        with self._transaction():
            self._db.set_fact("workers", count)

    def set_limits(self, limits: Limits) -> None:
        self._hosts.limits = limits

    async def exchange(self, batch: Batch) -> Grant:
        with self._transaction():
            now = self._db.now()
            self._notes.write(batch.notes, now)
            grant = Grant(admitted=[self._queues.admit(entry) for entry in batch.entries], paused=self._is_paused)
            for kept in batch.retries:
                self._queues.retry(kept.token)
            self._leases.report(batch.sent, batch.results, now)
            turn_waits = [self._leases.give_turns(grant, name, count, now) for name, count in batch.turns.items()]
            self._hosts.save(now)
            self._queues.save_levels()
            if batch.want:
                self._grant(grant, batch.want, now)
            if turn_waits:
                grant.wait = min((wait for wait in (grant.wait, *turn_waits) if wait is not None), default=None)
            grant.is_empty = not self._leases.held and self._queues.is_empty()
            self._db.set_fact("counts", vars(self._queues.counts))
            if now >= self._samples[1][0] + RATE_SECONDS:
                self._sample(self._samples[1])
        return grant

    async def notes(self, host: str, since: int) -> tuple[int, list[Note]]:
        with self._db.errors():
            return self._notes.read(host, since, self._db.now())

    async def open_load(self, name: str) -> bool:
        with self._transaction():
            self._db.sql.execute("INSERT OR IGNORE INTO loads VALUES (?, 0)", (name,))
        if await self.is_loaded(name):
            return False
        self._queues.open_loads.add(name)
        self._own_loads.add(name)
        return True

    async def close_load(self, name: str) -> None:
        with self._transaction():
            self._queues.open_loads.discard(name)
            self._db.sql.execute("REPLACE INTO loads VALUES (?, 1)", (name,))
            self._hosts.unpark_all()

    async def is_loaded(self, name: str) -> bool:
        with self._db.errors():
            query = "SELECT 1 FROM loads WHERE name = ? AND closed"
            return self._db.sql.execute(query, (name,)).fetchone() is not None

    async def failures(self) -> AsyncIterator[list[Kept]]:
        after = 0
        with self._db.errors():
            while some := self._queues.failures(after, 1000):
                after = int(some[-1].token)
                yield some

    async def status(self) -> Status:
        with self._transaction(writes=False):
            counts, workers = self._queues.counts, self._workers()
            seconds, done = self._db.now() - self._samples[0][0], counts.done - self._samples[0][1]
            return Status(
                *(counts.queued, counts.in_flight, counts.done, counts.cut, counts.hosts),
                workers=workers,
                finished=self._finished(),
                tallies=dict(counts.tallies),
                rate=max(0.0, done / max(seconds, 0.001)) if workers else 0.0,
                paused=self._is_paused,
                kept=counts.kept,
            )

    async def waits(self, count: int) -> list[Wait]:
        with self._transaction(writes=False):
            now = self._db.now()
            return [wait_of(host, self._hosts, self._queues, now) for host in self._hosts.due_last(now, count)]

    async def leave(self) -> None:
        try:
            if self._db.is_sound and self._leases.held:
                with self._transaction():
                    self._reclaim(losses=0)
        finally:
            self._db.close()

    def _load(self, definition: Definition) -> None:
        sql = self._db.sql
        self._hosts = Hosts(sql, definition.barrier)
        self._queues, self._notes = Queues(sql, self._hosts), NoteTable(sql, self._hosts)
        self._leases = Leases(sql, self._hosts, self._queues, self._notes)
        self._db.has_changed()
        self._read_state()

    def _read_state(self) -> None:
        db = self._db
        with reading_state(str(db.path)):
            self._queues.counts = Counts(**db.fact("counts") or {})
            self._queues.open_loads = {name for (name,) in db.sql.execute("SELECT name FROM loads WHERE closed = 0")}
            self._hosts.reset({name: HostControl(*fields) for name, fields in (db.fact("controls") or {}).items()})
            self._is_paused = bool(db.fact("paused"))
            self._samples: list[list[float]] = db.fact("samples") or [[db.now(), self._queues.counts.done]] * 2

    def _sample(self, older: list[float]) -> None:
        """Keep two pairs of a time and the count of done entries, for the rate."""
        self._samples = [older, [self._db.now(), self._queues.counts.done]]
        self._db.set_fact("samples", self._samples)

    def _reclaim(self, losses: int) -> None:
        now = self._db.now()
        self._leases.reclaim(now, losses)
        self._hosts.save(now)
        self._db.set_fact("counts", vars(self._queues.counts))

    def _grant(self, grant: Grant, want: int, now: float) -> None:
        if self._is_paused:
            grant.finished, self._stuck_since = self._finished(), math.inf
            return
        grant.leases = self._leases.give(want, now)
        stuck_since, self._stuck_since = min(now, self._stuck_since), math.inf
        if (due := self._hosts.earliest_due()) is not None:
            grant.wait = max(0.0, due - now)
        elif not self._leases.held:
            grant.finished, loads = self._finished(), self._queues.open_loads
            if not loads & self._own_loads:
                grant.abandoned_loads = sorted(loads)
            if not (self._queues.is_empty() or (loads and self._queues.has_barrier)):
                self._stuck_since = stuck_since
        if now - self._stuck_since > STUCK_SECONDS:
            cause = "URLs are queued, and their hosts wait for what can never come"
            raise FrontierError(f"the crawl's stored state is damaged in {self._db.path} ({cause}); start it afresh")

    def _finished(self) -> bool:
        primed = self._db.sql.execute("SELECT 1 FROM loads WHERE closed = 1").fetchone() is not None
        return primed and not self._queues.open_loads and self._queues.is_empty()

    def _workers(self) -> int:
        return int(self._db.fact("workers") or 1)

    @contextmanager
    def _transaction(self, *, writes: bool = True) -> Iterator[None]:
        with self._db.transaction(writes=writes):
            if self._db.path and self._db.has_changed():
                self._read_state()
            yield
