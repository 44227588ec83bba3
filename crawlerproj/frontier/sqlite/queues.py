"""The seen set, the queue of each host, and the counts behind the barriers."""

import json
import sqlite3
from collections import Counter
from dataclasses import dataclass, field

from crawlerproj.frontier.messages import CUT, LAST, PREREQUISITE, Entry, Kept, Lease
from crawlerproj.frontier.sqlite.hosts import Host, Hosts, number_of

_FIELDS = ", ".join(Entry._fields)
_INSERT = f"INSERT INTO entries (id, position, {_FIELDS}) VALUES (?, ?{', ?' * len(Entry._fields)})"
_TAKE = "UPDATE entries SET leased = 1, taken = 1 WHERE id = ?"
_FRONT = f"""
    SELECT id, losses, superseded, taken, {_FIELDS} FROM entries
    WHERE host = ? AND leased = 0 AND level <= ? ORDER BY level, position LIMIT ?
"""


@dataclass
class Counts:
    #: Gives entries their ids and their places in line; it only rises.
    serial: int = 0
    queued: int = 0
    in_flight: int = 0
    done: int = 0
    cut: int = 0
    kept: int = 0
    hosts: int = 0
    tallies: dict[str, int] = field(default_factory=dict)


class Queues:
    def __init__(self, db: sqlite3.Connection, hosts: Hosts) -> None:
        self._db = db
        self._hosts = hosts
        self.counts = Counts()
        self.open_loads: set[str] = set()
        self.has_barrier = hosts.barrier != "none"
        self._level_changes: Counter[tuple[str, int]] = Counter()
        self._finished: list[tuple[int]] = []

    def admit(self, entry: Entry) -> bool:
        """Queue an entry unless the seen set forbids it."""
        number = self._next_serial()
        if not entry.force and entry.level != PREREQUISITE and not self._claim(entry, number):
            return False
        if entry.level == CUT:
            self.counts.cut += self.has_barrier
            return True
        self._db.execute(_INSERT, (number, number, *entry))
        host = self._hosts.get(entry.host)
        if not host.counted:
            host.counted = True
            self.counts.hosts += 1
        host.queued += 1
        self._count(host, entry.level, 1)
        self.counts.queued += entry.level != PREREQUISITE
        return True

    def take(self, host: Host, ceiling: int, count: int, *, has_delay: bool) -> list[Lease]:
        """Lease up to `count` of a host's entries, of levels up to `ceiling`."""
        leases = []
        rows = self._db.execute(_FRONT, (host.name, ceiling, count)).fetchall()
        for number, losses, superseded, taken, *values, force, pinned in rows:
            entry = Entry._make((*values, bool(force), bool(pinned)))
            token = f"{number}:{self._next_serial()}"
            lease = Lease(token, entry, host.notes_version, has_delay, host.position, losses, bool(superseded))
            if host.slot or taken or host.is_blocked:
                slot = "" if host.is_blocked else host.slot
                lease = lease._replace(slot=slot, is_repeat=bool(taken), is_blocked=host.is_blocked)
            leases.append(lease)
            if entry.level != PREREQUISITE:
                host.position += 1
                self.counts.queued -= 1
                self.counts.in_flight += 1
        host.queued -= len(rows)
        self._db.executemany(_TAKE, [row[:1] for row in rows])
        return leases

    def take_turn(self, host: Host, *, has_delay: bool) -> Lease:
        """It has a row like any lease, by which the next process finds its host."""
        number, entry = self._next_serial(), Entry("", host.name, PREREQUISITE)
        self._db.execute(_INSERT, (number, number, *entry))
        self._db.execute(_TAKE, (number,))
        return Lease(f"{number}:0", entry, host.notes_version, has_delay, host.position, is_blocked=host.is_blocked)

    def keep(self, lease: Lease, extra: str, tally: str) -> None:
        entry = json.dumps(lease.entry._replace(extra=extra))
        self._db.execute("INSERT INTO failures VALUES (?, ?, ?)", (number_of(lease), tally, entry))
        self.counts.kept += 1

    def failures(self, after: int, count: int) -> list[Kept]:
        rows = self._db.execute("SELECT id, entry FROM failures WHERE id > ? ORDER BY id LIMIT ?", (after, count))
        return [Kept(str(number), Entry(*json.loads(entry))) for number, entry in rows]

    def retry(self, token: str) -> None:
        query = "DELETE FROM failures WHERE id = ? RETURNING tally, entry"
        for tally, fields in self._db.execute(query, (int(token),)).fetchall():
            self.admit(entry := Entry(*json.loads(fields))._replace(force=True))
            self._hosts.get(entry.host).position -= 1
            self._db.execute("UPDATE entries SET taken = 1 WHERE id = ?", (self.counts.serial,))
            self.counts.done -= 1
            self.counts.kept -= 1
            if tally and (left := self.counts.tallies.pop(tally) - 1):
                self.counts.tallies[tally] = left

    def finish(self, host: Host, lease: Lease, tally: str) -> None:
        """Count an entry as done. Its row stays until `delete_finished`."""
        self._finished.append((number_of(lease),))
        self._count(host, lease.entry.level, -1)
        if lease.entry.level != PREREQUISITE:
            self.counts.done += 1
            self.counts.in_flight -= 1
        if tally:
            self.counts.tallies[tally] = self.counts.tallies.get(tally, 0) + 1

    def delete_finished(self) -> None:
        self._db.executemany("DELETE FROM entries WHERE id = ?", self._finished)
        self._finished.clear()

    def requeue(
        self, host: Host, number: int, level: int, *, at_back: bool = False, extra: str | None = None, losses: int = 0
    ) -> None:
        position = self._next_serial() * (1 if at_back else -1)
        self._db.execute(
            "UPDATE entries SET leased = 0, position = ?, extra = coalesce(?, extra), losses = losses + ? WHERE id = ?",
            (position, extra, losses, number),
        )
        host.queued += 1
        if level != PREREQUISITE:
            host.position -= 1
            self.counts.queued += 1
            self.counts.in_flight -= 1

    def head(self, host: Host) -> int | None:
        """Return the lowest level that a host has queued."""
        query = "SELECT min(level) FROM entries WHERE host = ? AND leased = 0"
        level: int | None = self._db.execute(query, (host.name,)).fetchone()[0]
        return level

    def prerequisites(self, host: Host) -> int:
        query = "SELECT count(*) FROM entries WHERE host = ? AND leased = 0 AND level = ?"
        count: int = self._db.execute(query, (host.name, PREREQUISITE)).fetchone()[0]
        return count

    def ceiling(self, site: str) -> int:
        """Return the highest level that may be leased on a site."""
        return 0 if self.open_loads and self.has_barrier else self._barrier(site)

    def _barrier(self, site: str) -> int:
        level: int | None = self._db.execute("SELECT min(level) FROM levels WHERE site = ?", (site,)).fetchone()[0]
        return LAST if level is None else level

    def is_empty(self) -> bool:
        return self._db.execute("SELECT 1 FROM entries LIMIT 1").fetchone() is None

    def save_levels(self) -> None:
        """Write the counts of levels, and wake the hosts behind each barrier that has lifted."""
        lifted = set()
        for (site, level), change in self._level_changes.items():
            (count,) = self._db.execute(
                "INSERT INTO levels VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET count = count + ?3 RETURNING count",
                (site, level, change),
            ).fetchone()
            if count == 0:
                self._db.execute("DELETE FROM levels WHERE site = ? AND level = ?", (site, level))
                lifted.add(site)
        self._level_changes.clear()
        for site in lifted:
            self._hosts.unpark(site, self._barrier(site))

    def _claim(self, entry: Entry, number: int) -> bool:
        key = entry.key or entry.url
        if self._db.execute("INSERT OR IGNORE INTO seen VALUES (?, ?, ?)", (key, entry.level, number)).rowcount:
            return True
        if not self.has_barrier:
            return False
        level, holder = self._db.execute("SELECT level, entry FROM seen WHERE key = ?", (key,)).fetchone()
        if level <= entry.level:
            return False
        if level == CUT:
            self.counts.cut -= 1
        elif not self._withdraw(holder) and level != LAST:
            return False
        self._db.execute("UPDATE seen SET level = ?, entry = ? WHERE key = ?", (entry.level, number, key))
        return True

    def _withdraw(self, number: int) -> bool:
        """Make way for a lower entry. Return False where it is too late, because this one has been leased."""
        query = "SELECT host, level, pinned FROM entries WHERE id = ? AND taken = 0"
        row = self._db.execute(query, (number,)).fetchone()
        if row is None:
            return False
        name, level, pinned = row
        if pinned:
            self._db.execute("UPDATE entries SET superseded = 1 WHERE id = ?", (number,))
        else:
            self._db.execute("DELETE FROM entries WHERE id = ?", (number,))
            host = self._hosts.get(name)
            host.queued -= 1
            self._count(host, level, -1)
            self.counts.queued -= 1
        return True

    def _count(self, host: Host, level: int, change: int) -> None:
        if level != PREREQUISITE and self.has_barrier:
            self._level_changes[host.site, level] += change

    def _next_serial(self) -> int:
        self.counts.serial += 1
        return self.counts.serial
