"""A file or a pipe as lines of text, whatever its compression, encoding and line ends."""

import bz2
import codecs
import gzip
import hashlib
import io
import lzma
import os
import select
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, cast

from crawlerproj.errors import InputError
from crawlerproj.seeds.workbook import read_sheets

CHUNK_BYTES = 32 * 1024
#: Of a longer line only a little more than this is kept, so that one without an end cannot fill the memory.
MAX_LINE = 64 * 1024

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_READ_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, NotImplementedError)


class TextFile:
    """The lines of a file, or of stdin for `-`. Bytes that are not UTF-8 come as surrogate escapes."""

    def __init__(self, path: str, stack: ExitStack) -> None:
        """What it opens goes on `stack`, for the caller to close."""
        self.name = "stdin" if path == "-" else path
        #: The name of the text itself, inside any archive.
        self.inner_name = path.lower().removesuffix(".gz").removesuffix(".bz2").removesuffix(".xz")
        #: A hash of the bytes. None for a pipe, which cannot be read twice.
        self.digest: str | None = None
        #: The lines of each sheet, which a spreadsheet has in place of `chunks`.
        self.sheets: dict[str, list[str]] | None = None
        self._size = 0
        self._has_ended = False
        self._stack = stack
        with self._as_input_error():
            self._file = self._open(path)
            self._stream = self._unpack()

    @property
    def fraction_read(self) -> float | None:
        if not self._size:
            return None
        return 1.0 if self._has_ended or self._file.closed else min(1.0, self._file.tell() / self._size)

    def is_silent_for(self, seconds: float) -> bool:
        """Tell whether this is a pipe whose writer pauses."""
        return self.digest is None and not select.select([self._file], [], [], seconds)[0]

    def chunks(self) -> Iterator[list[str]]:
        """Yield the lines, without their ends, as many at a time as have arrived."""
        with self._as_input_error():
            data = self._stream.read(4)
            data += self._stream.read1(CHUNK_BYTES)
            encoding = self._encoding_of(data)
            errors = "surrogateescape" if encoding.startswith("utf-8") else "replace"
            decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(errors), translate=True)
            rest = ""
            while data:
                lines = (rest + decoder.decode(data)).split("\n")
                rest = lines.pop()[: MAX_LINE + 1]
                yield lines
                data = self._stream.read1(CHUNK_BYTES)
            self._has_ended = True
            if rest := rest + decoder.decode(b"", final=True):
                yield rest.removesuffix("\n").split("\n")

    @contextmanager
    def _as_input_error(self) -> Iterator[None]:
        try:
            yield
        except _READ_ERRORS as error:
            reason = getattr(error, "strerror", None) or f"it is damaged or cut short ({error})"
            raise InputError(f"cannot read {self.name}: {reason}") from error

    def _open(self, path: str) -> io.BufferedReader:
        if path == "-":
            file = self._stack.enter_context(open(0, "rb", closefd=False))  # noqa: SIM115
        else:
            file = self._stack.enter_context(Path(os.path.expanduser(path)).open("rb"))  # noqa: PTH111, SIM115
        if file.seekable() and not file.isatty():
            start = file.tell()
            self.digest = hashlib.file_digest(file, "sha256").hexdigest()
            self._size = file.tell()
            file.seek(start)
        return file

    def _unpack(self) -> io.BufferedIOBase:
        magic = self._file.peek(10)
        if magic.startswith(b"\x1f\x8b"):
            return self._stack.enter_context(gzip.GzipFile(fileobj=self._file))
        if magic.startswith(b"BZh") and magic[4:10] == b"1AY&SY":
            return self._stack.enter_context(bz2.BZ2File(self._file))
        if magic.startswith(b"\xfd7zXZ\x00"):
            return self._stack.enter_context(lzma.LZMAFile(self._file))
        if magic.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            return self._unzip()
        if magic.startswith(b"\xd0\xcf\x11\xe0"):
            return self._read_sheets(self._seekable())
        return self._file

    def _seekable(self) -> IO[bytes]:
        if self.digest is not None:
            return self._file
        copy = self._stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(self._file, copy)
        return copy

    def _read_sheets(self, file: IO[bytes]) -> io.BufferedIOBase:
        self.sheets, self._has_ended = read_sheets(file, self.name), True
        return io.BytesIO()

    def _unzip(self) -> io.BufferedIOBase:
        # A zip file's directory is at its end.
        file = self._seekable()
        archive = self._stack.enter_context(zipfile.ZipFile(file))
        if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
            return self._read_sheets(file)
        members = [member for member in archive.infolist() if _may_be_the_list(member)]
        if not members:
            raise InputError(f"{self.name} is an archive with no list in it")
        if len(members) > 1:
            names = ", ".join(repr(member.filename) for member in members[:5])
            raise InputError(f"{self.name} holds {len(members)} files ({names}): unpack it and name one")
        if members[0].flag_bits & 1:
            raise InputError(f"{self.name} is encrypted: unpack it first")
        self.inner_name = members[0].filename.lower()
        return cast(io.BufferedIOBase, self._stack.enter_context(archive.open(members[0])))

    def _encoding_of(self, head: bytes) -> str:
        for mark, encoding in _BYTE_ORDER_MARKS:
            if head.startswith(mark):
                return encoding
        # In UTF-16, every other byte of ASCII text is zero.
        even, odd = head[::2].count(0), head[1::2].count(0)
        if max(even, odd) > len(head) / 10 and min(even, odd) <= max(even, odd) / 10:
            return "utf-16-le" if odd > even else "utf-16-be"
        if even + odd > max(1, len(head) / 1000):
            raise InputError(
                f"{self.name} is not text: a list is a spreadsheet, or text such as CSV, also in gzip or zip"
            )
        return "utf-8"


def _may_be_the_list(member: zipfile.ZipInfo) -> bool:
    path = PurePosixPath(member.filename.lower())
    return not (member.is_dir() or "__macosx" in path.parts or path.name.startswith((".", "readme", "license")))
