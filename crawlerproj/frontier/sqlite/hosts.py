"""Each host's limiter: when it is next due, and whether it may give a lease at all."""

import random
import sqlite3
import sys
from dataclasses import dataclass, fields
from enum import IntEnum
from operator import attrgetter

from crawlerproj.frontier.messages import LOCK, MARGIN, NO_GAP, SLOT, Barrier, HostControl, Lease, Limits
from crawlerproj.policy.delays import Adjustment, HostLimits
from crawlerproj.urls import domain_of


def number_of(lease: Lease) -> int:
    """Return the id of a lease's entry."""
    return int(lease.token.partition(":")[0])


class State(IntEnum):
    #: Nothing queued, or no room for another request.
    IDLE = 0
    #: Worth asking once it is due.
    READY = 1
    #: Its next level is behind a barrier.
    PARKED = 2
    #: It is due, and waits for its turn in its slot.
    IN_LINE = 3


@dataclass(slots=True)
class Host:
    """A host, or a slot, whose `queued` tells only whether hosts may be in its line."""

    name: str
    site: str
    state: int = State.IDLE
    due: float = 0.0
    head: int = 0
    fresh: bool = True
    delay: float | None = None
    floor: float = 0.0
    last_request: float = 0.0
    stretch: float = 1.0
    paused_until: float = 0.0
    queued: int = 0
    in_flight: int = 0
    #: The entry whose request has to go out before another is leased, or 0.
    unsent: int = 0
    position: int = 0
    counted: bool = False
    notes_version: int = 0
    #: The names of the notes that it waits for, one a line.
    awaited: str = ""
    slot: str = ""
    #: What `gap` last gave, for commands, which know no limits.
    last_gap: float = 0.0
    # Its HostControl, which is kept among the facts.
    fixed_delay: float | None = None
    concurrency: int | None = None
    is_blocked: bool = False

    def gap(self, limits: HostLimits) -> float:
        if self.fixed_delay is None:
            gap = max(limits.min_delay, self.floor, limits.start_delay if self.delay is None else self.delay)
        else:
            gap = max(self.fixed_delay, self.floor)
        self.last_gap = gap if gap >= NO_GAP and not self.is_blocked else 0.0
        return self.last_gap

    def next_due(self, limits: HostLimits) -> float:
        gap = self.gap(limits)
        if self.is_blocked:
            return 0.0
        return max(self.paused_until, self.last_request + gap * self.stretch + MARGIN if gap else 0.0)

    def room(self, limits: HostLimits) -> int:
        """Return how many leases it can give at once."""
        if self.unsent:
            return 0
        if self.is_blocked:
            return sys.maxsize
        free = max(0, (self.concurrency or limits.concurrency) - self.in_flight)
        return min(free, 1) if self.gap(limits) else free

    def start_leases(self, leases: list[Lease]) -> None:
        self.fresh = False
        self.in_flight += len(leases)
        self.unsent = number_of(leases[0]) if leases[0].has_delay else 0

    def count_request(self, now: float, jitter: float) -> None:
        self.last_request = now
        self.stretch = 1 + jitter * random.random()

    def adjust(self, adjustment: Adjustment, limits: HostLimits) -> None:
        scale, offset, low, high = adjustment
        delay = limits.start_delay if self.delay is None else self.delay
        self.delay = min(high, max(low, delay * scale + offset))


#: Hosts that stay in memory between transactions.
CACHED_HOSTS = 10_000
_COLUMNS = [field.name for field in fields(Host)][: -len(HostControl._fields)]
_row_of = attrgetter(*_COLUMNS)
_SELECT = f"SELECT {', '.join(_COLUMNS)} FROM hosts"
_REPLACE = f"REPLACE INTO hosts ({', '.join(_COLUMNS)}) VALUES ({', '.join('?' * len(_COLUMNS))})"


class Hosts:
    """The table of hosts. Those that a transaction touches are written back by `save`."""

    def __init__(self, db: sqlite3.Connection, barrier: Barrier) -> None:
        self._db = db
        self.barrier = barrier
        self._touched: dict[str, Host] = {}
        self._cached: dict[str, Host] = {}
        self.limits = Limits(HostLimits(0.0, 0.0, 1))
        self.controls: dict[str, HostControl] = {}

    def reset(self, controls: dict[str, HostControl]) -> None:
        """Forget the hosts in memory, and read them with these controls from now on."""
        self.controls = controls
        self._cached.clear()

    def read(self, name: str) -> Host:
        row = self._db.execute(f"{_SELECT} WHERE name = ?", (name,)).fetchone()
        return self._with_control(Host(*row) if row else Host(name, self._site_of(name)))

    def get(self, name: str) -> Host:
        """Return a host that is about to change, and so is worth asking for leases again."""
        host = self._touched.get(name)
        if host is None:
            host = self._touched[name] = self._cached[name] = self._cached.get(name) or self.read(name)
            host.state = State.READY
        return host

    def save(self, now: float) -> None:
        for host in self._touched.values():
            limits = self.limits.of(host.name)
            if host.state == State.READY and not (host.queued and host.room(limits)):
                host.state = State.IDLE
            # Never in the past, so that hosts with no delay take turns.
            host.due = max(host.next_due(limits), now)
        self._db.executemany(_REPLACE, map(_row_of, self._touched.values()))
        self._touched.clear()
        if len(self._cached) > CACHED_HOSTS:
            self._cached.clear()

    def due(self, now: float, count: int) -> list[str]:
        """Return up to `count` ready hosts whose time has come, the ones already started first."""
        query = "SELECT name FROM hosts WHERE state = 1 AND fresh = ? AND due <= ? ORDER BY due LIMIT ?"
        rows = self._db.execute(query, (False, now, count)).fetchall()
        if len(rows) < count:
            rows += self._db.execute(query, (True, now, count - len(rows))).fetchall()
        return [name for (name,) in rows]

    def first_in_line(self, slot: str) -> Host | None:
        row = self._db.execute("SELECT name FROM hosts WHERE state = 3 AND slot = ? ORDER BY due", (slot,)).fetchone()
        return self.get(row[0]) if row else None

    def busy_slots(self) -> list[Host]:
        rows = self._db.execute("SELECT name FROM hosts WHERE name GLOB ? AND in_flight", (f"{SLOT}*",))
        return [self.get(name) for (name,) in rows.fetchall()]

    def due_last(self, now: float, count: int) -> list[Host]:
        query = f"{_SELECT} WHERE state = 1 AND fresh = 0 AND due > ? ORDER BY due DESC LIMIT ?"
        return [self._with_control(Host(*row)) for row in self._db.execute(query, (now, count))]

    def most_queued(self, count: int) -> list[Host]:
        """This reads the whole table, since an index would slow every exchange."""
        query = """
            SELECT name FROM hosts WHERE (queued OR in_flight) AND name NOT GLOB ? ORDER BY queued DESC, fresh LIMIT ?
        """
        return [self.read(name) for (name,) in self._db.execute(query, (f"[{SLOT}{LOCK}]*", count)).fetchall()]

    def earliest_due(self) -> float | None:
        query = "SELECT min(due) FROM hosts WHERE state = 1 AND fresh = ?"
        times = (self._db.execute(query, (fresh,)).fetchone()[0] for fresh in (False, True))
        return min((time for time in times if time is not None), default=None)

    def unpark(self, site: str, level: int) -> None:
        self._db.execute("UPDATE hosts SET state = 1 WHERE state = 2 AND site = ? AND head <= ?", (site, level))

    def unpark_all(self) -> None:
        self._db.execute("UPDATE hosts SET state = 1 WHERE state = 2")

    def _with_control(self, host: Host) -> Host:
        if control := self.controls.get(host.name):
            host.fixed_delay, host.concurrency, host.is_blocked = control
        return host

    def _site_of(self, name: str) -> str:
        if self.barrier == "crawl":
            return ""
        return domain_of(name) if self.barrier == "domain" else name
