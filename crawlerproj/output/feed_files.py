"""A feed's file, which can say when a record is written, and leaves only whole records behind."""

import csv
import fcntl
import io
import logging
import mmap
import os
import select
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from crawlerproj.errors import InputError
from crawlerproj.output.feed_framing import Document, Framing
from crawlerproj.threads import in_daemon_thread

logger = logging.getLogger(__name__)

#: Enough to hold the first block of any compression.
_HEAD_BYTES = 1 << 20


class FeedFile(io.BufferedIOBase):
    """A file that gathers writes and makes them as one, so that workers who share it never mix their records."""

    def __init__(self, descriptor: int, name: str, framing: Framing | None) -> None:
        self.name = name
        self._descriptor = descriptor
        self._framing = framing
        self._is_regular = stat.S_ISREG(os.fstat(descriptor).st_mode)
        #: Whether it may end up on a terminal.
        self.is_shown = name == "stdout" or not self._is_regular
        needed = os.O_RDWR | os.O_APPEND
        self._is_readable = self._is_regular and fcntl.fcntl(descriptor, fcntl.F_GETFL) & needed == needed
        self._is_shared = self._is_regular and not isinstance(framing, Document)
        self._heading = b""
        self._pending: list[bytes] = []
        self._is_broken = False
        #: The size that the file had when it was last known to be whole.
        self._whole = 0
        self.was_empty = not self._size()

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._pending.append(bytes(data))
        return len(data)

    def head(self) -> bytes:
        """Return the first of what the file already holds, if its form is known."""
        if not (self._framing and self._is_readable):
            return b""
        return self._framing.unpack(os.pread(self._descriptor, _HEAD_BYTES, 0))

    def end_heading(self) -> None:
        """Take what was written so far for a heading, which goes only into an empty file."""
        self._heading = self._take_pending()
        with locked(self._descriptor, self._is_shared):
            self._mend()

    def claim_heading(self) -> None:
        """Write the heading now if the file is empty, so that all who share the file can go by one."""
        self.end_heading()
        if self._is_readable:
            self._write_out(b"")

    async def drain(self) -> None:
        """Return once the system has all that was written, so that it outlives this process."""
        if not self._pending:
            return
        data = self._take_pending()
        # A write that fails or is given up on may leave half a record, which nothing must follow.
        self._is_broken = True
        if self._is_regular:
            self._write_out(data)
        else:
            # A pipe blocks for as long as its reader likes.
            await in_daemon_thread(lambda: self._write_out(data))
        self._is_broken = False

    def close(self) -> None:
        if self.closed:
            return
        super().close()
        if self._is_broken and not self._is_regular:
            return
        try:
            if not self._is_broken:
                self._write_out(self._take_pending())
        finally:
            os.close(self._descriptor)

    def abandon(self) -> None:
        """Write nothing more, not even on closing."""
        self._is_broken = True

    def _take_pending(self) -> bytes:
        data, self._pending = b"".join(self._pending), []
        return data

    def _size(self) -> int:
        """Return how much is in the file. Of a pipe, only this process's writes are known."""
        return os.fstat(self._descriptor).st_size if self._is_regular else self._whole

    def _write_out(self, data: bytes) -> None:
        with locked(self._descriptor, self._is_shared):
            # A worker that shares the file may have died in the middle of a record.
            size = self._mend()
            if not size:
                data = self._heading + data
            if self._framing and (data or not size):
                data = self._framing.pack(data)
            rest = memoryview(data)
            while rest:
                try:
                    rest = rest[os.write(self._descriptor, rest) :]
                except BlockingIOError:
                    select.select([], [self._descriptor], [])
                except OSError:
                    with suppress(OSError):
                        self._mend()
                    raise
            self._whole = size + len(data)

    def _mend(self) -> int:
        """Return the file's size, once it ends with a whole record."""
        size = self._size()
        if size != self._whole and self._framing and self._is_readable and self._is_shared:
            mend(self._descriptor, self.name, self._framing, self._whole if self._whole < size else 0)
            size = self._whole = self._size()
        return size


def mend(descriptor: int, name: str, framing: Framing, start: int = 0) -> None:
    """Cut off half a record, which was never acknowledged. The file is open for reading and appending."""
    if not (size := os.fstat(descriptor).st_size):
        return
    with mapped(descriptor) as data:
        try:
            keep, addition = framing.repair(data, start)
        except (ValueError, csv.Error) as error:
            raise InputError(f"{name} cannot be added to: {error}") from None
    if keep < size:
        logger.warning("%s ended in the middle of a record, which is cut off", name)
        os.ftruncate(descriptor, keep)
    while addition:
        addition = addition[os.write(descriptor, addition) :]


def mapped(descriptor: int) -> mmap.mmap:
    return mmap.mmap(descriptor, 0, mmap.MAP_PRIVATE, mmap.PROT_READ)


@contextmanager
def locked(descriptor: int, is_needed: bool = True) -> Iterator[None]:
    # Without locks, as on some network file systems, one worker to a file is still safe.
    if is_needed:
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX)
    try:
        yield
    finally:
        if is_needed:
            with suppress(OSError):
                fcntl.flock(descriptor, fcntl.LOCK_UN)
