"""The notes on each host, and a host's wait for one."""

import sqlite3

from crawlerproj.frontier.messages import NOTE_SECONDS_MAX, Note
from crawlerproj.frontier.sqlite.hosts import Host, Hosts


class NoteTable:
    def __init__(self, db: sqlite3.Connection, hosts: Hosts) -> None:
        self._db = db
        self._hosts = hosts

    def write(self, notes: list[Note], now: float) -> None:
        for note in notes:
            host = self._hosts.get(note.host)
            host.notes_version += 1
            host.floor = max(host.floor, note.floor)
            host.awaited = "\n".join(name for name in host.awaited.split("\n") if name != note.name)
            row = (note.host, note.name, host.notes_version, now + min(note.ttl, NOTE_SECONDS_MAX), note.value)
            self._db.execute("REPLACE INTO notes VALUES (?, ?, ?, ?, ?)", row)
        if notes:
            self._db.execute("DELETE FROM notes WHERE expires < ?", (now - 60,))

    def read(self, host: str, since: int, now: float) -> tuple[int, list[Note]]:
        row = self._db.execute("SELECT notes_version FROM hosts WHERE name = ?", (host,)).fetchone()
        query = "SELECT name, value, expires FROM notes WHERE host = ? AND version > ? AND expires > ?"
        rows = self._db.execute(query, (host, since, now)).fetchall()
        return row[0] if row else 0, [Note(host, name, value, expires - now) for name, value, expires in rows]

    def begin_wait(self, host: Host, name: str, since: int) -> bool:
        """Have a host wait for a note. Return False if it does already, or if one has come since that version."""
        query = "SELECT 1 FROM notes WHERE host = ? AND name = ? AND version > ?"
        if self._db.execute(query, (host.name, name, since)).fetchone() or name in host.awaited.split("\n"):
            return False
        host.awaited = f"{host.awaited}\n{name}".lstrip("\n")
        return True
