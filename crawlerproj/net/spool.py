"""A body while it arrives. A large one waits on disk, so that many endless ones at once cannot fill the memory."""

import tempfile
from typing import BinaryIO

IN_MEMORY_BYTES = 1024 * 1024


class Spool:
    """Where no temporary file can be had, or the disk is full, the rest of the body stays in memory."""

    __slots__ = ("_disk_works", "_file", "_held", "_parts")

    def __init__(self) -> None:
        self._parts: list[bytes] = []
        self._held = 0
        self._file: BinaryIO | None = None
        self._disk_works = True

    def append(self, piece: bytes) -> None:
        self._parts.append(piece)
        self._held += len(piece)
        if self._held > IN_MEMORY_BYTES and self._disk_works:
            self._spill()

    def take(self) -> bytes:
        """Return all that was appended, and let go of it."""
        try:
            if self._file is None:
                return b"".join(self._parts)
            self._spill()
            self._file.seek(0)
            return b"".join([self._file.read(), *self._parts])
        finally:
            self.discard()

    def discard(self) -> None:
        self._parts.clear()
        if self._file is not None:
            self._file.close()
            self._file = None

    def _spill(self) -> None:
        rest = b"".join(self._parts)
        try:
            # Unbuffered, so that it is known exactly how much a full disk took.
            self._file = self._file or tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            while rest:
                rest = rest[self._file.write(rest) :]
        except OSError:
            self._disk_works = False
        self._parts, self._held = [rest] if rest else [], len(rest)
