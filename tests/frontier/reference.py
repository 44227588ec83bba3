"""The frontier's contract as plain lists, with no thought for speed.

It cannot know when a frontier read its clock, only that this was during a call. So each time is a pair: the earliest
and the latest that it can have been. A lease must not come before the one, and must come after the other.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass

from crawlerproj.frontier.messages import CUT, LAST, MARGIN, NO_GAP, NOTE_SECONDS_MAX, PREREQUISITE, Entry, Outcome
from crawlerproj.policy.delays import HostLimits
from crawlerproj.urls import domain_of

EARLIEST, LATEST = 0, 1


@dataclass(eq=False)
class Item:
    entry: Entry
    #: Its place in line. Leases that come back together share one, since their order is left open.
    place: int
    taken: bool = False
    losses: int = 0
    superseded: bool = False
    #: While it is leased.
    lease: object = None
    was_reported: bool = False


@dataclass
class Limiter:
    """The limits of a host or a slot."""

    limits: HostLimits
    delay: float
    floor: float = 0.0
    last: tuple = (0.0, 0.0)
    pause: tuple = (0.0, 0.0)
    in_flight: int = 0
    #: The lease whose request has to go out before the next is given.
    holder: str | None = None

    @property
    def gap(self):
        gap = max(self.limits.min_delay, self.floor, self.delay)
        return gap if gap >= NO_GAP else 0.0

    def is_open(self, now, side):
        due = max(self.pause[side], self.last[side] + self.gap + MARGIN if self.gap else 0.0)
        return not self.holder and self.in_flight < self.limits.concurrency and due <= now[1 - side]


class Reference:
    def __init__(self, barrier, limits):
        self.site_of = {"host": lambda host: host, "domain": domain_of, "crawl": lambda host: ""}[barrier]
        self.now = (0.0, 0.0)
        self.limiters, self.slots = defaultdict(lambda: Limiter(limits, limits.start_delay)), {}
        #: The slots that a host has left since its last lease. It may still wait for its turn in one.
        self.left_slots = defaultdict(set)
        self.seen, self.queued, self.leased = {}, [], {}
        self.done, self.tallies, self.hosts = Counter(), Counter(), set()
        self.cut = self.clock = 0
        self.notes, self.versions, self.awaited = defaultdict(dict), Counter(), defaultdict(set)
        self.open, self.closed = set(), set()

    def tick(self):
        self.clock += 1
        return self.clock

    def after(self, seconds, at_most=float("inf")):
        return tuple(time + min(seconds, at_most) for time in self.now)

    def limiters_of(self, host, slot):
        return [self.limiters[name] for name in (host, slot) if name]

    def report(self, lease):
        if item := self.leased.get(lease.token):
            item.was_reported = True
            for limiter in self.limiters_of(lease.entry.host, lease.slot):
                limiter.last, limiter.holder = self.now, None

    def release(self, lease, restarts_delay):
        for limiter in self.limiters_of(lease.entry.host, lease.slot):
            limiter.in_flight -= 1
            limiter.holder = None if limiter.holder == lease.token else limiter.holder
            limiter.last = self.now if restarts_delay else limiter.last

    def write(self, note):
        self.versions[note.host] += 1
        self.notes[note.host][note.name] = (
            self.versions[note.host],
            note.value,
            self.after(note.ttl, NOTE_SECONDS_MAX),
        )
        self.limiters[note.host].floor = max(self.limiters[note.host].floor, note.floor)
        self.awaited[note.host].discard(note.name)

    def admit(self, entry):
        item = Item(entry, self.tick())
        if not entry.force and entry.level != PREREQUISITE:
            old = self.seen.get(entry.key or entry.url)
            if old and (old.entry.level <= entry.level or (old.taken and old.entry.level != LAST)):
                return False
            if old and old.entry.level == CUT:
                self.cut -= 1
            elif old and not old.taken and old.entry.pinned:
                old.superseded = True
            elif old and not old.taken:
                self.queued.remove(old)
            self.seen[entry.key or entry.url] = item
        if entry.level == CUT:
            self.cut += 1
        else:
            self.queued.append(item)
            self.hosts.add(entry.host)
        return True

    def settle(self, result):
        item, lease = self.leased.pop(result.lease.token, None), result.lease
        if item is None:
            return
        host = item.entry.host
        self.release(lease, result.sent and not item.was_reported)
        for limiter in self.limiters_of(host, lease.slot) if result.adjustment else ():
            scale, offset, low, high = result.adjustment
            limiter.delay = min(high, max(low, limiter.delay * scale + offset))
        for limiter, pause in zip(self.limiters_of(host, lease.slot), (result.pause, result.slot_pause), strict=False):
            if pause:
                limiter.pause = tuple(map(max, limiter.pause, self.after(pause)))
        if result.slot is not None:
            self.left_slots[host] |= {self.slots.get(host, "")} - {""}
            self.slots[host] = result.slot
        if result.outcome is Outcome.DONE:
            self.done[host] += item.entry.level != PREREQUISITE
            self.tallies.update(filter(None, [result.tally]))
            return
        self.queued.append(item)
        if result.outcome is Outcome.AGAIN:
            item.entry, item.place = item.entry._replace(extra=result.extra), self.tick()
            return
        item.entry, item.place = item.entry._replace(extra=result.extra or item.entry.extra), -self.tick()
        if result.awaits:
            name, prerequisite = result.awaits
            if self.notes[host].get(name, (0,))[0] <= lease.notes_version and name not in self.awaited[host]:
                self.awaited[host].add(name)
                self.admit(prerequisite)

    def take_back(self, tokens, losses):
        place = -self.tick()
        for token in tokens:
            item = self.leased.pop(token)
            self.release(item.lease, restarts_delay=True)
            item.place, item.losses = place, item.losses + losses
            self.queued.append(item)

    def next_of(self, host, side):
        """Return the items of which the host may lease one now."""
        own = [item for item in self.queued if item.entry.host == host]
        if not (
            own and all(limiter.is_open(self.now, side) for limiter in self.limiters_of(host, self.slots.get(host)))
        ):
            return []
        level, place = min((item.entry.level, item.place) for item in own)
        pending = (item.entry for item in [*self.queued, *self.leased.values()])
        barred = any(PREREQUISITE < e.level < level and self.site_of(e.host) == self.site_of(host) for e in pending)
        if level != PREREQUISITE and (barred or self.awaited[host] or (self.open and level > 0)):
            return []
        return [item for item in own if (item.entry.level, item.place) == (level, place)]

    def check_lease(self, lease):
        host = lease.entry.host
        allowed = {(item.entry, item.losses, item.superseded): item for item in self.next_of(host, EARLIEST)}
        assert (lease.entry, lease.losses, lease.superseded) in allowed
        leased = sum(item.entry.host == host and item.entry.level != PREREQUISITE for item in self.leased.values())
        assert (lease.position, lease.notes_version) == (self.done[host] + leased, self.versions[host])
        item = self.leased[lease.token] = allowed[lease.entry, lease.losses, lease.superseded]
        item.taken, item.lease, item.was_reported = True, lease, False
        limiters = self.limiters_of(host, lease.slot)
        assert (lease.slot, lease.has_delay) == (self.slots.get(host, ""), any(limiter.gap for limiter in limiters))
        for limiter in limiters:
            limiter.in_flight += 1
            limiter.holder = lease.token if lease.has_delay else None
        self.queued.remove(item)
        self.left_slots[host].clear()

    @property
    def has_more(self):
        return any(
            self.next_of(host, LATEST)
            and all(self.limiters[s].is_open(self.now, LATEST) for s in self.left_slots[host])
            for host in self.hosts
        )

    @property
    def finished(self):
        return bool(self.closed) and not (self.open or self.queued or self.leased)

    def counts(self):
        return {
            "queued": sum(item.entry.level != PREREQUISITE for item in self.queued),
            "in_flight": sum(item.entry.level != PREREQUISITE for item in self.leased.values()),
            "done": self.done.total(),
            "cut": self.cut,
            "hosts": len(self.hosts),
            "finished": self.finished,
            "tallies": dict(self.tallies),
        }
