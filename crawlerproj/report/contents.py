"""The bulk of the records: their anchors, resources and links.

Links are never rows of their own, since nearly all are fine. Each distinct URL gets a number, and a page keeps a list
of numbers, so that little is done for each link. When the numbered URLs fill their share of memory they go to disk as
a batch, and the numbers begin again.
"""

import sqlite3
import sys
from array import array
from collections import defaultdict
from collections.abc import Iterator
from itertools import count, islice
from operator import itemgetter
from typing import Any, NamedTuple

import orjson
from xxhash import xxh3_64_intdigest

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MEMORY_BUDGET = 240 * 2**20
#: What a numbered URL costs beside its characters: two objects, and a place in a hash table.
BYTES_PER_URL = 140
#: Shorter lists are stored as they are, since compressing takes longer than writing them.
COMPRESSED_FROM = 2000
SELECT_OUTGOING = """
    SELECT records.id, url, content, numbers, hyperlinks, beyond_depth
    FROM records CROSS JOIN contents ON contents.id = content WHERE batch = ?
"""

url_of = itemgetter("url")


class Outgoing(NamedTuple):
    """What a page or a style sheet points at."""

    id: int
    url: str
    content: int
    #: The number of each link's URL.
    numbers: "array[int]"
    #: How many of them are hyperlinks. What the page embeds follows them.
    hyperlinks: int
    beyond_depth: list[str]


class Contents:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._compressor = zstd.ZstdCompressor(level=1)
        self._numbers = defaultdict[str, int](count().__next__)
        self._memory = 0
        self._ids = count(1)
        self._unwritten: list[tuple[object, ...]] = []
        #: How many URLs each batch on disk has.
        self.batches: list[int] = []

    def add(
        self, anchors: object, resources: list[list[Any]], links: list[Any], embeds: list[Any], beyond_depth: list[Any]
    ) -> tuple[int | None, int]:
        """Return the id of the content, if there is any, and a checksum of it that is the same in any order."""
        both = links + embeds
        try:
            urls = list(map(url_of, both))
            text = "\n".join(urls)
        except (KeyError, TypeError):
            return self.add(anchors, resources, _with_urls(links), _with_urls(embeds), beyond_depth)
        places = [_column(both, "line"), _column(both, "text")]
        blobs = (
            self._pack(anchors) if isinstance(anchors, list) else None,
            self._pack(resources) if any(resources) else None,
            self._pack(places) if urls else None,
            self._pack(beyond_depth) if beyond_depth else None,
        )
        if not any(blobs):
            return None, 0
        numbers = self._number(urls).tobytes()
        content = next(self._ids)
        self._unwritten.append((content, *blobs, len(self.batches) if urls else None, numbers, len(links)))
        return content, xxh3_64_intdigest(b"".join(filter(None, (text.encode(), *blobs))), len(links))

    def flush(self) -> None:
        self._db.executemany("INSERT INTO contents VALUES (?, ?, ?, ?, ?, ?, ?, ?)", self._unwritten)
        self._unwritten.clear()

    def end_batch(self) -> None:
        # In order, so that looking up their records reads each page of the index once.
        batch, numbers = len(self.batches), self._numbers
        rows = ((batch, numbers[url], url) for url in sorted(numbers))
        self._db.executemany("INSERT INTO link_urls VALUES (?, ?, ?)", rows)
        self.batches.append(len(numbers))
        self._numbers, self._memory = defaultdict(count().__next__), 0

    def outgoing(self, batch: int) -> Iterator[Outgoing]:
        for record, url, content, numbers, hyperlinks, beyond in self._db.execute(SELECT_OUTGOING, (batch,)):
            yield Outgoing(record, url, content, array("I", numbers), hyperlinks, strings(_unpack(beyond) or []))

    def urls(self, page: Outgoing) -> list[str]:
        """Return the URL of each link. This reads a whole batch, and so is for small crawls."""
        query = "SELECT number, url FROM link_urls WHERE batch = (SELECT batch FROM contents WHERE id = ?)"
        urls = dict(self._db.execute(query, (page.content,)))
        return [urls[number] for number in page.numbers]

    def places(self, content: int) -> list[tuple[Any, Any]]:
        """Return the line and the text of each link."""
        return list(zip(*self._read("places", content), strict=True))

    def anchors(self, content: int | None) -> list[str] | None:
        """Return a page's anchors, or None where they are not known."""
        names = self._read("anchors", content)
        return None if names is None else strings(names)

    def feeds_and_scripts(self, content: int | None) -> tuple[list[str], list[str]]:
        feeds, scripts = self._read("resources", content) or ([], [])
        return strings(feeds), strings(scripts)

    def _number(self, urls: list[str]) -> "array[int]":
        if self._memory > MEMORY_BUDGET:
            self.end_batch()
        known = len(self._numbers)
        numbers = array("I", list(map(self._numbers.__getitem__, urls)))
        if new := len(self._numbers) - known:
            self._memory += new * BYTES_PER_URL + sum(map(len, islice(reversed(self._numbers), new)))
        return numbers

    def _read(self, column: str, content: int | None) -> Any:
        row = self._db.execute(f"SELECT {column} FROM contents WHERE id = ?", (content,)).fetchone()
        return row and _unpack(row[0])

    def _pack(self, items: list[Any]) -> bytes:
        data = orjson.dumps(items)
        is_short = len(data) < COMPRESSED_FROM
        return data if is_short else self._compressor.compress(data, zstd.ZstdCompressor.FLUSH_FRAME)


def _column(links: list[dict[str, Any]], field: str) -> list[Any]:
    try:
        return list(map(itemgetter(field), links))
    except KeyError:
        return [link.get(field) for link in links]


def _unpack(blob: bytes | None) -> Any:
    return blob and orjson.loads(blob if blob.startswith(b"[") else zstd.decompress(blob))


def _with_urls(links: list[Any]) -> list[Any]:
    return [link for link in links if isinstance(link, dict) and isinstance(link.get("url"), str)]


def strings(values: list[Any]) -> list[str]:
    return [value for value in values if isinstance(value, str)]
