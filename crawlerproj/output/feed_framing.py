"""Where the whole records in a feed end, so that what a crash left of the next can be cut off."""

import bz2
import csv
import io
import json
import lzma
import sys
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from mmap import mmap
from typing import Any, NamedTuple

from scrapy.extensions.postprocessing import Bz2Plugin, GzipPlugin, LZMAPlugin

Data = bytes | mmap
_DIALECT = ("dialect", "delimiter", "doublequote", "escapechar", "quotechar", "quoting")


class Framing(ABC):
    def __init__(self, options: dict[str, Any]) -> None:
        self.options = options
        self.encoding: str = options["encoding"] or "utf-8"

    @abstractmethod
    def repair(self, data: Data, start: int) -> tuple[int, bytes]:
        """Return how much of a file to keep, and what to add to that. It is known to be whole up to `start`."""

    def pack(self, records: bytes) -> bytes:
        return records

    def unpack(self, head: bytes) -> bytes:
        return head


class JsonLines(Framing):
    def repair(self, data: Data, start: int) -> tuple[int, bytes]:
        end = data.rfind(b"\n") + 1
        line = data[end:].decode(self.encoding, "replace")
        if not line or (line.startswith("{") and not _is_json(line)):
            return end, b""
        return len(data), b"\n"


class Csv(Framing):
    def repair(self, data: Data, start: int) -> tuple[int, bytes]:
        """Read forwards, since only that tells the end of a row from a line end in a quoted cell."""
        whole = position = start

        def lines() -> Iterator[str]:
            nonlocal position
            while end := data.find(b"\n", position) + 1:
                line, position = data[position:end], end
                yield line.decode(self.encoding, "replace")
            raise EOFError

        csv.field_size_limit(sys.maxsize)
        dialect = {name: value for name, value in self.options["item_export_kwargs"].items() if name in _DIALECT}
        with suppress(EOFError):
            for _ in csv.reader(lines(), **dialect):
                whole = position
        return whole, b""


class Document(Framing):
    """One JSON array or XML element. Only a clean end closes it, and only one process can write it."""

    #: What stands before the first record, and after the last.
    opener: bytes
    closer: bytes

    def is_unfinished(self, data: Data) -> bool:
        return self.opener in data[:200] and not data[-200:].rstrip().endswith(self.closer)


class Json(Document):
    opener, closer = b"[\n", b"\n]"

    def repair(self, data: Data, start: int) -> tuple[int, bytes]:
        # However it is indented, only a record begins a line with a brace.
        comma = max(data.rfind(b",\n{"), 0)
        last = data[comma + 1 if comma else data.find(self.opener) + 1 :]
        record = last.rstrip(b",\n\0")
        is_whole = _is_json(record.decode(self.encoding, "replace"))
        return len(data) - len(last) + len(record) if is_whole else comma, b""


class Xml(Document):
    def __init__(self, options: dict[str, Any]) -> None:
        super().__init__(options)
        names = {"root_element": "items", "item_element": "item"} | options["item_export_kwargs"]
        self.opener, self.closer = (f"<{slash}{names['root_element']}>".encode() for slash in ("", "/"))
        # A field may have the same name as a record, but ends further in, or not at the end of a line.
        lead = "\n" + " " * options["indent"] if options["indent"] > 0 else ""
        self._record_end = f"{lead}</{names['item_element']}>\n".encode()

    def repair(self, data: Data, start: int) -> tuple[int, bytes]:
        found = data.rfind(self._record_end)
        return (found + len(self._record_end) if found >= 0 else 0), b""


class Compression(NamedTuple):
    plugin: type[GzipPlugin | Bz2Plugin | LZMAPlugin]
    magic: bytes
    decompressor: Callable[[], Any]


#: By the ending of a file's name.
COMPRESSIONS = {
    "gz": Compression(GzipPlugin, b"\x1f\x8b\x08", partial(zlib.decompressobj, 16 + zlib.MAX_WBITS)),
    "bz2": Compression(Bz2Plugin, b"BZh", bz2.BZ2Decompressor),
    "xz": Compression(LZMAPlugin, b"\xfd7zXZ\x00", lzma.LZMADecompressor),
}


class Compressed(Framing):
    """Each write is a compressed stream of its own. The usual readers take streams in a row for one."""

    def __init__(self, inner: Framing, compression: Compression) -> None:
        super().__init__(inner.options)
        self._inner = inner
        self._compression = compression

    def repair(self, data: Data, start: int) -> tuple[int, bytes]:
        magic = self._compression.magic
        if not magic.startswith(data[: len(magic)]):
            raise ValueError("it holds something that is not compressed in this way")
        whole, before = start, len(data)
        # The signature may also stand inside a stream, but no whole stream follows it there.
        while (before := data.rfind(magic, start, before)) >= 0:
            if end := self._end_of_stream(data, before):
                whole = end
                break
        # Another writer's torn stream may be long, with many whole records in it.
        rest = b"".join(piece for piece, _ in self._pieces(data, whole))
        keep, addition = self._inner.repair(rest, 0)
        return whole, self.pack(rest[:keep] + addition) if keep else b""

    def pack(self, records: bytes) -> bytes:
        packed = io.BytesIO()
        plugin = self._compression.plugin(packed, self.options)
        plugin.write(records)
        plugin.close()
        return packed.getvalue()

    def unpack(self, head: bytes) -> bytes:
        return next((piece for piece, _ in self._pieces(head, 0) if piece), b"")

    def _end_of_stream(self, data: Data, start: int) -> int | None:
        return next((end for _, end in self._pieces(data, start) if end), None)

    def _pieces(self, data: Data, start: int) -> Iterator[tuple[bytes, int | None]]:
        """Yield what can be read of a stream, and with its last piece, where it ends."""
        stream = self._compression.decompressor()
        with suppress(OSError, zlib.error, lzma.LZMAError):
            while not stream.eof and (block := data[start : start + io.DEFAULT_BUFFER_SIZE]):
                start += len(block)
                yield stream.decompress(block), start - len(stream.unused_data) if stream.eof else None


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except ValueError:
        return False
    return True
