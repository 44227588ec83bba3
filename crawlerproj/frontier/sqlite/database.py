"""The embedded frontier's database: opening it, its transactions, and the lock that keeps a second crawl out."""

import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

from crawlerproj.errors import FrontierError

FORMAT_VERSION = 2
_FROM_VERSION_1 = """
    ALTER TABLE hosts ADD COLUMN slot TEXT NOT NULL DEFAULT '';
    ALTER TABLE hosts ADD COLUMN last_gap REAL NOT NULL DEFAULT 0;
    ALTER TABLE hosts RENAME COLUMN gate TO unsent;
    CREATE TABLE failures (id INTEGER PRIMARY KEY, tally TEXT NOT NULL, entry TEXT NOT NULL);
    CREATE INDEX lines ON hosts (slot, due) WHERE state = 3
"""
#: Seconds to wait for a lock on opening, and from then on for the transaction of another process.
OPEN_TIMEOUT, BUSY_TIMEOUT = 2, 60


class Database:
    """The database at `path`, or a temporary one that leaves nothing behind.

    The process that crawls is its owner. Commands open it beside that one, and each drops what it holds in memory
    when another has written.
    """

    sql: sqlite3.Connection

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self._connections = ExitStack()
        self._version = 0
        #: It is open and no transaction has failed, which leaves the objects in memory ahead of the file.
        self.is_sound = False
        # Times outlive the process, yet must not jump with the wall clock while it runs.
        self._epoch = time.time() - time.monotonic()

    def open(self, *, as_owner: bool) -> None:
        with self.errors(), ExitStack() as stack:
            if self.path and as_owner:
                self.path.parent.mkdir(parents=True, exist_ok=True)
                lock = stack.enter_context(self._lock_file(OPEN_TIMEOUT))
                lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
            connection = sqlite3.connect(self.path or "", isolation_level=None, timeout=OPEN_TIMEOUT)
            self.sql = stack.enter_context(closing(connection))
            self._prepare(may_create=as_owner)
            self._connections, self.is_sound = stack.pop_all(), True

    def close(self) -> None:
        self.is_sound = False
        self._connections.close()

    def has_owner(self) -> bool:
        with self._lock_file(0) as lock:
            try:
                lock.execute("PRAGMA user_version")
            except sqlite3.OperationalError as error:
                if _is_busy(error):
                    return True
                raise
        return False

    def has_changed(self) -> bool:
        """Tell whether another process has written since the last call."""
        before, (self._version,) = self._version, self.sql.execute("PRAGMA data_version").fetchone()
        return bool(before != self._version)

    def fact(self, name: str) -> Any:
        row = self.sql.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
        return json.loads(row[0]) if row else None

    def set_fact(self, name: str, value: object) -> None:
        self.sql.execute("REPLACE INTO facts VALUES (?, ?)", (name, json.dumps(value)))

    def now(self) -> float:
        return self._epoch + time.monotonic()

    @contextmanager
    def transaction(self, *, writes: bool = True) -> Iterator[None]:
        with self.errors():
            was_sound, self.is_sound = self.is_sound, False
            self.sql.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
            yield
            self.sql.execute("COMMIT")
            self.is_sound = was_sound

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            if _is_busy(error):
                raise FrontierError(f"another process is using {self.path}; to share a crawl, set REDIS_URL") from error
            raise FrontierError(f"cannot keep the crawl in {self.path or 'a temporary file'}: {error}") from error

    def _lock_file(self, timeout: float) -> "closing[sqlite3.Connection]":
        """An empty database: SQLite's locks work on every system, and end with their process."""
        assert self.path is not None
        return closing(sqlite3.connect(self.path.with_suffix(".lock"), isolation_level=None, timeout=timeout))

    def _prepare(self, *, may_create: bool) -> None:
        db = self.sql
        (version,) = db.execute("PRAGMA user_version").fetchone()
        if not (version or may_create):
            raise FrontierError(f"{self.path} holds no crawl")
        db.execute("PRAGMA cache_size = -16000")
        if self.path is None:
            db.executescript("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = OFF")
        else:
            # A commit then survives the death of the process, without waiting for the disk.
            db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
        if version in (0, 1):
            schema = _FROM_VERSION_1 if version else files(__package__).joinpath("schema.sql").read_text("utf-8")
            db.executescript(f"BEGIN; {schema}; PRAGMA user_version = {FORMAT_VERSION}; COMMIT")
        elif version != FORMAT_VERSION:
            raise FrontierError(
                f"{self.path} has format {version}, and this release reads formats up to {FORMAT_VERSION}"
            )
        db.execute(f"PRAGMA busy_timeout = {BUSY_TIMEOUT * 1000}")


def _is_busy(error: Exception) -> bool:
    return getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
