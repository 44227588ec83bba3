"""A file of records, by URL and on disk, so that memory does not grow with the file."""

import sqlite3
import sys
from collections.abc import Iterator
from typing import Any

import orjson

from crawlerproj.errors import OutputError
from crawlerproj.report.record_files import RecordFile
from crawlerproj.text import say

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

#: These take some ten seconds.
_PROGRESS_RECORDS = 100_000
_SCHEMA = """
    PRAGMA journal_mode = OFF;
    CREATE TABLE records (url TEXT PRIMARY KEY, is_checked INTEGER, record BLOB);
"""
# Of two records of one URL the later counts, unless the page was then only checked.
_UPSERT = """
    INSERT INTO records VALUES (?, ?, ?)
    ON CONFLICT (url) DO UPDATE SET is_checked = excluded.is_checked, record = excluded.record
    WHERE excluded.is_checked <= is_checked
"""


class RecordsByUrl:
    def __init__(self, name: str, *, quiet: bool = False) -> None:
        """Read a whole file. Raise InputError if it is not one of records."""
        self.file = RecordFile(name)
        # With no name, SQLite makes a temporary file that the system reclaims even after a kill.
        self._db = sqlite3.connect("")
        compressor = zstd.ZstdCompressor(level=1)
        rows = (
            (
                item["url"],
                item.get("role") == "checked",
                compressor.compress(orjson.dumps(item), compressor.FLUSH_FRAME),
            )
            for item in (self.file if quiet else _with_progress(self.file))
        )
        try:
            self._db.executescript(_SCHEMA)
            with self._db:
                self._db.executemany(_UPSERT, rows)
        except sqlite3.OperationalError as error:
            raise OutputError(f"cannot index {name} in a temporary file: {error}; TMPDIR chooses its folder") from None

    def get(self, url: str) -> dict[str, Any]:
        """Return a URL's record, which is empty if there is none."""
        row = self._db.execute("SELECT record FROM records WHERE url = ?", (url,)).fetchone()
        return _unpacked(row[0]) if row else {}

    def __contains__(self, url: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM records WHERE url = ?", (url,)).fetchone())

    def urls(self) -> Iterator[str]:
        return (url for (url,) in self._db.execute("SELECT url FROM records ORDER BY url"))


def _with_progress(file: RecordFile) -> Iterator[dict[str, Any]]:
    for record in file:
        yield record
        if not file.records % _PROGRESS_RECORDS:
            say(f"Indexing {file.name}: {file.records:,} records so far")


def _unpacked(blob: bytes) -> dict[str, Any]:
    record: dict[str, Any] = orjson.loads(zstd.decompress(blob))
    return record
