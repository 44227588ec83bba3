"""Taking and renewing leases. All that has piled up goes to the frontier in one batch, and new leases come back."""

import asyncio
import logging
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from time import monotonic, process_time

from crawlerproj.frontier.messages import Batch, Entry, Grant, Lease, Note
from crawlerproj.frontier.protocol import Frontier
from crawlerproj.text import PROGRAM
from crawlerproj.worker.body_budget import BodyBudget
from crawlerproj.worker.host_cache import HostCache, HostNotes
from crawlerproj.worker.turns import TurnQueue
from crawlerproj.worker.visit import Visit

logger = logging.getLogger(__name__)

#: The longest time between exchanges, and so until an operator's change is heard of.
HEARTBEAT = 0.4
#: With this many leases in hand, an exchange waits for company: for so many seconds, at most so many times.
BUSY, LINGER, MAX_LINGERS = 8, 0.002, 4
#: A result that neither bears on a host's limits nor frees needed room waits so long for an exchange to go with.
UNHURRIED = 0.01
LOAD_WINDOW = 0.5
#: An entry that was in hand at this many deaths may be their cause, and is not fetched beside another such.
SUSPECT_LOSSES = 2


class LeaseLoop:
    def __init__(self, frontier: Frontier, capacity: int, on_grant: Callable[[Grant], None]) -> None:
        self._frontier = frontier
        self._on_grant = on_grant
        self._host_cache = HostCache(frontier)
        self._wake = asyncio.Event()
        self._unhurried: asyncio.TimerHandle | None = None
        self._admissions: list[tuple[asyncio.Future[list[bool]], slice]] = []
        self._suspect: Visit | None = None
        self._epoch = 0
        self._valid_until = 0.0
        self._draining = False
        self._sampled = (monotonic(), process_time())
        self._is_short_of_cpu = True
        self._has_spare_room = False
        #: Whatever is added here goes out with, or before, any result that is added later.
        self.batch = Batch()
        #: The last change to each entry before the frontier has it.
        self.prepare_entry: Callable[[Entry], Entry] | None = None
        self.ready: deque[Visit] = deque()
        #: Leases with no result yet. Counting them until their records are safe is what lets an output slow the crawl.
        self.held = 0
        #: Gives how many more leases are wanted now.
        self.room: Callable[[], int] = lambda: capacity - self.held
        self.turns = TurnQueue(self.wake)
        self.bodies = BodyBudget(self.release)
        self.is_paused = False
        #: Off in a worker that is stopping, and has to finish the requests that wait for turns.
        self.pauses_turns = True
        #: On while the pipelines of a parent, which holds no leases, may still download something.
        self.expects_turns = False
        #: Off in all but one of the processes that share a terminal.
        self.tells_of_pauses = True

    async def run(self) -> None:
        try:
            await self._exchange_until_drained()
        finally:
            self.turns.close()

    async def _exchange_until_drained(self) -> None:
        heartbeat = min(HEARTBEAT, self._frontier.lease_seconds / 4)
        loop = asyncio.get_running_loop()
        while True:
            self._wake.clear()
            is_last = self._draining and not (self.held or self.expects_turns)
            grant = await self._exchange()
            if is_last:
                return
            await self._take(grant.leases)
            for lease in grant.turns:
                if not self.turns.hand_out(turn := Visit(lease, self._host_cache.of(lease.entry.host), self._epoch)):
                    self._end_turn(turn)
            self._on_grant(grant)
            timer = loop.call_later(heartbeat if grant.wait is None else min(heartbeat, grant.wait), self._wake.set)
            await asyncio.sleep(0)  # The embedded frontier never yields by itself.
            await self._wake.wait()
            timer.cancel()
            await self._linger()

    def wake(self) -> None:
        self._wake.set()

    def drain(self) -> None:
        """Take no more leases, and end once those in hand have their results."""
        self._draining, self.pauses_turns = True, False
        while self.ready:
            visit = self.ready.popleft()
            visit.give_back()
            self.settle(visit)
        self._wake.set()

    async def admit(self, entries: list[Entry]) -> list[bool]:
        """Return, once the frontier holds the entries, which of them were new to it."""
        self._wake.set()
        return await self.offer(entries)

    def offer(self, entries: list[Entry]) -> asyncio.Future[list[bool]]:
        """As `admit`, but with the next exchange, whenever that is."""
        start = len(self.batch.entries)
        self.batch.entries += entries
        admitted: asyncio.Future[list[bool]] = asyncio.get_running_loop().create_future()
        self._admissions.append((admitted, slice(start, start + len(entries))))
        return admitted

    @asynccontextmanager
    async def turn(self, name: str) -> AsyncIterator[Visit]:
        """Wait for a turn at a host, a slot or a lock, and hold it."""
        coming = self.turns.join(name)
        try:
            yield await coming
        finally:
            # It may have come just as the wait was cancelled.
            if coming.done() and not coming.cancelled() and not coming.exception():
                self._end_turn(coming.result())

    def _end_turn(self, turn: Visit) -> None:
        self.batch.results.append(turn.result())
        turn.has_turn = False
        self._wake.set()

    def release(self, visit: Visit) -> None:
        """Let a visit's host go on without it."""
        if visit.has_turn:
            self.batch.results.append(visit.release())
            self._wake.set()

    async def notes_of(self, host: str) -> HostNotes:
        """Return the notes of a host as they are now, for a request that has no lease to tell their version."""
        await self._host_cache.refresh(host, notes := self._host_cache.of(host))
        return notes

    def write_note(self, notes: HostNotes, note: Note) -> None:
        """Write a note that the host's other visits in this process must see at once."""
        self.batch.notes.append(note)
        self._host_cache.put(notes, note)

    def hold_back(self, visit: Visit) -> float | None:
        """Return the seconds that a visit's host must be left alone if its request may not go out now, else None."""
        now = monotonic()
        if now < visit.notes.quiet_until:
            return visit.notes.quiet_until - now
        # After a long stall the lease may be another worker's, and so may the host's turn.
        return 0.0 if visit.epoch != self._epoch or now > self._valid_until else None

    def report_sent(self, visit: Visit) -> None:
        was_sent, visit.sent = visit.sent, True
        if visit.lease.has_delay and visit.has_turn and not was_sent:
            self.batch.sent.append(visit.lease)
            self._wake.set()

    def settle(self, visit: Visit) -> None:
        self.batch.results.append(visit.result())
        self.forget(visit)

    def forget(self, visit: Visit) -> None:
        """Drop a visit with no result. Its lease goes back when this worker leaves."""
        self.held -= 1
        self.bodies.free(visit)
        if visit is self._suspect:
            self._suspect = None
        if visit.has_turn or visit.pause or visit.slot_pause or self.held < BUSY or not self._has_spare_room:
            self._wake.set()
        elif not self._unhurried:
            self._unhurried = asyncio.get_running_loop().call_later(UNHURRIED, self._wake.set)
        visit.has_turn = False

    async def _linger(self) -> None:
        """While CPU is short, let the batch fill. An exchange costs about as much as a page, however small it is."""
        if (now := monotonic()) > self._sampled[0] + LOAD_WINDOW:
            (then, used), self._sampled = self._sampled, (now, process_time())
            self._is_short_of_cpu = self._sampled[1] - used > (now - then) / 2
        if not self._is_short_of_cpu:
            return
        size = -1
        for _ in range(MAX_LINGERS):
            previous, size = size, len(self.batch.results) + len(self.batch.entries)
            if self.held < max(BUSY, len(self.batch.results)) or size == previous:
                return
            await asyncio.sleep(LINGER)

    async def _exchange(self) -> Grant:
        if self._unhurried:
            self._unhurried.cancel()
            self._unhurried = None
        batch, self.batch = self.batch, Batch()
        admissions, self._admissions = self._admissions, []
        batch.want = 0 if self._draining else max(0, self.room())
        batch.turns = {} if self.is_paused and self.pauses_turns else self.turns.wanted()
        if self.prepare_entry:
            batch.entries = list(map(self.prepare_entry, batch.entries))
        asked, wanted = monotonic(), batch.want
        grant = await self._frontier.exchange(batch)
        self._has_spare_room = len(grant.leases) < wanted
        self._valid_until = asked + 0.9 * self._frontier.lease_seconds
        if grant.paused != self.is_paused:
            self._note_pause(grant.paused)
        if grant.rewound:
            self._epoch += 1
            self._host_cache.clear()
        for admitted, span in admissions:
            if not admitted.done():
                admitted.set_result(grant.admitted[span])
        return grant

    def _note_pause(self, is_paused: bool) -> None:
        self.is_paused = is_paused
        self._wake.set()
        if self.tells_of_pauses:
            logger.warning(f"The crawl is paused until `{PROGRAM} resume`" if is_paused else "The crawl goes on")

    async def _take(self, leases: list[Lease]) -> None:
        visits = [Visit(lease, self._host_cache.of(lease.entry.host), self._epoch) for lease in leases]
        stale = {visit.entry.host: visit.notes for visit in visits if visit.notes.version < visit.lease.notes_version}
        if len(stale) == 1:
            await self._host_cache.refresh(*stale.popitem())
        elif stale:
            await asyncio.gather(*(self._host_cache.refresh(host, notes) for host, notes in stale.items()))
        self._host_cache.trim()
        self.held += len(visits)
        for visit in visits:
            is_suspect = visit.lease.losses >= SUSPECT_LOSSES
            if self._draining or (is_suspect and self._suspect):
                visit.give_back(pause=0.05)
                self.settle(visit)
                continue
            if is_suspect:
                self._suspect = visit
            self.ready.append(visit)
