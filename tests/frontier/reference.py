"""The frontier's contract as plain lists, with no thought for speed. It knows no time, and so no delays."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from crawlerproj.frontier.model import CUT, ERRAND, LAST, Entry, Outcome
from crawlerproj.urls import domain_of


@dataclass(eq=False)
class Item:
    entry: Entry
    #: Its place in line. Leases that come back together share one, since their order is left open.
    place: int
    taken: bool = False
    losses: int = 0
    superseded: bool = False


class Reference:
    def __init__(self, barrier, concurrency):
        self.site_of = {"host": lambda host: host, "domain": domain_of, "crawl": lambda host: ""}[barrier]
        self.concurrency = concurrency
        self.seen, self.queued, self.leased = {}, [], {}
        self.done, self.tallies, self.hosts = Counter(), Counter(), set()
        self.cut = self.clock = 0
        self.notes, self.versions, self.awaited = defaultdict(dict), Counter(), defaultdict(set)
        self.open, self.closed = set(), set()

    def tick(self):
        self.clock += 1
        return self.clock

    def write(self, note):
        self.versions[note.host] += 1
        self.notes[note.host][note.name] = (self.versions[note.host], note.value)
        self.awaited[note.host].discard(note.name)

    def admit(self, entry):
        item = Item(entry, self.tick())
        if not entry.force and entry.level != ERRAND:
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
        if result.outcome is Outcome.DONE:
            self.done[host] += item.entry.level != ERRAND
            self.tallies.update(filter(None, [result.tally]))
            return
        self.queued.append(item)
        if result.outcome is Outcome.AGAIN:
            item.entry, item.place = item.entry._replace(extra=result.extra), self.tick()
            return
        item.place = -self.tick()
        if result.awaits:
            name, errand = result.awaits
            if self.notes[host].get(name, (0,))[0] <= lease.notes_version and name not in self.awaited[host]:
                self.awaited[host].add(name)
                self.admit(errand)

    def take_back(self, tokens, losses):
        place = -self.tick()
        for token in tokens:
            item = self.leased.pop(token)
            item.place, item.losses = place, item.losses + losses
            self.queued.append(item)

    def next_of(self, host):
        """Return the items of which the host may lease one now."""
        own = [item for item in self.queued if item.entry.host == host]
        if not own or sum(item.entry.host == host for item in self.leased.values()) >= self.concurrency:
            return []
        level, place = min((item.entry.level, item.place) for item in own)
        pending = (item.entry for item in [*self.queued, *self.leased.values()])
        barred = any(ERRAND < e.level < level and self.site_of(e.host) == self.site_of(host) for e in pending)
        if level != ERRAND and (barred or self.awaited[host] or (self.open and level > 0)):
            return []
        return [item for item in own if (item.entry.level, item.place) == (level, place)]

    def check_lease(self, lease):
        host = lease.entry.host
        allowed = {(item.entry, item.losses, item.superseded): item for item in self.next_of(host)}
        assert (lease.entry, lease.losses, lease.superseded) in allowed
        leased = sum(item.entry.host == host and item.entry.level != ERRAND for item in self.leased.values())
        assert (lease.position, lease.notes_version) == (self.done[host] + leased, self.versions[host])
        item = self.leased[lease.token] = allowed[lease.entry, lease.losses, lease.superseded]
        item.taken = True
        self.queued.remove(item)

    @property
    def has_more(self):
        return any(map(self.next_of, self.hosts))

    @property
    def finished(self):
        return bool(self.closed) and not (self.open or self.queued or self.leased)

    def counts(self):
        return {
            "queued": sum(item.entry.level != ERRAND for item in self.queued),
            "in_flight": sum(item.entry.level != ERRAND for item in self.leased.values()),
            "done": self.done.total(),
            "cut": self.cut,
            "hosts": len(self.hosts),
            "finished": self.finished,
            "tallies": dict(self.tallies),
        }
