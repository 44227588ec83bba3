"""The frontier protocol on SQLite. Each call is one transaction, short enough to run on the event loop."""

import json
import math
import sqlite3
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from crawlerproj.errors import FrontierError, reading_state
from crawlerproj.frontier.messages import (
    LAST,
    NOTE_SECONDS_MAX,
    PREREQUISITE,
    SLOT,
    Batch,
    Definition,
    Entry,
    Grant,
    Kept,
    Lease,
    Limits,
    Membership,
    Note,
    Outcome,
    Result,
    Status,
    Wait,
)
from crawlerproj.frontier.sqlite.database import connect
from crawlerproj.frontier.sqlite.hosts import Host, Hosts, State, number_of
from crawlerproj.frontier.sqlite.queues import Counts, Queues


class SqliteFrontier:
    """A frontier for one process, kept at `path`, or for the length of the run if that is None."""

    # No other process can be waiting for a lease, and the next to open the file takes them all back.
    lease_seconds = math.inf

    _db: sqlite3.Connection
    _hosts: Hosts
    _queues: Queues

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._leases: dict[str, Lease] = {}
        self._released: set[str] = set()
        self._open_loads: set[str] = set()
        self._own_loads: set[str] = set()
        # Times outlive the process, yet must not jump with the wall clock while it runs.
        self._epoch = time.time() - time.monotonic()

    async def join(self, definition: Definition | None) -> Membership | None:
        with self._errors():
            self._db = connect(self._path)
        with self._transaction(), reading_state(str(self._path)):
            stored = self._fact("terms")
            if stored is not None:
                definition = Definition(**stored)
            if definition is not None:
                return self._resume(definition, created=stored is None)
        self._db.close()
        return None

    async def share_settings(self, settings: dict[str, object]) -> None:
        with self._transaction():
            self._set_fact("settings", settings)

    def set_limits(self, limits: Limits) -> None:
        self._hosts.limits = limits

    async def exchange(self, batch: Batch) -> Grant:
        now = self._now()
        with self._transaction():
            self._write_notes(batch.notes, now)
            grant = Grant(admitted=[self._queues.admit(entry) for entry in batch.entries])
            for kept in batch.retries:
                self._queues.retry(kept.token)
            for lease in batch.sent:
                if lease.token in self._leases:
                    for limiter in self._limiters_of(lease):
                        self._count_request(limiter, lease, now, sent=True)
            for result in batch.results:
                if result.lease.token in self._leases:
                    self._free_host(result, now)
                    self._settle(result)
            turn_waits = [self._give_turns(grant, name, count, now) for name, count in batch.turns.items()]
            self._hosts.save(now)
            self._queues.save_levels()
            if batch.want:
                self._grant(grant, batch.want, now)
            if turn_waits:
                grant.wait = min((wait for wait in (grant.wait, *turn_waits) if wait is not None), default=None)
            grant.is_empty = not self._leases and self._queues.is_empty()
            self._set_fact("counts", vars(self._queues.counts))
        return grant

    async def notes(self, host: str, since: int) -> tuple[int, list[Note]]:
        now = self._now()
        with self._errors():
            row = self._db.execute("SELECT notes_version FROM hosts WHERE name = ?", (host,)).fetchone()
            query = "SELECT name, value, expires FROM notes WHERE host = ? AND version > ? AND expires > ?"
            rows = self._db.execute(query, (host, since, now)).fetchall()
        return row[0] if row else 0, [Note(host, name, value, expires - now) for name, value, expires in rows]

    async def open_load(self, name: str) -> bool:
        with self._transaction():
            self._db.execute("INSERT OR IGNORE INTO loads VALUES (?, 0)", (name,))
        if await self.is_loaded(name):
            return False
        self._open_loads.add(name)
        self._own_loads.add(name)
        return True

    async def close_load(self, name: str) -> None:
        self._open_loads.discard(name)
        with self._transaction():
            self._db.execute("REPLACE INTO loads VALUES (?, 1)", (name,))
            self._hosts.unpark_all()

    async def is_loaded(self, name: str) -> bool:
        with self._errors():
            return self._db.execute("SELECT 1 FROM loads WHERE name = ? AND closed", (name,)).fetchone() is not None

    async def failures(self) -> AsyncIterator[list[Kept]]:
        after = 0
        with self._errors():
            while some := self._queues.failures(after, 1000):
                after = int(some[-1].token)
                yield some

    async def status(self) -> Status:
        counts = self._queues.counts
        in_flight = sum(lease.entry.level != PREREQUISITE for lease in self._leases.values())
        with self._errors():
            finished = self._finished()
        return Status(
            counts.queued, in_flight, counts.done, counts.cut, counts.hosts, 1, finished, dict(counts.tallies)
        )

    async def waits(self, count: int) -> list[Wait]:
        with self._errors():
            return self._hosts.waits(self._now(), count)

    async def leave(self) -> None:
        try:
            # After a failed transaction the objects in memory are ahead of the file, and must not be saved.
            if self._leases and not self._db.in_transaction:
                with self._transaction():
                    self._reclaim(losses=0)
        finally:
            self._db.close()

    def _resume(self, definition: Definition, *, created: bool) -> Membership:
        self._set_fact("terms", vars(definition))
        self._hosts, counts = Hosts(self._db, definition.barrier), self._fact("counts")
        self._queues = Queues(self._db, self._hosts, Counts() if counts is None else Counts(**counts))
        self._open_loads = {name for (name,) in self._db.execute("SELECT name FROM loads WHERE closed = 0")}
        self._reclaim(losses=1)
        return Membership(definition, created, self._finished(), 0, self._fact("settings") or {})

    def _reclaim(self, losses: int) -> None:
        now = self._now()
        leased = self._db.execute("SELECT id, host, level, url FROM entries WHERE leased = 1 ORDER BY position DESC")
        limiters = self._hosts.busy_slots()
        for number, name, level, url in leased.fetchall():
            limiters.append(self._hosts.get(name))
            if url or level != PREREQUISITE:
                self._queues.requeue(limiters[-1], number, level, losses=losses)
            else:
                self._db.execute("DELETE FROM entries WHERE id = ?", (number,))
        for limiter in limiters:
            limiter.in_flight = limiter.unsent = 0
            limiter.count_request(now, self._hosts.limits.jitter)
        self._leases.clear()
        self._hosts.save(now)
        self._set_fact("counts", vars(self._queues.counts))

    def _write_notes(self, notes: list[Note], now: float) -> None:
        for note in notes:
            host = self._hosts.get(note.host)
            host.notes_version += 1
            host.floor = max(host.floor, note.floor)
            host.awaited = "\n".join(name for name in host.awaited.split("\n") if name != note.name)
            row = (note.host, note.name, host.notes_version, now + min(note.ttl, NOTE_SECONDS_MAX), note.value)
            self._db.execute("REPLACE INTO notes VALUES (?, ?, ?, ?, ?)", row)
        if notes:
            self._db.execute("DELETE FROM notes WHERE expires < ?", (now - 60,))

    def _limiters_of(self, lease: Lease) -> list[Host]:
        host = self._hosts.get(lease.entry.host)
        return [host, self._hosts.get(lease.slot)] if lease.slot else [host]

    def _count_request(self, host: Host, lease: Lease, now: float, *, sent: bool) -> None:
        holds_limiter = host.unsent == number_of(lease)
        if holds_limiter:
            host.unsent = 0
        if sent and (holds_limiter or not lease.has_delay):
            host.count_request(now, self._hosts.limits.jitter)

    def _free_host(self, result: Result, now: float) -> None:
        lease = result.lease
        host, *_ = limiters = self._limiters_of(lease)
        for limiter in limiters:
            if lease.token not in self._released:
                limiter.in_flight -= 1
                self._count_request(limiter, lease, now, sent=result.sent)
            if result.adjustment:
                limiter.adjust(result.adjustment, self._hosts.limits.of(limiter.name))
        if result.slot is not None:
            host.slot = result.slot
        for limiter, pause in zip(limiters, (result.pause, result.slot_pause), strict=False):
            if pause:
                limiter.paused_until = max(limiter.paused_until, now + pause)

    def _settle(self, result: Result) -> None:
        lease, host = result.lease, self._hosts.get(result.lease.entry.host)
        if result.outcome is Outcome.RELEASED:
            self._released.add(lease.token)
            return
        del self._leases[lease.token]
        self._released.discard(lease.token)
        if result.outcome is Outcome.FAILED:
            self._queues.keep(lease, result.extra, result.tally)
        if result.outcome in (Outcome.DONE, Outcome.FAILED) or lease.is_turn:
            self._queues.finish(host, lease, result.tally)
            return
        at_back = result.outcome is Outcome.AGAIN
        extra = result.extra if at_back or result.extra else None
        self._queues.requeue(host, number_of(lease), lease.entry.level, at_back=at_back, extra=extra)
        if result.awaits:
            self._await_note(host, lease, *result.awaits)

    def _await_note(self, host: Host, lease: Lease, name: str, prerequisite: Entry) -> None:
        query = "SELECT 1 FROM notes WHERE host = ? AND name = ? AND version > ?"
        arrived = self._db.execute(query, (host.name, name, lease.notes_version)).fetchone()
        if not arrived and name not in host.awaited.split("\n"):
            host.awaited = f"{host.awaited}\n{name}".lstrip("\n")
            self._queues.admit(prerequisite)

    def _give_turns(self, grant: Grant, name: str, count: int, now: float) -> float | None:
        """Return the seconds until the next can be given, if it is only time that is lacking."""
        limiter, limits = self._hosts.get(name), self._hosts.limits.of(name)
        for _ in range(min(count, self._room_in(limiter, now))):
            turn = self._queues.take_turn(limiter, has_delay=bool(limiter.gap(limits)))
            limiter.start_leases([turn])
            self._leases[turn.token] = turn
            grant.turns.append(turn)
        return wait if (wait := limiter.next_due(limits) - now) > 0 else None

    def _grant(self, grant: Grant, want: int, now: float) -> None:
        while len(grant.leases) < want and (names := self._hosts.due(now, want - len(grant.leases))):
            for index, name in enumerate(names):
                # Leave one for each of the hosts to come, so that none crowds out the rest.
                share = max(1, (want - len(grant.leases)) // (len(names) - index))
                grant.leases += self._lease_next(name, share, now)
            self._hosts.save(now)
        self._leases.update((lease.token, lease) for lease in grant.leases)
        if (due := self._hosts.earliest_due()) is not None:
            grant.wait = max(0.0, due - now)
        elif not self._leases:
            grant.finished = self._finished()
            if not self._open_loads & self._own_loads:
                grant.abandoned_loads = sorted(self._open_loads)

    def _lease_next(self, name: str, count: int, now: float) -> list[Lease]:
        if name.startswith(SLOT):
            self._hosts.save(now)  # Its line is read from the table.
        limiter = self._hosts.get(name)
        if not self._room_in(limiter, now):
            return []
        if limiter.slot:
            limiter.state, self._hosts.get(limiter.slot).queued = State.IN_LINE, 1
            return []
        if not name.startswith(SLOT):
            return self._lease_from([limiter], count, now)
        host = self._hosts.first_in_line(name)
        limiter.queued = int(host is not None)
        return self._lease_from([host, limiter], 1, now) if host else []

    def _room_in(self, limiter: Host, now: float) -> int:
        limits = self._hosts.limits.of(limiter.name)
        # Its stored time may stem from other limits than today's.
        return 0 if limiter.next_due(limits) > now else limiter.room(limits)

    def _lease_from(self, limiters: list[Host], count: int, now: float) -> list[Lease]:
        """Lease from a host, which comes first, through its slot if it has one."""
        host = limiters[0]
        room = min(count, self._room_in(host, now))
        has_delay = any(limiter.gap(self._hosts.limits.of(limiter.name)) for limiter in limiters)
        is_held_back = self._open_loads and self._queues.has_barrier
        ceiling = PREREQUISITE if host.awaited else min(self._queues.barrier(host.site), 0 if is_held_back else LAST)
        leases = self._queues.take(host, ceiling, room, has_delay=has_delay)
        for limiter in limiters if leases else ():
            limiter.start_leases(leases)
        if len(leases) < room:
            head = None if host.awaited or not host.queued else self._queues.head(host)
            host.state, host.head = (State.IDLE, 0) if head is None else (State.PARKED, head)
        return leases

    def _finished(self) -> bool:
        primed = self._db.execute("SELECT 1 FROM loads WHERE closed = 1").fetchone() is not None
        return primed and not self._open_loads and self._queues.is_empty()

    def _fact(self, name: str) -> Any:
        row = self._db.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
        return json.loads(row[0]) if row else None

    def _set_fact(self, name: str, value: object) -> None:
        self._db.execute("REPLACE INTO facts VALUES (?, ?)", (name, json.dumps(value)))

    def _now(self) -> float:
        return self._epoch + time.monotonic()

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._errors():
            self._db.execute("BEGIN IMMEDIATE")
            yield
            self._db.execute("COMMIT")

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            self._leases.clear()
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
                raise FrontierError(
                    f"another process is using {self._path}; to share a crawl, set REDIS_URL"
                ) from error
            raise FrontierError(f"cannot keep the crawl in {self._path or 'a temporary file'}: {error}") from error
