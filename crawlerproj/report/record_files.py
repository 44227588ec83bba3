"""Reads records from JSON-lines files, as crawls write them and as crashes, shells and editors leave them."""

import codecs
import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import orjson

from crawlerproj.errors import InputError

STDIN = "-"
#: Many records long, so that few lines are pieced together.
BUFFER = 2**17
GZIP_MAGIC = b"\x1f\x8b"
UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
RECORD_START = re.compile(rb'\{"url": ?"')
#: Data frames write 404.0 in a column that has nulls.
STATUS = re.compile(r"([0-9]{3})(\.0)?")
#: How a JSON array, an indented object and a JSON report begin.
DOCUMENT_START = re.compile(rb'\[\s*[{\]\n]|\{\s*\n|\{"summary": ?\{')
#: A file with this many lines and no JSON object among them is something else, however long it goes on.
MAX_LINES_WITHOUT_JSON = 1000


class RecordFile:
    """One file of records. Iterating gives each record, and counts what else the file holds."""

    def __init__(self, name: str) -> None:
        self._source = name
        self.name = "standard input" if name == STDIN else name
        self.records = 0
        #: Items of other kinds, which a subclass of the spider may yield.
        self.other_items = 0
        self.damaged_lines = 0
        self._first_damaged = 0
        self._only_torn = False

    def __iter__(self) -> Iterator[dict[str, Any]]:
        try:
            with ExitStack() as stack:
                yield from self._parse(self._open(stack))
        except EOFError:
            # A gzip stream that was cut off, which is a torn last line by other means.
            self._note_damage(self.records + self.other_items + self.damaged_lines + 1, torn=True)
        except (OSError, UnicodeError, zlib.error) as error:
            raise InputError(f"cannot read {self.name}: {getattr(error, 'strerror', None) or error}") from None
        if not self.records and (self.other_items or (self.damaged_lines and not self._only_torn)):
            raise InputError(f"{self.name} is not a file of records: no line is JSON with url, status and error")

    def warning(self) -> str | None:
        """Say what could not be read, if anything."""
        if not self.damaged_lines:
            return None
        if self._only_torn:
            return f"The last line of {self.name} is cut short, and was left out."
        return (
            f"{self.name} has lines that are not whole records in UTF-8, which were left out: "
            f"{self.damaged_lines:,}, the first being line {self._first_damaged}."
        )

    def _open(self, stack: ExitStack) -> Iterator[bytes]:
        stream: Any = sys.stdin.buffer
        if self._source != STDIN:
            stream = stack.enter_context(Path(self._source).open("rb", BUFFER))  # noqa: SIM115
        if stream.peek(2).startswith(GZIP_MAGIC):
            stream = stack.enter_context(gzip.GzipFile(fileobj=stream))
        # Windows PowerShell writes redirected output as UTF-16.
        if stream.peek(2).startswith(UTF16_MARKS):
            text: IO[str] = stack.enter_context(io.TextIOWrapper(stream, encoding="utf-16"))
            return (line.encode() for line in text)
        # A carriage return inside JSON is always escaped, so a bare one ends a line.
        return (line for raw in stream for line in (raw.splitlines(keepends=True) if b"\r" in raw else (raw,)))

    def _parse(self, lines: Iterator[bytes]) -> Iterator[dict[str, Any]]:
        for number, raw in enumerate(lines, 1):
            # Files that were joined end to end can have a byte order mark on any line.
            line = raw.removeprefix(codecs.BOM_UTF8).strip()
            if not line:
                continue
            if not (self.records or self.other_items):
                if not self.damaged_lines and DOCUMENT_START.match(raw.removeprefix(codecs.BOM_UTF8)):
                    raise InputError(
                        f"{self.name} is one JSON document, not records with one on each line: crawl with -o FILE.jsonl"
                    )
                if self.damaged_lines >= MAX_LINES_WITHOUT_JSON:
                    return
            try:
                item = orjson.loads(line)
            except orjson.JSONDecodeError:
                item = _record_after_tear(line)
                self._note_damage(number, torn=line.startswith(b"{") and not raw.endswith(b"\n"))
                if item is None:
                    continue
            if not _has_record_fields(item):
                self.other_items += 1
            elif (record := _with_outcome(item)) is not None:
                self.records += 1
                yield record
            elif "fetched_at" in item:
                self._note_damage(number, torn=False)
            else:
                self.other_items += 1

    def _note_damage(self, line_number: int, *, torn: bool) -> None:
        self._only_torn = torn and not self.damaged_lines
        self._first_damaged = self._first_damaged or line_number
        self.damaged_lines += 1


def _record_after_tear(line: bytes) -> Any:
    """Return the whole record that follows a torn one on the same line, as `cat` leaves them, or None."""
    for start in RECORD_START.finditer(line, 1):
        try:
            item = orjson.loads(memoryview(line)[start.start() :])
        except orjson.JSONDecodeError:
            continue
        return item if _has_record_fields(item) else None
    return None


def _has_record_fields(item: Any) -> bool:
    return isinstance(item, dict) and isinstance(item.get("url"), str) and "status" in item and "error" in item


def _with_outcome(item: dict[str, Any]) -> dict[str, Any] | None:
    """Return the item with its status as a whole number or None, provided that it tells what came of its URL."""
    if item["status"] is None:
        return item if isinstance(item["error"], str) else None
    if not (item["error"] is None or isinstance(item["error"], str)):
        return None
    if not (type(item["status"]) is int and 100 <= item["status"] <= 999):
        if (status := STATUS.fullmatch(str(item["status"]))) is None:
            return None
        item["status"] = int(status[1])
    return item
