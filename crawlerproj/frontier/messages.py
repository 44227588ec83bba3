"""The values that pass between a worker and its frontier."""

from dataclasses import dataclass, field
from enum import Enum
from typing import Literal, NamedTuple

from crawlerproj.policy.delays import Adjustment, HostLimits

#: Work that a host's other entries wait for, such as its robots.txt. It keeps the host's limits, neither waits for
#: nor holds a barrier, never meets the seen set, and is not counted as queued or done.
PREREQUISITE = -1
#: Entries that are only checked. They come after all else on their site, which may yet claim them to be followed.
LAST = 1_000_000
#: Entries beyond the depth limit. They are remembered and counted, and never leased.
CUT = LAST + 1

#: What waits behind one barrier: a host, a registrable domain, or the crawl. With "none", a level is only a priority.
Barrier = Literal["host", "domain", "crawl", "none"]
#: What shares one delay and one limit in flight.
ThrottleBy = Literal["host", "domain", "address"]
#: Begins the name of a slot: limits that several hosts share, and keep beside their own. `Limits` can name one.
SLOT = "@"
#: Begins the name of a lock: something that gives one turn at a time, with no delay.
LOCK = "!"


class Entry(NamedTuple):
    """A URL to take up. The frontier reads `host`, `level`, `key`, `force` and `pinned`, and only keeps the rest."""

    url: str
    #: The queue that it joins, and the limits that hold for it. `url` can be any text, on any host.
    host: str
    #: 0 to LAST, or PREREQUISITE, or CUT. It is leased once no lower one is queued or leased behind its barrier.
    level: int
    depth: int = 0
    flags: int = 0
    referrer: str | None = None
    extra: str = ""
    #: Its name in the seen set, where that is not the URL.
    key: str = ""
    #: Queue it whatever the seen set holds, and leave the seen set alone.
    force: bool = False
    #: Lease it, as `superseded`, even if a lower entry replaces it: `extra` holds something that must not be lost.
    pinned: bool = False


class Lease(NamedTuple):
    """An entry that one worker may request now."""

    token: str
    entry: Entry
    #: Rises whenever a note of the host is written; 0 if none ever was.
    notes_version: int
    #: Whether the host has a delay, and so gives no other lease until this one is reported as sent or has a result.
    has_delay: bool
    #: How many of the host's entries were done or leased before this one, prerequisites apart.
    position: int
    #: How often a worker died holding this entry.
    losses: int = 0
    superseded: bool = False
    #: The slot whose limits it has passed too, if its host has one.
    slot: str = ""
    #: Whether the entry has been leased before, so that some of its work may have been done.
    is_repeat: bool = False
    #: Its host is blocked: it has passed none of the limits, and must end with no request.
    is_blocked: bool = False

    @property
    def is_turn(self) -> bool:
        """A turn stands for no entry. It is the right to one request that waits inside its worker."""
        return self.entry.level == PREREQUISITE and not self.entry.url


class Kept(NamedTuple):
    """An entry that ended as FAILED."""

    token: str
    entry: Entry


class Note(NamedTuple):
    """Something that all workers should know about a host, such as its robots.txt or a cookie."""

    host: str
    name: str
    value: str
    #: Seconds until it expires, NOTE_SECONDS_MAX at most. Reading gives the seconds that are left.
    ttl: float
    #: Raise the host's lasting floor on its delay to this (Crawl-delay), in the same step.
    floor: float = 0.0


class Outcome(Enum):
    #: Its record is safe. Forget the entry.
    DONE = "done"
    #: Queue it again at the back of its level, with `Result.extra`.
    AGAIN = "again"
    #: Put it back at the front of its level, with `Result.extra` unless that is empty.
    RETURNED = "returned"
    #: As DONE, but keep it, with `Result.extra`, to be retried.
    FAILED = "failed"
    #: Not the end: its request is over, so the host may give another lease. A further result ends it.
    RELEASED = "released"


class Result(NamedTuple):
    """The end of a lease. One whose lease has passed to another worker is ignored."""

    lease: Lease
    outcome: Outcome
    #: Whether a request went out. If so, and it was not reported before, the host's delay runs from now.
    sent: bool = False
    adjustment: Adjustment | None = None
    #: Seconds from now in which the host gives no lease at all.
    pause: float = 0.0
    extra: str = ""
    #: With DONE or FAILED: a counter of the crawl to add one to.
    tally: str = ""
    #: With RETURNED: a note's name, and the prerequisite on this host that will lead to it. Unless a note of that
    #: name was written after the lease was given, that is queued once, and the host leases nothing else until one is.
    awaits: tuple[str, Entry] | None = None
    #: The host's slot from now on; "" is none. Its delay takes the host's adjustments, but not its pauses or floor.
    #: A host that is already in line for its old slot may wait out that turn.
    slot: str | None = None
    #: A pause for the lease's slot.
    slot_pause: float = 0.0


@dataclass(frozen=True)
class Limits:
    """The limits that a worker asks its frontier to keep.

    A host's gap is `max(min_delay, floor, delay)`, and counts as none under `NO_GAP`. It is due at the later of its
    pause's end and `last request + gap * (1 + jitter * random()) + MARGIN`, while under its concurrency.
    """

    default: HostLimits
    by_host: dict[str, HostLimits] = field(default_factory=dict)
    jitter: float = 0.0

    def of(self, host: str) -> HostLimits:
        return ONE_AT_A_TIME if host.startswith(LOCK) else self.by_host.get(host, self.default)


class HostControl(NamedTuple):
    """What an operator has set for a host or a slot. It comes before every worker's `Limits`."""

    #: The gap, in place of `min_delay` and of all adjustments. The floor and pauses still hold.
    delay: float | None = None
    concurrency: int | None = None
    #: Its entries wait only for their barrier, and are leased as `is_blocked`. So are its turns.
    is_blocked: bool = False


ONE_AT_A_TIME = HostLimits(0.0, 0.0, 1)
NO_GAP = 0.001
#: Added to every gap, since two requests never take quite the same time to arrive.
MARGIN = 0.005
NOTE_SECONDS_MAX = 86400.0
#: The rate is that of the last one to two such spans.
RATE_SECONDS = 5


@dataclass
class Batch:
    """What a worker tells its frontier. What it reports takes effect in the order of the fields, and first."""

    notes: list[Note] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)
    #: Leases with a delay whose request has gone out, so that the host's delay runs from now.
    sent: list[Lease] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    #: How many leases the worker can start at once.
    want: int = 0
    #: How many turns it waits for, by host, slot or lock. They come before queued entries, whoever asks for those.
    turns: dict[str, int] = field(default_factory=dict)
    #: Each goes back into its queue, and out of the counts of what is done.
    retries: list[Kept] = field(default_factory=list)


@dataclass
class Grant:
    """The frontier's answer to a batch."""

    #: For each of the batch's entries, whether it was taken in: as new, forced, or in place of a higher one.
    admitted: list[bool] = field(default_factory=list)
    leases: list[Lease] = field(default_factory=list)
    #: Seconds after which asking again may give more. None: only this worker or an operator can change anything.
    wait: float | None = None
    #: A load has been closed, none is open, and nothing is queued or leased. Only judged when `want` is not 0.
    finished: bool = False
    #: The open loads, if all have lost their loaders and nothing more can be leased without them.
    abandoned_loads: list[str] = field(default_factory=list)
    #: The worker was taken for dead or the store lost recent writes. Its earlier leases are void, and it must
    #: forget what it believes the frontier has seen.
    rewound: bool = False
    turns: list[Lease] = field(default_factory=list)
    #: Nothing is queued or leased, whatever the loads. Exact only in one shard.
    is_empty: bool = False
    #: The crawl is paused, and gives no leases. It does give turns, which a worker that is stopping may need.
    paused: bool = False


@dataclass(frozen=True)
class Definition:
    """What a crawl's first worker fixes for all that follow."""

    #: JSON values, which the frontier only keeps.
    arguments: dict[str, object]
    barrier: Barrier

    @property
    def throttle_by(self) -> object:
        """The hosts of one slot have to be kept together."""
        return self.arguments.get("throttle_by", "host")


@dataclass(frozen=True)
class Membership:
    """What a worker learns on joining."""

    #: The crawl's definition, which is not the offered one if it was there already.
    definition: Definition
    created: bool
    finished: bool
    other_workers: int
    #: What `share_settings` last stored.
    settings: dict[str, object]


HeldBy = Literal["block", "prerequisite", "barrier"]


class Wait(NamedTuple):
    """A host or a slot that has work, and what it waits for."""

    name: str
    #: Until it is due.
    seconds: float
    #: Whether a pause holds it, and not only its gap.
    is_paused: bool
    gap: float
    floor: float
    queued: int
    #: With prerequisites and turns.
    in_flight: int
    #: What comes before its limits. An open load counts as a barrier.
    held_by: HeldBy | None
    #: The slot in whose line it stands. The times are then that slot's.
    slot: str


@dataclass(frozen=True)
class Status:
    queued: int
    in_flight: int
    done: int
    #: Entries that are still at CUT.
    cut: int
    #: Hosts that have had an entry queued.
    hosts: int
    workers: int
    finished: bool
    tallies: dict[str, int]
    #: Entries done a second, lately.
    rate: float = 0.0
    paused: bool = False
    #: Entries that are kept as FAILED.
    kept: int = 0
