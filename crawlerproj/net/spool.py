"""A body while it arrives. A large one waits on disk, so that many endless ones at once cannot fill the memory."""

import tempfile
from typing import BinaryIO
from weakref import WeakSet

IN_MEMORY_BYTES = 1024 * 1024
#: So many bodies at a time may keep this much in memory, which spares the odd heavy page its way through the disk.
HEAVY_BODIES, HEAVY_BYTES = 4, 3 * 1024 * 1024

_heavy: WeakSet["Spool"] = WeakSet()


class Spool:
    """Where no temporary file can be had, or the disk is full, the rest of the body stays in memory."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []
        self._held = 0
        self._file: BinaryIO | None = None
        self._disk_works = True

    def append(self, piece: bytes) -> None:
        self._parts.append(piece)
        self._held += len(piece)
        if self._held > IN_MEMORY_BYTES and self._disk_works and not self._may_stay():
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
        if self._held > IN_MEMORY_BYTES:
            _heavy.discard(self)
        if self._file is not None:
            self._file.close()
            self._file = None

    def _may_stay(self) -> bool:
        if self._file is None and len(_heavy) < HEAVY_BODIES:
            _heavy.add(self)
        return self in _heavy and self._held <= HEAVY_BYTES

    def _spill(self) -> None:
        _heavy.discard(self)
        rest = b"".join(self._parts)
        try:
            # Unbuffered, so that it is known exactly how much a full disk took.
            self._file = self._file or tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            while rest:
                rest = rest[self._file.write(rest) :]
        except OSError:
            self._disk_works = False
        self._parts, self._held = [rest] if rest else [], len(rest)
