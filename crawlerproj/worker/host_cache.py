"""This worker's copy of the notes that the frontier keeps on each host."""

from collections import OrderedDict
from collections.abc import Callable
from time import monotonic
from typing import Any, TypeVar

from crawlerproj.errors import reading_state
from crawlerproj.frontier.messages import Note
from crawlerproj.frontier.protocol import Frontier
from crawlerproj.policy.robots import MAX_PARSED_WHOLE

T = TypeVar("T")

#: The note of a host that has asked to be left alone for longer than it is waited for.
THROTTLED = "throttled"
#: The note of a host whose Retry-After is being waited out. It holds the status.
RETRY_AFTER = "Retry-After"
#: The value of a note that no longer holds. Workers would not hear of one that was deleted.
WITHDRAWN = "\0"
MAX_HOSTS = 4096
MAX_BYTES = 100_000_000


class HostNotes:
    def __init__(self) -> None:
        self.version = 0
        self.size = 0
        #: Until then, requests that were leased before the host asked for a pause are held back.
        self.quiet_until = 0.0
        #: When it last gave this process a good answer.
        self.answered_at = 0.0
        #: The last page that it sent this process whole, at the first try.
        self.recent_page = ""
        self._notes: dict[str, tuple[str, float]] = {}
        self._parsed: dict[str, Any] = {}

    def text(self, name: str) -> str | None:
        note = self._notes.get(name)
        return note[0] if note is not None and note[1] > monotonic() else None

    def parsed(self, name: str, parse: Callable[[str], T]) -> T | None:
        """Return a note as `parse` reads it, which runs once for each value."""
        if (text := self.text(name)) is None:
            return None
        value: T | None = self._parsed.get(name)
        if value is None:
            with reading_state(f"the note {name!r}"):
                value = self._parsed[name] = parse(text)
        return value

    def seconds_left(self, name: str) -> float:
        return self._notes[name][1] - monotonic() if name in self._notes else 0.0

    def names(self, prefix: str) -> list[str]:
        """Return the names that begin with `prefix`, of notes that are neither expired nor empty."""
        return [name for name in self._notes if name.startswith(prefix) and self.text(name)]

    def put(self, name: str, value: str, ttl: float) -> None:
        self.size += _room_for(value) - _room_for(self._notes.get(name, ("",))[0])
        self._notes[name] = (value, 0.0 if value == WITHDRAWN else monotonic() + ttl)
        self._parsed.pop(name, None)


def _room_for(note: str) -> int:
    """Estimate the bytes that a note takes once it is read.

    robots.txt takes the most: some 25 for a character where Protego holds it, and 5 where it is indexed.
    """
    return max(25 * min(len(note), MAX_PARSED_WHOLE), 5 * len(note))


class HostCache:
    """The notes of the hosts that were visited last."""

    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier
        self._hosts: OrderedDict[str, HostNotes] = OrderedDict()
        self._size = 0

    def of(self, host: str) -> HostNotes:
        notes = self._hosts.get(host)
        if notes is None:
            notes = self._hosts[host] = HostNotes()
        else:
            self._hosts.move_to_end(host)
        return notes

    async def refresh(self, host: str, notes: HostNotes) -> None:
        notes.version, newer = await self._frontier.notes(host, notes.version)
        for note in newer:
            self.put(notes, note)

    def put(self, notes: HostNotes, note: Note) -> None:
        before = notes.size
        notes.put(note.name, note.value, note.ttl)
        if self._hosts.get(note.host) is notes:
            self._size += notes.size - before

    def trim(self) -> None:
        while len(self._hosts) > MAX_HOSTS or self._size > MAX_BYTES:
            self._size -= self._hosts.popitem(last=False)[1].size

    def clear(self) -> None:
        self._hosts.clear()
        self._size = 0
