"""Opening the embedded frontier's database."""

import sqlite3
from importlib.resources import files
from pathlib import Path

from crawlerproj.errors import FrontierError

FORMAT_VERSION = 2
_FROM_VERSION_1 = """
    ALTER TABLE hosts ADD COLUMN slot TEXT NOT NULL DEFAULT '';
    ALTER TABLE hosts RENAME COLUMN gate TO unsent;
    CREATE TABLE failures (id INTEGER PRIMARY KEY, tally TEXT NOT NULL, entry TEXT NOT NULL);
    CREATE INDEX lines ON hosts (slot, due) WHERE state = 3
"""


def connect(path: Path | None) -> sqlite3.Connection:
    """Open the database at `path` for this process alone, or a temporary one that leaves nothing behind."""
    if path is not None:
        path.parent.mkdir(parents=True, exist_ok=True)
    db = sqlite3.connect(path or "", isolation_level=None, timeout=0.5)
    try:
        _prepare(db, path)
    except BaseException:
        db.close()
        raise
    return db


def _prepare(db: sqlite3.Connection, path: Path | None) -> None:
    db.execute("PRAGMA locking_mode = EXCLUSIVE")
    db.execute("PRAGMA cache_size = -16000")
    if path is None:
        db.execute("PRAGMA journal_mode = OFF")
    else:
        db.execute("PRAGMA journal_mode = WAL")
        # A commit then survives the death of the process, without waiting for the disk.
        db.execute("PRAGMA synchronous = NORMAL")
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if version in (0, 1):
        schema = _FROM_VERSION_1 if version else files(__package__).joinpath("schema.sql").read_text(encoding="utf-8")
        db.executescript(f"BEGIN; {schema}; PRAGMA user_version = {FORMAT_VERSION}; COMMIT")
    elif version != FORMAT_VERSION:
        raise FrontierError(f"{path} has format {version}, and this release reads formats up to {FORMAT_VERSION}")
