"""Giving leases and turns, and ending them."""

import sqlite3

from crawlerproj.frontier.messages import PREREQUISITE, SLOT, Grant, Lease, Outcome, Result
from crawlerproj.frontier.sqlite.hosts import Host, Hosts, State, number_of
from crawlerproj.frontier.sqlite.notes import NoteTable
from crawlerproj.frontier.sqlite.queues import Queues


class Leases:
    def __init__(self, db: sqlite3.Connection, hosts: Hosts, queues: Queues, notes: NoteTable) -> None:
        self._db = db
        self._hosts = hosts
        self._queues = queues
        self._notes = notes
        #: By token.
        self.held: dict[str, Lease] = {}
        self._released: set[str] = set()

    def give(self, want: int, now: float) -> list[Lease]:
        leases: list[Lease] = []
        while len(leases) < want and (names := self._hosts.due(now, want - len(leases))):
            for index, name in enumerate(names):
                # Leave one for each of the hosts to come, so that none crowds out the rest.
                share = max(1, (want - len(leases)) // (len(names) - index))
                leases += self._lease_next(name, share, now)
            self._hosts.save(now)
        self.held.update((lease.token, lease) for lease in leases)
        return leases

    def give_turns(self, grant: Grant, name: str, count: int, now: float) -> float | None:
        """Return the seconds until the next can be given, if it is only time that is lacking."""
        limiter, limits = self._hosts.get(name), self._hosts.limits.of(name)
        for _ in range(min(count, self._room_in(limiter, now))):
            turn = self._queues.take_turn(limiter, has_delay=bool(limiter.gap(limits)))
            limiter.start_leases([turn])
            self.held[turn.token] = turn
            grant.turns.append(turn)
        return wait if (wait := limiter.next_due(limits) - now) > 0 else None

    def report(self, sent: list[Lease], results: list[Result], now: float) -> None:
        for lease in sent:
            if lease.token in self.held:
                for limiter in self._limiters_of(lease):
                    self._count_request(limiter, lease, now, sent=True)
        for result in results:
            if result.lease.token in self.held:
                self._free_host(result, now)
                self._settle(result)
        self._queues.delete_finished()

    def reclaim(self, now: float, losses: int) -> None:
        """Take back all leases, also those of a process that has died."""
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
        self.held.clear()
        self._queues.counts.in_flight = 0  # Format 1 did not count them.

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
        del self.held[lease.token]
        self._released.discard(lease.token)
        if result.outcome is Outcome.FAILED:
            self._queues.keep(lease, result.extra, result.tally)
        if result.outcome in (Outcome.DONE, Outcome.FAILED) or lease.is_turn:
            self._queues.finish(host, lease, result.tally)
            return
        at_back = result.outcome is Outcome.AGAIN
        extra = result.extra if at_back or result.extra else None
        self._queues.requeue(host, number_of(lease), lease.entry.level, at_back=at_back, extra=extra)
        if result.awaits and self._notes.begin_wait(host, result.awaits[0], lease.notes_version):
            self._queues.admit(result.awaits[1])

    def _lease_next(self, name: str, count: int, now: float) -> list[Lease]:
        if name.startswith(SLOT):
            self._hosts.save(now)  # Its line is read from the table.
        limiter = self._hosts.get(name)
        if not self._room_in(limiter, now):
            return []
        if limiter.slot and not limiter.is_blocked:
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
        awaits_note = host.awaited and not host.is_blocked
        ceiling = PREREQUISITE if awaits_note else self._queues.ceiling(host.site)
        leases = self._queues.take(host, ceiling, room, has_delay=has_delay)
        for limiter in limiters if leases else ():
            limiter.start_leases(leases)
        if len(leases) < room:
            head = None if awaits_note or not host.queued else self._queues.head(host)
            host.state, host.head = (State.IDLE, 0) if head is None else (State.PARKED, head)
        return leases
